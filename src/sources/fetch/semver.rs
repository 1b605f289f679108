//! Picks a tag by a range of versions, in the syntax that Flux and Helm share.
//!
//! The `semver` crate follows Cargo: it has no `||`, `!=` or `A - B`, and reads `1.2.3` as `^1.2.3`.

use std::cmp::Ordering;

use crate::sources::failure::{Failure, RenderResult};

/// The code of the fault that a repository has no tag in a range.
pub(super) const NO_MATCHING_TAG: &str = "no-matching-tag";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    numbers: [u64; 3],
    maturity: Maturity,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Maturity {
    Prerelease(Vec<Identifier>),
    Released,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

/// The version, and how many of its numbers are written rather than left out or `x`.
fn parse(text: &str) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
    let identifier =
        |word: &str| word.parse().map_or_else(|_| Identifier::Word(word.into()), Identifier::Number);
    let (core, maturity) = match text.split_once('-') {
        Some((core, words)) => (core, Maturity::Prerelease(words.split('.').map(identifier).collect())),
        None => (text, Maturity::Released),
    };
    let (mut numbers, mut written) = ([0; 3], 0);
    for part in core.split('.').take_while(|part| !["x", "X", "*"].contains(part)) {
        *numbers.get_mut(written)? = part.parse().ok()?;
        written += 1;
    }
    Some((Version { numbers, maturity }, written))
}

pub(crate) fn is_exact(text: &str) -> bool {
    parse(text).is_some_and(|(_, written)| written == 3)
}

pub(super) fn require_highest<'a>(range: &str, tags: impl Iterator<Item = &'a str>) -> RenderResult<&'a str> {
    highest(range, tags)
        .ok_or_else(|| Failure::broken(NO_MATCHING_TAG, range, format!("no tag matches {range}")))
}

/// Flux passes over tags such as `v2` and `1.11`: <https://github.com/fluxcd/pkg/blob/main/version/version.go>.
fn highest<'a>(range: &str, tags: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let versions = tags.filter_map(|tag| Some((parse(tag).filter(|(_, written)| *written == 3)?.0, tag)));
    let is_in_range = |version: &Version| range.split("||").any(|all| meets(version, all) == Some(true));
    versions.filter(|(version, _)| is_in_range(version)).max().map(|(_, tag)| tag)
}

/// Whether `version` meets every comparison of `range`. `None` if one is malformed.
fn meets(version: &Version, range: &str) -> Option<bool> {
    let mut words = range.split([' ', ',']).filter(|word| !word.is_empty()).peekable();
    let (mut all, mut takes_prereleases) = (true, false);
    while let Some(word) = words.next() {
        let (sign, bound) = match word.split_at(word.find(|c| !"<>=!~^".contains(c)).unwrap_or(word.len())) {
            ("", "-") => ("<=", words.next()?),
            ("", bound) if words.peek() == Some(&"-") => (">=", bound),
            (sign, "") => (sign, words.next()?),
            written => written,
        };
        let (bound, written) = parse(bound)?;
        takes_prereleases |= bound.maturity != Maturity::Released;
        let shares = |count: usize| version.numbers[..count] == bound.numbers[..count];
        let order = if written < 3 && shares(written) { Ordering::Equal } else { version.cmp(&bound) };
        let leading_zeros = bound.numbers.iter().take_while(|number| **number == 0).count();
        all &= match sign {
            "" | "=" => order.is_eq(),
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" => order.is_le(),
            "~" | "~>" => order.is_ge() && shares(written.min(2)),
            "^" => order.is_ge() && shares(written.min(leading_zeros + 1)),
            _ => return None,
        };
    }
    Some(all && (takes_prereleases || version.maturity == Maturity::Released))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_range_picks_its_highest_tag() {
        let tags = [
            "main",
            "0.1.5",
            "0.2.0",
            "v1.0.0",
            "1.2.3",
            "1.10.0",
            "2.0.0-rc.2",
            "2.0.0-rc.10",
            "v2",
            "1.11",
            "1.12.x",
        ];
        let cases = [
            ("*", "1.10.0"),
            ("~1.2", "1.2.3"),
            ("^0.1.0", "0.1.5"),
            (">= 1.0.0, <1.2", "v1.0.0"),
            ("0.1 - 1.2", "1.2.3"),
            ("0.2.x || 3.x", "0.2.0"),
            (">=1.0.0-0", "2.0.0-rc.10"),
            (">1", ""),
            ("nonsense", ""),
        ];
        for (range, tag) in cases {
            assert_eq!(super::highest(range, tags.into_iter()).unwrap_or_default(), tag, "{range}");
        }
    }
}
