//! How much of a CRD the objects of a check can touch.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::catalogue::Catalogue;
use super::{Lifetime, Plan, Standing};

#[derive(Debug, Hash)]
pub(in crate::check) struct CrdUse {
    pub versions: BTreeSet<String>,
    /// `None` where later objects may set any.
    pub fields: Option<Fields>,
}

/// The keys that any of some values has, at every depth. A list stands for all its items.
#[derive(Debug, Default, Clone, Hash)]
pub(crate) struct Fields(pub BTreeMap<String, Fields>);

impl Fields {
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(map) => {
                map.iter().for_each(|(key, value)| self.0.entry(key.clone()).or_default().add(value))
            }
            _ => {}
        }
    }

    pub fn below_any_key(&self) -> Self {
        let mut any = Self::default();
        self.0.values().for_each(|fields| any.merge(fields));
        any
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(key, fields)| self.0.entry(key.clone()).or_default().merge(fields));
    }
}

/// By the CRD's name. Those that are updated are left out, since an update is judged against all of the old one.
pub(super) fn of(plan: &Plan, catalogue: &Catalogue, lifetime: Lifetime) -> BTreeMap<String, CrdUse> {
    let mut uses = BTreeMap::new();
    let unused =
        || CrdUse { versions: BTreeSet::new(), fields: (lifetime == Lifetime::OneRun).then(Fields::default) };
    for subject in
        plan.priors.iter().map(|prior| &prior.subject).chain(plan.tasks().map(|(_, task)| &task.subject))
    {
        let resource = &subject.address.resource;
        if let Some(crd) = catalogue.crd(&resource.group_kind()) {
            let CrdUse { versions, fields } = uses.entry(crd.name.clone()).or_insert_with(unused);
            versions.insert(resource.version().to_owned());
            fields.iter_mut().for_each(|fields| fields.add(&subject.object.value()));
        }
    }
    let replaced = plan.priors.iter().filter(|prior| prior.standing == Standing::Replaced);
    for crd in replaced.filter_map(|prior| prior.subject.crd.as_ref()) {
        uses.remove(&crd.name);
    }
    uses
}
