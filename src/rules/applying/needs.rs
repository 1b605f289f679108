//! What an object needs from the cluster, and what it provides for others.

use std::fmt;

use crate::manifest::{FieldPath, GroupKind, Object, ObjectId, ServedKind};
use crate::model::KindClass;
use crate::rules::cluster::pod_references::{needs, secret_made_for};

/// What a document can provide, and another need.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub(super) enum Needed {
    Object(ObjectId),
    Kind(GroupKind),
}

/// By when an object needs something.
#[derive(Clone, Copy)]
pub(super) enum Deadline {
    /// The tool maps the object's kind to a resource, which Helm does before it applies anything.
    Mapping,
    /// The server admits the object.
    Create,
    /// The object's Pods wait for it, which fails only if the tool waits for them.
    Run,
}

pub(super) fn provided_by(id: &ObjectId, object: &Object) -> Vec<Needed> {
    let secret =
        secret_made_for(object).map(|name| object_named(("", "Secret"), id.namespace.as_deref(), &name));
    let kind = ServedKind::of(object).map(|kind| Needed::Kind(kind.group_kind));
    [Needed::Object(id.clone())].into_iter().chain(secret).chain(kind).collect()
}

fn object_named((group, kind): (&str, &str), namespace: Option<&str>, name: &str) -> Needed {
    Needed::Object(ObjectId {
        group_kind: GroupKind::new(group, kind),
        namespace: namespace.map(str::to_owned),
        name: name.to_owned(),
    })
}

pub(super) fn needs_of(object: &Object, namespace: Option<&str>) -> Vec<(Needed, FieldPath, Deadline)> {
    let mut all = vec![(Needed::Kind(object.group_kind()), FieldPath::of("kind"), Deadline::Mapping)];
    all.extend(namespace.map(|name| {
        (object_named(("", "Namespace"), None, name), FieldPath::of("metadata.namespace"), Deadline::Create)
    }));
    // Admission refuses a Pod at once. A workload's controller tries again.
    let (spec, admission) = match KindClass::of(&object.group_kind()) {
        KindClass::Pod => (FieldPath::of("spec"), Deadline::Create),
        KindClass::Workload(workload) if workload.replicas(&object.value()) > 0 => {
            (workload.template().key("spec"), Deadline::Run)
        }
        _ => return all,
    };
    let value = object.value();
    for (field, kind, namespace) in [
        ("serviceAccountName", ("", "ServiceAccount"), namespace),
        ("serviceAccount", ("", "ServiceAccount"), namespace),
        ("priorityClassName", ("scheduling.k8s.io", "PriorityClass"), None),
        ("runtimeClassName", ("node.k8s.io", "RuntimeClass"), None),
    ] {
        let is_overridden = field == "serviceAccount" && spec.key("serviceAccountName").get(&value).is_some();
        let name = spec
            .key(field)
            .get(&value)
            .and_then(|name| name.as_str())
            .filter(|name| !is_overridden && (kind.1, *name) != ("ServiceAccount", "default"));
        all.extend(name.map(|name| (object_named(kind, namespace, name), spec.key(field), admission)));
    }
    let mounted = needs(&value, &spec).into_iter();
    all.extend(
        mounted.map(|need| {
            (object_named(("", need.kind.into()), namespace, need.name), need.path, Deadline::Run)
        }),
    );
    all
}

impl fmt::Display for Needed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(id) => id.fmt(f),
            Self::Kind(kind) => write!(f, "the CRD of {}", kind.kind),
        }
    }
}
