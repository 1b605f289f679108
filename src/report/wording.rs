//! The phrases that several formats share. They hold users' text, which each format must escape.

use super::model::{CheckedDocument, DiffAction, ObjectDiff, Operation, Report, Run, Verdict};
use crate::model::{Finding, Rule, Waiver, split_value};
use crate::testenv::Origin;

fn label(kind: &str, namespace: Option<&str>, name: Option<&str>) -> String {
    match (namespace, name) {
        (Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
        (None, Some(name)) => format!("{kind} {name}"),
        (_, None) => kind.to_owned(),
    }
}

impl CheckedDocument {
    /// Such as `Deployment library/catalogue`.
    pub fn label(&self) -> String {
        label(self.kind.as_deref().unwrap_or("a document"), self.namespace.as_deref(), self.name.as_deref())
    }
}

impl ObjectDiff {
    /// Such as `Deployment library/catalogue`.
    pub fn label(&self) -> String {
        label(&self.kind, self.namespace.as_deref(), Some(&self.name))
    }
}

impl Operation {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Recreate => "recreate",
        }
    }
}

impl DiffAction {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Recreate => "recreate",
            Self::Remove => "remove",
        }
    }
}

impl Verdict {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Skipped => "skipped",
        }
    }
}

impl Run {
    /// Such as `Kubernetes 1.34.3`.
    pub(super) fn server(&self) -> String {
        format!(
            "Kubernetes {}{}",
            self.kubernetes,
            if self.origin == Origin::Unpinned { " (unpinned)" } else { "" }
        )
    }
}

impl Waiver {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::InBase => "the base already has this, so it does not fail the run",
            Self::Allowed => "its rule is allowed, so it does not fail the run",
        }
    }
}

impl Finding {
    /// Such as `manifests/app.yaml:6:7`.
    pub(super) fn place(&self) -> Option<String> {
        let location = self.location.as_ref()?;
        let position = location.position.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
        Some(format!("{}{position}", location.file))
    }

    /// The message and its help, a line each.
    pub(super) fn full_message(&self) -> String {
        self.help.iter().fold(self.message.clone(), |text, help| format!("{text}\nhelp: {help}"))
    }

    /// The message for under a line that already shows the field and its value.
    pub(super) fn short_message(&self) -> String {
        let field = self.field.as_deref().unwrap_or_default();
        let words = self
            .message
            .strip_prefix(field)
            .and_then(|rest| rest.strip_prefix(": "))
            .unwrap_or(&self.message);
        let words = match words.strip_prefix("Invalid value: ").map(split_value) {
            Some((_, reason)) if !reason.is_empty() => reason,
            _ => words,
        };
        // Go's spelling of a value, as in `got &value.valueUnstructured{Value:1.1}`.
        match words.split_once("&value.valueUnstructured{Value:") {
            Some((before, value)) => format!("{before}{}", value.strip_suffix('}').unwrap_or(value)),
            None => words.to_owned(),
        }
    }
}

impl Report {
    /// What the finding is about, if that is an object.
    pub(super) fn headline(&self, finding: &Finding) -> Option<String> {
        let label = self.document_of(finding).filter(|document| document.kind.is_some())?.label();
        Some(match finding.rule {
            Rule::Server => format!("{label} is invalid"),
            Rule::Update => format!("{label} cannot be updated"),
            Rule::Pod => format!("{label} cannot run"),
            Rule::Quota => format!("{label} does not fit its quota"),
            _ => label,
        })
    }

    /// All that there is to say without showing the input: the message, then help and notes.
    pub(super) fn explanation(&self, finding: &Finding) -> Vec<String> {
        let headline = self.headline(finding).map(|headline| headline + ": ").unwrap_or_default();
        let help = finding.help.iter().map(|help| format!("help: {help}"));
        let notes = self.circumstances(finding).into_iter().map(|note| format!("note: {note}"));
        [headline + &finding.message].into_iter().chain(help).chain(notes).collect()
    }

    /// Where the finding holds and why it is waived, as far as that needs saying.
    pub(super) fn circumstances(&self, finding: &Finding) -> Vec<String> {
        let target = self.runs.get(finding.run).and_then(|run| run.target.as_ref());
        let versions = self.runs.iter().filter(|run| run.target.as_ref() == target).count();
        let template = self.document_of(finding).and_then(|document| document.template.as_ref());
        let is_elsewhere =
            |template: &&String| finding.location.as_ref().is_none_or(|location| location.file != **template);
        let notes = [
            template.filter(is_elsewhere).map(|template| format!("rendered from {template}")),
            target.map(|target| format!("in target {target}")),
            (versions > 1).then(|| format!("on Kubernetes {}", finding.kubernetes.join(", "))),
            finding.waiver.map(|waiver| waiver.reason().to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }

    /// Such as `19 documents on Kubernetes 1.34.3: 14 accepted, 5 rejected`, for each run.
    pub(super) fn summary_lines(&self) -> Vec<String> {
        let line = |(index, run): (usize, &Run)| {
            let counts = self.count_documents(|run| run == index);
            let target = run.target.as_ref().map(|target| format!("{target}: ")).unwrap_or_default();
            let noun = if counts.documents == 1 { "document" } else { "documents" };
            let skipped =
                if counts.skipped > 0 { format!(", {} skipped", counts.skipped) } else { String::new() };
            format!(
                "{target}{} {noun} on {}: {} accepted, {} rejected{skipped}",
                counts.documents,
                run.server(),
                counts.accepted,
                counts.rejected
            )
        };
        self.runs.iter().enumerate().map(line).collect()
    }
}
