//! How a pair ends, in reality or according to dryrun.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::chart::Pair;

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
    /// dryrun's only errors say that the chart needs an object which the cluster will lack. Helm misses that if it
    /// deletes the object last, or if the hook that needs it belongs to another event.
    Lacks {
        left: BTreeSet<String>,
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
            (Self::Fails { .. } | Self::Lacks { .. }, Self::Fails { .. } | Self::Lacks { .. }) => true,
            _ => false,
        }
    }

    /// Whether Helm passes, and its cluster proves dryrun's error: it is as predicted, and lacks what `pair` needs.
    pub fn is_proved_by(&self, real: &Self, pair: &Pair) -> bool {
        let (Self::Lacks { left, .. }, Self::Passes { left: real }) = (self, real) else { return false };
        left == real && pair.dependency().is_some_and(|id| !real.contains(&id.to_string()))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passes { left } => write!(f, "passes, and leaves {left:?}"),
            Self::Lacks { left, messages } => {
                write!(f, "leaves {left:?}, and misses an object: {}", messages.join("; "))
            }
            Self::Fails { messages } => write!(f, "fails: {}", messages.join("\n").replace('\n', "\n      ")),
        }
    }
}
