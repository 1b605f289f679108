//! `--source KIND/NAMESPACE/NAME=DIR`: a folder that is used instead of a Flux source.

use std::path::PathBuf;
use std::str::FromStr;

/// A folder that is used instead of a Flux source, written `KIND/NAMESPACE/NAME=DIR`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocalSource {
    /// Such as `GitRepository`.
    pub kind: String,
    /// The namespace of the source.
    pub namespace: String,
    /// The name of the source.
    pub name: String,
    /// The folder with the source's files.
    pub path: PathBuf,
}

impl FromStr for LocalSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const KINDS: [&str; 6] =
            ["GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket", "ExternalArtifact"];
        let (id, path) = text.split_once('=').unwrap_or_default();
        match id.split('/').collect::<Vec<_>>()[..] {
            [kind, namespace, name] if ![namespace, name, path].contains(&"") => {
                let kind = KINDS.iter().find(|known| known.eq_ignore_ascii_case(kind));
                let kind = kind.ok_or_else(|| format!("the kind must be one of {}", KINDS.join(", ")))?;
                Ok(Self {
                    kind: (*kind).into(),
                    namespace: namespace.into(),
                    name: name.into(),
                    path: path.into(),
                })
            }
            _ => Err("expected KIND/NAMESPACE/NAME=DIR".to_owned()),
        }
    }
}
