//! Suggestions for misspelt names.

/// The candidate that `written` is most likely a misspelling of.
pub(crate) fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let squashed = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let tolerance = (written.len() / 3).clamp(1, 3);
    let plausible =
        candidates.into_iter().filter(|name| *name != written && name.len().abs_diff(written.len()) <= 6);
    let distances =
        plausible.map(|name| (strsim::damerau_levenshtein(&squashed(written), &squashed(name)), name));
    distances.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, name)| name)
}
