//! The Services whose webhooks fail closed, so that the server refuses what they match until a Pod answers.

use indexmap::IndexMap;

use crate::manifest::FieldPath;
use crate::model::ServiceRef;
use crate::model::Workload;
use crate::rules::cluster::webhooks::{Registration, Webhook, Write};
use crate::rules::cluster::{Cluster, ClusterObject, PodSet};

/// A Service, with the webhooks that it serves.
pub(super) struct WebhookServer<'c, 'a> {
    pub service: &'c ServiceRef,
    /// There is at least one.
    pub webhooks: Vec<&'c Webhook<'a>>,
    pub backend: Backend<'c, 'a>,
}

pub(super) enum Backend<'c, 'a> {
    NoService,
    /// The Service has no selector, or one that is not known.
    Unknown,
    /// What the Service selects, which may be nothing. A Job or a hook serves no webhook, whatever its labels.
    Selected {
        service: ClusterObject<'a>,
        pods: Vec<&'c PodSet<'a>>,
    },
}

/// A write that is certain to be sent to a webhook.
#[derive(Clone, Copy)]
pub(super) struct Intercepted<'c, 'a> {
    pub webhook: &'c Webhook<'a>,
    pub write: &'c Write<'a>,
}

impl<'c, 'a> WebhookServer<'c, 'a> {
    /// A webhook with `matchConditions` is left out, since nothing is known to match it.
    pub fn all_in(cluster: &'c Cluster<'a>) -> Vec<Self> {
        let mut by_service = IndexMap::<_, Vec<_>>::new();
        for webhook in cluster.webhooks().all().filter(|it| it.fails_closed && !it.is_conditional()) {
            if let Some(service) = &webhook.service {
                by_service.entry(service).or_default().push(webhook);
            }
        }
        let server = |(service, webhooks)| Self { service, webhooks, backend: Backend::of(cluster, service) };
        by_service.into_iter().map(server).collect()
    }

    /// The same without the webhooks that a program registers, and takes back when it is scaled down.
    pub fn configured_in(cluster: &'c Cluster<'a>) -> Vec<Self> {
        let mut servers = Self::all_in(cluster);
        servers.retain_mut(|server| {
            server.webhooks.retain(|webhook| webhook.registration == Registration::Applied);
            !server.webhooks.is_empty()
        });
        servers
    }

    /// The workloads behind it that have replicas.
    pub fn running(&self) -> Vec<&'c PodSet<'a>> {
        let Backend::Selected { pods, .. } = &self.backend else { return Vec::new() };
        pods.iter().copied().filter(|pods| pods.replicas > 0).collect()
    }

    pub fn intercepted(&self, cluster: &'c Cluster<'a>) -> Vec<Intercepted<'c, 'a>> {
        let by_webhook = self.webhooks.iter().flat_map(|&webhook| {
            let writes = cluster.webhooks().sent_to(webhook).into_iter();
            writes.map(move |write| Intercepted { webhook, write })
        });
        by_webhook.collect()
    }
}

impl<'c, 'a> Backend<'c, 'a> {
    fn of(cluster: &'c Cluster<'a>, ServiceRef { namespace, name }: &ServiceRef) -> Self {
        let Some(service) = cluster.get(("", "Service"), Some(namespace), name) else {
            return Self::NoService;
        };
        let spec = &service.written.value()["spec"];
        let has_selector = spec["type"] != "ExternalName" && service.knows(&FieldPath::of("spec.selector"));
        match cluster.pods().behind(namespace, &spec["selector"]).filter(|_| has_selector) {
            Some(mut pods) => {
                pods.retain(|pods| {
                    !matches!(pods.workload, Some(Workload::Job | Workload::CronJob))
                        && pods.owner.document.apply.hook.is_none()
                });
                Self::Selected { service, pods }
            }
            None => Self::Unknown,
        }
    }
}
