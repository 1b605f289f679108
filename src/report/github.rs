//! Workflow commands, which GitHub Actions shows as annotations on the line.

use super::RenderOptions;
use super::model::Report;
use super::place::{File, Repository};
use super::printable::{defuse, one_line, spell_out_controls};
use crate::model::{Finding, Severity};

pub(super) fn render(report: &Report, options: RenderOptions) -> String {
    let repository = Repository::find();
    let mut lines = Vec::new();
    let diff = report.diff_blocks(options).join("\n\n");
    if !diff.is_empty() {
        lines.push("::group::What changes".to_owned());
        lines.extend(diff.lines().map(defuse));
        lines.push("::endgroup::".to_owned());
    }
    // GitHub shows only the first ten annotations of each level.
    let shown = report.gravest_first().into_iter().filter(|finding| options.shows(finding));
    lines.extend(shown.map(|finding| annotation(report, finding, &repository)));
    if !options.only_failures {
        lines.extend(report.summary_block().lines().map(defuse));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn annotation(report: &Report, finding: &Finding, repository: &Repository) -> String {
    let level = match finding.weight() {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let mut properties = Vec::new();
    let place = repository.place_of(report, finding);
    if let (File::InRepository(path), Some(_)) = (&place.file, &finding.location) {
        properties.push(format!("file={}", escape_property(path)));
        properties.extend(place.position.map(|at| format!("line={},col={}", at.line, at.column)));
    }
    properties.push(format!("title=dryrun[{}]", finding.rule));
    // The log shows the message alone.
    let mut message = report.explanation(finding);
    message.extend(finding.place().map(|place| format!("at {place}")));
    let message: Vec<_> = message.iter().map(|line| escape(&one_line(line))).collect();
    format!("::{level} {}::{}", properties.join(","), message.join("%0A"))
}

fn escape(line: &str) -> String {
    defuse(line).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape(&spell_out_controls(text)).replace(':', "%3A").replace(',', "%2C")
}
