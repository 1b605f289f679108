//! What the planning steps share.

use std::collections::HashMap;
use std::sync::Arc;

use super::catalogue::Catalogue;
use super::handling::Handling;
use super::{BuiltIns, Crd, Extent, OnUpdate, Role, Subject};
use crate::api::Resource;
use crate::check::Check;
use crate::manifest::sops::Sealing;
use crate::manifest::{Applier, Document, Object};
use crate::source::Documents;

pub(super) struct Planner<'a> {
    pub check: &'a Check,
    pub extent: Extent,
    /// By the address of the JSON that each was read from.
    pub crds: HashMap<*const str, Arc<Crd>>,
}

impl Planner<'_> {
    fn crd(&self, object: &Object) -> Option<&Arc<Crd>> {
        self.crds.get(&Arc::as_ptr(&object.json))
    }

    pub fn catalogue<'a>(&'a self, built_ins: &'a BuiltIns, objects: &[&'a Object]) -> Catalogue<'a> {
        let services = objects
            .iter()
            .filter(|object| Role::of(&object.group_kind()) == Role::ApiService)
            .map(|object| object.value());
        let aggregated = services.filter(|service| service["spec"]["service"].is_object());
        let groups = aggregated.filter_map(|service| Some(service["spec"]["group"].as_str()?.to_owned()));
        Catalogue::new(
            built_ins,
            objects.iter().filter_map(|object| self.crd(object)).map(Arc::as_ref),
            groups.collect(),
        )
    }

    /// Whether an object of the base stays in the cluster when it leaves the release.
    pub fn is_kept(&self, document: &Document) -> bool {
        let handling =
            document.object().map(|object| Handling::of(object, document.applier(), self.check.apply));
        handling.is_some_and(|handling| !handling.pruned && handling.on_update != OnUpdate::RunAgain)
    }

    /// The objects that decide which kinds exist after the release; of two with one name, the later.
    pub fn in_force<'d>(&self, documents: &'d Documents) -> Vec<&'d Object> {
        let [release, setting, base] = documents.parts();
        let applied = |part: &'d [Document]| part.iter().filter(|document| document.withheld().is_none());
        let is_left = |document: &&Document| {
            let is_left = |object| {
                Handling::of(object, document.applier(), self.check.apply).on_update == OnUpdate::Leave
            };
            document.object().is_some_and(|object| object.is_crd() && is_left(object))
        };
        let (left, updated): (Vec<_>, Vec<_>) = applied(release).partition(is_left);
        let name = |document: &'d Document| document.object().map(|object| &object.name);
        let outlasts = |old: &&'d Document| {
            old.object().is_some_and(Object::is_crd)
                && (matches!(old.applier(), Applier::HelmCrds { .. })
                    || left.iter().any(|new| name(new) == name(old)))
        };
        let outlasting: Vec<_> = applied(base).filter(outlasts).collect();
        left.iter()
            .copied()
            .chain(outlasting)
            .chain(setting)
            .chain(updated)
            .filter_map(Document::object)
            .collect()
    }

    /// `object` is that of `document`.
    pub fn subject(&self, document: &Document, object: &Object, resource: &Arc<Resource>) -> Subject {
        let handling = Handling::of(object, document.applier(), self.check.apply);
        let subject =
            Subject::new(object, resource, &self.check.namespace, handling, self.crd(object).cloned());
        Subject { sealing: Sealing::of(document), ..subject }
    }
}
