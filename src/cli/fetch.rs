//! `dryrun fetch`

use dryrun::KubernetesVersion;
use indexmap::IndexSet;

use super::console::Console;
use super::job::Job;
use super::{Status, output};

pub async fn run(job: &Job, console: &Console) -> anyhow::Result<Status> {
    let default = [KubernetesVersion::default()];
    let versions = job
        .checks
        .iter()
        .flat_map(|check| if check.kubernetes.is_empty() { &default } else { &check.kubernetes[..] });
    for &version in versions.collect::<IndexSet<_>>() {
        let binaries = dryrun::fetch(&job.checks[0].server, version).await?;
        console.clear_bar();
        let (apiserver, etcd) = (binaries.kube_apiserver.display(), binaries.etcd.display());
        output::print(&format!("Kubernetes {version} ({})\n  {apiserver}\n  {etcd}\n", binaries.origin))?;
    }
    Ok(Status::Passed)
}

pub async fn list(job: &Job) -> anyhow::Result<Status> {
    let mut table = String::from("KUBERNETES  ORIGIN       CACHED\n");
    for pin in dryrun::pinned_versions(&job.checks[0].server.binaries).await? {
        table +=
            &format!("{:<11} {:<12} {}\n", pin.kubernetes, pin.origin, if pin.cached { "yes" } else { "no" });
    }
    output::print(&table).map(|_| Status::Passed)
}
