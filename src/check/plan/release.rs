//! Sorts the release's documents into rejected, skipped and judged.

use indexmap::IndexMap;

use super::catalogue::{Catalogue, Unknown};
use super::planner::Planner;
use super::subject::Sealing;
use super::{Fate, Item, Task, Treatment, duplicates};
use crate::check::Check;
use crate::manifest::{FieldPath, GroupKind, Object, sops};
use crate::model::{Applier, Diagnostic, Document, Inputs, KindClass, ObjectRef, Rule, SkipReason};
use crate::rules::Providers;
use crate::sources::SKIPPED_KUSTOMIZATION;

/// Something that is said once, at the first document that it applies to.
#[derive(PartialEq, Eq, Hash)]
enum Shared {
    MissingCrd(GroupKind),
    IgnoredCrd(GroupKind),
    Aggregated(GroupKind),
    SkippedKind(GroupKind),
    UnseenCrd(GroupKind),
    Withheld(String),
    Sealed,
    Placeholders,
    AdmissionWebhooks,
    ConversionWebhooks,
}

pub(super) fn plan(planner: &Planner, documents: &Inputs, catalogue: &Catalogue) -> Vec<Item> {
    let release = &documents.desired.documents;
    let mut shared: IndexMap<Shared, Vec<usize>> = IndexMap::new();
    let mut items = Vec::with_capacity(release.len());
    let is_unapplied_crd = |document: &Document| {
        document.skip.is_some()
            && document.object().is_some_and(Object::is_crd)
            && !matches!(document.applier(), Applier::HelmCrds { .. })
    };
    let may_hide_crds =
        documents.desired.unrendered().next().is_some() || release.iter().any(is_unapplied_crd);
    for (index, document) in release.iter().enumerate() {
        let mut diagnostics = document.diagnostics.clone();
        let (fate, note) = match document.object() {
            Some(_) if document.skip.is_some() => (
                Fate::Skipped,
                document
                    .skip
                    .as_ref()
                    .map(|skip| skip.explanation.as_str())
                    .filter(|_| !diagnostics.iter().any(Diagnostic::is_error))
                    .map(|why| Shared::Withheld(why.to_owned())),
            ),
            Some(object) => match decide(planner, catalogue, document, object, &mut diagnostics) {
                (_, Some(Shared::MissingCrd(kind))) if may_hide_crds => {
                    (Fate::Skipped, Some(Shared::UnseenCrd(kind)))
                }
                decision => decision,
            },
            None => (Fate::Rejected, None),
        };
        if let Some(note) = note {
            shared.entry(note).or_default().push(index);
        }
        items.push(Item { fate, diagnostics });
    }
    for (note, indices) in shared {
        items[indices[0]].diagnostics.push(note.diagnostic(indices.len()));
    }
    duplicates::mark(&mut items, release);
    if planner.check.complete && documents.desired.unrendered().next().is_none() {
        check_references(&mut items, documents, planner);
    }
    items
}

