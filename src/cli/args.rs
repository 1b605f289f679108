//! The arguments of the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Parser, Subcommand};
use dryrun::{GraphFormat, Listing, Origin, Selector, WebhookProgram};

use super::console::Verbosity;
use super::settings::Settings;

const AFTER_HELP: &str = "\
Examples:
  dryrun crds manifests                     check two folders
  helm template app ./chart | dryrun -      check standard input
  dryrun --helm chart --values prod.yaml    render a chart, and check it
  dryrun -k overlays/prod                   build an overlay, and check it
  dryrun --flux clusters/prod               check all that Flux applies
  dryrun --argocd root-app.yaml             check all that Argo CD applies
  dryrun manifests --with crds              CRDs or policies that the cluster already holds
  dryrun manifests --base origin/main       also check the upgrade from a git ref
  dryrun manifests --rehearse               see whether the Pods get scheduled
  dryrun manifests --kubernetes 1.30,1.34   see what a cluster upgrade breaks
  dryrun exec --with crds -- kubectl get crds

Exit status: 0 passed, 1 findings, 2 could not check.
Options can also be set in dryrun.toml, and the common ones by variables such as DRYRUN_BASE.";

/// Tells you whether a real Kubernetes cluster will take your manifests, with no cluster.
#[derive(Parser)]
#[command(name = "dryrun", version, after_help = AFTER_HELP, disable_help_subcommand = true, max_term_width = 110)]
#[command(mut_args = |option| option.hide_env(true))]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub settings: Settings,

    /// Read this file instead of the nearest dryrun.toml
    #[arg(long, value_name = "FILE", env = "DRYRUN_CONFIG", global = true, help_heading = "Inputs")]
    pub config: Option<PathBuf>,

    /// Check only this [[target]] of dryrun.toml
    #[arg(long, value_name = "NAME", global = true, help_heading = "Inputs")]
    pub target: Vec<String>,

    /// Check only this [[KIND/]NAMESPACE/]NAME and the deploy units below it
    #[arg(long, value_name = "UNIT", value_delimiter = ',', help_heading = "Looking inside")]
    pub only: Vec<String>,

    /// Write the rendered objects, Secrets masked, to a file, - or DIR/
    #[arg(long, value_name = "PATH", help_heading = "Looking inside")]
    pub rendered: Option<PathBuf>,

    /// Print the deploy units with their verdicts, or the images
    #[arg(long, value_name = "units|images", help_heading = "Looking inside")]
    pub list: Option<Listing>,

    /// Print which unit applies or waits for which
    #[arg(long, value_name = "mermaid|dot", conflicts_with = "list", help_heading = "Looking inside")]
    pub graph: Option<GraphFormat>,

    // It chooses a program, so it has no key in dryrun.toml, which a pull request can edit.
    /// Run this shell command to answer that Service's webhooks
    #[arg(long, value_name = "NS/SERVICE=COMMAND", global = true, help_heading = "Further checks")]
    pub webhook: Vec<WebhookProgram>,

    /// Print a rule's example and fix, or the list of rules, and stop
    #[arg(long, value_name = "RULE", help_heading = "Looking inside")]
    pub explain: Option<Option<Selector>>,

    /// Keep the server, and check again whenever a file changes
    #[arg(long, help_heading = "Output")]
    pub watch: bool,

    /// Ignore the cached results and renderings, and write none
    #[arg(long, env = "DRYRUN_NO_CACHE", value_parser = BoolishValueParser::new(), help_heading = "Less work",
          num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub no_cache: Option<bool>,

    /// Look up branches, chart versions and images now, not once a day
    #[arg(long, help_heading = "Less work")]
    pub refresh: bool,

    /// Show every note and each phase's time; -vv adds each request
    #[arg(short, long, action = clap::ArgAction::Count, global = true, conflicts_with = "quiet", help_heading = "Output")]
    verbose: u8,

    /// Show only the findings that fail the run
    #[arg(short, long, global = true, help_heading = "Output")]
    quiet: bool,

    #[command(flatten)]
    pub binaries: BinaryArgs,
}

/// These options choose which programs run, so dryrun.toml, which a pull request can edit, may not set them.
#[derive(clap::Args)]
#[command(next_help_heading = "Binaries")]
pub struct BinaryArgs {
    /// Where downloads and results are kept [default: ~/.cache/dryrun]
    #[arg(long, value_name = "DIR", env = "DRYRUN_CACHE_DIR", global = true)]
    pub cache_dir: Option<PathBuf>,

    /// Download nothing
    #[arg(long, env = "DRYRUN_OFFLINE", global = true, value_parser = BoolishValueParser::new(),
          num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub offline: Option<bool>,

    /// Download from here; the path of the official URL is appended
    #[arg(long, value_name = "URL", env = "DRYRUN_MIRROR", global = true)]
    pub mirror: Option<String>,

    /// Use only this origin: official or conda-forge
    #[arg(long, env = "DRYRUN_ORIGIN", global = true)]
    pub origin: Option<Origin>,

    /// More pinned versions, which take precedence over the built-in ones
    #[arg(long, value_name = "FILE", env = "DRYRUN_PINS", global = true)]
    pub pins: Option<PathBuf>,

    /// Run the kube-apiserver, etcd and controllers in this folder, unverified
    #[arg(long, value_name = "DIR", env = "DRYRUN_BIN_DIR", global = true)]
    pub bin_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command with KUBECONFIG pointing at a throwaway server
    Exec {
        /// Also run the controller manager, the scheduler, and stand-ins for the kubelet and a provisioner
        #[arg(long)]
        controllers: bool,
        /// The command and its arguments
        #[arg(last = true, required = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
    /// Put the servers, and the tools that PATH lacks, in the cache
    Fetch {
        /// Show what is pinned and what is cached instead
        #[arg(long)]
        list: bool,
        /// Free space instead: remove cached results, and sources and unpinned binaries over 30 days old
        #[arg(long, conflicts_with = "list")]
        prune: bool,
        /// Fetch or list all of helm, kustomize and flux, whatever PATH has; =false leaves them out
        #[arg(long, conflicts_with = "prune", num_args = 0..=1, require_equals = true,
              default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
        tools: Option<bool>,
        /// Also fetch kube-controller-manager and kube-scheduler, or list them instead
        #[arg(long, conflicts_with = "prune")]
        controllers: bool,
        /// Also fetch kyverno and opa
        #[arg(long, conflicts_with_all = ["prune", "list"])]
        policy_engines: bool,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Args {
    pub fn verbosity(&self) -> Verbosity {
        match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, 0) => Verbosity::Normal,
            (_, 1) => Verbosity::Verbose,
            _ => Verbosity::Debug,
        }
    }
}
