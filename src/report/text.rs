//! The report for people.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::RenderOptions;
use super::model::{DiffAction, ObjectDiff, Report};
use super::printable::{defuse, one_line, spell_out_controls as visible};
use crate::model::{Finding, Severity};

impl Report {
    pub(super) fn text(&self, options: RenderOptions) -> String {
        let renderer = if options.color { Renderer::styled() } else { Renderer::plain() }.term_width(4096);
        let shown = self.findings.iter().filter(|finding| options.shows(finding));
        let mut blocks = self.diff_blocks(options);
        blocks.extend(shown.map(|finding| self.finding_block(finding, &renderer)));
        if !options.only_failures {
            blocks.push(self.summary_block());
        }
        blocks.join("\n\n").lines().map(|line| defuse(line) + "\n").collect()
    }

    fn finding_block(&self, finding: &Finding, renderer: &Renderer) -> String {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let location = finding.location.as_ref();
        let line = location.and_then(|location| Some((location.snippet.as_ref()?, location.position?)));
        let headline = self.headline(finding);
        let title = match (&headline, line) {
            (Some(headline), Some(_)) => headline.clone(),
            (Some(headline), None) => format!("{headline}: {}", finding.message),
            (None, _) => finding.message.clone(),
        };
        let mut group = Group::with_title(level.primary_title(one_line(&title)).id(finding.rule.name()));
        let mut notes = Vec::new();
        match (location, line) {
            (_, Some((snippet, position))) => {
                let (text, highlight) = (&snippet.text, &snippet.highlight);
                let [before, marked, after] =
                    [&text[..highlight.start], &text[highlight.clone()], &text[highlight.end..]].map(visible);
                let label = headline.map(|_| one_line(&finding.short_message()));
                let mark =
                    AnnotationKind::Primary.span(before.len()..before.len() + marked.len()).label(label);
                group = group.element(
                    Snippet::source(format!("{before}{marked}{after}"))
                        .line_start(position.line)
                        .path(PLACE)
                        .annotation(mark),
                );
                // The line does not show a field that is missing.
                let name = finding
                    .field
                    .as_deref()
                    .and_then(|field| field.trim_end_matches(']').rsplit(['.', '[']).next());
                let is_shown = |name: &str| marked.contains(name) || name.parse::<usize>().is_ok();
                if !name.is_none_or(is_shown)
                    && !finding.short_message().contains(finding.field.as_deref().unwrap_or_default())
                {
                    notes.extend(finding.field.as_ref().map(|field| format!("the field is {field}")));
                }
            }
            (Some(_), None) => group = group.element(Origin::path(PLACE)),
            (None, None) => {}
        }
        notes.extend(self.circumstances(finding));
        group = group.elements(finding.help.iter().map(|help| Level::HELP.message(one_line(help))));
        group = group.elements(notes.iter().map(|note| Level::NOTE.message(one_line(note))));
        with_place(&renderer.render(&[group]), finding)
    }

    pub(super) fn diff_blocks(&self, options: RenderOptions) -> Vec<String> {
        self.diff.iter().flatten().map(|diff| self.diff_block(diff, options)).collect()
    }

    fn diff_block(&self, diff: &ObjectDiff, options: RenderOptions) -> String {
        let paint = |sign: char, text: &str| {
            let colour = match sign {
                '+' => Some(AnsiColor::Green),
                '-' => Some(AnsiColor::Red),
                '~' | '!' => Some(AnsiColor::Yellow),
                _ => None,
            };
            let paint = Style::new().fg_color(colour.filter(|_| options.color).map(Into::into));
            format!("{paint}{sign} {}{paint:#}", visible(text))
        };
        let sign = match diff.action {
            DiffAction::Create => '+',
            DiffAction::Update => '~',
            DiffAction::Recreate => '!',
            DiffAction::Remove => '-',
        };
        let target = self.runs[diff.run]
            .target
            .as_ref()
            .map(|target| format!(" in target {target}"))
            .unwrap_or_default();
        let heading = paint(sign, &format!("{} {}{target}", diff.action.name(), diff.label()));
        diff.lines().iter().fold(heading, |block, (sign, line)| format!("{block}\n  {}", paint(*sign, line)))
    }

    pub(super) fn summary_block(&self) -> String {
        let lines: Vec<_> = self.summary_lines().iter().map(|line| visible(line)).collect();
        let waived = match self.summary().waived {
            0 => String::new(),
            1 => "; 1 finding does not fail the run".to_owned(),
            count => format!("; {count} findings do not fail the run"),
        };
        format!("{}{waived} ({:.1} s)", lines.join("\n"), self.elapsed.as_secs_f32())
    }
}

/// Stands for the place while rendering. The renderer would count the column in the snippet,
/// which may be shortened or masked.
const PLACE: &str = "\u{e000}";

fn with_place(block: &str, finding: &Finding) -> String {
    let (Some(place), Some((title, rest))) = (finding.place(), block.split_once('\n')) else {
        return block.to_owned();
    };
    let Some((arrow, rest)) = rest.split_once(PLACE) else { return block.to_owned() };
    let rest = rest.find('\n').map_or("", |end| &rest[end..]);
    format!("{title}\n{arrow}{}{rest}", visible(&place))
}
