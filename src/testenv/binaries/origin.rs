//! Who built the binaries.

use std::str::FromStr;

/// Who built the binaries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    /// The Kubernetes and etcd projects.
    Official,
    /// conda-forge, installed through micromamba, mamba or conda.
    CondaForge,
    /// The user's own, from [`BinaryOptions::bin_dir`](crate::BinaryOptions::bin_dir).
    Unpinned,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut pinned = [Self::Official, Self::CondaForge].into_iter();
        pinned.find(|origin| origin.to_string() == name).ok_or("expected official or conda-forge")
    }
}