fn decide(
    planner: &Planner,
    catalogue: &Catalogue,
    document: &Document,
    object: &Object,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Fate, Option<Shared>) {
    let group_kind = object.group_kind();
    if is_skipped(planner.check, object) {
        return (Fate::Skipped, Some(Shared::SkippedKind(group_kind)));
    }
    if sops::hides_identity(object) {
        return (Fate::Skipped, Some(Shared::Sealed));
    }
    if object.is_kustomize_input() {
        diagnostics.push(Diagnostic::not_checked(SkipReason::NotRendered, SKIPPED_KUSTOMIZATION));
        return (Fate::Skipped, None);
    }
    let Some(resource) = catalogue.find(object) else {
        return match catalogue.explain(object) {
            Unknown::Aggregated => (Fate::Skipped, Some(Shared::Aggregated(group_kind))),
            Unknown::MissingCrd if planner.check.ignore_missing_crds => {
                (Fate::Skipped, Some(Shared::IgnoredCrd(group_kind)))
            }
            Unknown::MissingCrd => (Fate::Rejected, Some(Shared::MissingCrd(group_kind))),
            Unknown::Mistake(diagnostic) => {
                diagnostics.push(diagnostic);
                (Fate::Rejected, None)
            }
        };
    };
    if resource.namespaced && object.namespace.is_none() && matches!(document.applier(), Applier::Flux { .. })
    {
        let diagnostic = Diagnostic::new(
            Rule::Server,
            "metadata.namespace: the namespace is not specified, and Flux has no default",
        );
        diagnostics.push(
            diagnostic
                .on(FieldPath::of("metadata.namespace"))
                .with_help(["set it, or the Kustomization's targetNamespace"]),
        );
        return (Fate::Rejected, None);
    }
    let mut subject = planner.subject(document, object, &resource);
    if catalogue.crd(&group_kind).is_some_and(|crd| crd.declares_sops) {
        subject.sealing.take_if(|sealing| *sealing == Sealing::Encrypted);
    }
    if let Some(namespace) =
        subject.address.namespace.as_deref().filter(|namespace| !ObjectRef::fits_url(namespace))
    {
        let message = format!("metadata.namespace: Invalid value: {namespace:?}: it cannot be part of a URL");
        diagnostics.push(Diagnostic::new(Rule::Syntax, message).on(FieldPath::of("metadata.namespace")));
        return (Fate::Rejected, None);
    }
    if object.name.is_none() && object.generate_name.is_some() {
        let message = "an object with generateName can be created, but apply refuses it";
        diagnostics
            .push(Diagnostic::new(Rule::CreateOnly, message).on(FieldPath::of("metadata.generateName")));
    }
    let note = match subject.class {
        _ if subject.sealing.is_some() => Some(Shared::Placeholders),
        KindClass::Webhook => Some(Shared::AdmissionWebhooks),
        _ => catalogue
            .crd(&group_kind)
            .or(subject.crd.as_deref())
            .filter(|crd| crd.converts_by_webhook)
            .map(|_| Shared::ConversionWebhooks),
    };
    (
        Fate::Judged(Box::new(Task {
            subject,
            prior: None,
            treatment: Treatment::DryRun,
            superseded: false,
        })),
        note,
    )
}

/// `--skip` takes `Kind`, `Kind.group` or `apiVersion/Kind`.
pub(super) fn is_skipped(check: &Check, object: &Object) -> bool {
    let Object { api_version, kind, .. } = object;
    check.skip.iter().any(|skipped| {
        let spellings =
            [kind.clone(), format!("{kind}.{}", object.group_kind().group), format!("{api_version}/{kind}")];
        spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(skipped))
    })
}

impl Shared {
    fn diagnostic(self, count: usize) -> Diagnostic {
        let documents = if count == 1 { "1 document".to_owned() } else { format!("{count} documents") };
        let note = |message: String| Diagnostic::not_checked(SkipReason::NotRendered, message);
        match self {
            Self::MissingCrd(GroupKind { group, kind }) => {
                let message = format!("no CRD defines {kind} in {group} ({documents})");
                let help = "supply the CRD as an input or with --with PATH, or pass --ignore-missing-crds";
                Diagnostic::new(Rule::UnknownKind, message).on(FieldPath::of("kind")).with_help([help])
            }
            Self::IgnoredCrd(GroupKind { group, kind }) => note(format!("skipped {documents}: no CRD defines {kind} in {group}")),
            Self::Aggregated(GroupKind { group, kind }) => note(format!("skipped {documents}: {kind} in {group} is served by an APIService, which does not run here")),
            Self::SkippedKind(GroupKind { kind, .. }) => note(format!("skipped {documents} of kind {kind}, as --skip asks")),
            Self::UnseenCrd(GroupKind { group, kind }) => note(format!("skipped {documents}: the CRD of {kind} in {group} may be in what was not rendered")),
            Self::Withheld(why) => note(format!("skipped {documents}: {why}")),
            Self::Sealed => note(format!("skipped {documents} whose kind or name SOPS has encrypted")),
            Self::Placeholders => note(format!("values that SOPS has encrypted were replaced by placeholders ({documents})")),
            Self::AdmissionWebhooks => note(format!("admission webhooks do not run here, so what they would refuse or change is not checked ({documents})")),
            Self::ConversionWebhooks => note("conversion webhooks do not run here, so each custom resource is checked only at its own version".into()),
        }
    }
}

fn check_references(items: &mut [Item], documents: &Inputs, planner: &Planner) {
    let mut providers = Providers::default();
    let [release, existing, base] = documents.parts();
    let everything = base.iter().filter(|document| planner.is_kept(document)).chain(existing).chain(release);
    let default_namespace = planner.check.namespace.as_str();
    for object in everything.filter_map(Document::object) {
        providers.add(object, object.namespace.as_deref().unwrap_or(default_namespace));
    }
    for item in items {
        if let Fate::Judged(task) = &item.fate {
            let namespace = task.subject.address.namespace.as_deref().unwrap_or_default();
            item.diagnostics.extend(providers.missing_for(&task.subject.object, namespace));
        }
    }
}
