//! The conformance cases in `tests/cases`. The cases of a family share a server where they can.

mod case;
mod run;

use std::collections::BTreeMap;
use std::sync::Mutex;

use case::Case;
use run::Mode;

use crate::support::Project;

/// These have tests of their own below. One more test runs all other families.
const NAMED_FAMILIES: [&str; 5] = ["yaml", "server", "upgrade", "admit", "flux"];

/// How many servers one test runs at once, so that a long test does not leave a core idle at the end.
const PARALLEL_RUNS: usize = 2;

#[track_caller]
fn assert_cases_pass(mode: Mode, is_selected: impl Fn(&Case) -> bool) {
    let cases: Vec<_> = Case::all().into_iter().filter(is_selected).collect();
    assert!(!cases.is_empty());
    let mut groups: BTreeMap<_, Vec<&Case>> = BTreeMap::new();
    for case in &cases {
        let name = if case.can_share_a_server() { case.family() } else { &case.name };
        groups.entry((name, &case.expect.args)).or_default().push(case);
    }
    let (pending, failures) = (Mutex::new(groups.into_values()), Mutex::new(Vec::new()));
    let next_group = || pending.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..PARALLEL_RUNS {
            scope.spawn(|| {
                while let Some(group) = next_group() {
                    let found = run::failures(&group, mode);
                    failures.lock().unwrap().extend(found);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(
        failures.is_empty(),
        "{} of {} cases fail:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    assert_cases_pass(Mode::Default, |case| case.family() == "yaml");
}

#[test]
fn creates_get_a_real_clusters_verdict() {
    assert_cases_pass(Mode::Default, |case| case.family() == "server");
}

#[test]
fn upgrades_get_a_real_clusters_verdict() {
    assert_cases_pass(Mode::Default, |case| case.family() == "upgrade");
}

#[test]
fn client_side_apply_gets_kubectls_verdict() {
    assert_cases_pass(Mode::Client, |case| {
        ["server", "upgrade"].contains(&case.family()) || case.expect.client.is_some()
    });
}

#[test]
fn admission_is_as_on_a_real_cluster() {
    assert_cases_pass(Mode::Default, |case| case.family() == "admit");
}

#[test]
fn admission_is_the_same_on_the_oldest_version() {
    assert_cases_pass(Mode::OldestKubernetes, |case| case.family() == "admit");
}

#[test]
fn flux_repositories_get_the_verdict_of_a_real_reconciliation() {
    assert_cases_pass(Mode::Default, |case| case.family() == "flux");
}

#[test]
fn all_other_families_get_their_verdicts() {
    assert_cases_pass(Mode::Default, |case| !NAMED_FAMILIES.contains(&case.family()));
}

/// The two spellings of such a number are equal once parsed, so the case's `stored` cannot tell them apart.
#[test]
fn huge_numbers_keep_the_servers_spelling() {
    let project = Project::new();
    Case::read("yaml-big-ints").copy_into(&project, "");
    project.run("new --with with --defaulted out.json").exits(0);
    assert!(project.read("out.json").contains(": 18446744073709552000"));
}
