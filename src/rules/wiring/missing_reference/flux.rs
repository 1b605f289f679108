//! What a Flux cluster has that is not in Git, and which unrendered units come too late for a Flux object.

use std::collections::{HashMap, HashSet};

use super::references::{Purpose, Reference, SOURCE_GROUP, Target};
use crate::manifest::text;
use crate::model::{FLUX_NAMESPACE, FLUX_OPERATOR_GROUP, FluxRef, LoadedUnit, Setter, UnitId, UnitState};
use crate::rules::cluster::steps::StepKind;
use crate::rules::cluster::{Cluster, ClusterObject};

pub(super) struct Flux<'a> {
    units: HashMap<&'a UnitId, &'a LoadedUnit>,
    /// The repository's own source and its Secrets, which the bootstrap creates.
    bootstrapped: HashSet<Target>,
    has_supplied_variables: bool,
}

impl<'a> Flux<'a> {
    pub fn of(cluster: &Cluster<'a>) -> Self {
        let desired = &cluster.view.inputs.desired;
        let units: HashMap<_, _> = desired.units.iter().map(|loaded| (&loaded.unit.id, loaded)).collect();
        let source = |kind: &str, namespace: &str, name: &str| {
            Target::new((SOURCE_GROUP, kind), Some(namespace), name)
        };
        let mut bootstrapped = HashSet::from(
            ["GitRepository", "OCIRepository"].map(|kind| source(kind, FLUX_NAMESPACE, FLUX_NAMESPACE)),
        );
        for step in cluster.steps().all().iter().filter(|step| step.kind == StepKind::Kustomization) {
            // A unit that was rendered and waits for no source reads from the repository's own.
            if units
                .get(&step.id)
                .is_some_and(|unit| unit.state == UnitState::Rendered && unit.sources.is_empty())
            {
                let named = FluxRef::new(&step.spec["sourceRef"], step.object.namespace.unwrap_or_default());
                bootstrapped.insert(source(&named.kind, &named.namespace, &named.name));
            }
        }
        let sources = bootstrapped
            .iter()
            .filter_map(|it| cluster.get(it.kind.as_strs(), it.namespace.as_deref(), &it.name));
        let mut secrets: Vec<_> =
            sources.flat_map(Reference::all_of).map(|reference| reference.target).collect();
        for instance in cluster.of_kind((FLUX_OPERATOR_GROUP, "FluxInstance")) {
            let sync = &instance.written.value()["spec"]["sync"];
            secrets.push(Target::new(("", "Secret"), instance.namespace, text(&sync["pullSecret"])));
        }
        bootstrapped.extend(secrets);
        // The documents of a unit share their variables.
        let mut seen = HashSet::new();
        let origins = desired.documents.iter().filter(|document| seen.insert(document.unit_id()));
        let mut variables =
            origins.filter_map(|document| document.origins()).flat_map(|it| it.variables.values());
        let has_supplied_variables = variables.any(|variable| matches!(variable.setter, Setter::Option(_)));
        Self { units, bootstrapped, has_supplied_variables }
    }

    /// Whether the target of a Flux object's reference need not be among the inputs.
    pub fn expects_elsewhere(&self, user: ClusterObject, reference: &Reference) -> bool {
        let Target { kind, namespace, name } = &reference.target;
        match reference.purpose {
            Purpose::SourceSecret => self.bootstrapped.contains(&reference.target),
            // `--var` stands in for such an object.
            Purpose::Variables => self.has_supplied_variables,
            Purpose::HealthCheck => {
                let is_flux_itself = namespace.as_deref() == Some(FLUX_NAMESPACE)
                    && (name == FLUX_NAMESPACE || name.ends_with("-controller"));
                // helm-controller makes a HelmChart for each release.
                self.unit_of(user).is_none()
                    || is_flux_itself
                    || kind.as_strs() == (SOURCE_GROUP, "HelmChart")
                    || (kind.group == "apiextensions.k8s.io" && name.ends_with(".fluxcd.io"))
                    || self.bootstrapped.contains(&reference.target)
            }
            _ => false,
        }
    }

    /// The unit that `step` defines. `None` among plain manifests, where its objects are unknown.
    pub fn unit_of(&self, step: ClusterObject) -> Option<&'a LoadedUnit> {
        self.units.get(&UnitId::of(step.written)?).copied()
    }

    /// Whether `unit` has no files until `source` is ready.
    pub fn needs_source(&self, unit: &UnitId, source: &FluxRef) -> bool {
        self.units.get(unit).is_some_and(|loaded| loaded.sources.iter().any(|(needed, _)| needed == source))
    }
}
