//! `--changed`: the documents that differ from the base, and those that they affect.

use std::collections::{HashMap, HashSet};

use super::view::view_of;
use crate::check::Check;
use crate::execute::{self, Answers};
use crate::model::{
    CacheKey, Comparison, Diagnostic, Document, DocumentGroup, Finding, Focus, Inputs, Rule, Severity,
    SkipReason, UnitId,
};
use crate::plan::{Plan, Work, affected_documents};
use crate::policies::{reached_by_constraints, reached_by_kyverno};
use crate::rules;

/// Whole files and deploy units are chosen. `base` is the base as inputs of its own, with its plan.
pub(super) fn focus(inputs: &Inputs, work: &Work, base: (&Inputs, &Plan), check: &Check) -> Focus {
    let (documents, is_changed) = (&inputs.desired.documents, Comparison::of(inputs).is_changed);
    let changed = (0..documents.len()).filter(|&index| is_changed[index]);
    // What the base has deployed lowers some errors to warnings, and that makes no finding new.
    let known: HashMap<_, _> =
        own_findings(base.0, base.1, check).into_iter().map(|(_, key, severity)| (key, severity)).collect();
    let with_new_finding = own_findings(inputs, work.plan, check)
        .into_iter()
        .filter(|(_, key, severity)| known.get(key) < Some(severity));
    let changed = changed.chain(reached_by_constraints(inputs, &is_changed));
    let changed = changed.chain(reached_by_kyverno(inputs, &is_changed));
    let chosen =
        changed.chain(affected_documents(work, &is_changed)).chain(with_new_finding.map(|(index, ..)| index));
    let mut groups: HashSet<_> = chosen.map(|index| documents[index].group()).collect();

    let before: HashMap<_, _> = base.0.desired.units.iter().map(|loaded| (&loaded.unit.id, loaded)).collect();
    let sizes = [documents, &base.0.desired.documents].map(|documents| {
        let mut sizes: HashMap<_, usize> = HashMap::new();
        documents.iter().for_each(|document| *sizes.entry(document.unit_id()).or_default() += 1);
        sizes
    });
    for loaded in &inputs.desired.units {
        let id = &loaded.unit.id;
        let is_as_before = before.get(id).is_some_and(|before| before.explanation == loaded.explanation)
            && sizes[0].get(&Some(id)) == sizes[1].get(&Some(id));
        if loaded.has_changed || !is_as_before {
            groups.insert(DocumentGroup::Unit(id));
        }
    }
    // What kept a unit from being rendered is said on its Kustomization, HelmRelease or Application.
    let defined = |document: &Document| document.object().and_then(UnitId::of);
    let is_chosen = |document: &Document| {
        groups.contains(&document.group())
            || defined(document).is_some_and(|id| groups.contains(&DocumentGroup::Unit(&id)))
    };
    let units = groups.iter().filter_map(|group| match group {
        DocumentGroup::Unit(id) => Some((*id).clone()),
        DocumentGroup::File(_) => None,
    });
    Focus { documents: documents.iter().map(is_chosen).collect(), units: units.collect() }
}

/// What the plan and the rules find without a server, each with its document and a digest that leaves out places.
fn own_findings(inputs: &Inputs, plan: &Plan, check: &Check) -> Vec<(usize, CacheKey, Severity)> {
    let results = execute::assemble(plan, inputs, &Answers::new()).results;
    let view = view_of(check, inputs, plan, &results);
    let planned = results
        .iter()
        .enumerate()
        .flat_map(|(index, result)| result.diagnostics.iter().map(move |found| (index, found)));
    let from_rules = rules::run(view).on_desired;
    let groups: Vec<_> = plan.group_findings.among(|_| true).collect();
    let of_groups =
        groups.iter().flat_map(|(found, documents)| documents.iter().map(move |&index| (index, found)));
    let key = |(index, found): (usize, &Diagnostic)| {
        let object = inputs.desired.documents[index]
            .object()
            .map(|object| (&object.kind, &object.namespace, &object.name));
        (index, CacheKey::of(&(object, found.rule, &found.field, &found.identity)), found.severity)
    };
    let all = planned.chain(of_groups).chain(from_rules.iter().map(|(index, found)| (*index, found)));
    all.filter(|(_, found)| found.rule != Rule::NotChecked || found.reason() == Some(SkipReason::MissingCrd))
        .map(key)
        .collect()
}

/// Whether a finding on a whole plain file is one that the base has too.
pub(super) fn is_on_unchanged_file(finding: &Finding, base: &Inputs) -> bool {
    let name = |finding: &Finding| {
        finding
            .location
            .as_ref()
            .and_then(|location| location.file.rsplit(['/', ':']).next().map(str::to_owned))
    };
    let is_on_file = finding.rule == Rule::Syntax || finding.reason == Some(SkipReason::StrayFile);
    is_on_file
        && finding.document.is_none()
        && base
            .desired
            .findings
            .iter()
            .any(|old| old.message == finding.message && name(old) == name(finding))
}
