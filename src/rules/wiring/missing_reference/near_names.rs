//! Finds the object that a name is probably a mistake for.

use std::collections::HashMap;

use super::references::Target;
use crate::manifest::GroupKind;
use crate::rules::cluster::names::{is_typo_of, without_hash};

/// A typo leaves a long start or a long end of a name intact. So only this many names on each side are compared, in
/// the order of their starts and in that of their ends, and the search takes logarithmic time.
const NEIGHBOURS: usize = 16;
const MAX_NAME_LENGTH: usize = 253;

/// By kind and namespace. Each name is also listed without a namespace.
pub(super) struct NearNames(HashMap<(GroupKind, Option<String>), Names>);

#[derive(Default)]
struct Names {
    sorted: Vec<String>,
    /// Each is written backwards.
    reversed: Vec<String>,
}

impl NearNames {
    pub fn of<'a>(targets: impl Iterator<Item = &'a Target>) -> Self {
        let mut all = HashMap::<_, Names>::new();
        for Target { kind, namespace, name } in targets {
            for namespace in [namespace.clone(), None] {
                let names = all.entry((kind.clone(), namespace)).or_default();
                names.sorted.push(name.clone());
                names
                    .reversed
                    .extend([Some(name.as_str()), without_hash(name)].into_iter().flatten().map(reverse));
            }
        }
        for list in all.values_mut().flat_map(|names| [&mut names.sorted, &mut names.reversed]) {
            list.sort_unstable();
            list.dedup();
        }
        Self(all)
    }

    pub fn near(&self, target: &Target) -> Option<String> {
        let names = self.0.get(&(target.kind.clone(), target.namespace.clone()))?;
        let name = Some(&target.name).filter(|name| name.len() <= MAX_NAME_LENGTH)?;
        let by_end = around(&names.reversed, &reverse(name)).iter().map(|other| reverse(other));
        around(&names.sorted, name).iter().cloned().chain(by_end).find(|other| is_mistake_for(name, other))
    }
}

/// A reference to a generated object is written without the hash, and kustomize adds that only if it knows the object.
fn is_mistake_for(written: &str, other: &str) -> bool {
    let other = without_hash(other).unwrap_or(other);
    written == other || is_typo_of(written, other)
}

fn reverse(name: &str) -> String {
    name.chars().rev().collect()
}

fn around<'a>(sorted: &'a [String], name: &str) -> &'a [String] {
    let position = sorted.partition_point(|other| other.as_str() < name);
    &sorted[position.saturating_sub(NEIGHBOURS)..sorted.len().min(position + NEIGHBOURS)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_are_near_and_siblings_are_not() {
        let target = |name: &str| Target::new(("", "Secret"), Some("shop"), name);
        let known =
            ["till-values", "web-tls", "db-ro", "redis-1", "settings-7g2h4k9tmb", "github-token", "api"];
        let others = (0..500).flat_map(|number| [format!("till-v{number}"), format!("x{number}ithub-token")]);
        let targets: Vec<_> =
            known.iter().map(|name| target(name)).chain(others.map(|name| target(&name))).collect();
        let names = NearNames::of(targets.iter());
        for (written, near) in [
            ("till-valeus", Some("till-values")),
            ("till-value", Some("till-values")),
            ("bill-values", Some("till-values")),
            ("web-tsl", Some("web-tls")),
            ("githbu-tokens", Some("github-token")),
            ("settings", Some("settings-7g2h4k9tmb")),
            ("setings", Some("settings-7g2h4k9tmb")),
            ("db-rw", None),
            ("redis-2", None),
            ("app", None),
            ("till-secrets", None),
        ] {
            assert_eq!(names.near(&target(written)).as_deref(), near, "{written}");
        }
    }
}
