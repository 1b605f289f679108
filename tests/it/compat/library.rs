//! A program that uses every public item, field, variant and trait implementation of release 0.1.0.
//!
//! It must compile without an edit. Only `main` runs; for the rest, compiling is the test.

#![allow(dead_code, clippy::type_complexity)]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use dryrun::{
    ApiserverFlag, ApplyMode, Base, Binaries, BinaryOptions, Check, CheckedDocument, Checker, ControlPlane,
    ControlPlaneOptions, DiffAction, Error, ErrorKind, Event, FieldChange, Finding, FluxCluster, Format,
    HelmChart, Input, KubernetesVersion, LocalSource, Location, ObjectDiff, Operation, Origin, Overlay,
    PinnedVersion, Position, Progress, RenderOptions, Report, Rule, Run, ServerOptions, Severity, Snippet,
    Summary, Variable, Verdict, Waiver,
};
use serde_json::Value;

/// `file` holds one object that the server refuses.
pub async fn main(file: &Path, cache: &Path) -> Result<(), Error> {
    let mut check = Check::new([file]);
    check.server.binaries.cache_dir = Some(cache.to_owned());
    check.server.binaries.offline = true;
    check.allow = vec![Rule::Server];
    let report: Report = check.run().await?;
    let finding = &report.findings[0];
    assert_eq!((finding.rule, finding.waiver), (Rule::Server, Some(Waiver::Allowed)));
    assert_eq!(report.document_of(finding).map(|document| document.verdict), Some(Verdict::Rejected));
    assert!(!report.fails(Severity::Error));

    use Rule::*;
    #[rustfmt::skip]
    let rules = [
        (Syntax, "syntax"), (Server, "server"), (Update, "update"), (Pod, "pod"), (Quota, "quota"),
        (UnknownKind, "unknown-kind"), (RemovedApi, "removed-api"), (MissingReference, "missing-reference"),
        (Render, "render"), (DependencyCycle, "dependency-cycle"), (MissingDependency, "missing-dependency"),
        (DualOwnership, "dual-ownership"), (UndefinedVariable, "undefined-variable"),
        (ServerWarning, "server-warning"), (DuplicateKey, "duplicate-key"), (DuplicateObject, "duplicate-object"),
        (LostContent, "lost-content"), (CreateOnly, "create-only"), (NoEffect, "no-effect"),
        (EmptyBase, "empty-base"), (Recreated, "recreated"), (Removed, "removed"), (Unordered, "unordered"),
        (NotChecked, "not-checked"),
    ];
    assert_names(&rules);
    assert_names(&[(Severity::Note, "note"), (Severity::Warning, "warning"), (Severity::Error, "error")]);
    assert_names(&[(Origin::Official, "official"), (Origin::CondaForge, "conda-forge")]);
    use ApplyMode::{ArgoCd, Client, Helm3};
    assert_names(&[(ApplyMode::Server, "server"), (Client, "client"), (ArgoCd, "argocd"), (Helm3, "helm3")]);
    use Format::*;
    assert_names(&[(Text, "text"), (Json, "json"), (Github, "github"), (Sarif, "sarif")]);
    assert_names(&[(Junit, "junit"), (Gitlab, "gitlab"), (Markdown, "markdown")]);
    Ok(())
}

fn assert_names<T: FromStr + Display + PartialEq + Debug>(names: &[(T, &str)]) {
    for (value, name) in names {
        assert_eq!((name.parse().ok().as_ref(), value.to_string().as_str()), (Some(value), *name));
    }
}

macro_rules! fields {
    ($($owner:ty { $($field:ident: $type:ty),* $(,)? })*) => {
        $(const _: fn(&mut $owner) = |value| { $(let _: &mut $type = &mut value.$field;)* };)*
    };
}

