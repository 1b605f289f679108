//! Joins the findings that have one cause into one entry, for the formats that people read.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::options::RenderOptions;
use crate::manifest::Position;
use crate::model::server_messages::split_field_message;
use crate::model::{Finding, Identity, RootCause, Severity};
use crate::report::failure_policy::Selector;
use crate::report::model::Report;

/// The findings of one cause, in input order. There is at least one.
pub(super) struct Entry<'a> {
    pub findings: Vec<&'a Finding>,
}

/// The entries of a report, by how much attention they need.
#[derive(Default)]
pub(super) struct Sections<'a> {
    /// What fails the run, most severe first.
    pub failing: Vec<Entry<'a>>,
    /// The warnings that neither fail the run nor are waived.
    pub warnings: Vec<Entry<'a>>,
    /// Notes and waived findings, most severe first.
    pub minor: Vec<MinorGroup<'a>>,
}

/// The notes of one rule or reason, or the findings of one rule that are waived for the same reason.
pub(super) struct MinorGroup<'a> {
    pub selector: Selector,
    pub severity: Severity,
    /// Why they are waived. Notes have none here, since a note passes either way.
    pub waiver: Option<String>,
    /// Those that are not waived come first.
    pub entries: Vec<Entry<'a>>,
}

/// Findings share an entry if they are alike in all of this, and have a [`SharedCause`].
#[derive(Clone, PartialEq, Eq, Hash)]
struct Class {
    selector: Selector,
    severity: Severity,
    waiver: Option<String>,
}

#[derive(PartialEq, Eq, Hash)]
enum SharedCause<'a> {
    /// The same complaint about one Helm value or Flux variable.
    Value(&'a RootCause, String),
    /// The same complaint about one line, such as that of a template or of a shared component.
    Line(&'a str, Position, Option<&'a str>, String),
    /// The same message and help.
    Words(&'a str, &'a [String]),
}

impl<'a> Sections<'a> {
    pub fn of(report: &'a Report, options: RenderOptions) -> Self {
        let mut sections = Self::default();
        let mut minor: IndexMap<_, Vec<_>> = IndexMap::new();
        for entry in entries(report, report.findings.iter().filter(|finding| options.shows(finding))) {
            let first = entry.first();
            if first.fails(options.fail_on) {
                sections.failing.push(entry);
            } else if first.effective_severity() > Severity::Note {
                sections.warnings.push(entry);
            } else {
                let waiver = first.waiver_note().filter(|_| first.severity > Severity::Note);
                minor.entry((Selector::of(first), first.severity, waiver)).or_default().push(entry);
            }
        }
        for ((selector, severity, waiver), mut entries) in minor {
            entries.sort_by_key(|entry| entry.first().waiver.is_some());
            sections.minor.push(MinorGroup { selector, severity, waiver, entries });
        }
        sections.failing.sort_by_key(|entry| Reverse(entry.first().severity));
        sections.minor.sort_by_key(|group| Reverse(group.severity));
        sections
    }

    /// Under `--fail-on`, more than errors can fail the run.
    pub fn failing_title(&self) -> &'static str {
        let has_only_errors = self.failing.iter().all(|entry| entry.first().severity == Severity::Error);
        if has_only_errors { "Errors" } else { "What fails the run" }
    }
}

pub(super) fn entries<'a>(report: &'a Report, findings: impl Iterator<Item = &'a Finding>) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut known = HashMap::new();
    for finding in findings {
        let class = Class {
            selector: Selector::of(finding),
            severity: finding.severity,
            waiver: finding.waiver_note(),
        };
        let keys: Vec<_> = causes_of(report, finding).into_iter().map(|key| (class.clone(), key)).collect();
        let index = keys.iter().find_map(|key| known.get(key).copied()).unwrap_or_else(|| {
            entries.push(Entry { findings: Vec::new() });
            entries.len() - 1
        });
        entries[index].findings.push(finding);
        for key in keys {
            known.entry(key).or_insert(index);
        }
    }
    entries
}

fn causes_of<'a>(report: &Report, finding: &'a Finding) -> Vec<SharedCause<'a>> {
    let field = finding.field.as_deref();
    let complaint = match &finding.identity {
        Identity::Server { across_versions, .. } => {
            split_field_message(across_versions, field.unwrap_or_default()).reason
        }
        Identity::Own { .. } => finding.message.clone(),
    };
    // The objects of one line differ in their names and namespaces, which a message may repeat.
    let names = report.document_of(finding).into_iter().flat_map(|it| it.name.iter().chain(&it.namespace));
    let complaint = names.fold(complaint, |text, name| text.replace(name, ""));
    if let Some(cause) = &finding.cause {
        return vec![SharedCause::Value(cause, complaint)];
    }
    let line = finding
        .location
        .as_ref()
        .and_then(|location| Some(SharedCause::Line(&location.file, location.position?, field, complaint)));
    line.into_iter().chain([SharedCause::Words(&finding.message, &finding.help)]).collect()
}

impl<'a> Entry<'a> {
    /// The finding that is shown in full.
    pub fn first(&self) -> &'a Finding {
        self.findings[0]
    }

    /// The context notes that hold for all of its findings.
    pub fn shared_notes(&self, report: &Report) -> Vec<String> {
        let mut notes = report.context_notes(self.first());
        for other in &self.findings[1..] {
            let theirs = report.context_notes(other);
            notes.retain(|note| theirs.contains(note));
        }
        notes
    }

    /// A line for each finding, with whatever sets it apart. An entry of one finding has no list.
    pub fn places(&self, report: &Report) -> Vec<String> {
        let shared = self.shared_notes(report);
        let place = |finding: &&Finding| {
            let object = report.document_of(finding).map(|document| document.label());
            let position = finding.file_and_position().map(|position| format!("at {position}"));
            let subject = object.into_iter().chain(position).collect::<Vec<_>>().join(" ");
            let notes = report.context_notes(finding).into_iter().filter(|note| !shared.contains(note));
            let parts: Vec<_> = [subject].into_iter().chain(notes).filter(|part| !part.is_empty()).collect();
            let message = (finding.message != self.first().message).then(|| format!(": {}", finding.message));
            let help = finding.help.iter().filter(|help| !self.first().help.contains(help));
            help.fold(parts.join(", ") + &message.unwrap_or_default(), |line, help| {
                format!("{line}; help: {help}")
            })
        };
        self.findings.iter().filter(|_| self.findings.len() > 1).map(place).collect()
    }

    /// All that there is to say without showing the input. Of the places, `max_places` are listed.
    pub fn explanation(&self, report: &Report, max_places: usize) -> Vec<String> {
        let notes = self.shared_notes(report).into_iter().map(|note| format!("note: {note}"));
        let mut lines: Vec<_> = report.statement(self.first()).into_iter().chain(notes).collect();
        if let Some((heading, places)) = self.list_of_places(report, max_places) {
            lines.push(format!("note: {heading}"));
            lines.extend(places.into_iter().map(|place| format!("- {place}")));
        }
        lines
    }

    /// A heading, and up to `max` places followed by the count of the others.
    pub fn list_of_places(&self, report: &Report, max: usize) -> Option<(String, Vec<String>)> {
        let mut places = Some(self.places(report)).filter(|places| !places.is_empty())?;
        let count = places.len();
        if count > max {
            places.truncate(max);
            places.push(format!("and {} more", count - max));
        }
        Some((format!("this is found in {count} places:"), places))
    }
}

impl MinorGroup<'_> {
    /// The number of its findings.
    pub fn count(&self) -> usize {
        self.entries.iter().map(|entry| entry.findings.len()).sum()
    }
}
