//! The result of a check, and one file for each way of writing it.

mod combine;
mod defaulted;
mod identity;
mod json;
mod model;
mod printable;
mod text;
mod wording;

use std::fmt;
use std::str::FromStr;

pub use model::{
    CheckedDocument, DiffAction, FieldChange, ObjectDiff, Operation, Report, Run, Summary, Verdict,
};
pub use printable::printable;
pub use text::TextStyle;

/// A way of writing a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people, with the offending lines.
    #[default]
    Text,
    /// For programs; versioned.
    Json,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Text, Self::Json];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|format| format.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            format!("no such format; the formats are {}", names.join(", "))
        })
    }
}

impl Report {
    /// The whole report in `format`, without colour.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => self.render_text(TextStyle::default()),
            Format::Json => json::render(self),
        }
    }
}
