//! `moved`: an object goes to another deploy unit, and the old one may delete it first.

use indexmap::IndexMap;

use crate::manifest::FieldPath;
use crate::model::{Diagnostic, KindClass, Rule, RuleFindings, StateIndex, UnitId};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::moves::Move;

/// Gives one finding for each pair of units.
pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let mut by_pair = IndexMap::<_, Vec<&Move>>::new();
    for it in cluster.moves().iter().filter(|it| !it.is_safe) {
        by_pair.entry((it.from, it.to)).or_default().push(it);
    }
    for ((from, to), moves) in
        by_pair.into_iter().filter(|((from, _), _)| from.is_flux() || from.is_argo_cd())
    {
        let id_of = |it: &Move| &cluster.view.state.live[it.live].id;
        let with_data = moves.iter().find(|it| KindClass::of(&id_of(it).group_kind).holds_data());
        let example = with_data.unwrap_or(&moves[0]);
        let (subject, object) = match moves.len() - 1 {
            0 => ("moves".to_owned(), "it"),
            1 => ("and 1 more object move".to_owned(), "them"),
            others => (format!("and {others} more objects move"), "them"),
        };
        let loss = if with_data.is_some() { ", without the data," } else { "" };
        let message = format!(
            "{} {subject} from {from} to {to}; the old owner may delete {object}, and the new one then makes {object} again{loss} when it next applies",
            id_of(example)
        );
        let diagnostic = Diagnostic::new(Rule::Moved, message)
            .about(&(from, to))
            .for_group()
            .on(FieldPath::of("metadata.name"))
            .also_at(
                StateIndex::Live(example.live),
                FieldPath::of("metadata.name"),
                format!("applied by {from}"),
            )
            .with_help([remedy(from, to)]);
        findings.on_desired.push((example.desired, diagnostic));
    }
}

fn remedy(from: &UnitId, to: &UnitId) -> String {
    let annotation = match from {
        UnitId::HelmRelease { .. } => "helm.sh/resource-policy: keep",
        UnitId::ResourceSet { .. } => "fluxcd.controlplane.io/prune: disabled",
        _ if from.is_argo_cd() => "argocd.argoproj.io/sync-options: Prune=false,Delete=false",
        _ => "kustomize.toolkit.fluxcd.io/prune: disabled",
    };
    let or_wait = match (from, to) {
        (UnitId::Kustomization { .. }, UnitId::Kustomization { .. }) => {
            ", or keep the old Kustomization and let it depend on the new one"
        }
        _ => "",
    };
    format!("in an earlier change, annotate what moves with {annotation}{or_wait}")
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::rules::testing::{Scenario, application, kustomization, release};

    const PRICES: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}}";
    const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}";
    const FOUND: &[&str] = &["warning ConfigMap metadata.name"];

    /// `objects` go from the step `old` to the step `new`.
    fn moving(steps: &[&str], objects: &[&str]) -> Scenario {
        let before = Scenario::flux(steps).applying("old", objects);
        Scenario::flux(steps).applying("new", objects).over_units(before)
    }

    #[test]
    fn a_move_races_with_the_pruning_of_the_old_owner() {
        let (pruning, after) = ("prune: true", |name| format!("prune: true, dependsOn: [{{name: {name}}}]"));
        let kept =
            PRICES.replace("prices", "prices, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}");
        let between = kustomization("between", &after("new"));
        for (old, new, object, expected) in [
            (kustomization("old", pruning), kustomization("new", ""), PRICES, FOUND),
            (kustomization("old", pruning), kustomization("new", &after("old")), PRICES, FOUND),
            (kustomization("old", "prune: false"), kustomization("new", ""), PRICES, &[]),
            (kustomization("old", pruning), kustomization("new", ""), &kept, &[]),
            (kustomization("old", &after("new")), kustomization("new", ""), PRICES, &[]),
            (kustomization("old", &after("between")), kustomization("new", ""), PRICES, &[]),
            (kustomization("old", &after("new, readyExpr: 'true'")), kustomization("new", ""), PRICES, FOUND),
            (kustomization("old", "prune: true, suspend: true"), kustomization("new", ""), PRICES, &[]),
            (release("old", &after("new")), release("new", ""), PRICES, FOUND),
            (
                application("old", "syncPolicy: {automated: {prune: true}}"),
                application("new", ""),
                PRICES,
                FOUND,
            ),
            (application("old", ""), application("new", ""), PRICES, &[]),
        ] {
            assert_eq!(
                moving(&[&old, &new, &between], &[object]).findings(check),
                expected,
                "{old} {new} {object}"
            );
        }
    }

    #[test]
    fn a_pair_of_steps_has_one_finding_which_names_the_data() {
        let scenario =
            moving(&[&kustomization("old", "prune: true"), &kustomization("new", "")], &[PRICES, CLAIM]);
        let messages: Vec<_> =
            scenario.diagnostics(check).into_iter().map(|(_, found)| found.message).collect();
        assert_eq!(
            messages,
            [
                "PersistentVolumeClaim default/data and 1 more object move from Kustomization flux-system/old to Kustomization \
            flux-system/new; the old owner may delete them, and the new one then makes them again, without the data, when it next applies"
            ]
        );
    }

    #[test]
    fn a_parent_applies_what_it_takes_over_before_it_prunes_the_child() {
        let (parent, other) = (kustomization("parent", "prune: true"), kustomization("other", ""));
        let child = kustomization("child", "prune: true");
        let before =
            || Scenario::flux(&[&parent, &other]).applying("parent", &[&child]).applying("child", &[PRICES]);
        let after =
            |owner| Scenario::flux(&[&parent, &other]).applying(owner, &[PRICES]).over_units(before());
        assert_eq!(after("parent").findings(check), [""; 0]);
        assert_eq!(after("other").findings(check), FOUND);
        let child_stays = Scenario::flux(&[&parent, &other]).applying("parent", &[&child, PRICES]);
        assert_eq!(child_stays.over_units(before()).findings(check), FOUND);
    }
}
