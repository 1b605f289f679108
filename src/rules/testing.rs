//! Runs one rule on documents that are given as text, with no server.

mod units;
pub(super) mod webhooks;
pub(super) mod wiring;

use std::collections::HashMap;

pub(super) use self::units::{application, kustomization, release};
use super::cluster::{Check, Cluster};
use crate::manifest::SourceFile;
use crate::model::{
    Checked, Checks, ClusterView, Diagnostic, Discovery, DocumentSet, Inputs, ObjectResult, Resource,
    RuleFindings, ServerFacts, StateIndex, read_documents,
};
use crate::plan::{self, Action, PlanOptions};

/// The built-in kinds that the rules read: the API version, the namespaced kinds and the others.
const KINDS: &[(&str, &[&str], &[&str])] = &[
    (
        "v1",
        &["ConfigMap", "PersistentVolumeClaim", "Pod", "Secret", "Service", "ServiceAccount"],
        &["Namespace"],
    ),
    ("apps/v1", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"], &[]),
    ("batch/v1", &["CronJob", "Job"], &[]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"], &[]),
    ("policy/v1", &["PodDisruptionBudget"], &[]),
    ("networking.k8s.io/v1", &["Ingress"], &[]),
    ("rbac.authorization.k8s.io/v1", &["Role", "RoleBinding"], &["ClusterRole", "ClusterRoleBinding"]),
    (
        "admissionregistration.k8s.io/v1",
        &[],
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    ),
    ("apiextensions.k8s.io/v1", &[], &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io/v1", &[], &["APIService"]),
];

pub(super) fn documents(texts: &[&str]) -> DocumentSet {
    let set = read_documents(SourceFile::decode("in.yaml", format!("---\n{}", texts.join("\n---\n")).into()));
    assert_eq!(set.documents.iter().filter(|document| document.object().is_some()).count(), texts.len());
    set
}

/// The input of one row of a table test.
#[derive(Default)]
pub(super) struct Scenario {
    pub inputs: Inputs,
    /// By the index of a desired document.
    pub facts: HashMap<usize, ServerFacts>,
    is_complete: bool,
    pub bootstrap_budget: Option<std::time::Duration>,
}

impl Scenario {
    pub fn of(desired: &[&str]) -> Self {
        Self { inputs: Inputs { desired: documents(desired), ..Inputs::default() }, ..Self::default() }
    }

    pub fn with(mut self, existing: &[&str]) -> Self {
        self.inputs.existing = documents(existing);
        self
    }

    pub fn over(mut self, base: &[&str]) -> Self {
        self.inputs.base = Some(documents(base));
        self
    }

    pub fn complete(self) -> Self {
        Self { is_complete: true, ..self }
    }

    /// Plans the apply, takes every document as accepted, and gives the cluster to `look`.
    pub fn inspect<T>(&self, look: impl FnOnce(&Cluster) -> T) -> T {
        let Self { inputs, is_complete, facts, .. } = self;
        let options =
            PlanOptions { namespace: "default".into(), is_complete: *is_complete, ..PlanOptions::default() };
        let plan = plan::build(inputs, &discovery(), &options).unwrap();
        let passed = Checked::Passed;
        let checks = Checks { create: passed, update: passed, pods: passed, quota: passed };
        let results = plan.documents.iter().enumerate().map(|(index, planned)| ObjectResult {
            facts: facts.get(&index).cloned().unwrap_or_default(),
            was_sent: matches!(planned.action, Action::Submit(_)),
            ..ObjectResult::unsent(checks, None)
        });
        let results: Vec<_> = results.collect();
        let view = ClusterView {
            inputs,
            state: &plan.state,
            results: &results,
            default_namespace: "default",
            is_complete: *is_complete,
            bootstrap_budget: self.bootstrap_budget,
            webhook_services: &plan.setup.webhooks.services,
        };
        look(&Cluster::of(view))
    }

    /// Each finding, with the kind of the object that it is on.
    pub fn diagnostics(&self, check: Check) -> Vec<(String, Diagnostic)> {
        self.inspect(|cluster| {
            let mut findings = RuleFindings::default();
            check(cluster, &mut findings);
            let desired = findings.on_desired.into_iter().map(|(at, found)| (StateIndex::Desired(at), found));
            let live = findings.on_live.into_iter().map(|(at, found)| (StateIndex::Live(at), found));
            let kind = |index| cluster.view.document(index).object().unwrap().kind.clone();
            desired.chain(live).map(|(index, found)| (kind(index), found)).collect()
        })
    }

    /// A line for each finding, such as `error Service spec.ports[0].targetPort`.
    pub fn findings(&self, check: Check) -> Vec<String> {
        let line = |(kind, found): (String, Diagnostic)| {
            format!("{} {kind} {}", found.severity, found.field.unwrap_or_default()).trim_end().to_owned()
        };
        self.diagnostics(check).into_iter().map(line).collect()
    }
}

fn discovery() -> Discovery {
    let mut discovery = Discovery { minor: 34, ..Discovery::default() };
    for (api_version, namespaced, cluster_wide) in KINDS {
        let plural = |kind: &str| kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" };
        let namespaced = namespaced.iter().map(|kind| Resource::namespaced(api_version, kind, &plural(kind)));
        let others = cluster_wide.iter().map(|kind| Resource::cluster_wide(api_version, kind, &plural(kind)));
        discovery.by_version.insert((*api_version).to_owned(), namespaced.chain(others).collect());
    }
    discovery.all = Some(discovery.by_version.values().flatten().cloned().collect());
    discovery
}
