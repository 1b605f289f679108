//! One file or folder for each report format.
//!
//! A new format is a file here with a `render` function, a variant of [`Format`], and an arm in
//! [`Report::render_with`]. It must escape users' text, and show [`Report::failed_runs`].

mod github;
mod gitlab;
mod html;
mod json;
mod junit;
mod markdown;
mod sarif;
mod text;
mod unified;

// What several formats share.
mod diff;
mod entries;
mod fingerprint;
mod options;
mod repository;
mod summary;
mod wording;

use std::str::FromStr;

use strum::{Display, IntoStaticStr, VariantArray};

pub use self::options::RenderOptions;
pub(crate) use self::wording::counted;

use super::model::Report;

/// A way of writing a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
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
    /// One self-contained web page, with the changes side by side.
    Html,
    /// The changes as a unified diff.
    Diff,
    /// SARIF without the waived findings, since GitHub's code scanning ignores suppressions.
    GithubSarif,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.into()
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
    ///
    /// The GitHub, SARIF and GitLab formats name files from the root of the git work tree around the
    /// working folder.
    pub fn render(&self, format: Format) -> String {
        self.render_with(format, RenderOptions::default())
    }

    /// As [`Report::render`], with other options.
    pub fn render_with(&self, format: Format, options: RenderOptions) -> String {
        match format {
            Format::Text => text::render(self, options),
            Format::Json => json::render(self),
            Format::Github => github::render(self, options),
            Format::Sarif => sarif::render(self, |_| true),
            Format::GithubSarif => sarif::render(self, |finding| finding.waiver.is_none()),
            Format::Junit => junit::render(self, options),
            Format::Gitlab => gitlab::render(self),
            Format::Markdown => markdown::render(self, options),
            Format::Html => html::render(self, options),
            Format::Diff => unified::render(self, options),
        }
    }
}
