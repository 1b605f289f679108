//! The parts of a plan's setup that can change the result of one object.

use crate::model::CacheKey;
use crate::plan::resolved_object::ResolvedObject;
use crate::plan::setup::ClusterSetup;

pub(super) struct SetupKeys<'a> {
    setup: &'a ClusterSetup,
    everywhere: CacheKey,
    priorities: CacheKey,
    pub allocations: CacheKey,
}

impl<'a> SetupKeys<'a> {
    pub fn of(setup: &'a ClusterSetup) -> Self {
        // Every field is named, so that a new one cannot be left out by accident.
        let ClusterSetup {
            install,
            is_complete,
            keeps_admitted,
            policies,
            earlier_policies,
            unknown_policies,
            unrendered,
            allocations,
            priority_defaults,
            // These differ by namespace, and are read below.
            stand_in_namespaces: _,
            default_service_accounts: _,
            pvcs: _,
            unknown_pod_limits: _,
            unknown_quotas: _,
            // This one has a scope.
            clashing_crds: _,
            // These change how long a run takes, and no result.
            informers: _,
            crd_usage: _,
            needs_default_objects: _,
            // No result is kept if a program runs.
            webhooks: _,
        } = setup;
        let everywhere =
            (install, is_complete, keeps_admitted, policies, earlier_policies, unknown_policies, unrendered);
        Self {
            setup,
            everywhere: CacheKey::of(&everywhere),
            priorities: CacheKey::of(priority_defaults),
            allocations: CacheKey::of(allocations),
        }
    }

    pub fn seen_by(&self, object: &ResolvedObject) -> CacheKey {
        let (setup, runs_pods) = (self.setup, object.class.runs_pods());
        let in_namespace = object.reference.namespace.as_ref().map(|namespace| {
            let is_looked_up = runs_pods || setup.is_complete || !setup.policies.is_empty();
            let pvcs = setup.pvcs.range((namespace.clone(), String::new())..);
            let pvcs: Vec<_> = pvcs.take_while(|(own, _)| runs_pods && own == namespace).collect();
            (
                is_looked_up && setup.stand_in_namespaces.contains(namespace),
                runs_pods && setup.default_service_accounts.contains(namespace),
                setup.unknown_pod_limits.get(namespace),
                setup.unknown_quotas.get(namespace),
                pvcs,
            )
        });
        CacheKey::of(&(self.everywhere, runs_pods.then_some(self.priorities), in_namespace))
    }
}
