//! Installs and upgrades pairs with the `helm` on PATH, many at a time on one control plane.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::chart::{Pair, Placement};
use super::objects::{Kind, NAMESPACE};
use super::outcome::{HelmCommand, Outcome, Verdict};
use crate::manifest::items;
use crate::model::Resource;
use crate::testenv::components::{Controllers, test_tools};
use crate::testenv::{ApiError, Effect, Servers, die_with_parent};

/// Helm spends most of its time waiting for hooks.
const CONCURRENT_PAIRS: usize = 12;
const HOOK_PROBE_PERIOD: Duration = Duration::from_millis(1500);

/// The outcomes, in the order of `pairs`, whose files are below `root`.
pub(super) async fn run(pairs: &[&Pair], root: &Path) -> Vec<Outcome> {
    let servers = test_tools::start_servers().await;
    let controllers = &test_tools::start_controllers(&servers).await;
    let kubeconfig = servers.write_kubeconfig("default").unwrap();
    let cluster = &Cluster { servers: &servers, controllers, kubeconfig, root };
    let runs =
        pairs.iter().enumerate().map(|(index, pair)| async move { Ok((index, cluster.run(pair).await?)) });
    let all = futures::stream::iter(runs).buffer_unordered(CONCURRENT_PAIRS).try_collect();
    let mut outcomes: Vec<_> =
        controllers.supervise(&servers, all).await.unwrap_or_else(|error| panic!("{error}"));
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// Without `--wait`, Helm 4.2 does not wait for the CRDs of `crds/`, and often looks for their kinds too early.
/// It has then created nothing else, so a second install gives the outcome that does not depend on timing.
/// See `hookOnlyWaiter` in <https://github.com/helm/helm/blob/v4.2.0/pkg/kube/statuswait.go>.
fn may_have_outrun_crd(pair: &Pair, verdict: &Verdict) -> bool {
    let Verdict::Fails { messages } = verdict else { return false };
    let mut entries = pair.histories.iter().flat_map(|history| &history.base);
    entries.any(|entry| entry.placement == Placement::CrdsFolder)
        && messages
            .iter()
            .any(|message| message.contains("from release manifest: resource mapping not found"))
}

struct Cluster<'a> {
    servers: &'a Servers,
    controllers: &'a Controllers,
    kubeconfig: PathBuf,
    root: &'a Path,
}

