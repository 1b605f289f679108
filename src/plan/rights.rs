//! Works out which requests the users of a plan make, and which roles and bindings decide about them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::build::Plan;
use super::resolved_object::ResolvedObject;
use super::step::{ApplyStep, PreviousVersion};
use crate::manifest::{items, placeholder, text};
use crate::model::{
    Access, AppliedBy, ApplyEffect, ApplyMethod, Deletion, Disposition, FLUX_NAMESPACE, Focus, HelmAction,
    HelmRun, Inputs, Inventory, ObjectRef, OnRemoval, OnUpdate, Purpose, RBAC_GROUP, RbacObject,
    RequiredAccess, RequiredRights, Resource, StateIndex, UnitId, User, Verb,
};

/// Flux's installers bind these to `cluster-admin`, often in files that are not in Git.
const FLUX_ACCOUNTS: [&str; 3] = ["kustomize-controller", "helm-controller", "flux-operator"];

/// Nothing is required of administrators, or for the documents outside `focus`.
pub(crate) fn required_rights(plan: &Plan, inputs: &Inputs, focus: Option<&Focus>) -> RequiredRights {
    if inputs.parts().into_iter().flatten().all(|document| document.apply.user.is_none()) {
        return RequiredRights::default();
    }
    let administrators = cluster_admin_subjects(plan);
    let mut builder = Builder { plan, inputs, administrators, rights: RequiredRights::default() };
    let staying = plan.live.iter().filter(|live| live.disposition != Disposition::Pruned);
    builder.rights.review.stored.extend(staying.filter_map(|live| rbac_object(plan, &live.object)));
    let is_wanted = |index: usize| focus.is_none_or(|focus| focus.documents[index]);
    for (index, step) in plan.steps() {
        let applied = builder.add_rbac_object(step);
        if is_wanted(index) {
            builder.add_apply(index, step, applied);
        }
    }
    builder.add_releases(is_wanted);
    builder.add_prunes();
    builder.rights
}

struct Builder<'a> {
    plan: &'a Plan,
    inputs: &'a Inputs,
    administrators: HashSet<Subject>,
    rights: RequiredRights,
}

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    User(String),
    Group(String),
}

