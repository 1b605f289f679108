//! The `dryrun` command.

mod cli;

fn main() {
    // Without this a panic would exit with 101. Unwinding has stopped the servers by then.
    let status = std::panic::catch_unwind(cli::main).unwrap_or(cli::Status::CouldNotCheck);
    // A thread may still be blocked on standard input, so nothing is waited for.
    std::process::exit(status.code());
}
