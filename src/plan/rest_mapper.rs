//! Finds the resource that serves a kind, as client-go's RESTMapper does.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::crd::Crd;
use super::removed_apis::{is_built_in_group, removal};
use crate::manifest::{GroupKind, Object, ObjectId};
use crate::model::{Discovery, Inputs, KindClass, ObjectRef, Resource};

/// The outline of each CRD of the inputs. Each is parsed once, since CRDs are large.
pub(super) struct ParsedCrds(HashMap<*const str, Arc<Crd>>);

impl ParsedCrds {
    pub fn of(inputs: &Inputs) -> Self {
        Self(
            inputs
                .objects()
                .filter_map(|object| Some((Arc::as_ptr(&object.json), Arc::new(Crd::of(object)?))))
                .collect(),
        )
    }

    pub fn get(&self, object: &Object) -> Option<&Arc<Crd>> {
        self.0.get(&Arc::as_ptr(&object.json))
    }
}

pub(super) struct RestMapper<'a> {
    pub discovery: &'a Discovery,
    crds: HashMap<&'a GroupKind, &'a Crd>,
    /// The groups that an APIService hands to another server.
    pub aggregated_groups: HashSet<String>,
}

impl<'a> RestMapper<'a> {
    /// A later CRD replaces an earlier one of its name. Of two CRDs for one kind, the first wins.
    pub fn new<'o>(
        discovery: &'a Discovery,
        parsed: &'a ParsedCrds,
        objects: impl Iterator<Item = &'o Object>,
    ) -> Self {
        let mut mapper = Self { discovery, crds: HashMap::new(), aggregated_groups: HashSet::new() };
        for object in objects {
            if let Some(crd) = parsed.get(object) {
                let known = mapper.crds.entry(&crd.group_kind).or_insert(crd);
                if known.name == crd.name {
                    *known = crd;
                }
            } else if object.kind == "APIService"
                && KindClass::of(&object.group_kind()) == KindClass::ApiService
            {
                let spec = &object.value()["spec"];
                mapper.aggregated_groups.extend(
                    spec["group"].as_str().filter(|_| spec["service"].is_object()).map(str::to_owned),
                );
            }
        }
        mapper
    }

    pub fn crd(&self, group_kind: &GroupKind) -> Option<&'a Crd> {
        self.crds.get(group_kind).copied()
    }

    pub fn crds(&self) -> impl Iterator<Item = &'a Crd> {
        self.crds.values().copied()
    }

    pub fn find(&self, object: &Object) -> Option<Arc<Resource>> {
        // A CRD cannot add a kind to a built-in API version.
        match self.discovery.serves(&object.api_version) {
            true => self.discovery.find(&object.api_version, &object.kind),
            false => self
                .crd(&object.group_kind())?
                .resources()
                .find(|resource| resource.api_version == object.api_version),
        }
    }

    /// The resource under which a cluster holds `object`. It has migrated an object of a removed API to the successor.
    pub fn find_stored(&self, object: &Object) -> Option<Arc<Resource>> {
        self.find(object).or_else(|| {
            let successor = removal(&object.api_version, &object.kind)?.successor;
            self.discovery
                .all_resources()
                .find(|resource| resource.api_version == successor && resource.kind == object.kind)
                .cloned()
        })
    }

    /// The identity of `object` on a cluster, whether or not its version is served. An unknown kind counts as namespaced.
    pub fn id_of(&self, object: &Object, default_namespace: &str) -> Option<ObjectId> {
        let namespace = object.namespace.as_deref().unwrap_or(default_namespace);
        match self.find_stored(object).or_else(|| self.crd(&object.group_kind())?.resources().next()) {
            Some(resource) => resource.object(namespace, object.name.as_deref()).id(),
            None => Some(ObjectId {
                group_kind: object.group_kind(),
                namespace: Some(namespace.to_owned()),
                name: object.name.clone()?,
            }),
        }
    }
}

/// The API versions of `inputs` that may be built in, and so must be in the snapshot of discovery.
pub(crate) fn api_versions_to_discover(inputs: &Inputs) -> HashSet<&str> {
    // A server that is still starting takes long to say that it lacks a group, so it is not asked about custom ones.
    let custom = inputs.defined_groups();
    let may_be_built_in = |api_version: &&str| {
        let group = GroupKind::of(api_version, "").group;
        api_version.splitn(2, '/').all(ObjectRef::fits_url)
            && (is_built_in_group(&group) || (group.ends_with(".k8s.io") && !custom.contains(group.as_str())))
    };
    let used: HashSet<_> = inputs.objects().map(|object| object.api_version.as_str()).collect();
    used.into_iter().filter(may_be_built_in).collect()
}
