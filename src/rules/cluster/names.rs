//! Compares the names of objects.

use crate::model::typo_tolerance;

/// The length of the suffix that a kustomize generator adds.
const HASH_LENGTH: usize = 10;

/// The name that was given to a kustomize generator. `None` if `name` does not end in a hash:
/// <https://github.com/kubernetes-sigs/kustomize/blob/master/api/hasher/hasher.go>.
pub(in crate::rules) fn without_hash(name: &str) -> Option<&str> {
    let (stem, hash) = name.rsplit_once('-')?;
    (hash.len() == HASH_LENGTH && hash.chars().all(|c| "2456789bcdfghkmt".contains(c))).then_some(stem)
}

/// Whether `written`, which names no object, was probably meant to be `other`.
pub(in crate::rules) fn is_typo_of(written: &str, other: &str) -> bool {
    let tolerance = typo_tolerance(written);
    written.len().abs_diff(other.len()) <= tolerance
        && !are_siblings(written, other)
        && (1..=tolerance).contains(&strsim::osa_distance(written, other))
}

/// Names such as `db-1` and `db-2`, or `db-ro` and `db-rw`, differ on purpose.
fn are_siblings(first: &str, second: &str) -> bool {
    let stem = |name: &str| {
        let words = name.split(['-', '.', ':']).map(|word| word.replace(|c: char| c.is_ascii_digit(), ""));
        words.filter(|word| word.len() > 3).collect::<Vec<_>>()
    };
    let is_transposed = || {
        let [mut first, mut second] = [first, second].map(|name| name.bytes().collect::<Vec<_>>());
        first.sort_unstable();
        second.sort_unstable();
        first == second && !first.iter().any(u8::is_ascii_digit)
    };
    stem(first) == stem(second) && !is_transposed()
}
