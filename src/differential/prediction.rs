//! What dryrun says of many pairs, from one check.

use std::path::Path;

use super::chart::Pair;
use super::outcome::{HelmCommand, Verdict};
use crate::testenv::components::test_tools;
use crate::{ApplyMode, Base, Check, Finding, HelmChart, Input, Report, Rule, Severity};

/// The verdicts, in the order of `pairs`, whose files are below `root`.
pub(super) async fn predict(pairs: &[(&Pair, HelmCommand)], root: &Path, apply: ApplyMode) -> Vec<Verdict> {
    let mut check = Check {
        apply,
        complete: true,
        server: test_tools::server_options(),
        ..Check::new(Vec::<Input>::new())
    };
    for (pair, command) in pairs {
        let folder = pair.folder(root);
        let chart = |name| {
            Input::Helm(HelmChart { release_name: pair.release.clone(), ..HelmChart::new(folder.join(name)) })
        };
        check.inputs.push(chart(command.chart()));
        check.base.extend((*command == HelmCommand::Upgrade).then(|| Base::Input(chart("base"))));
        check.with.extend(pair.cluster_objects().next().map(|_| Input::Path(folder.join("cluster"))));
    }
    let report = check.run().await.unwrap_or_else(|error| panic!("{error}"));

    let mut errors = vec![Vec::new(); pairs.len()];
    for finding in report.findings.iter().filter(|finding| finding.severity == Severity::Error) {
        let index = pairs.iter().position(|(pair, _)| is_about(finding, pair, &report));
        let index = index.unwrap_or_else(|| panic!("an error belongs to no pair: {finding:?}"));
        let object = report.document_of(finding).map(|document| document.label()).unwrap_or_default();
        errors[index].push((finding.rule, format!("[{}] {object}: {}", finding.rule, finding.message)));
    }
    let verdict = |((pair, _), errors): (&(&Pair, _), Vec<(Rule, String)>)| {
        let ids = pair.histories.iter().filter_map(|history| history.subject.reference().id());
        let left = ids.filter(|id| report.after_apply.contains(id)).map(|id| id.to_string()).collect();
        let (rules, messages): (Vec<_>, Vec<_>) = errors.into_iter().unzip();
        if rules.is_empty() {
            Verdict::Passes { left }
        } else if rules.iter().all(|rule| matches!(rule, Rule::MissingReference | Rule::UnknownKind)) {
            Verdict::Lacks { left, messages }
        } else {
            Verdict::Fails { messages }
        }
    };
    pairs.iter().zip(errors).map(verdict).collect()
}

fn is_about(finding: &Finding, pair: &Pair, report: &Report) -> bool {
    let document = report.document_of(finding).map(|document| &document.file);
    let file = document.or(finding.location.as_ref().map(|location| &location.file));
    file.is_some_and(|file| Path::new(file).iter().any(|name| name == pair.release.as_str()))
}
