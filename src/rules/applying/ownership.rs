//! `ownership`: Helm refuses an object, because of the one that the cluster holds under its name.

use crate::manifest::{FieldPath, ObjectId};
use crate::model::{
    Adoption, ClusterView, Conflict, ConflictKind, Diagnostic, Document, LiveSource, Occupant, Rule,
    RuleFindings, Severity, StateIndex,
};
use crate::rules::cluster::Cluster;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    for (index, document, _, entry) in view.desired_objects() {
        let (Some(id), Some(conflict)) = (&entry.id, entry.conflict) else { continue };
        let existing = describe(view, conflict);
        let diagnostic = match conflict.kind {
            ConflictKind::NotAdopted => not_adopted(id, document, &existing.origin),
            // The rule `duplicate-object` reports that.
            ConflictKind::AlreadyExists
                if existing.creator.is_some_and(|creator| creator.apply.hook == document.apply.hook) =>
            {
                continue;
            }
            ConflictKind::AlreadyExists => already_exists(id, document, &existing.origin),
        };
        let severity = if existing.doubt.is_some() { Severity::Warning } else { Severity::Error };
        findings.on_desired.push((
            index,
            diagnostic.with_severity(severity).with_help(existing.doubt).on(FieldPath::of("metadata.name")),
        ));
    }
}

struct ExistingObject<'a> {
    /// Completes "it exists: …".
    origin: String,
    /// Why the cluster may differ from what the inputs say.
    doubt: Option<&'static str>,
    /// The desired document that has just created the object.
    creator: Option<&'a Document>,
}

fn describe<'a>(view: ClusterView<'a>, conflict: Conflict) -> ExistingObject<'a> {
    let unless_complete = |doubt| Some(doubt).filter(|_| !view.is_complete);
    let (origin, doubt, creator) = match conflict.with {
        Occupant::BuiltIn => (
            "Kubernetes creates it".to_owned(),
            unless_complete("this is an error under --complete, unless --with shows that it was adopted"),
            None,
        ),
        Occupant::Document(StateIndex::Desired(index)) => {
            let creator = &view.inputs.desired.documents[index];
            (format!("an earlier step creates it, from {}", creator.file()), None, Some(creator))
        }
        Occupant::Document(StateIndex::Live(index)) => {
            let live = &view.state.live[index];
            let with = view.inputs.existing.documents.iter().filter_map(Document::object).rfind(|object| {
                object.name.as_ref() == Some(&live.id.name)
                    && object.group_kind() == live.id.group_kind
                    && (object.namespace.is_none()
                        || live.id.namespace.is_none()
                        || object.namespace == live.id.namespace)
            });
            let owner = with
                .or(live.document.object())
                .and_then(|object| object.annotation("meta.helm.sh/release-name"));
            let may_not_have_run = with.is_none() && live.document.apply.may_not_have_run();
            let (origin, doubt) = match (owner, live.source, &live.document.apply.hook) {
                (Some(owner), ..) if conflict.kind == ConflictKind::NotAdopted => {
                    let namespace = with
                        .or(live.document.object())
                        .and_then(|object| object.annotation("meta.helm.sh/release-namespace"))
                        .unwrap_or_default();
                    (
                        format!(
                            "it is annotated for the release {owner:?} in the namespace {namespace:?}; if that is this release, pass --release-name and --namespace, and see that it has the managed-by label"
                        ),
                        None,
                    )
                }
                (_, LiveSource::With, _) => (
                    "--with has it".to_owned(),
                    unless_complete(
                        "this is an error under --complete; without that, the object in --with may be a stand-in",
                    ),
                ),
                (_, _, Some(_)) => (
                    "a hook of the base left it".to_owned(),
                    may_not_have_run.then_some("the hook has run only if the release was upgraded before"),
                ),
                (_, _, None) => (format!("the base created it, from {}", live.document.file()), None),
            };
            (origin, doubt, None)
        }
    };
    ExistingObject { origin, doubt, creator }
}

fn not_adopted(id: &ObjectId, document: &Document, origin: &str) -> Diagnostic {
    let (name, namespace) = match &document.apply.adoption {
        Adoption::Labelled(Some(release)) => (release.name.as_str(), release.namespace.as_str()),
        Adoption::Labelled(None) | Adoption::Any => ("RELEASE", "NAMESPACE"),
    };
    let is_flux = document.unit().is_some_and(|unit| unit.id.is_flux());
    Diagnostic::new(Rule::Ownership, format!("Helm refuses to adopt {id}, which exists without this release's ownership metadata: {origin}"))
        .about(&"not-adopted")
        .with_help([
            format!("to adopt it, first give the cluster's object the label app.kubernetes.io/managed-by=Helm and the annotations meta.helm.sh/release-name={name} and meta.helm.sh/release-namespace={namespace}"),
            if is_flux { "or remove disableTakeOwnership from the HelmRelease" } else { "or run helm with --take-ownership, and pass --allow ownership here" }.to_owned(),
        ])
}

fn already_exists(id: &ObjectId, document: &Document, origin: &str) -> Diagnostic {
    let help = match (&document.apply.hook, document.object().is_some_and(|object| object.is_crd())) {
        (Some(_), true) => {
            "Helm never deletes a CRD that is a hook; move it to crds/, or make it an ordinary template"
        }
        (Some(_), false) => "add before-hook-creation to its helm.sh/hook-delete-policy",
        (None, _) => {
            "give the two objects different names, or let the hook delete itself with hook-succeeded"
        }
    };
    // It is the server that refuses, and --take-ownership does not help.
    Diagnostic::new(
        Rule::Server,
        format!("Helm creates {id} under client-side apply, and it already exists: {origin}"),
    )
    .about(&"already-exists")
    .with_help([help])
}
