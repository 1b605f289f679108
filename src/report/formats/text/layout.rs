//! The order of the text report. A terminal shows its end, so what changes and the notes come first, and errors last.

use annotate_snippets::Renderer;
use anstyle::Style;

use super::{changes, entry};
use crate::model::{Identity, Rule};
use crate::report::formats::entries::{Entry, MinorGroup, Sections};
use crate::report::formats::options::RenderOptions;
use crate::report::formats::summary;
use crate::report::formats::wording::counted;
use crate::report::model::Report;
use crate::report::printable::{escape_controls, escape_log_commands, one_line};

/// The places that a brief report lists for one entry.
const MAX_PLACES: usize = 20;

pub(in crate::report::formats) fn render(report: &Report, options: RenderOptions) -> String {
    let renderer = if options.color { Renderer::styled() } else { Renderer::plain() }.term_width(4096);
    let max_places = if options.brief { MAX_PLACES } else { usize::MAX };
    let block = |entry| entry::block(report, entry, &renderer, max_places);
    let Sections { mut failing, warnings, minor } = Sections::of(report, options);
    failing.sort_by_key(|entry| entry.first().severity);

    let mut blocks = changes::diff_blocks(report, options);
    match options.brief {
        true => blocks.extend(counts_block(report, &minor, options)),
        false => blocks.extend(minor.iter().rev().flat_map(|group| &group.entries).map(block)),
    }
    blocks.extend(warnings.iter().chain(&failing).map(block));
    match options.only_failures {
        true => blocks.extend(report.failed_runs.iter().map(|failed| one_line(&failed.sentence()))),
        false => {
            blocks.extend(explain_hint(warnings.iter().chain(&failing)).filter(|_| options.brief));
            blocks.push(summary_block(report));
        }
    }
    blocks.join("\n\n").lines().map(|line| escape_log_commands(line) + "\n").collect()
}

/// Names the rule of the last entry that its page can say more about than a server or a parser has said.
fn explain_hint<'a>(entries: impl DoubleEndedIterator<Item = &'a Entry<'a>>) -> Option<String> {
    let finding = entries.map(Entry::first).rfind(|finding| {
        matches!(finding.identity, Identity::Own { .. })
            && !matches!(finding.rule, Rule::Syntax | Rule::Render)
    })?;
    Some(format!("For an example and its fix, run `dryrun --explain {}`.", finding.rule))
}

/// Counts the notes and waived findings by reason. The first of each reason is spelt out, since a bare count would
/// not tell what to do about it.
fn counts_block(report: &Report, groups: &[MinorGroup], options: RenderOptions) -> Option<String> {
    let bold = if options.color { Style::new().bold() } else { Style::new() };
    let mut lines = Vec::new();
    for group in groups.iter().rev() {
        let first = group.entries[0].first();
        let (waived, noun) = if group.waiver.is_some() { ("waived ", "finding") } else { ("", "note") };
        let count = (group.count() > 1).then(|| format!("{}, such as: ", counted(group.count(), noun)));
        lines.push(format!(
            "{bold}{waived}{}[{}]{bold:#}: {}{}",
            group.severity,
            group.selector,
            count.unwrap_or_default(),
            one_line(&report.sentence(first))
        ));
        lines.extend(first.position_to_edit().map(|place| format!("  --> {}", escape_controls(&place))));
        lines.extend(first.help.iter().map(|help| format!("  = help: {}", one_line(help))));
        lines.extend(group.waiver.iter().map(|why| format!("  = note: {}", one_line(why))));
    }
    if groups.iter().any(|group| group.count() > 1) {
        lines.push(format!("-v lists all {}", groups.iter().map(MinorGroup::count).sum::<usize>()));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A line for each run, then one for each run that could not be checked.
pub(in crate::report::formats) fn summary_block(report: &Report) -> String {
    let runs = report.runs.iter().enumerate().map(|(index, run)| {
        let target = run.label().map(|target| format!("{target}: ")).unwrap_or_default();
        escape_controls(&(target + &summary::line(report, index)))
    });
    let failed = report.failed_runs.iter().map(|failed| one_line(&failed.sentence()));
    let waived = match report.summary().waived {
        0 => String::new(),
        1 => "; 1 finding does not fail the run".to_owned(),
        count => format!("; {count} findings do not fail the run"),
    };
    let lines = runs.chain(failed).reduce(|all, line| all + "\n" + &line);
    format!("{}{waived} ({:.1} s)", lines.as_deref().unwrap_or("0 documents"), report.elapsed.as_secs_f32())
}
