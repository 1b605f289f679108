//! `removed`: the apply deletes an object of the base.

use std::collections::HashSet;

use crate::manifest::ObjectId;
use crate::model::{
    ClusterView, Diagnostic, Disposition, KindClass, LiveEntry, Rule, RuleFindings, Severity,
};

pub(super) fn check(view: ClusterView, findings: &mut RuleFindings) {
    let generated: HashSet<_> =
        view.desired_objects().filter_map(|(.., entry)| without_hash(entry.id.as_ref()?)).collect();
    for (index, LiveEntry { id, .. }) in
        view.state.live.iter().enumerate().filter(|(_, entry)| entry.disposition == Disposition::Pruned)
    {
        // A generated object that only gets a new hash loses no data.
        let has_successor = without_hash(id).is_some_and(|stem| generated.contains(&stem));
        let diagnostic = match KindClass::of(&id.group_kind).holds_data() && !has_successor {
            true => {
                Diagnostic::new(Rule::Removed, format!("the release removes {id}, and data goes with it"))
            }
            false => Diagnostic::new(Rule::Removed, format!("the release removes {id}"))
                .with_severity(Severity::Note),
        };
        findings.on_live.push((index, diagnostic.about(id).for_group()));
    }
}

/// Strips the suffix that a kustomize generator adds: <https://github.com/kubernetes-sigs/kustomize/blob/master/api/hasher/hasher.go>
fn without_hash(id: &ObjectId) -> Option<ObjectId> {
    let (stem, hash) = id.name.rsplit_once('-')?;
    let is_hash = hash.len() == 10 && hash.chars().all(|c| "2456789bcdfghkmt".contains(c));
    is_hash.then(|| ObjectId { name: stem.to_owned(), ..id.clone() })
}