impl<'a> Builder<'a> {
    fn limited(&self, user: Option<&'a Arc<User>>) -> Option<&'a Arc<User>> {
        user.filter(|user| {
            let is_fluxs_own =
                |(namespace, name)| namespace == FLUX_NAMESPACE && FLUX_ACCOUNTS.contains(&name);
            let mut subjects =
                user.all_groups().into_iter().map(Subject::Group).chain([Subject::User(user.name.clone())]);
            !user.is_in_masters()
                && !user.as_service_account().is_some_and(is_fluxs_own)
                && !subjects.any(|subject| self.administrators.contains(&subject))
        })
    }

    /// Returns its index among the applied objects, if a limited user applies it.
    fn add_rbac_object(&mut self, step: &'a ApplyStep) -> Option<usize> {
        let object = rbac_object(self.plan, &step.object).filter(|_| step.effect == ApplyEffect::Applied)?;
        let Some(user) = self.limited(step.object.apply.user.as_ref()) else {
            self.rights.review.stored.push(object);
            return None;
        };
        self.rights.review.applied.push((user.clone(), object));
        Some(self.rights.review.applied.len() - 1)
    }

    fn add_apply(&mut self, index: usize, step: &'a ApplyStep, applied: Option<usize>) {
        let (object, document) = (&*step.object, StateIndex::Desired(index));
        let (options, reference) = (&object.apply, &object.reference);
        let is_sent = step.effect != ApplyEffect::Ignored && !options.applications.is_empty();
        let Some(user) = self.limited(options.user.as_ref()).filter(|_| is_sent) else { return };
        let exists = step.previous != PreviousVersion::None || object.may_exist_by_default();
        let previous = self.plan.previous_of(step).map(|live| &live.object.written);
        let is_unchanged = previous.is_some_and(|previous| previous.json == object.written.json);
        let verbs = apply_verbs(options.method, options.on_update, exists, is_unchanged);
        let requests = verbs.into_iter().map(|verb| {
            let is_post = verb == Verb::Create && options.method.posts(reference);
            (verb, ObjectRef { name: reference.name.clone().filter(|_| !is_post), ..reference.clone() })
        });
        self.require(user, (document, Purpose::Apply), requests, applied);

        let unit = self.inputs.desired.documents[index].unit();
        if options.inventory == Inventory::Kustomization
            && options.on_removal == OnRemoval::Delete
            && unit.is_some_and(|unit| unit.prunes)
        {
            self.require(user, (document, Purpose::LaterPrune), [(Verb::Delete, reference.clone())], None);
        }
    }

    fn add_prunes(&mut self) {
        let desired = &self.inputs.desired.documents;
        let users: HashMap<_, _> =
            desired.iter().filter_map(|document| Some((document.unit_id()?, &document.apply.user))).collect();
        for live in &self.plan.live {
            let (StateIndex::Live(index), options) = (live.index, &live.object.apply) else { continue };
            // kubectl prunes only if it is asked to.
            let is_pruned = live.disposition == Disposition::Pruned
                && self.plan.state.live[index].deletion == Some(Deletion::Pruned)
                && options.inventory != Inventory::Unknown;
            let current = live.object.unit.as_ref().and_then(|unit| users.get(unit).copied());
            if let Some(user) = self.limited(current.unwrap_or(&options.user).as_ref()).filter(|_| is_pruned)
            {
                let request = (Verb::Delete, live.object.reference.clone());
                self.require(user, (live.index, Purpose::Prune), [request], None);
            }
        }
    }

    /// The findings go on the HelmRelease, or on the first object of a chart.
    fn add_releases(&mut self, is_wanted: impl Fn(usize) -> bool) {
        let DocumentsByUnit { definitions, releases } = DocumentsByUnit::of(self.inputs);
        let units = self.inputs.desired.units.iter();
        let namespaces: HashMap<_, _> =
            units.map(|loaded| (&loaded.unit.id, &loaded.creates_namespace)).collect();
        for (unit, (first, run)) in releases {
            let documents = &self.inputs.desired.documents;
            let definition = definitions.get(unit).copied();
            let index = definition.unwrap_or(first);
            let user = self.limited(documents[first].apply.user.as_ref());
            let Some(user) = user.filter(|_| is_wanted(index) || is_wanted(first)) else { continue };
            let storage = definition.and_then(|index| documents[index].object()).and_then(|release| {
                let named = release.value()["spec"]["storageNamespace"].as_str().map(str::to_owned);
                named.or(release.namespace.clone())
            });
            let secrets = Resource::namespaced("v1", "Secret", "secrets")
                .object(storage.as_ref().unwrap_or(&run.release.namespace), None);
            let requests =
                [Verb::Get, Verb::List, Verb::Create, Verb::Update].map(|verb| (verb, secrets.clone()));
            self.require(user, (StateIndex::Desired(index), Purpose::ReleaseRecords), requests, None);
            if run.action == HelmAction::Install && namespaces.get(unit).is_some_and(|name| name.is_some()) {
                let request =
                    (Verb::Create, Resource::cluster_wide("v1", "Namespace", "namespaces").object("", None));
                self.require(user, (StateIndex::Desired(index), Purpose::ReleaseNamespace), [request], None);
            }
        }
    }

    fn require(
        &mut self,
        user: &Arc<User>,
        (document, purpose): (StateIndex, Purpose),
        requests: impl IntoIterator<Item = (Verb, ObjectRef)>,
        applied: Option<usize>,
    ) {
        let all = &mut self.rights.review.requests;
        let start = all.len();
        // The document has a note for each placeholder already.
        let known = requests
            .into_iter()
            .filter(|(_, object)| !object.namespace.iter().any(|it| placeholder::is_in(it)));
        all.extend(known.map(|(verb, object)| Access { user: user.clone(), verb, object }));
        if all.len() > start {
            self.rights.required.push(RequiredAccess {
                document,
                purpose,
                requests: start..all.len(),
                applied,
            });
        }
    }
}

/// The indices of some desired documents.
struct DocumentsByUnit<'a> {
    /// The Kustomization, HelmRelease or Application of each unit.
    definitions: HashMap<UnitId, usize>,
    /// The first object of each Helm release.
    releases: BTreeMap<&'a UnitId, (usize, Arc<HelmRun>)>,
}

