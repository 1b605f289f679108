//! Kyverno's patterns, in which `*` stands for any text and `?` for one character.

use serde_json::Value;

use crate::manifest::{items, text};

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    let (mut in_pattern, mut in_name, mut last_star) = (0, 0, None);
    while in_name < name.len() {
        match (pattern.get(in_pattern), last_star) {
            (Some(b'*'), _) => (in_pattern, last_star) = (in_pattern + 1, Some((in_pattern + 1, in_name))),
            (Some(&byte), _) if byte == b'?' || byte == name[in_name] => {
                (in_pattern, in_name) = (in_pattern + 1, in_name + 1)
            }
            (_, Some((after, taken))) => {
                (in_pattern, in_name, last_star) = (after, taken + 1, Some((after, taken + 1)))
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|byte| *byte == b'*')
}

/// An empty list matches every name.
pub(super) fn allows(patterns: &Value, name: &str) -> bool {
    items(patterns).is_empty() || items(patterns).iter().any(|pattern| matches(text(pattern), name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn it_agrees_with_a_regular_expression(pattern in "[ab*?]{0,6}", name in "[ab]{0,7}") {
            prop_assert_eq!(super::matches(&pattern, &name), crate::model::argo_glob::matches(&pattern, &name));
        }
    }
}
