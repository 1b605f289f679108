//! The programs and the configurations that the tests of `--webhook` share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Outcome, Project, files_below, repository, use_launchers};

/// The example on a free port, so that tests can run side by side.
pub const EXAMPLE: &str = "library/hooks=WEBHOOK_PORT=$DRYRUN_WEBHOOK_PORT ./example";
pub const SCRIPTED: &str = "shop/hooks=python3 scripted.py";

/// `cargo test` builds the examples, unless it is given a target such as `--test it`.
static EXAMPLE_PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_BIN_EXE_dryrun")).with_file_name("examples/webhook");
    if !program.exists() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--offline", "--example", "webhook"]).current_dir(repository());
        cargo.args((!cfg!(debug_assertions)).then_some("--release"));
        // Build scripts watch these, and would run again.
        let is_of_package =
            |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        for name in std::env::vars().map(|(name, _)| name).filter(is_of_package) {
            cargo.env_remove(name);
        }
        Outcome::of(cargo.env_remove("OUT_DIR")).exits(0);
    }
    program
});

/// A project with these files, the example's folders `app` and `operator`, and both programs.
pub fn project(files: &[(&str, &str)]) -> Project {
    let (project, example) = (Project::with(files), repository().join("examples/webhook"));
    for file in files_below(&example) {
        project.write(file.to_str().unwrap(), std::fs::read(example.join(&file)).unwrap());
    }
    std::os::unix::fs::symlink(&*EXAMPLE_PROGRAM, project.path("example")).unwrap();
    project.write("scripted.py", include_str!("scripted.py"));
    project
}

/// dryrun with `--webhook program`, and then `words`.
pub fn dryrun(project: &Project, program: &str, words: &str) -> Command {
    let mut command = project.dryrun("");
    let (subcommand, words) = words.strip_prefix("exec ").map_or((None, words), |rest| (Some("exec"), rest));
    use_launchers(command.args(subcommand).args(["--webhook", program]).args(words.split_whitespace()));
    command
}

pub fn run(project: &Project, program: &str, words: &str) -> Outcome {
    Outcome::of(&mut dryrun(project, program, words))
}

/// A configuration of one webhook. `kind` is `Validating` or `Mutating`, and `client` holds the entries of `clientConfig`.
pub fn configuration(kind: &str, name: &str, client: &str, resources: &str) -> String {
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: {kind}WebhookConfiguration, metadata: {{name: {name}}}, \
         webhooks: [{{name: {name}.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30, \
         clientConfig: {{{client}}}, rules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE, UPDATE], \
         resources: [{resources}]}}]}}]}}"
    )
}

/// Sends `resources` to the validating webhook of [`SCRIPTED`].
pub fn scripted_configuration(resources: &str) -> String {
    configuration("Validating", "rules", "service: {namespace: shop, name: hooks}", resources)
}

/// An object of the core group whose label tells the scripted webhook what to do. `rest` holds more entries.
pub fn asking(kind: &str, action: &str, rest: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: {kind}, metadata: {{name: {action}, labels: {{do: {action}}}}}, {rest}}}"
    )
}

pub fn shelf(version: &str, name: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: library.example.com/{version}, kind: Shelf, metadata: {{name: {name}}}, spec: {{{spec}}}}}"
    )
}
