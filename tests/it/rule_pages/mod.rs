//! Runs the example of each page in `docs/rules`, before and after its fix.

mod page;
mod registry;
mod run;
mod warm_up;

use dryrun::Rule;

use page::Page;

fn assert_page_holds(rule: Rule) {
    let Page { failing, fixed } = Page::of(rule);
    warm_up::once();
    let (outcome, rules) = run::run(&failing);
    assert!(rules.contains(&rule), "the example gives no {rule} finding:\n{}", outcome.text());
    let (outcome, rules) = run::run(&fixed);
    assert!(!rules.contains(&rule), "the fix leaves a {rule} finding:\n{}", outcome.text());
    outcome.exits(0);
}

fn rule_of(test: &str) -> Rule {
    test.replace('_', "-").parse().unwrap()
}

macro_rules! page_tests {
    ($($test:ident)*) => {
        $(#[test]
        fn $test() {
            assert_page_holds(rule_of(stringify!($test)));
        })*

        #[test]
        fn each_rule_has_a_test() {
            assert_eq!([$(rule_of(stringify!($test))),*], Rule::ALL);
        }
    };
}

page_tests! {
    syntax server update pod quota unknown_kind removed_api missing_reference render dependency_cycle
    missing_dependency dual_ownership undefined_variable server_warning duplicate_key duplicate_object
    lost_content create_only no_effect empty_base recreated removed unordered not_checked ownership
    hook_order stale_waiver project unknown_port no_endpoints never_starts early_kill blocks_drain
    unknown_value missing_image webhook_backend webhook_deadlock webhook_window webhook_single_pod
    contested_field moved unstable_render start_timeout bad_expression bootstrap_budget breaking_schema
    unpredicted unconfirmed policy webhook forbidden unschedulable stalled
}
