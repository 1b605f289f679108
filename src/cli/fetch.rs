//! `dryrun fetch`

use dryrun::{KubernetesVersion, PinnedTool, RenderTool};
use indexmap::IndexSet;

use super::console::Console;
use super::exit_status::ExitStatus;
use super::output;
use super::run_config::RunConfig;

/// What to fetch beside the servers.
pub struct Wanted {
    /// `None` means those that PATH lacks.
    pub tools: Option<bool>,
    pub controllers: bool,
    pub policy_engines: bool,
}

pub async fn run(config: &RunConfig, wanted: Wanted, console: &Console) -> anyhow::Result<ExitStatus> {
    let Wanted { tools, controllers, policy_engines } = wanted;
    let default = [KubernetesVersion::default()];
    let versions = config
        .checks
        .iter()
        .flat_map(|check| if check.kubernetes.is_empty() { &default } else { &check.kubernetes[..] });
    for &version in versions.collect::<IndexSet<_>>() {
        let binaries = dryrun::fetch(&config.checks[0].server, version).await?;
        console.clear_bar();
        let (apiserver, etcd) = (binaries.kube_apiserver.display(), binaries.etcd.display());
        output::print(&format!("Kubernetes {version} ({})\n  {apiserver}\n  {etcd}\n", binaries.origin))?;
        if controllers || config.checks.iter().any(|check| check.rehearse) {
            let fetched = dryrun::fetch_controllers(&config.checks[0].server, version).await?;
            console.clear_bar();
            let (manager, scheduler) =
                (fetched.kube_controller_manager.display(), fetched.kube_scheduler.display());
            output::print(&format!(
                "Controllers {version} ({})\n  {manager}\n  {scheduler}\n",
                fetched.origin
            ))?;
        }
    }
    let renderers = RenderTool::ALL.iter().filter(|tool| tools.unwrap_or_else(|| !tool.is_on_path()));
    for &tool in renderers.chain(RenderTool::ENGINES.iter().filter(|_| policy_engines)) {
        let fetched = dryrun::fetch_tool(&config.checks[0].server, tool).await;
        console.clear_bar();
        match fetched {
            Ok(PinnedTool { version, origin, path, .. }) => {
                output::print(&format!("{tool} {version} ({origin})\n  {}\n", path.display()))?;
            }
            // Plain manifests need no tool, so a mirror that has only the servers is enough for them.
            Err(error) if tools.is_none() && RenderTool::ALL.contains(&tool) => {
                console.notice(&format!("{tool} is not on PATH, and was not fetched: {error}"))
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(ExitStatus::Passed)
}

pub async fn list_tools(config: &RunConfig) -> anyhow::Result<ExitStatus> {
    let mut table = String::from("TOOL        VERSION  ORIGIN       CACHED\n");
    for pin in dryrun::pinned_tools(&config.checks[0].server.binaries).await? {
        let cached = if pin.cached { "yes" } else { "no" };
        table += &format!("{:<11} {:<8} {:<12} {cached}\n", pin.tool, pin.version, pin.origin);
    }
    output::print(&table).map(|_| ExitStatus::Passed)
}

pub async fn list(config: &RunConfig, controllers: bool) -> anyhow::Result<ExitStatus> {
    let mut table = String::from("KUBERNETES  ORIGIN       CACHED\n");
    let options = &config.checks[0].server.binaries;
    let pins = match controllers {
        true => dryrun::pinned_controllers(options).await?,
        false => dryrun::pinned_versions(options).await?,
    };
    for pin in pins {
        table +=
            &format!("{:<11} {:<12} {}\n", pin.kubernetes, pin.origin, if pin.cached { "yes" } else { "no" });
    }
    output::print(&table).map(|_| ExitStatus::Passed)
}

pub async fn prune(config: &RunConfig) -> anyhow::Result<ExitStatus> {
    let freed = dryrun::prune(&config.checks[0].server.binaries).await?;
    output::print(&format!("freed {}\n", indicatif::HumanBytes(freed))).map(|_| ExitStatus::Passed)
}
