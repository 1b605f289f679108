//! `--var NAME=VALUE`: a variable that is not in Git.

use std::fmt;
use std::str::FromStr;

/// A variable for Flux's substitution, written `NAME=VALUE`.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: String,
}

impl Variable {
    pub(super) fn is_name(name: &str) -> bool {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    }
}

impl FromStr for Variable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pair = text.split_once('=').filter(|(name, _)| Self::is_name(name));
        let (name, value) = pair.ok_or("expected NAME=VALUE, with letters, digits and _ in the name")?;
        Ok(Self { name: name.into(), value: value.into() })
    }
}

/// Leaves out the value, which may be that of a Secret.
impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variable").field("name", &self.name).finish_non_exhaustive()
    }
}
