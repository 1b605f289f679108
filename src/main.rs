//! The `dryrun` command.

mod cli;

fn main() {
    // The reader turns the YAML parser's panics into findings, so they are not printed.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|location| !location.file().contains("libyaml-safer")) {
            report_panic(panic);
        }
    }));
    // Without this a panic would exit with 101. Unwinding has stopped the servers by then.
    let status = std::panic::catch_unwind(cli::main).unwrap_or(cli::ExitStatus::CouldNotCheck);
    // A thread may still be blocked on standard input, so nothing is waited for.
    std::process::exit(status.code());
}
