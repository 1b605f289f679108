//! One entry of the text report: the finding with its source line, its cause and its other places.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::refused_value;
use crate::manifest::{Location, MASK};
use crate::model::server_messages::{FieldMessage, split_field_message};
use crate::model::{Finding, Identity, Severity};
use crate::report::failure_policy::Selector;
use crate::report::formats::entries::Entry;
use crate::report::formats::wording::file_and_position;
use crate::report::model::Report;
use crate::report::printable::{escape_controls, one_line};

/// These stand for the file and position of each location while rendering. annotate-snippets would count the
/// column in the snippet, which may be shortened or masked.
const POSITION_MARKERS: [&str; 3] = ["\u{e000}", "\u{e001}", "\u{e002}"];

pub(super) fn block(report: &Report, entry: &Entry, renderer: &Renderer, max_places: usize) -> String {
    let finding = entry.first();
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    // The line to edit comes first, and the template or manifest that uses its value second.
    let cause = finding.cause.as_ref().and_then(|cause| cause.location());
    let mut locations: Vec<_> = cause.into_iter().chain(&finding.location).collect();
    let line = locations.first().and_then(|location| location.position.and(location.snippet.as_ref()));
    let headline = report.headline(finding);
    let title = match (&headline, line) {
        (Some(headline), Some(_)) => headline.clone(),
        _ => report.sentence(finding),
    };
    let mut group =
        Group::with_title(level.primary_title(one_line(&title)).id(Selector::of(finding).to_string()));
    let FieldMessage { value, reason } = split_message(finding);
    let mut labels =
        vec![headline.is_some().then(|| one_line(&reason)), Some("the value is used here".to_owned())];
    labels.truncate(locations.len());
    if let Some(related) = &finding.related {
        locations.push(&related.location);
        labels.push(Some(one_line(&related.label)));
    }
    for ((location, marker), label) in locations.iter().zip(POSITION_MARKERS).zip(labels) {
        let kind =
            if marker == POSITION_MARKERS[0] { AnnotationKind::Primary } else { AnnotationKind::Context };
        group = with_location(group, location, marker, kind, label);
    }

    let mut notes = Vec::new();
    if let Some(line) = line {
        let highlighted = &line.text[line.highlight.clone()];
        let field = finding.field.as_deref().filter(|field| !names_field(highlighted, &reason, field));
        notes.extend(field.map(|field| format!("the field is {field}")));
        // Without a headline, the title is the whole message, value included.
        let value = value.filter(|value| {
            headline.is_some()
                && !is_secret(report, finding, value)
                && (cause.is_some() || !refused_value::is_shown(value, &line.text))
        });
        notes.extend(value.map(|value| format!("the refused value is {value}")));
    }
    notes.extend(finding.cause.as_ref().map(|cause| cause.sentence()));
    notes.extend(entry.shared_notes(report));
    let places = entry.list_of_places(report, max_places).map(|(heading, places)| {
        places.iter().fold(heading, |list, place| format!("{list}\n- {}", one_line(place)))
    });
    group = group.elements(finding.help.iter().map(|help| Level::HELP.message(one_line(help))));
    let notes = notes.iter().map(|note| one_line(note)).chain(places);
    group = group.elements(notes.map(|note| Level::NOTE.message(note)));
    let block = renderer.render(&[group]);
    locations
        .iter()
        .zip(POSITION_MARKERS)
        .fold(block, |block, (location, marker)| with_position(&block, marker, location))
}

fn with_location<'a>(
    group: Group<'a>,
    location: &Location,
    marker: &'static str,
    kind: AnnotationKind,
    label: Option<String>,
) -> Group<'a> {
    let (Some(snippet), Some(position)) = (&location.snippet, location.position) else {
        return group.element(Origin::path(marker));
    };
    let (text, highlight) = (&snippet.text, &snippet.highlight);
    let [before, highlighted, after] =
        [&text[..highlight.start], &text[highlight.clone()], &text[highlight.end..]].map(escape_controls);
    let span = before.len()..before.len() + highlighted.len();
    group.element(
        Snippet::source(format!("{before}{highlighted}{after}"))
            .line_start(position.line)
            .path(marker)
            .annotation(kind.span(span).label(label)),
    )
}

/// Only the server's messages have a known form. Ours are shown whole.
fn split_message(finding: &Finding) -> FieldMessage<'_> {
    match finding.identity {
        Identity::Server { .. } => {
            split_field_message(&finding.message, finding.field.as_deref().unwrap_or_default())
        }
        Identity::Own { .. } => FieldMessage { value: None, reason: finding.message.clone() },
    }
}

/// Whether the highlighted text or its label already tells which field is meant. A missing field has no line.
fn names_field(highlighted: &str, label: &str, field: &str) -> bool {
    let name = field.trim_end_matches(']').rsplit(['.', '[']).next().unwrap_or_default();
    highlighted.contains(name) || name.parse::<usize>().is_ok() || label.contains(field)
}

/// Messages are redacted before they get here. A Secret's data is left out even so.
fn is_secret(report: &Report, finding: &Finding, value: &str) -> bool {
    let in_secret =
        report.document_of(finding).is_some_and(|document| document.kind.as_deref() == Some("Secret"));
    let in_metadata = finding.field.as_deref().is_some_and(|field| field.starts_with("metadata"));
    value.trim_matches('"') == MASK || (in_secret && !in_metadata)
}

fn with_position(block: &str, marker: &str, location: &Location) -> String {
    let Some((title, rest)) = block.split_once('\n') else { return block.to_owned() };
    let Some((arrow, rest)) = rest.split_once(marker) else { return block.to_owned() };
    let rest = rest.find('\n').map_or("", |end| &rest[end..]);
    // A second location starts with `:::`, which GitHub would take for a command.
    let (above, own) = arrow.split_at(arrow.rfind('\n').unwrap_or(0));
    let arrow = above.to_owned() + &own.replace(":::", "-->");
    format!("{title}\n{arrow}{}{rest}", escape_controls(&file_and_position(location)))
}
