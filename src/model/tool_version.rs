//! The programs that rendered or judged the inputs.

use std::fmt;

/// A helm, kustomize, kubectl, flux, kyverno or opa that a run used.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ToolVersion {
    /// The name of the program.
    pub name: &'static str,
    /// Such as `4.2.0`, unless the program does not say.
    pub version: Option<String>,
    /// Whether it came from dryrun's pins, and not from PATH.
    pub pinned: bool,
}

/// Such as `helm 4.2.0 (pinned)`.
impl fmt::Display for ToolVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.as_deref().unwrap_or("of unknown version");
        write!(f, "{} {version}{}", self.name, if self.pinned { " (pinned)" } else { "" })
    }
}
