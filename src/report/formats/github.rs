//! Workflow commands, which GitHub Actions shows as annotations on the line.

use indexmap::IndexMap;

use super::entries::{Entry, entries};
use super::options::RenderOptions;
use super::repository::{File, Repository};
use super::text;
use crate::model::Severity;
use crate::report::failure_policy::Selector;
use crate::report::model::Report;
use crate::report::printable::{escape_controls, escape_log_commands, one_line};

const MAX_PLACES: usize = 10;

pub(super) fn render(report: &Report, options: RenderOptions) -> String {
    let repository = Repository::find();
    let mut lines = Vec::new();
    let diff = text::diff_blocks(report, options).join("\n\n");
    if !diff.is_empty() {
        lines.push("::group::What changes".to_owned());
        lines.extend(diff.lines().map(escape_log_commands));
        lines.push("::endgroup::".to_owned());
    }
    let failed = report.failed_runs.iter().map(|failed| escape(&one_line(&failed.sentence())));
    lines.extend(failed.map(|message| format!("::error title=dryrun::{message}")));
    // GitHub shows only the first ten annotations of each level.
    let shown = report.most_severe_first().into_iter().filter(|finding| options.shows(finding));
    for entry in entries(report, shown) {
        // An annotation has one line, so an entry gets one for each line that it is on.
        let mut by_line: IndexMap<_, Vec<_>> = IndexMap::new();
        for finding in entry.findings {
            by_line.entry(finding.position_to_edit()).or_default().push(finding);
        }
        lines.extend(
            by_line.into_values().map(|findings| annotation(report, &Entry { findings }, &repository)),
        );
    }
    if !options.only_failures {
        lines.extend(text::summary_block(report).lines().map(escape_log_commands));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn annotation(report: &Report, entry: &Entry, repository: &Repository) -> String {
    let finding = entry.first();
    let level = match finding.effective_severity() {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let mut properties = Vec::new();
    let place = repository.locate_cause(finding).unwrap_or_else(|| repository.locate(report, finding));
    if let (File::InRepository(path), Some(_)) = (&place.file, &finding.location) {
        properties.push(format!("file={}", escape_property(path)));
        properties.extend(place.position.map(|at| format!("line={},col={}", at.line, at.column)));
    }
    properties.push(format!("title=dryrun[{}]", escape_property(&Selector::of(finding).to_string())));
    // The log does not show the properties, so the message repeats the position.
    let mut message = entry.explanation(report, MAX_PLACES);
    message.extend(finding.position_to_edit().map(|place| format!("at {place}")));
    let message: Vec<_> = message.iter().map(|line| escape(&one_line(line))).collect();
    format!("::{level} {}::{}", properties.join(","), message.join("%0A"))
}

fn escape(line: &str) -> String {
    escape_log_commands(line).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape(&escape_controls(text)).replace(':', "%3A").replace(',', "%2C")
}
