//! `removed`: the apply deletes an object, for good or to create it again.

use std::collections::{HashMap, HashSet};

use crate::manifest::ObjectId;
use crate::model::{
    Deletion, Diagnostic, Disposition, KindClass, LiveEntry, Operation, Rule, RuleFindings, Severity,
};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::names::without_hash;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    let generated: HashSet<_> =
        view.desired_objects().filter_map(|(.., entry)| generator_id(entry.id.as_ref()?)).collect();
    // Only the server's answer shows that a forced object is recreated.
    let forced: HashMap<_, _> = view
        .desired_objects()
        .filter(|(index, ..)| view.results[*index].operation == Operation::Recreate)
        .filter_map(|(_, document, _, entry)| Some((entry.live?, document)))
        .collect();
    let handed_over: HashSet<_> = cluster.moves().iter().filter(|it| it.is_safe).map(|it| it.live).collect();
    for (index, entry) in view.state.live.iter().enumerate() {
        let id = &entry.id;
        let planned = entry.deletion.as_ref().filter(|_| !handed_over.contains(&index));
        let Some(deletion) = planned.or(forced.get(&index).map(|_| &Deletion::Recreated)) else {
            continue;
        };
        // A generated object that only gets a new hash loses no data.
        let has_successor = generator_id(id).is_some_and(|stem| generated.contains(&stem));
        let diagnostic = if loses_data(entry, deletion) && !has_successor {
            Diagnostic::new(Rule::Removed, format!("{}, and its data goes with it", describe(id, deletion)))
                .with_help(remedy(deletion))
        } else if entry.disposition == Disposition::Pruned {
            Diagnostic::new(Rule::Removed, describe(id, deletion)).with_severity(Severity::Note)
        } else {
            continue;
        };
        findings.on_live.push((index, diagnostic.about(id).for_group()));
    }
}

fn loses_data(entry: &LiveEntry, deletion: &Deletion) -> bool {
    let class = KindClass::of(&entry.id.group_kind);
    // A hook's Secret is meant to be made anew for each run.
    let is_hook_secret =
        class == KindClass::Secret && entry.document.apply.hook.is_some() && *deletion == Deletion::Recreated;
    class.holds_data() && !is_hook_secret
}

fn describe(id: &ObjectId, deletion: &Deletion) -> String {
    match deletion {
        Deletion::Pruned => format!("the apply deletes {id}"),
        Deletion::Moved => {
            format!("{id} moves to another deploy unit, but the one that applied it may delete it first")
        }
        Deletion::Reinstalled => {
            format!("the release is uninstalled and installed again, which deletes {id}")
        }
        Deletion::Recreated => format!("the apply deletes {id} instead of updating it"),
        Deletion::Contained(container) => format!("the apply deletes {id} along with {container}"),
    }
}

fn remedy(deletion: &Deletion) -> Option<&'static str> {
    matches!(deletion, Deletion::Moved | Deletion::Reinstalled).then_some(
        "in an earlier change, annotate it with helm.sh/resource-policy: keep for Helm, the sync option Prune=false for Argo CD, or kustomize.toolkit.fluxcd.io/prune: disabled for a Kustomization",
    )
}

/// `None` unless a kustomize generator has named the object.
fn generator_id(id: &ObjectId) -> Option<ObjectId> {
    Some(ObjectId { name: without_hash(&id.name)?.to_owned(), ..id.clone() })
}
