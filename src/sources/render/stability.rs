//! Tells whether the same inputs give the same rendering, so that it may be kept on disk.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::manifest::template_actions;

/// Two renderings within a moment prove nothing about these: the clock, and a number that may come up twice.
const VOLATILE: [&str; 9] = [
    "now",
    "ago",
    "date",
    "dateInZone",
    "date_in_zone",
    "htmlDate",
    "htmlDateInZone",
    "durationRound",
    "randInt",
];

/// The starts of the names of Sprig's other functions that use chance.
const RANDOM: [&str; 7] = ["rand", "gen", "uuidv4", "shuffle", "htpasswd", "bcrypt", "encryptAES"];

/// A string, or a name with the `.` or `$` that makes it a field or a variable.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u:"[\x00-!#-\[\]-\x7f]*"|[.$]?\w+)"#).expect("the pattern is valid"));

/// What the text of templates suggests. A function that is named need not be called.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stability {
    #[default]
    Stable,
    /// A second rendering shows whether it is stable.
    MayBeRandom,
    Volatile,
}

/// What the cache has on a rendering.
#[derive(Serialize, Deserialize)]
pub(crate) enum CachedRendering<T> {
    Stable(T),
    /// It differs each time, so one rendering is enough from now on.
    Unstable,
}

impl Stability {
    pub fn of(text: &str) -> Self {
        let of_action = |action: &str| {
            // An escaped quote makes it uncertain where strings end, so their words count too.
            let unquoted = if action.contains('\\') { &action.replace('"', " ") } else { action };
            let of_word = |word: &str| match () {
                () if VOLATILE.contains(&word) => Self::Volatile,
                () if RANDOM.iter().any(|start| word.starts_with(start)) => Self::MayBeRandom,
                () => Self::Stable,
            };
            TOKEN.find_iter(unquoted).map(|word| of_word(word.as_str())).max()
        };
        template_actions(text).filter_map(of_action).max().unwrap_or_default()
    }

    /// What to keep of `first`. `second` renders again, and is awaited only if that is in doubt.
    pub async fn keep<T: PartialEq>(
        self,
        first: &T,
        second: impl Future<Output = Option<T>>,
    ) -> CachedRendering<&T> {
        match self {
            Self::Stable => CachedRendering::Stable(first),
            Self::MayBeRandom if second.await.as_ref() == Some(first) => CachedRendering::Stable(first),
            Self::MayBeRandom | Self::Volatile => CachedRendering::Unstable,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Stability::{self, MayBeRandom, Stable, Volatile};

    #[test]
    fn only_functions_in_actions_count() {
        for (text, expected) in [
            ("# now\n{{ .Values.now }} {{ $date := 1 }} {{ range .Values.generic }}", Stable),
            (r#"{{/* now */}} {{- /* date */ -}} {{ fail "this is now gone" }}"#, Stable),
            ("{{ randAlphaNum 5 }}", MayBeRandom),
            ("{{- $ca := genCA \"a\" 1 }}", MayBeRandom),
            (r#"{{ now | date "2006" }} {{ uuidv4 }}"#, Volatile),
            (r#"{{ tpl "{{ (now).Year }}" . }}"#, Volatile),
            (r#"stamp: "{{ print \"a\" now \"b\" }}""#, Volatile),
        ] {
            assert_eq!(Stability::of(text), expected, "{text}");
        }
    }
}
