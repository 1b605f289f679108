//! Runs the real helm, and tells from the cluster how far it has come.
//!
//! Helm does not say when it has applied all its objects and begun to wait. So its copy of the chart gets a Lease,
//! a kind that it applies after all workloads, and prunes after them too.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Child;

use super::apply_order::ApplyOrder;
use super::checked_inputs::CheckedInputs;
use super::endless_hook::endless_hook;
use super::entry::Entry;
use super::snapshot::{OWN_NAMESPACE, Snapshot};
use crate::model::{
    AppliedBy, ApplyMethod, DocumentSet, HelmAction, HelmCommand, Inventory, LiveSource, SkipReason, UnitId,
    kyverno,
};
use crate::plan::{Action, Plan};
use crate::testenv::{Servers, die_with_parent};

/// The chart of `--helm`, where the helm program can install it as the ordinary check saw it.
pub(super) struct Chart<'a> {
    pub unit: &'a UnitId,
    /// The index of its sequence in the apply order.
    pub sequence: usize,
    release: &'a HelmCommand,
    base: Option<&'a HelmCommand>,
    is_server_side: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Revision {
    Base,
    Release,
}

impl<'a> Chart<'a> {
    /// The error says why dryrun applies the chart itself.
    pub fn find(
        checked: &CheckedInputs<'a>,
        plan: &Plan,
        apply_order: &ApplyOrder,
    ) -> Option<Result<Self, &'static str>> {
        let inputs = checked.view.inputs;
        let command_in = |set: &'a DocumentSet| {
            set.units.iter().find_map(|loaded| Some((&loaded.unit.id, loaded.helm.as_deref()?)))
        };
        let (unit, release) = command_in(&inputs.desired)?;
        let sequence = apply_order.sequences.iter().position(|sequence| sequence.unit == Some(unit))?;
        let base =
            inputs.base.as_ref().and_then(command_in).filter(|(own, _)| *own == unit).map(|(_, base)| base);
        let documents =
            inputs.desired.documents.iter().enumerate().filter(|(_, own)| own.unit_id() == Some(unit));
        let (mut is_server_side, mut is_upgrade) = (false, false);
        for (index, document) in documents {
            let is_applicable = matches!(
                plan.documents[index].action,
                Action::Submit(_) | Action::Skip(SkipReason::NotApplied | SkipReason::Excluded)
            );
            if !is_applicable || checked.rejected.contains(&index) {
                return Some(Err("helm cannot leave out the objects that were rejected or skipped"));
            }
            is_server_side |= document.apply.method == ApplyMethod::ServerSide;
            is_upgrade |= matches!(document.applied_by(), AppliedBy::Helm { run, .. } if run.action == HelmAction::Upgrade);
        }
        let mut entries = apply_order.sequences[sequence].batches.iter().flat_map(|batch| &batch.applied);
        if entries.any(|entry| endless_hook(checked.view, entry).is_some()) {
            return Some(Err("helm would wait for a hook that never ends"));
        }
        if inputs.objects().any(kyverno::may_mutate) {
            return Some(Err("helm would apply the chart without the changes of Kyverno's policies"));
        }
        let has_other_base = checked.view.state.live.iter().any(|live| {
            live.source == LiveSource::Base
                && live.document.unit().is_none()
                && matches!(live.document.apply.inventory, Inventory::Release { .. })
        });
        Some(match base.is_none() && (is_upgrade || has_other_base) {
            true => Err("helm cannot upgrade from a base that is no chart"),
            false => Ok(Self { unit, sequence, release, base, is_server_side }),
        })
    }

    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    /// Whether it is an object of the base that the base's `helm install` creates.
    pub fn installs(&self, entry: &Entry) -> bool {
        self.has_base()
            && entry.object.unit.as_ref() == Some(self.unit)
            && matches!(entry.object.apply.inventory, Inventory::Release { .. })
    }

    /// The base's hooks have run long ago, and the caller waits for its workloads. The caller also stores `crds/`.
    /// Dropping the child kills it.
    pub fn start(&self, servers: &Servers, revision: Revision) -> io::Result<Child> {
        let (helm, words) = match (revision, self.base) {
            (Revision::Base, Some(base)) => (base, &["install", "--no-hooks"]),
            (_, Some(_)) => (self.release, &["upgrade", "--wait"]),
            (_, None) => (self.release, &["install", "--wait"]),
        };
        let folder = servers.folder().join(format!("helm-{revision}"));
        let marker = format!(
            "{{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {{name: {revision}, namespace: {OWN_NAMESPACE}}}}}"
        );
        let marker = (
            PathBuf::from("chart/templates/dryrun-rehearsal.yaml"),
            format!("# A marker.\n{marker}").into_bytes(),
        );
        for (name, bytes) in helm.files.iter().chain([&marker]) {
            let path = folder.join(name);
            path.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::write(path, bytes)?;
        }
        let kubeconfig = servers.write_kubeconfig("default").map_err(io::Error::other)?;
        let mut command = servers.command(&helm.program, &kubeconfig);
        // The ordinary check has judged who owns what. `--timeout` of dryrun is the only limit.
        command.args(words).args([
            "--skip-crds",
            "--take-ownership",
            "--timeout=240h",
            "--qps=1000",
            "--burst-limit=1000",
        ]);
        if !helm.is_helm3 {
            command.args(if self.is_server_side {
                &["--server-side=true", "--force-conflicts"][..]
            } else {
                &["--server-side=false"]
            });
        }
        command.args(&helm.arguments).current_dir(&folder).env("KUBECACHEDIR", folder.join("cache"));
        command.env("HELM_DRIVER", "secret").env_remove("HELM_DEBUG").env("GOGC", "400");
        // Its output may hold a Secret that the chart has generated, which no redactor knows.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        die_with_parent(&mut command);
        tokio::process::Command::from(command).kill_on_drop(true).spawn()
    }
}

/// Whether Helm has applied the ordinary objects of the release, and pruned those of the base.
pub(super) fn has_applied(snapshot: &Snapshot) -> bool {
    matches!(snapshot.all("Lease"), [only] if only["metadata"]["name"] == Revision::Release.to_string())
}
