//! The command line. This is the only code that prints.

mod args;
mod check;
mod config;
mod console;
mod exec;
mod fetch;
mod file_events;
mod job;
mod output;
mod settings;
mod signals;
mod watch;
mod words;

use clap::{CommandFactory, Parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use self::args::{Args, Command};
use self::console::Console;
use self::job::Job;
use self::signals::Signals;

/// Reading recurses once for each level of a document.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Status {
    Passed,
    Findings,
    CouldNotCheck,
    Signal(i32),
    /// That of the command under `exec`.
    Command(i32),
}

impl Status {
    pub fn code(self) -> i32 {
        match self {
            Self::Passed => 0,
            Self::Findings => 1,
            Self::CouldNotCheck => 2,
            Self::Signal(number) => 128 + number,
            Self::Command(code) => code,
        }
    }
}

pub fn main() -> Status {
    let args = Args::parse();
    let console = Console::new(args.verbosity());
    raise_open_file_limit();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let outcome = outcome.map_err(anyhow::Error::from).and_then(|runtime| {
        let runtime = std::mem::ManuallyDrop::new(runtime);
        runtime.block_on(dispatch(&args, &console))
    });
    console.clear_bar();
    outcome.unwrap_or_else(|error| {
        console.error(&error);
        Status::CouldNotCheck
    })
}

async fn dispatch(args: &Args, console: &Console) -> anyhow::Result<Status> {
    let mut signals = Signals::listen()?;
    let job = || Job::resolve(args, console);
    match &args.command {
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "dryrun", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|_| Status::Passed)
        }
        Some(Command::Exec { command }) => exec::run(job()?, command, signals, console).await,
        Some(Command::Fetch { list: true }) => fetch::list(&job()?).await,
        Some(Command::Fetch { list: false }) => signals.interrupt(fetch::run(&job()?, console)).await,
        None if args.watch => signals.interrupt(watch::run(job, console)).await,
        None => signals.interrupt(check::run(&job()?, console)).await,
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
