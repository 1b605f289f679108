//! The section of the Markdown report that says what changes.

use super::markup::{code, code_in_cell, fenced, fit, folded};
use crate::report::diff::image_changes;
use crate::report::formats::diff::{UnitDiff, hidden_note, title};
use crate::report::formats::wording::counted;
use crate::report::model::{ObjectDiff, Report};
use crate::report::printable::{escape_log_commands, shorten};

const MAX_OBJECT_BYTES: usize = 8_000;
const MAX_UNIT_BYTES: usize = 2 * MAX_OBJECT_BYTES;
/// Deploy units are shown unfolded as long as they take no more lines than this together.
const MAX_OPEN_LINES: usize = 50;
const MAX_IMAGE_OBJECTS: usize = 3;

pub(super) fn section(report: &Report, budget: usize) -> String {
    let Some(diffs) = &report.diff else { return String::new() };
    let hidden = hidden_note(report).map(|note| format!("{note}\n\n")).unwrap_or_default();
    let start = format!("### {}\n\n{}", title(diffs), images(diffs, budget / 4));
    let budget = budget.saturating_sub(start.len() + hidden.len());
    let mut open_lines = 0;
    let units = UnitDiff::all(report).into_iter().map(|unit| {
        let heading = unit.heading(code).map(|heading| format!("**{heading}**\n\n")).unwrap_or_default();
        // The margin is for the heading, the fences and the fold.
        let room = MAX_UNIT_BYTES.min(budget.saturating_sub(heading.len() + 500));
        let lines = fit(unit.objects.iter().map(|diff| object(diff, room / 2)), room, "objects");
        let (block, count) = (fenced("diff", &lines), lines.lines().count());
        if open_lines + count > MAX_OPEN_LINES {
            return heading + &folded(&unit.counts(), &block);
        }
        open_lines += count;
        heading + &block
    });
    start + &fit(units, budget, "deploy units") + &hidden
}

fn images(diffs: &[ObjectDiff], budget: usize) -> String {
    let images = image_changes(diffs);
    let rows = images.iter().map(|image| {
        let [old, new] =
            image.versions().map(|version| version.map_or("none".to_owned(), |it| code_in_cell(&it)));
        let mut objects: Vec<_> = image.objects.iter().map(|diff| code_in_cell(&diff.label())).collect();
        objects.sort();
        objects.dedup();
        let others = objects.split_off(MAX_IMAGE_OBJECTS.min(objects.len())).len();
        objects.extend((others > 0).then(|| format!("and {}", counted(others, "other"))));
        format!("| {} | {old} | {new} | {} |\n", code_in_cell(&image.name), objects.join(", "))
    });
    match images.is_empty() {
        true => String::new(),
        false => format!("| Image | From | To | In |\n|---|---|---|---|\n{}\n", fit(rows, budget, "images")),
    }
}

fn object(diff: &ObjectDiff, budget: usize) -> String {
    let line = |text: String| escape_log_commands(&shorten(&text)) + "\n";
    let lines = diff.lines().into_iter().map(|(sign, text)| line(format!("{sign} {text}")));
    line(format!("@@ {} {} @@", diff.action.name(), diff.label()))
        + &fit(lines, budget.min(MAX_OBJECT_BYTES), "lines")
}
