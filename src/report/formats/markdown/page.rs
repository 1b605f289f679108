//! The verdict, what fails, what changes, warnings, then a folded table of the rest.

use super::changes;
use super::markup::{code, code_in_cell, fenced, fit, folded};
use crate::report::failure_policy::Selector;
use crate::report::formats::entries::{Entry, MinorGroup, Sections};
use crate::report::formats::options::RenderOptions;
use crate::report::formats::summary;
use crate::report::formats::wording::counted;
use crate::report::model::Report;
use crate::report::printable::{escape_log_commands, one_line};

/// GitHub takes 65,536 characters in a comment, and 1 MiB in a job summary.
const MAX_BYTES: usize = 63_000;
const MAX_SUMMARY_BYTES: usize = MAX_BYTES / 8;
/// A section may not use the room that is kept for those after it: this much for each, if it needs that.
const RESERVED_DIFF_BYTES: usize = MAX_BYTES / 4;
const RESERVED_WARNING_BYTES: usize = MAX_BYTES / 8;
const RESERVED_TABLE_BYTES: usize = MAX_BYTES / 8;
const MAX_PLACES: usize = 10;
/// The entries that one row of the folded table spells out, and the length of each.
const MAX_ROW_ENTRIES: usize = 5;
const MAX_CELL_TEXT_BYTES: usize = 300;

pub(in crate::report::formats) fn render(report: &Report, options: RenderOptions) -> String {
    let sections = Sections::of(report, RenderOptions { only_failures: false, ..options });
    let parts: [(&dyn Fn(usize) -> String, usize); 4] = [
        (&|budget| findings(report, sections.failing_title(), &sections.failing, budget), 0),
        (&|budget| changes::section(report, budget), RESERVED_DIFF_BYTES),
        (&|budget| findings(report, "Warnings", &sections.warnings, budget), RESERVED_WARNING_BYTES),
        (&|budget| table(report, &sections.minor, budget), RESERVED_TABLE_BYTES),
    ];
    let needs = parts.map(|(write, reserve)| if reserve == 0 { 0 } else { write(reserve).len() });
    let mut page = verdict(report, options);
    for (index, (write, _)) in parts.iter().enumerate() {
        page += &write(MAX_BYTES.saturating_sub(page.len() + needs[index + 1..].iter().sum::<usize>()));
    }
    format!("{}\n", page.trim_end())
}

fn verdict(report: &Report, options: RenderOptions) -> String {
    let failed = report.failed_runs.iter();
    let failed = failed.map(|failed| {
        format!("- {} could not be checked: {}\n", code(&failed.label()), code(failed.cause()))
    });
    let runs = report.runs.iter().enumerate().map(|(index, run)| {
        let target = run.label().map(|label| format!("{}: ", code(&label))).unwrap_or_default();
        format!("- {target}{}\n", summary::line(report, index))
    });
    let lines: Vec<_> = failed.chain(runs).collect();
    let lines = fit(lines.into_iter(), MAX_SUMMARY_BYTES, "runs");
    format!("## dryrun {}\n\n{lines}\n", summary::verdict(report, options))
}

fn findings(report: &Report, title: &str, entries: &[Entry], budget: usize) -> String {
    if entries.is_empty() {
        return String::new();
    }
    format!("### {title}\n\n{}", fit(entries.iter().map(|it| entry(report, it)), budget, "findings"))
}

fn entry(report: &Report, entry: &Entry) -> String {
    let first = entry.first();
    let place = first.position_to_edit().map(|place| format!(" at {}", code(&place))).unwrap_or_default();
    let lines = entry.explanation(report, MAX_PLACES);
    let lines: String = lines.iter().map(|line| escape_log_commands(&one_line(line)) + "\n").collect();
    format!("**{}** `{}`{place}\n\n{}", first.severity, Selector::of(first), fenced("text", &lines))
}

fn table(report: &Report, groups: &[MinorGroup], budget: usize) -> String {
    let count = |is_waived: bool| -> usize {
        groups.iter().filter(|group| group.waiver.is_some() == is_waived).map(MinorGroup::count).sum()
    };
    let counts = [(count(true), "waived finding"), (count(false), "note")];
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(n, noun)| counted(*n, noun)).collect();
    if counts.is_empty() {
        return String::new();
    }
    let rows = fit(groups.iter().map(|group| row(report, group)), budget, "rows");
    folded(&counts.join(" and "), &format!("| Kind | Rule | Count | Findings |\n|---|---|--:|---|\n{rows}"))
}

fn row(report: &Report, group: &MinorGroup) -> String {
    let brief = |entry: &Entry| {
        let mut text = one_line(&report.sentence(entry.first()));
        if text.len() > MAX_CELL_TEXT_BYTES {
            text.replace_range(text.floor_char_boundary(MAX_CELL_TEXT_BYTES).., "…");
        }
        let place = entry.first().position_to_edit().map(|place| format!(" at {}", code_in_cell(&place)));
        let others = entry.findings.len() - 1;
        let others = (others > 0).then(|| format!(" and in {}", counted(others, "more place")));
        code_in_cell(&text) + &place.unwrap_or_default() + &others.unwrap_or_default()
    };
    let mut lines: Vec<_> = group.entries.iter().take(MAX_ROW_ENTRIES).map(brief).collect();
    let rest: usize = group.entries.iter().skip(MAX_ROW_ENTRIES).map(|entry| entry.findings.len()).sum();
    lines.extend((rest > 0).then(|| format!("and {rest} more")));
    lines.extend(group.waiver.iter().map(|why| format!("Waived: {}", code_in_cell(why))));
    let waived = if group.waiver.is_some() { " (waived)" } else { "" };
    format!(
        "| {}{waived} | `{}` | {} | {} |\n",
        group.severity,
        group.selector,
        group.count(),
        lines.join("<br>")
    )
}
