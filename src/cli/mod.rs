//! The command line. This is the only code that prints.

mod args;
mod charts;
mod check;
mod config_file;
mod console;
mod debug_log;
mod exec;
mod exit_status;
mod explain;
mod fetch;
mod file_events;
mod output;
mod rendered;
mod run_config;
mod settings;
mod signals;
mod value_parsers;
mod waiver_table;
mod watch;

use clap::{CommandFactory, Parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub use self::exit_status::ExitStatus;

use self::args::{Args, Command};
use self::console::Console;
use self::run_config::RunConfig;
use self::signals::Signals;

/// The YAML reader recurses once for each level of a document.
const STACK_BYTES: usize = 16 << 20;

pub fn main() -> ExitStatus {
    let args = Args::parse();
    let console = Console::new(args.verbosity());
    debug_log::install(&console);
    raise_open_file_limit();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let outcome = outcome.map_err(anyhow::Error::from).and_then(|runtime| {
        // Dropping the runtime would wait for a thread that may be blocked on standard input.
        let runtime = std::mem::ManuallyDrop::new(runtime);
        runtime.block_on(dispatch(&args, &console, Signals::listen()?))
    });
    console.clear_bar();
    outcome.unwrap_or_else(|error| {
        console.error(&error);
        ExitStatus::CouldNotCheck
    })
}

async fn dispatch(args: &Args, console: &Console, mut signals: Signals) -> anyhow::Result<ExitStatus> {
    if let Some(topic) = args.explain {
        return explain::run(topic);
    }
    let config = || RunConfig::resolve(args, console);
    match &args.command {
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "dryrun", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|_| ExitStatus::Passed)
        }
        Some(Command::Exec { command, controllers }) => {
            exec::run(config()?, command, *controllers, signals, console).await
        }
        Some(Command::Fetch { prune: true, .. }) => fetch::prune(&config()?).await,
        Some(Command::Fetch { list: true, tools: Some(true), .. }) => fetch::list_tools(&config()?).await,
        Some(Command::Fetch { list: true, controllers, .. }) => fetch::list(&config()?, *controllers).await,
        Some(Command::Fetch { tools, controllers, policy_engines, .. }) => {
            let wanted =
                fetch::Wanted { tools: *tools, controllers: *controllers, policy_engines: *policy_engines };
            signals.interrupt(fetch::run(&config()?, wanted, console)).await
        }
        None if args.watch => signals.interrupt(watch::run(config, console)).await,
        None => signals.interrupt(check::run(&config()?, console)).await,
    }
}

/// Some shells start with a soft limit too low for our connections.
fn raise_open_file_limit() {
    const WANTED: u64 = 1024;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
        && soft < WANTED
    {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, WANTED.min(hard), hard);
    }
}
