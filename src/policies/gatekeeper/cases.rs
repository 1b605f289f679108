//! Pairs each review with the constraints that Gatekeeper would evaluate on it.

use super::batch::{Case, CaseResult};
use super::exemptions::Exemptions;
use super::installed::Installed;
use super::inventory::Inventory;
use super::matching::Matched;
use super::review::Review;
use super::template::Code;

/// The cases for the engines, and those that lack what their match or their code reads.
pub(super) fn matched(
    installed: &Installed,
    reviews: &[Review],
    inventory: Option<&Inventory>,
    exemptions: &Exemptions,
) -> (Vec<Case>, Vec<(Case, CaseResult)>) {
    let Installed { templates, constraints } = installed;
    let has_namespaces = inventory.is_some_and(|inventory| inventory.has_namespaces);
    let reads_namespace = |code: &Code| {
        code.mentions("namespaceObject")
            || (has_namespaces && code.reads_inventory() && code.mentions("Namespace"))
    };
    let reads_namespace: Vec<_> =
        templates.iter().map(|template| reads_namespace(&template.parsed.code)).collect();
    let runnable = constraints.iter().enumerate();
    let runnable: Vec<_> = runnable
        .filter(|(_, one)| inventory.is_some() || !installed.code_of(one).reads_inventory())
        .collect();
    let (mut cases, mut undecided) = (Vec::new(), Vec::new());
    for (position, review) in reviews.iter().enumerate() {
        let is_reviewed = exemptions.is_reviewed(review);
        for &(index, constraint) in &runnable {
            let case = Case { review: position, template: constraint.template, constraint: index };
            let takes_operation = Matched::from(templates[case.template].parsed.takes(review.operation()));
            let lacking = reads_namespace[case.template].then(|| review.unknown_namespace()).flatten();
            let matched = constraint.parsed.matching.of(review).min(is_reviewed.clone()).min(takes_operation);
            match matched.min(lacking.map_or(Matched::Yes, Matched::Unknown)) {
                Matched::Yes => cases.push(case),
                Matched::Unknown(why) => undecided.push((case, CaseResult::Unfinished(why))),
                Matched::No => {}
            }
        }
    }
    (cases, undecided)
}