fields! {
    Binaries { kube_apiserver: PathBuf, etcd: PathBuf, origin: Origin }
    BinaryOptions {
        cache_dir: Option<PathBuf>, offline: bool, mirror: Option<String>, origin: Option<Origin>,
        pins: Option<PathBuf>, bin_dir: Option<PathBuf>,
    }
    Check {
        target: Option<String>, inputs: Vec<Input>, with: Vec<Input>, base: Vec<Base>, exclude: Vec<String>,
        skip: Vec<String>, namespace: String, apply: ApplyMode, complete: bool, ignore_missing_crds: bool,
        kubernetes: Vec<KubernetesVersion>, server: ServerOptions, diff: bool, keep_defaulted: bool,
        only_new: bool, allow: Vec<Rule>,
    }
    CheckedDocument {
        run: usize, file: String, line: usize, template: Option<String>, api_version: Option<String>,
        kind: Option<String>, namespace: Option<String>, name: Option<String>, operation: Operation,
        verdict: Verdict,
    }
    ControlPlaneOptions {
        kubernetes: KubernetesVersion, server: ServerOptions, with: Vec<Input>, exclude: Vec<String>,
        namespace: Option<String>, complete: bool,
    }
    FieldChange { field: String, old: Option<Value>, new: Option<Value> }
    Finding {
        run: usize, document: Option<usize>, rule: Rule, severity: Severity, field: Option<String>,
        location: Option<Location>, message: String, help: Vec<String>, kubernetes: Vec<String>,
        waiver: Option<Waiver>,
    }
    FluxCluster {
        path: PathBuf, root: Option<PathBuf>, charts: Vec<PathBuf>, sources: Vec<LocalSource>,
        variables: Vec<Variable>,
    }
    HelmChart { path: PathBuf, values: Vec<PathBuf>, set: Vec<String>, release_name: String }
    LocalSource { kind: String, namespace: String, name: String, path: PathBuf }
    Location { file: String, position: Option<Position>, snippet: Option<Snippet> }
    ObjectDiff {
        run: usize, document: Option<usize>, kind: String, namespace: Option<String>, name: String,
        action: DiffAction, changes: Vec<FieldChange>,
    }
    Overlay { path: PathBuf, root: Option<PathBuf> }
    PinnedVersion { kubernetes: KubernetesVersion, origin: Origin, cached: bool }
    RenderOptions { fail_on: Severity, color: bool, only_failures: bool }
    Report {
        runs: Vec<Run>, documents: Vec<CheckedDocument>, findings: Vec<Finding>,
        diff: Option<Vec<ObjectDiff>>, elapsed: Duration,
    }
    Run { target: Option<String>, kubernetes: String, origin: Origin }
    ServerOptions {
        binaries: BinaryOptions, apiserver_flags: Vec<ApiserverFlag>, timeout: Duration, progress: Progress,
    }
    Snippet { text: String, highlight: Range<usize> }
    Summary {
        documents: usize, accepted: usize, rejected: usize, skipped: usize, errors: usize, warnings: usize,
        waived: usize,
    }
    Variable { name: String, value: String }
}

macro_rules! implements {
    ($([$($bounds:tt)*] for $($type:ty),*;)*) => {
        $(const _: () = {
            const fn holds<T: $($bounds)*>() {}
            $(holds::<$type>();)*
        };)*
    };
}

