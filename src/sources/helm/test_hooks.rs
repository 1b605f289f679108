//! Leaves out the hooks that only `helm test` runs.
//!
//! `--skip-tests` would also drop a hook such as `post-install,test`, which an install runs:
//! <https://github.com/helm/helm/blob/v4.2.0/pkg/cmd/template.go>

use crate::manifest::{parse_mapping, text};

const HOOK: &str = "helm.sh/hook";
/// Helm prints this above each hook.
const SEPARATOR: &str = "---\n# Source: ";

pub(super) fn without_test_hooks(printed: &str) -> String {
    let starts =
        printed.match_indices(SEPARATOR).map(|(at, _)| at).filter(|&at| printed[..at].ends_with('\n'));
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([printed.len()]).collect();
    let documents = bounds.windows(2).map(|pair| &printed[pair[0]..pair[1]]);
    documents.filter(|document| !is_only_a_test(document)).collect()
}

fn is_only_a_test(document: &str) -> bool {
    let is_test = |event: &str| ["test", "test-success"].contains(&event.trim().to_lowercase().as_str());
    document.contains(HOOK)
        && parse_mapping(document.into())
            .is_ok_and(|object| text(&object["metadata"]["annotations"][HOOK]).split(',').all(is_test))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_stays_if_an_install_runs_it_too() {
        let hook =
            |events: &str| format!("{SEPARATOR}a.yaml\nmetadata:\n  annotations:\n    {HOOK}: {events}\n");
        let kept = format!("{SEPARATOR}b.yaml\ndata: {{a: {HOOK}}}\n") + &hook("post-install,test");
        assert_eq!(without_test_hooks(&(hook("test") + &kept + &hook("Test, test-success"))), kept);
    }
}
