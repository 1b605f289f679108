//! How a pair ends, in reality or according to dryrun.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Outcome {
    /// The upgrade, unless the real install of the base fails.
    pub command: HelmCommand,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum HelmCommand {
    Install,
    Upgrade,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Verdict {
    /// `left` has the objects of the pair that exist afterwards, except those with a generated name.
    Passes {
        left: BTreeSet<String>,
    },
    Fails {
        messages: Vec<String>,
    },
}

impl HelmCommand {
    /// The folder of the chart that the command is given.
    pub fn chart(self) -> &'static str {
        match self {
            Self::Install => "base",
            Self::Upgrade => "new",
        }
    }
}

impl Verdict {
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Passes { left }, Self::Passes { left: other }) => left == other,
            (Self::Fails { .. }, Self::Fails { .. }) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passes { left } => write!(f, "passes, and leaves {left:?}"),
            Self::Fails { messages } => write!(f, "fails: {}", messages.join("\n").replace('\n', "\n      ")),
        }
    }
}
