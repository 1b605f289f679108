//! The ways in which rendering fails, and whose fault each is.

use std::io;

use crate::manifest::Location;
use crate::model::{DeployUnit, Diagnostic, DocumentSet, LoadedUnit, Rule, SkipReason, UnitState};
use crate::sources::SourceError;

/// How the C library and Go say that the machine, not the input, is at fault.
const MACHINE_TROUBLE: [&str; 8] = [
    "no space left on device",
    "disk quota exceeded",
    "file too large",
    "read-only file system",
    "too many open files",
    "cannot allocate memory",
    "fatal error: runtime: out of memory",
    "input/output error",
];

pub(crate) type Outcome<T> = Result<T, Failure>;

/// Why something was not rendered.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Failure {
    /// It would fail for the user's own tools too.
    Broken(String),
    /// It needs something that is not here, which is nobody's fault.
    Unavailable(String),
    /// No verdict can be given at all.
    Fatal(String),
}

impl Failure {
    /// For a complaint of the system or of a program, which may be about the input or about the machine.
    pub fn of(complaint: String) -> Self {
        let words = complaint.to_lowercase();
        match MACHINE_TROUBLE.iter().any(|trouble| words.contains(trouble)) {
            true => Self::Fatal(complaint),
            false => Self::Broken(complaint),
        }
    }

    /// For a scratch copy that cannot be written. Only its names come from the input.
    pub(super) fn of_scratch(error: &io::Error) -> Self {
        use io::ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, IsADirectory, NotADirectory};
        let problem = format!("cannot make a scratch copy: {error}");
        match error.kind() {
            AlreadyExists | InvalidFilename | InvalidInput | IsADirectory | NotADirectory => {
                Self::Broken(problem)
            }
            _ => Self::Fatal(format!(
                "{problem}\nMake room in the temporary folder, or point TMPDIR at another"
            )),
        }
    }

    /// The reading of an input that gave no documents.
    pub fn into_reading(
        self,
        owner: &std::sync::Arc<DeployUnit>,
        location: Location,
    ) -> Result<DocumentSet, SourceError> {
        let (diagnostic, state) = match self {
            Self::Broken(why) => (Diagnostic::new(Rule::Render, why), UnitState::Failed),
            Self::Unavailable(why) => {
                let reason = SkipReason::SourceUnavailable;
                (
                    Diagnostic::not_checked(reason, format!("{} was not rendered: {why}", owner.id)),
                    UnitState::NotRendered(reason),
                )
            }
            Self::Fatal(why) => return Err(SourceError::Render(why)),
        };
        let findings = vec![diagnostic.into_finding(Some(location))];
        Ok(DocumentSet {
            documents: Vec::new(),
            findings,
            units: vec![LoadedUnit { unit: owner.clone(), state }],
        })
    }

    /// For a mistake in the command line.
    pub fn into_error(self) -> SourceError {
        let (Self::Broken(why) | Self::Unavailable(why) | Self::Fatal(why)) = self;
        SourceError::Render(why)
    }

    /// Rewords it, whoever is at fault.
    pub fn map(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Broken(why) => Self::Broken(reword(why)),
            Self::Unavailable(why) => Self::Unavailable(reword(why)),
            Self::Fatal(why) => Self::Fatal(reword(why)),
        }
    }

    /// Rewords a failure of the input.
    pub fn map_broken(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Broken(why) => Self::Broken(reword(why)),
            other => other,
        }
    }
}
