//! From what the sources rendered to what Argo CD applies:
//! <https://github.com/argoproj/argo-cd/blob/v3.5.1/controller/state.go>.

use std::collections::HashMap;

use super::application::Application;
use super::context::Context;
use super::ignored_differences::{exempt_ignored_fields, keep_live_values};
use super::tracking;
use crate::manifest::{FieldPath, ObjectId};
use crate::model::{Diagnostic, Document, Rule, SkipReason};

/// `documents` are those of all the Application's sources, in order.
pub(super) fn prepare(context: &Context<'_>, application: &Application, documents: &mut [Document]) {
    let (settings, namespace) = (&context.installation.settings, &application.spec.destination.namespace);
    let mut exclusions = HashMap::new();
    for document in documents.iter_mut() {
        if !namespace.is_empty() {
            document.default_namespace(namespace);
        }
        let Some(kind) = document.object().map(|object| object.group_kind()) else { continue };
        let server = application.cluster.server.as_deref();
        if *exclusions.entry(kind).or_insert_with_key(|kind| settings.excludes(kind, server)) {
            let message = "Argo CD's resource exclusions cover this kind, so the object is never applied";
            document.diagnostics.push(
                Diagnostic::new(Rule::LostContent, message).about(&"excluded").on(FieldPath::of("kind")),
            );
            document
                .skip(SkipReason::NotApplied, "Argo CD never applies the kinds of its resource exclusions");
        }
    }
    keep_last_of_each_object(documents);
    let is_respected = application.has_sync_option("RespectIgnoreDifferences=true");
    for document in documents.iter_mut().filter(|document| !document.replaced.is_empty()) {
        exempt_ignored_fields(context, application, document, is_respected);
    }
    if is_respected {
        keep_live_values(context, application, documents);
    }
    documents.iter_mut().for_each(|document| tracking::add_metadata(settings, application, document));
}

fn keep_last_of_each_object(documents: &mut [Document]) {
    let mut last = HashMap::new();
    for index in (0..documents.len()).rev() {
        let Some(id) = documents[index].object().and_then(ObjectId::as_written) else { continue };
        let winner = *last.entry(id.clone()).or_insert(index);
        if winner != index {
            let (file, line) = (documents[index].file(), documents[index].line());
            let message = format!("{id} is also defined at {file}:{line}; the later one replaces it");
            documents[winner]
                .diagnostics
                .push(Diagnostic::new(Rule::DuplicateObject, message).on(FieldPath::of("metadata.name")));
            documents[index]
                .skip(SkipReason::NotApplied, "a later document of the same Application replaces each");
        }
    }
}
