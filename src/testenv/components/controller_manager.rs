//! How kube-controller-manager is started.

use std::path::Path;
use std::process::Command;

use crate::testenv::client::{ApiError, Client};
use crate::testenv::error::ControlPlaneError;
use crate::testenv::process::{Invocation, Process, Tuning};
use crate::testenv::seccomp;
use crate::testenv::workdir::Workdir;

/// Left out are those that call a cloud, a metrics API or a storage system, and those that would evict the Pods of
/// Nodes that send no heartbeats.
pub(super) const CONTROLLERS: &[&str] = &[
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemonset-controller",
    "deployment-controller",
    "disruption-controller",
    "endpoints-controller",
    "endpointslice-controller",
    "ephemeral-volume-controller",
    "garbage-collector-controller",
    "job-controller",
    "namespace-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "replicaset-controller",
    "replicationcontroller-controller",
    "resourcequota-controller",
    "root-ca-certificate-publisher-controller",
    "serviceaccount-controller",
    "serviceaccount-token-controller",
    "statefulset-controller",
    "ttl-after-finished-controller",
];

/// `name` is that of the process in errors, and of its log.
pub(super) fn spawn(
    name: &'static str,
    path: &Path,
    controllers: &[&str],
    kubeconfig: &Path,
    shared_flags: &[String],
    workdir: &Workdir,
) -> Result<Process, ControlPlaneError> {
    let mut flags = vec![
        format!("--kubeconfig={}", kubeconfig.display()),
        format!("--controllers={}", controllers.join(",")),
        "--leader-elect=false".into(),
        "--secure-port=0".into(),
        // Policies exempt the controllers by the names of their ServiceAccounts.
        "--use-service-account-credentials".into(),
        "--service-account-private-key-file=accounts.key".into(),
        "--kube-api-qps=2000".into(),
        "--kube-api-burst=2000".into(),
        // A claim that came before its StorageClass is looked at again only after this period, by default 15 s.
        "--pvclaimbinder-sync-period=1s".into(),
    ];
    flags.extend_from_slice(shared_flags);
    // To reclaim a `hostPath` volume below any `/tmp/`, the volume controller would remove that folder of this machine.
    // https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/volume/hostpath/host_path.go
    let mut command = Command::new(path);
    seccomp::deny_removing_files(&mut command)
        .map_err(|cause| ControlPlaneError::Spawn { path: path.to_owned(), cause })?;
    Process::spawn_command(name, command, Invocation::of_component(flags), Tuning::Off, workdir)
}

/// The flag that turns off the last built-in volume plugins that call a storage system, where the release has them.
pub(super) async fn without_storage_plugins(client: &Client) -> Result<Option<String>, ApiError> {
    let version = client.version().await?;
    let gates = match version["minor"].as_str().and_then(|minor| minor.parse().ok()) {
        Some(30) => "CSIMigrationRBD=true,CSIMigrationPortworx=true,InTreePluginPortworxUnregister=true",
        Some(31..=34) => "InTreePluginPortworxUnregister=true",
        _ => return Ok(None),
    };
    Ok(Some(format!("--feature-gates={gates}")))
}

/// It serves no health endpoint here, so the objects that it gives every Namespace are the sign.
pub(super) async fn wait_until_ready(client: &Client) -> Result<(), ApiError> {
    for object in ["serviceaccounts/default", "configmaps/kube-root-ca.crt"] {
        let path = &format!("/api/v1/namespaces/default/{object}");
        let exists = || async move { Ok(client.get(path).await?.is_success().then_some(())) };
        client.poll("kube-controller-manager to be ready", exists).await?;
    }
    Ok(())
}