impl<'a> DocumentsByUnit<'a> {
    fn of(inputs: &'a Inputs) -> Self {
        let (mut definitions, mut releases) = (HashMap::new(), BTreeMap::new());
        for (index, document) in inputs.desired.documents.iter().enumerate() {
            definitions.extend(document.object().and_then(UnitId::of).map(|unit| (unit, index)));
            if let (Some(unit), AppliedBy::Helm { run, .. }) = (document.unit_id(), document.applied_by()) {
                releases.entry(unit).or_insert((index, run));
            }
        }
        Self { definitions, releases }
    }
}

/// Every tool reads an object first. A server-side apply is a patch, which must also be allowed as a create.
fn apply_verbs(method: ApplyMethod, on_update: OnUpdate, exists: bool, is_unchanged: bool) -> Vec<Verb> {
    let create: &[Verb] =
        if method == ApplyMethod::ServerSide { &[Verb::Create, Verb::Patch] } else { &[Verb::Create] };
    let writes = match (on_update, method) {
        // The tool deletes a hook before each run, whether or not it exists.
        (OnUpdate::Recreate, _) => &[create, &[Verb::Delete]].concat()[..],
        _ if !exists => create,
        (OnUpdate::Leave, _) => &[],
        (OnUpdate::Refuse, _) => create,
        (_, ApplyMethod::Replace) => &[Verb::Update],
        (_, ApplyMethod::Kubectl | ApplyMethod::Helm3) if is_unchanged => &[],
        _ => &[Verb::Patch],
    };
    [&[Verb::Get], writes].concat()
}

fn rbac_object(plan: &Plan, object: &ResolvedObject) -> Option<RbacObject> {
    let reference = &object.reference;
    (reference.resource.group_kind().group == RBAC_GROUP && reference.path().is_some())
        .then(|| RbacObject { reference: reference.clone(), json: plan.setup.live_body(object).to_string() })
}

/// Those whom the cluster, or an administrator, binds to `cluster-admin`. They need no server to be asked.
fn cluster_admin_subjects(plan: &Plan) -> HashSet<Subject> {
    let retained = plan.live.iter().filter(|live| live.disposition == Disposition::Retained);
    let applied = plan.steps().filter(|(_, step)| step.effect == ApplyEffect::Applied);
    let by_administrator = applied.map(|(_, step)| &step.object).filter(|object| object.apply.user.is_none());
    let objects = retained.map(|live| &live.object).chain(by_administrator);
    let bindings = objects.filter(|object| {
        object.reference.resource.group_kind().as_strs() == (RBAC_GROUP, "ClusterRoleBinding")
    });
    let mut subjects = HashSet::new();
    for binding in bindings.map(|object| object.written.value()) {
        let listed =
            items(&binding["subjects"]).iter().filter(|_| binding["roleRef"]["name"] == "cluster-admin");
        subjects.extend(listed.map(|subject| match (text(&subject["kind"]), text(&subject["name"])) {
            ("Group", name) => Subject::Group(name.into()),
            ("ServiceAccount", name) => {
                Subject::User(User::service_account(text(&subject["namespace"]), name).name)
            }
            (_, name) => Subject::User(name.into()),
        }));
    }
    subjects
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_applying_needs_its_own_verbs() {
        use ApplyMethod::{Helm3, Kubectl, Replace, ServerSide};
        for (method, on_update, exists, is_unchanged, expected) in [
            (ServerSide, OnUpdate::Patch, false, false, "get create patch"),
            (ServerSide, OnUpdate::Patch, true, true, "get patch"),
            (Kubectl, OnUpdate::Patch, false, false, "get create"),
            (Kubectl, OnUpdate::Patch, true, false, "get patch"),
            (Helm3, OnUpdate::Patch, true, true, "get"),
            (Replace, OnUpdate::Patch, true, true, "get update"),
            (Helm3, OnUpdate::Recreate, false, false, "get create delete"),
            (ServerSide, OnUpdate::Leave, true, false, "get"),
        ] {
            let verbs = apply_verbs(method, on_update, exists, is_unchanged);
            assert_eq!(verbs.iter().map(Verb::to_string).collect::<Vec<_>>().join(" "), expected);
        }
    }
}
