//! The objects that an object names, and cannot work without.

use std::fmt;

use serde_json::Value;

use crate::manifest::{FieldPath, GroupKind, text};
use crate::model::{Diagnostic, Severity, Workload, workload};
use crate::rules::cluster::ClusterObject;
use crate::rules::cluster::autoscalers::{HPA, SCALED_OBJECT, target_of};
use crate::rules::cluster::backends::{Backend, is_router};
use crate::rules::cluster::field_pattern::fields_at;
use crate::rules::cluster::pod_references::needs;

pub(super) const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub(super) const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";
const CERT_MANAGER_GROUP: &str = "cert-manager.io";

pub(super) struct Reference {
    pub purpose: Purpose,
    pub target: Target,
    /// Where the target's name is.
    pub field: FieldPath,
    /// The keys that the target must have, each with its field.
    pub keys: Vec<(FieldPath, String)>,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub kind: GroupKind,
    /// `None` if the kind is cluster-scoped, or may be.
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Pod,
    Backend,
    ScaleTarget,
    Role,
    Issuer,
    SourceSecret,
    Values,
    Variables,
    HealthCheck,
}

/// Whether anything follows the reference today.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Active,
    NoReplicas,
    Suspended,
}

impl Reference {
    pub fn all_of(object: ClusterObject) -> Vec<Self> {
        let (kind, namespace) = (object.group_kind(), object.namespace.unwrap_or_default());
        let read: fn(&Value, &str) -> Vec<Self> = match kind.as_strs() {
            _ if Workload::of(&kind).is_some() => of_pods,
            ("", "Pod") => of_pods,
            _ if is_router(&kind) => of_router,
            HPA | SCALED_OBJECT => of_autoscaler,
            (RBAC_GROUP, "RoleBinding" | "ClusterRoleBinding") => of_binding,
            (CERT_MANAGER_GROUP, "Certificate") => of_certificate,
            (SOURCE_GROUP, _) => of_source,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => of_release,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => of_kustomization,
            _ => return Vec::new(),
        };
        read(&object.written.value(), namespace)
    }

    fn new(purpose: Purpose, target: Target, field: FieldPath) -> Self {
        Self { purpose, target, field, keys: Vec::new(), usage: Usage::Active }
    }

    /// `entry` is the map at `place`, with the target's `name`. `None` if it is optional.
    fn of_flux(
        purpose: Purpose,
        owner: &Value,
        (place, entry): (FieldPath, &Value),
        target: Target,
    ) -> Option<Self> {
        let is_required = entry["optional"].is_null() || entry["optional"] == false;
        let usage = if owner["spec"]["suspend"] == true { Usage::Suspended } else { Usage::Active };
        is_required.then(|| Self { usage, ..Self::new(purpose, target, place.key("name")) })
    }
}

impl Target {
    pub fn new((group, kind): (&str, &str), namespace: Option<&str>, name: &str) -> Self {
        Self {
            kind: GroupKind::new(group, kind),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        }
    }
}

/// Such as `Secret "db" in namespace "shop"`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind.kind, self.name)?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in namespace {namespace:?}"))
    }
}

impl Usage {
    /// Lowers an error to a warning while nothing follows the reference.
    pub fn downgrade(self, diagnostic: Diagnostic) -> Diagnostic {
        match self {
            _ if !diagnostic.is_error() => diagnostic,
            Self::Active => diagnostic,
            Self::NoReplicas => workload::for_replicas(diagnostic, 0),
            Self::Suspended => {
                diagnostic.with_severity(Severity::Warning).with_help(["nothing fails until it is resumed"])
            }
        }
    }
}

fn in_spec<'a>(object: &'a Value, pattern: &str) -> Vec<(FieldPath, &'a Value)> {
    fields_at(object, &FieldPath::of("spec"), pattern)
}

fn of_pods(object: &Value, namespace: &str) -> Vec<Reference> {
    let workload = Workload::of(&GroupKind::of(text(&object["apiVersion"]), text(&object["kind"])));
    let is_idle = workload.is_some_and(|workload| workload.replicas(object) == 0);
    let spec = workload.map(Workload::template).unwrap_or_default().key("spec");
    let references = needs(object, &spec).into_iter().map(|need| Reference {
        purpose: Purpose::Pod,
        target: Target::new(("", need.kind.into()), Some(namespace), need.name),
        field: need.path,
        keys: need.keys.into_iter().map(|(field, key)| (field, key.to_owned())).collect(),
        usage: if is_idle { Usage::NoReplicas } else { Usage::Active },
    });
    references.collect()
}

