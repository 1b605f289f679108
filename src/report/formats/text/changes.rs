//! The part of the text report that says what changes.

use anstyle::{AnsiColor, Style};

use crate::report::diff::image_changes;
use crate::report::formats::diff::{UnitDiff, hidden_note};
use crate::report::formats::options::RenderOptions;
use crate::report::model::{DiffAction, ObjectDiff, Report};
use crate::report::printable::escape_controls;

/// Each deploy unit with its objects, then the images, which are thus nearest to the end.
pub(in crate::report::formats) fn diff_blocks(report: &Report, options: RenderOptions) -> Vec<String> {
    let bold = if options.color { Style::new().bold() } else { Style::new() };
    let mut blocks = Vec::new();
    for unit in UnitDiff::all(report) {
        let heading = unit.heading(escape_controls);
        blocks.extend(heading.map(|heading| format!("{bold}== {heading}: {}{bold:#}", unit.counts())));
        blocks.extend(unit.objects.iter().map(|diff| object(diff, options)));
    }
    let images =
        image_changes(report.diff.iter().flatten()).into_iter().map(|image| match image.versions() {
            [Some(old), Some(new)] => paint('~', &format!("{}: {old} -> {new}", image.name), options),
            [None, new] => paint('+', &format!("{}: {}", image.name, new.unwrap_or_default()), options),
            [Some(old), None] => paint('-', &format!("{}: {old}", image.name), options),
        });
    let images = images.reduce(|all, line| format!("{all}\n{line}"));
    blocks.extend(images.map(|lines| format!("{bold}== images{bold:#}\n{lines}")));
    blocks.extend(hidden_note(report));
    blocks
}

fn object(diff: &ObjectDiff, options: RenderOptions) -> String {
    let sign = match diff.action {
        DiffAction::Create => '+',
        DiffAction::Update => '~',
        DiffAction::Recreate => '!',
        DiffAction::Remove => '-',
    };
    let mut block = paint(sign, &format!("{} {}", diff.action.name(), diff.label()), options);
    for (sign, line) in diff.lines() {
        block += &format!("\n  {}", paint(sign, &line, options));
    }
    block
}

fn paint(sign: char, text: &str, options: RenderOptions) -> String {
    let colour = match sign {
        '+' => Some(AnsiColor::Green),
        '-' => Some(AnsiColor::Red),
        '~' | '!' => Some(AnsiColor::Yellow),
        _ => None,
    };
    let style = Style::new().fg_color(colour.filter(|_| options.color).map(Into::into));
    format!("{style}{sign} {}{style:#}", escape_controls(text))
}