impl Cluster<'_> {
    async fn run(&self, pair: &Pair) -> Result<Outcome, ApiError> {
        self.store_cluster_objects(pair).await?;
        let mut installed = self.helm(pair, HelmCommand::Install).await?;
        if may_have_outrun_crd(pair, &installed.verdict) {
            installed = self.helm(pair, HelmCommand::Install).await?;
        }
        match installed.verdict {
            Verdict::Passes { .. } => self.helm(pair, HelmCommand::Upgrade).await,
            Verdict::Fails { .. } | Verdict::Lacks { .. } => Ok(installed),
        }
    }

    /// The field manager is Helm's. A manifest does not tell who manages its fields, so dryrun could not foresee a conflict.
    async fn store_cluster_objects(&self, pair: &Pair) -> Result<(), ApiError> {
        let (client, kube) = (&self.servers.client, self.servers.kube_client().unwrap());
        for (subject, object) in pair.cluster_objects() {
            let request =
                http::Request::patch(format!("{}?fieldManager=helm", subject.reference().path().unwrap()))
                    .header(http::header::CONTENT_TYPE, "application/apply-patch+yaml");
            kube.request_text(request.body(object.to_string().into_bytes()).unwrap()).await.unwrap();
            if subject.kind == Kind::CustomResourceDefinition {
                let widgets = format!("/apis/{}.example.com/v1/widgets", pair.release);
                client
                    .poll(&widgets, || async { Ok(client.get(&widgets).await?.is_success().then_some(())) })
                    .await?;
            }
        }
        Ok(())
    }

    async fn helm(&self, pair: &Pair, command: HelmCommand) -> Result<Outcome, ApiError> {
        let mut helm = self.servers.command("helm", &self.kubeconfig);
        helm.args([&command.to_string(), &pair.release]).arg(pair.folder(self.root).join(command.chart()));
        // Every generated object fits its schema, and reading the OpenAPI is much of Helm's work.
        helm.args(["--namespace", NAMESPACE, "--timeout=150s", "--disable-openapi-validation"]);
        // With a shared discovery cache, one Helm could hide the CRD that another has just created.
        helm.env("KUBECACHEDIR", self.servers.folder().join(&pair.release)).env("GOGC", "400");
        die_with_parent(&mut helm);
        let mut helm = tokio::process::Command::from(helm);
        let failure = tokio::select! {
            output = helm.kill_on_drop(true).output() => {
                let output = output.unwrap();
                (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).trim().to_owned())
            }
            reason = self.wait_for_stuck_hook(pair) => Some(reason?),
        };
        let verdict = match failure {
            Some(message) => Verdict::Fails { messages: vec![message] },
            None => Verdict::Passes { left: self.objects_left(pair).await? },
        };
        Ok(Outcome { command, verdict })
    }

    /// Helm creates nothing while it waits for a hook, so a hook that lacks an object can only time out.
    async fn wait_for_stuck_hook(&self, pair: &Pair) -> Result<String, ApiError> {
        let mut earlier = None;
        loop {
            tokio::time::sleep(HOOK_PROBE_PERIOD).await;
            // One sighting is too few, because admission learns of a new object a moment late.
            match self.stuck_hook(pair).await? {
                Some(reason) if earlier.as_ref() == Some(&reason) => return Ok(reason),
                reason => earlier = reason,
            }
        }
    }

    async fn stuck_hook(&self, pair: &Pair) -> Result<Option<String>, ApiError> {
        let client = &self.servers.client;
        for subject in
            pair.histories.iter().map(|history| &history.subject).filter(|subject| subject.needs.is_some())
        {
            let list =
                format!("{}?labelSelector=pair%3D{}", subject.reference().collection_path(), pair.release);
            for hook in items(&client.get(&list).await?.json()["items"]) {
                let status = &hook["status"];
                if status["phase"] == "Succeeded" || status["succeeded"] == 1 {
                    continue;
                }
                let spec = hook.pointer("/spec/template/spec").unwrap_or(&hook["spec"]);
                let reason = match self.controllers.informers.missing(NAMESPACE, spec) {
                    Some(missing) => Some(missing.message),
                    None if subject.kind == Kind::Job => self.refusal_of_pod(spec).await?,
                    None => None,
                };
                if let Some(reason) = reason {
                    return Ok(Some(format!(
                        "the hook {} can never finish: {reason}",
                        hook["metadata"]["name"]
                    )));
                }
            }
        }
        Ok(None)
    }

    async fn refusal_of_pod(&self, spec: &Value) -> Result<Option<String>, ApiError> {
        let pods = Resource::namespaced("v1", "Pod", "pods").object(NAMESPACE, None);
        let pod = json!({"metadata": {"name": "of-the-job"}, "spec": spec});
        Ok(self.servers.client.post(&pods, &pod, Effect::DryRun).await?.status().map(|status| status.message))
    }

    /// Waits for deletions to finish, since a Namespace or a CRD takes its objects along.
    async fn objects_left(&self, pair: &Pair) -> Result<BTreeSet<String>, ApiError> {
        let client = &self.servers.client;
        let settled = || async {
            let mut left = BTreeSet::new();
            for reference in pair.histories.iter().map(|history| history.subject.reference()) {
                let response = client.read(&reference).await?;
                if response.json()["metadata"]["deletionTimestamp"].is_string() {
                    tokio::time::sleep(Duration::from_millis(300)).await;
                    return Ok(None);
                }
                left.extend(response.is_success().then(|| reference.id().unwrap().to_string()));
            }
            Ok(Some(left))
        };
        client.poll(&format!("the deletions of {}", pair.release), settled).await
    }
}
