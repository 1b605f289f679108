//! Which kinds exist, and why one does not.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::crd::Crd;
use super::removed_apis::{is_built_in_group, removal};
use crate::manifest::{FieldPath, GroupKind, Object};
use crate::model::{Diagnostic, ObjectRef, Resource, Rule, nearest};

/// What the bare server serves.
#[derive(Default)]
pub(crate) struct BuiltIns {
    /// The server's release: 34 for 1.34.
    pub minor: u32,
    /// For each API version that the documents use.
    pub by_version: HashMap<String, Vec<Arc<Resource>>>,
    /// Fetched only when some kind is unknown.
    pub all: Option<Vec<Arc<Resource>>>,
}

impl BuiltIns {
    /// Whether the server is worth asking about `api_version`.
    pub fn may_serve(api_version: &str) -> bool {
        let group = GroupKind::of(api_version, "").group;
        api_version.splitn(2, '/').all(ObjectRef::fits_url)
            && (is_built_in_group(&group) || group.ends_with(".k8s.io"))
    }

    pub fn find(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        let resources = self.by_version.get(api_version)?;
        // kubectl finds a lower-case kind too, and leaves it to the server to refuse.
        resources
            .iter()
            .find(|resource| resource.kind == kind || resource.kind.to_lowercase() == kind)
            .cloned()
    }

    /// A CRD cannot add a kind to such a version.
    fn serve(&self, api_version: &str) -> bool {
        self.by_version.get(api_version).is_some_and(|resources| !resources.is_empty())
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.all.iter().flatten()
    }

    /// The same kind at a version that is served, as a cluster would have migrated it.
    pub(super) fn successor(&self, object: &Object) -> Option<Arc<Resource>> {
        let successor = removal(&object.api_version, &object.kind)?.successor;
        self.all().find(|resource| resource.api_version == successor && resource.kind == object.kind).cloned()
    }
}

pub(crate) enum Unknown {
    /// Nothing resembles it, so its CRD was probably not supplied.
    MissingCrd,
    /// An APIService of the input serves its group.
    Aggregated,
    Mistake(Diagnostic),
}

pub(super) struct Catalogue<'a> {
    pub built_ins: &'a BuiltIns,
    crds: HashMap<&'a GroupKind, &'a Crd>,
    aggregated_groups: HashSet<String>,
}

impl<'a> Catalogue<'a> {
    /// A later CRD replaces an earlier one of its name; of two names for one kind the first wins.
    pub fn new(
        built_ins: &'a BuiltIns,
        crds: impl Iterator<Item = &'a Crd>,
        aggregated_groups: HashSet<String>,
    ) -> Self {
        let mut by_kind: HashMap<_, &Crd> = HashMap::new();
        for crd in crds {
            let slot = by_kind.entry(&crd.group_kind).or_insert(crd);
            if slot.name == crd.name {
                *slot = crd;
            }
        }
        Self { built_ins, crds: by_kind, aggregated_groups }
    }

    pub fn crd(&self, group_kind: &GroupKind) -> Option<&'a Crd> {
        self.crds.get(group_kind).copied()
    }

    pub fn find(&self, object: &Object) -> Option<Arc<Resource>> {
        let custom = || {
            self.crd(&object.group_kind())?
                .resources()
                .find(|resource| resource.api_version == object.api_version)
        };
        match self.built_ins.serve(&object.api_version) {
            true => self.built_ins.find(&object.api_version, &object.kind),
            false => custom(),
        }
    }

    pub fn explain(&self, object: &Object) -> Unknown {
        let Object { api_version, kind, .. } = object;
        let group_kind = object.group_kind();
        let mistake = |rule, field, message: String| {
            Unknown::Mistake(Diagnostic::new(rule, message).on(FieldPath::of(field)))
        };
        let unknown = |field, hint: String| {
            mistake(Rule::UnknownKind, field, format!("no kind {kind:?} in {api_version:?}: {hint}"))
        };

        if let Some(removal) =
            removal(api_version, kind).filter(|removal| removal.minor <= self.built_ins.minor)
        {
            let message = format!(
                "{api_version} {kind} was removed in Kubernetes 1.{}; use {}",
                removal.minor, removal.successor
            );
            return mistake(Rule::RemovedApi, "apiVersion", message);
        }
        if let Some(crd) = self.crd(&group_kind) {
            if self.built_ins.serve(api_version) {
                return unknown(
                    "apiVersion",
                    format!("the CRD {} is never served, because this API version is built in", crd.name),
                );
            }
            let served = if crd.served.is_empty() { "none".to_owned() } else { crd.served.join(", ") };
            return unknown(
                "apiVersion",
                format!("the CRD {} does not serve this version; it serves {served}", crd.name),
            );
        }
        let is_built_in = is_built_in_group(&group_kind.group)
            || self.built_ins.all().any(|resource| resource.group_kind().group == group_kind.group);
        if !is_built_in && self.aggregated_groups.contains(&group_kind.group) {
            return Unknown::Aggregated;
        }
        let mut known: Vec<_> = self.built_ins.all().cloned().collect();
        let mut custom: Vec<_> = self.crds.values().collect();
        custom.sort_by_key(|crd| &crd.name);
        known.extend(custom.into_iter().flat_map(|crd| crd.resources()));

        let namesakes: Vec<_> = known.iter().filter(|resource| resource.kind == *kind).collect();
        let in_group = namesakes.iter().find(|resource| resource.group_kind() == group_kind);
        // Another project's Certificate or Service is no typo, so a custom group must be a near miss.
        let near_group = |resource: &&&Arc<Resource>| {
            is_built_in || is_near_group(&group_kind.group, &resource.group_kind().group)
        };
        if let Some(resource) = in_group.or_else(|| namesakes.iter().find(near_group)) {
            return unknown("apiVersion", format!("did you mean apiVersion `{}`?", resource.api_version));
        }
        let siblings = known
            .iter()
            .filter(|resource| resource.group_kind().group == group_kind.group)
            .map(|resource| resource.kind.as_str());
        match nearest(kind, siblings) {
            Some(near) if is_built_in || is_slip(kind, near) => {
                unknown("kind", format!("did you mean `{near}`?"))
            }
            _ if is_built_in && (api_version.contains("alpha") || api_version.contains("beta")) => unknown(
                "apiVersion",
                format!("if your cluster serves it, pass --apiserver-flag runtime-config={api_version}=true"),
            ),
            _ if is_built_in => unknown("kind", "this Kubernetes version does not serve it".to_owned()),
            _ => Unknown::MissingCrd,
        }
    }
}

/// Siblings such as TCPRoute and UDPRoute are two edits apart, so only one edit counts as a typo.
fn is_slip(written: &str, known: &str) -> bool {
    strsim::damerau_levenshtein(&written.to_lowercase(), &known.to_lowercase()) <= 1
}

/// One edit away, or a built-in group with the wrong ending, such as `rbac.k8s.io` or `apps.k8s.io`.
fn is_near_group(written: &str, known: &str) -> bool {
    let written = written.to_lowercase();
    let stem = |group: &str| {
        group.trim_end_matches(".io").trim_end_matches(".com").trim_end_matches(".k8s").to_owned()
    };
    is_slip(&written, known)
        || (is_built_in_group(known) && written.len() > 6 && stem(known).starts_with(&stem(&written)))
}