implements! {
    [Debug + Clone + Send + Sync] for Binaries, BinaryOptions, Check, ControlPlaneOptions, PinnedVersion,
        Progress, Report, ServerOptions;
    [Debug + Clone + Send + Sync + Eq] for ApiserverFlag, Base, CheckedDocument, FieldChange, Finding,
        FluxCluster, HelmChart, Input, LocalSource, Location, ObjectDiff, Overlay, Run, Snippet, Variable;
    [Debug + Copy + Send + Sync] for Event<'static>, RenderOptions;
    [Debug + Copy + Send + Sync + Eq] for ApplyMode, DiffAction, ErrorKind, Format, KubernetesVersion,
        Operation, Origin, Position, Rule, Severity, Summary, Verdict, Waiver;
    [Default] for ApplyMode, BinaryOptions, ControlPlaneOptions, Format, KubernetesVersion, Operation,
        Progress, RenderOptions, Report, ServerOptions, Summary;
    [Hash] for ApplyMode, KubernetesVersion, Location, Position, Rule, Severity, Snippet;
    [Ord] for KubernetesVersion, Origin, Rule, Severity;
    [Display] for ApiserverFlag, ApplyMode, Format, KubernetesVersion, Origin, Rule, Severity;
    [FromStr<Err = &'static str>] for ApplyMode, KubernetesVersion, Origin, Variable;
    [FromStr<Err = String>] for ApiserverFlag, Format, LocalSource, Rule, Severity;
    [TryFrom<String, Error = &'static str> + serde::de::DeserializeOwned] for KubernetesVersion;
    [From<&'static str> + From<String> + From<PathBuf> + From<&'static Path>] for Input;
    [std::error::Error + Send + Sync + 'static] for Error;
    [Send + Sync] for Checker, ControlPlane;
}

/// These types are exhaustive, so a new variant or field would break a user's code.
fn exhaustive(severity: Severity, verdict: Verdict) -> Position {
    let (Severity::Note | Severity::Warning | Severity::Error) = severity;
    let (Verdict::Accepted | Verdict::Rejected | Verdict::Skipped) = verdict;
    Position { line: 1usize, column: 1usize }
}

fn variants(text: &str) {
    let _ = [DiffAction::Create, DiffAction::Update, DiffAction::Recreate, DiffAction::Remove];
    let _ = [ErrorKind::Options, ErrorKind::Input, ErrorKind::Binaries, ErrorKind::Server];
    let _ = [Operation::Create, Operation::Update, Operation::Recreate];
    let _ = (Origin::Unpinned, Waiver::InBase, Waiver::Allowed);
    let _ = [Input::Path(PathBuf::new()), Input::Stdin, Input::Helm(HelmChart::new(text))];
    let _ = [Input::Kustomize(Overlay::new(text)), Input::Flux(FluxCluster::new(text))];
    let _ = [Base::Input(Input::Stdin), Base::GitRef(String::new()), Base::guess(text)];
    let _ = [
        Event::Notice(text),
        Event::Downloading { name: text, done: 0u64, total: Some(0u64) },
        Event::Checking { done: 0usize, total: 0usize },
        Event::Finished { phase: "start", elapsed: Duration::ZERO },
    ];
}

fn functions() {
    let _: (&[Rule], &[Format]) = (Rule::ALL, Format::ALL);
    let _: [fn(Rule) -> &'static str; 2] = [Rule::name, Rule::description];
    let _: fn(Rule) -> Severity = Rule::severity;
    let _: [&'static str; 3] = [Severity::Note.name(), Format::Text.name(), Verdict::Skipped.name()];
    let _: [&'static str; 2] = [Operation::Create.name(), DiffAction::Create.name()];
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(&str) -> String = dryrun::printable;
    let _: fn(&CheckedDocument) -> String = CheckedDocument::label;
    let _: fn(&ObjectDiff) -> String = ObjectDiff::label;
    let _: fn(&mut Report, Report) = Report::append;
    let _: [fn(&Report) -> String; 2] = [Report::defaulted_yaml, Report::defaulted_json];
    let _: fn(&Report, Format) -> String = Report::render;
    let _: fn(&Report, Format, RenderOptions) -> String = Report::render_with;
    let _: fn(&Report, Severity) -> bool = Report::fails;
    let _: fn(&Report) -> Summary = Report::summary;
    let _: for<'a> fn(&'a Report, &Finding) -> Option<&'a CheckedDocument> = Report::document_of;
    let _: Progress = Progress::new(|_: Event<'_>| {});
}

/// A user can pass such a future to `tokio::spawn`.
fn sendable<F: Future + Send>(future: F) -> F {
    future
}

async fn asynchronous(check: Check, options: ControlPlaneOptions) -> Result<(), Error> {
    let _: Binaries = sendable(dryrun::fetch(&check.server, KubernetesVersion::default())).await?;
    let _: Vec<PinnedVersion> = sendable(dryrun::pinned_versions(&check.server.binaries)).await?;
    let _: Report = sendable(check.run()).await?;

    let mut checker = Checker::new(check);
    let _: (Vec<PathBuf>, bool) = (checker.watched_paths(), checker.is_affected_by(Path::new("a")));
    let _: Report = sendable(checker.run()).await?;

    let control_plane: ControlPlane = sendable(ControlPlane::start(options)).await?;
    let _: dryrun::kube::Client = control_plane.client();
    let _: std::process::Command = control_plane.command("kubectl");
    let _: (&Path, &str, &[Finding]) =
        (control_plane.kubeconfig(), control_plane.version(), control_plane.notes());
    Ok(())
}