fn of_router(router: &Value, namespace: &str) -> Vec<Reference> {
    let reference = |Backend { namespace, name, field, .. }| {
        Reference::new(
            Purpose::Backend,
            Target::new(("", "Service"), Some(&namespace), &name),
            field.key("name"),
        )
    };
    Backend::all_of(router, namespace).into_iter().map(reference).collect()
}

fn of_autoscaler(autoscaler: &Value, namespace: &str) -> Vec<Reference> {
    let target = target_of(autoscaler, namespace)
        .map(|id| Target::new(id.group_kind.as_strs(), Some(namespace), &id.name));
    let field = FieldPath::of("spec.scaleTargetRef.name");
    Vec::from_iter(target.map(|target| Reference::new(Purpose::ScaleTarget, target, field)))
}

fn of_binding(binding: &Value, namespace: &str) -> Vec<Reference> {
    let (kind, name) = (text(&binding["roleRef"]["kind"]), text(&binding["roleRef"]["name"]));
    let namespace = match kind {
        "ClusterRole" => None,
        "Role" if binding["kind"] == "RoleBinding" => Some(namespace),
        _ => return Vec::new(),
    };
    let target = Target::new((RBAC_GROUP, kind), namespace, name);
    vec![Reference::new(Purpose::Role, target, FieldPath::of("roleRef.name"))]
}

fn of_certificate(certificate: &Value, namespace: &str) -> Vec<Reference> {
    let issuer = &certificate["spec"]["issuerRef"];
    let (kind, namespace) = match (text(&issuer["group"]), text(&issuer["kind"])) {
        ("" | CERT_MANAGER_GROUP, "" | "Issuer") => ("Issuer", Some(namespace)),
        ("" | CERT_MANAGER_GROUP, "ClusterIssuer") => ("ClusterIssuer", None),
        _ => return Vec::new(),
    };
    let target = Target::new((CERT_MANAGER_GROUP, kind), namespace, text(&issuer["name"]));
    vec![Reference::new(Purpose::Issuer, target, FieldPath::of("spec.issuerRef.name"))]
}

fn of_source(source: &Value, namespace: &str) -> Vec<Reference> {
    let entries =
        ["secretRef", "certSecretRef", "proxySecretRef"].into_iter().flat_map(|field| in_spec(source, field));
    let reference = |entry: (FieldPath, &Value)| {
        let target = Target::new(("", "Secret"), Some(namespace), text(&entry.1["name"]));
        Reference::of_flux(Purpose::SourceSecret, source, entry, target)
    };
    entries.filter_map(reference).collect()
}

/// An entry of `valuesFrom` or `substituteFrom`.
fn of_data(
    purpose: Purpose,
    owner: &Value,
    namespace: &str,
    entry: (FieldPath, &Value),
) -> Option<Reference> {
    let kind = entry.1["kind"].as_str().filter(|kind| ["ConfigMap", "Secret"].contains(kind))?;
    let target = Target::new(("", kind), Some(namespace), text(&entry.1["name"]));
    Reference::of_flux(purpose, owner, entry, target)
}

fn of_release(release: &Value, namespace: &str) -> Vec<Reference> {
    let reference = |(place, entry): (FieldPath, &Value)| {
        let key = (place.key("valuesKey"), entry["valuesKey"].as_str().unwrap_or("values.yaml").to_owned());
        Some(Reference { keys: vec![key], ..of_data(Purpose::Values, release, namespace, (place, entry))? })
    };
    in_spec(release, "valuesFrom.*").into_iter().filter_map(reference).collect()
}

fn of_kustomization(kustomization: &Value, namespace: &str) -> Vec<Reference> {
    let spec = &kustomization["spec"];
    let variables = in_spec(kustomization, "postBuild.substituteFrom.*").into_iter();
    let variables =
        variables.filter_map(|entry| of_data(Purpose::Variables, kustomization, namespace, entry));
    // `wait` overrides the health checks, and with `kubeConfig` they are about another cluster.
    let are_checks_run = (spec["wait"].is_null() || spec["wait"] == false) && spec["kubeConfig"].is_null();
    let checks = in_spec(kustomization, "healthChecks.*").into_iter().filter(|_| are_checks_run);
    let checks = checks.filter_map(|(place, check)| {
        let kind = GroupKind::of(check["apiVersion"].as_str().unwrap_or("apps/v1"), check["kind"].as_str()?);
        let namespace = check["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        let target = Target::new(kind.as_strs(), namespace, text(&check["name"]));
        Reference::of_flux(Purpose::HealthCheck, kustomization, (place, check), target)
    });
    variables.chain(checks).collect()
}
