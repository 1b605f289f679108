//! Kubernetes version numbers.

use std::fmt;
use std::str::FromStr;

/// A Kubernetes version such as `1.33`, which means its pinned patch, or `1.33.4`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct KubernetesVersion {
    minor: u32,
    patch: Option<u32>,
}

impl KubernetesVersion {
    pub(crate) fn minor(self) -> u32 {
        self.minor
    }

    pub(super) fn is_exact(self) -> bool {
        self.patch.is_some()
    }

    pub(super) fn covers(self, exact: Self) -> bool {
        self.minor == exact.minor && (self.patch.is_none() || self.patch == exact.patch)
    }
}

/// The newest version that the tests run on.
impl Default for KubernetesVersion {
    fn default() -> Self {
        Self { minor: 34, patch: None }
    }
}

impl FromStr for KubernetesVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.trim().trim_start_matches('v').split('.').map(str::parse);
        match numbers.collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[1, minor]) => Ok(Self { minor, patch: None }),
            Ok(&[1, minor, patch]) => Ok(Self { minor, patch: Some(patch) }),
            _ => Err("expected a Kubernetes version such as 1.34 or 1.34.3"),
        }
    }
}

impl TryFrom<String> for KubernetesVersion {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.patch {
            Some(patch) => format!("1.{}.{patch}", self.minor),
            None => format!("1.{}", self.minor),
        })
    }
}
