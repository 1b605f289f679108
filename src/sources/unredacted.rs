//! The error text of helm, kustomize, flux or git, which may quote Secret values.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::failure::{Failure, is_machine_error};
use crate::manifest::{GroupKind, MASK, Redactor, ServedKind};

/// Where Go's YAML libraries and kustomize quote a piece of a value, which matching whole values would miss:
/// the name of an alias, the first bytes of a scalar, a mapping used as a key, and a line as a list of bytes.
static QUOTED_PIECES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r"(anchor ')[^']*(')",
        r"(!![a-z]+ `).*?(` (?:into|as a) )",
        r"(invalid map key: |unsupported map key of type: ).*()",
        r"(\[)[0-9]+(?: [0-9]+){2,}(\])",
    ];
    patterns.map(compile).into()
});

/// Line numbers and folders, which differ between the base and the desired state.
static POSITIONS: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"line [0-9]+|(?::[0-9]+)+|[^ '"(]*/|0x[0-9a-f]+"#));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A program's own words. They have no `Display`, and leave this type only through [`Unredacted::redact`].
#[derive(Clone)]
pub(crate) struct Unredacted {
    text: String,
    /// What the program printed on standard output before it failed.
    output: String,
}

impl fmt::Debug for Unredacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Unredacted(..)")
    }
}

impl Unredacted {
    pub fn new(text: String) -> Self {
        Self { text, output: String::new() }
    }

    pub fn with_output(self, output: String) -> Self {
        Self { output, ..self }
    }

    pub fn with_output_of(self, other: Self) -> Self {
        self.with_output(other.output)
    }

    /// `redact` gets the error and the output, and must leave no Secret value in its result.
    pub fn redact_output(&self, redact: impl FnOnce(&str, &str) -> String) -> String {
        redact(&self.text, &self.output)
    }

    pub fn contains(&self, words: &str) -> bool {
        self.text.contains(words)
    }

    pub fn without(self, words: &str) -> Self {
        Self::new(self.text.replace(words, ""))
    }

    /// The text after the last `marker`, or all of it.
    pub fn after_last(self, marker: &str) -> Self {
        Self::new(self.text.rsplit(marker).next().unwrap_or_default().to_owned())
    }

    /// The text before the first `marker`, or all of it.
    pub fn before(self, marker: &str) -> Self {
        Self::new(self.text.split(marker).next().unwrap_or_default().to_owned())
    }

    /// The custom kinds in Helm's `no matches for kind "K" in version "G/V"`, for the server to serve.
    pub fn unserved_kinds(&self) -> Vec<ServedKind> {
        let kinds = self.text.split("no matches for kind \"").skip(1).filter_map(|rest| {
            let (kind, rest) = rest.split_once("\" in version \"")?;
            let (group, version) =
                rest.split('"').next()?.split_once('/').filter(|(group, _)| group.contains('.'))?;
            Some(ServedKind {
                group_kind: GroupKind::new(group, kind),
                plural: format!("{}s", kind.to_lowercase()),
                namespaced: true,
                versions: [version.to_owned()].into(),
            })
        });
        kinds.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The failure that the text describes, without `secrets`. `file_names` are never masked.
    pub fn redact(&self, code: &'static str, secrets: &Redactor, file_names: &[String]) -> Failure {
        let mut text = secrets.with_fragments().redact_except(&self.text, file_names);
        for pattern in QUOTED_PIECES.iter() {
            text = pattern.replace_all(&text, format!("${{1}}{MASK}${{2}}")).into_owned();
        }
        match is_machine_error(&self.text) {
            true => Failure::Fatal(text),
            false => Failure::broken(code, POSITIONS.replace_all(&text, ""), &text),
        }
    }
}
