//! What the planning steps share.

use std::collections::HashMap;
use std::sync::Arc;

use super::Extent;
use super::catalogue::{BuiltIns, Catalogue};
use super::crd::Crd;
use super::subject::{Sealing, Subject};
use crate::check::Check;
use crate::manifest::Object;
use crate::model::{Applier, Document, Inputs, KindClass, OnRemoval, OnUpdate, Resource};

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
            .filter(|object| KindClass::of(&object.group_kind()) == KindClass::ApiService)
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
        document.apply.on_removal == OnRemoval::Keep
    }

    /// The objects that decide which kinds exist after the release; of two with one name, the later.
    pub fn in_force<'d>(&self, documents: &'d Inputs) -> Vec<&'d Object> {
        let [release, existing, base] = documents.parts();
        let applied = |part: &'d [Document]| part.iter().filter(|document| document.skip.is_none());
        let is_left = |document: &&Document| {
            document
                .object()
                .is_some_and(|object| object.is_crd() && document.apply.on_update == OnUpdate::Leave)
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
            .chain(existing)
            .chain(updated)
            .filter_map(Document::object)
            .collect()
    }

    /// `object` is that of `document`.
    pub fn subject(&self, document: &Document, object: &Object, resource: &Arc<Resource>) -> Subject {
        let apply = document.apply.clone();
        let subject = Subject::new(object, resource, &self.check.namespace, apply, self.crd(object).cloned());
        Subject { sealing: Sealing::of(document), ..subject }
    }
}
