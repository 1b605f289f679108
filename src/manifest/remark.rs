//! A finding in the making: it names a field, which is turned into a line only if it is reported.

use super::field_path::FieldPath;
use super::node::Span;
use crate::finding::{Finding, Location, Rule, Severity};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Remark {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub help: Vec<String>,
    /// The field as reports name it. It need not exist in the document.
    pub field: Option<String>,
    pub(super) place: Place,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Place {
    /// The last step of the path that the document has.
    Path(FieldPath),
    Span(Span),
}

impl Remark {
    /// A remark on the document as a whole.
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        let place = Place::Path(FieldPath::default());
        Self {
            rule,
            severity: rule.severity(),
            message: message.into(),
            help: Vec::new(),
            field: None,
            place,
        }
    }

    /// Names the field and points at it.
    pub fn on(self, path: FieldPath) -> Self {
        Self { field: (!path.is_empty()).then(|| path.to_string()), ..self.pointing_at(path) }
    }

    pub fn pointing_at(self, path: FieldPath) -> Self {
        Self { place: Place::Path(path), ..self }
    }

    pub(super) fn at(self, span: Span) -> Self {
        Self { place: Place::Span(span), ..self }
    }

    /// The same remark, for an object that is written at `template` of the document.
    pub fn beneath(self, template: &FieldPath) -> Self {
        let (Place::Path(path), false) = (&self.place, template.is_empty()) else { return self };
        let field =
            self.field.as_ref().map_or_else(|| template.to_string(), |field| format!("{template}.{field}"));
        Self { field: Some(field), place: Place::Path(template.join(path)), ..self }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Another remark on the same place.
    pub fn reworded(self, rule: Rule, message: String) -> Self {
        Self { place: self.place, field: self.field, ..Self::new(rule, message) }
    }

    /// A finding with no line.
    pub fn about_file(self, file: &str) -> Finding {
        let finding = Finding::new(self.rule, self.message).at(Location::whole_file(file));
        Finding { severity: self.severity, field: self.field, help: self.help, ..finding }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn with_help(mut self, help: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.help.extend(help.into_iter().map(Into::into));
        self
    }
}
