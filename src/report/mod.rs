//! The result of a check, and one file for each way of writing it.

mod combine;
mod defaulted;
mod diff;
mod failure_policy;
mod fingerprint;
mod github;
mod gitlab;
mod identity;
mod json;
mod junit;
mod markdown;
mod model;
mod place;
mod printable;
mod sarif;
mod text;
mod unit;
mod wording;

use std::fmt;
use std::str::FromStr;

pub(crate) use self::failure_policy::FailurePolicy;
pub use self::failure_policy::Selector;
pub use self::model::{
    CheckedDocument, DiffAction, FieldChange, ObjectDiff, Operation, Report, Run, Summary, Verdict,
};
pub use self::printable::printable;
pub use self::unit::{CheckedUnit, UnitKind, UnitName};

use crate::model::{Finding, Severity};

/// A way of writing a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people, with the offending lines.
    #[default]
    Text,
    /// For programs; versioned.
    Json,
    /// Annotations for GitHub Actions.
    Github,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// JUnit XML, with a case for each document.
    Junit,
    /// A GitLab Code Quality report.
    Gitlab,
    /// A job summary or a comment, short enough for GitHub.
    Markdown,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] =
        &[Self::Text, Self::Json, Self::Github, Self::Sarif, Self::Junit, Self::Gitlab, Self::Markdown];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
            Self::Github => "github",
            Self::Sarif => "sarif",
            Self::Junit => "junit",
            Self::Gitlab => "gitlab",
            Self::Markdown => "markdown",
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

/// How a report is written, apart from its format.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct RenderOptions {
    /// The severity from which a finding fails the run, and so its JUnit case.
    pub fail_on: Severity,
    /// Use terminal colours in the text and GitHub formats.
    pub color: bool,
    /// Leave the summary and the findings that do not fail the run out of the text and GitHub formats.
    pub only_failures: bool,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self { fail_on: Severity::Error, color: false, only_failures: false }
    }
}

impl RenderOptions {
    fn shows(self, finding: &Finding) -> bool {
        !self.only_failures || finding.fails(self.fail_on)
    }
}

impl Report {
    /// The whole report in `format`, without colour.
    ///
    /// The GitHub, SARIF and GitLab formats name files from the root of the git work tree around the
    /// working folder.
    pub fn render(&self, format: Format) -> String {
        self.render_with(format, RenderOptions::default())
    }

    /// As [`Report::render`], with other options.
    pub fn render_with(&self, format: Format, options: RenderOptions) -> String {
        match format {
            Format::Text => self.text(options),
            Format::Json => json::render(self),
            Format::Github => github::render(self, options),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self, options),
            Format::Gitlab => gitlab::render(self),
            Format::Markdown => markdown::render(self, options),
        }
    }
}
