//! The webhooks that the programs of `--webhook` serve.

use std::sync::Arc;

use super::options::{InstallMode, PlanOptions};
use super::resolved_object::ResolvedObject;
use super::step::{LiveObject, LiveOrigin};
use crate::model::{
    Diagnostic, Disposition, Document, KindClass, LiveSource, ServiceRef, SkipReason, WebhookClient,
};

#[derive(Debug, Clone, Default, Hash)]
pub(crate) struct WebhookSetup {
    /// The Services whose programs run.
    pub services: Vec<ServiceRef>,
    /// The configurations that call one of them after the apply.
    pub configurations: Vec<Arc<ResolvedObject>>,
    /// The mutating configurations that shaped the live objects, if one of those is updated.
    pub earlier: Vec<Arc<ResolvedObject>>,
}

impl WebhookSetup {
    pub(super) fn new(
        services: &[ServiceRef],
        on_cluster: &[Arc<ResolvedObject>],
        live: &[LiveObject],
    ) -> Self {
        let is_run = |object: &&Arc<ResolvedObject>| {
            object.class == KindClass::Webhook && clients(object).iter().any(|it| it.calls_one_of(services))
        };
        if services.is_empty() {
            return Self::default();
        }
        let has_updates = live.iter().any(|live| live.disposition == Disposition::Updated);
        let before = live.iter().filter(|live| {
            has_updates
                && is_mutating(&live.object)
                && live.origin != LiveOrigin::Input(LiveSource::EarlierStep)
        });
        Self {
            services: services.to_vec(),
            configurations: on_cluster.iter().filter(is_run).cloned().collect(),
            earlier: before.map(|live| &live.object).filter(is_run).cloned().collect(),
        }
    }

    /// Whether a program runs.
    pub fn is_used(&self) -> bool {
        !self.services.is_empty()
    }

    pub fn admits(&self) -> bool {
        !self.configurations.is_empty()
    }

    pub fn mutates(&self) -> bool {
        self.configurations.iter().any(|configuration| is_mutating(configuration))
    }
}

fn is_mutating(object: &ResolvedObject) -> bool {
    object.class == KindClass::Webhook && object.reference.resource.kind.starts_with("Mutating")
}

/// The webhooks of a configuration or a CRD.
pub(super) fn clients(object: &ResolvedObject) -> Vec<WebhookClient> {
    let has_webhooks =
        object.class == KindClass::Webhook || object.crd.as_ref().is_some_and(|crd| crd.converts_by_webhook);
    if has_webhooks { WebhookClient::all_in(&object.value()) } else { Vec::new() }
}

/// The Services of `--webhook` that something calls. On a server for another program, anything may yet do so.
pub(super) fn called_services(on_cluster: &[Arc<ResolvedObject>], options: &PlanOptions) -> Vec<ServiceRef> {
    let mut services = options.webhook_services.clone();
    if options.install == InstallMode::Minimal && !services.is_empty() {
        let called: Vec<_> =
            on_cluster.iter().flat_map(|object| clients(object)).filter_map(|it| it.service).collect();
        services.retain(|service| called.contains(service));
    }
    services
}

/// On a server for another program, a note for each webhook of `--with` that has no program.
pub(super) fn notes_for_other_programs(
    document: &Document,
    object: &ResolvedObject,
    options: &PlanOptions,
) -> Vec<(Document, Diagnostic)> {
    if options.install != InstallMode::Full {
        return Vec::new();
    }
    let note = |client: WebhookClient| {
        let note = Diagnostic::not_checked(SkipReason::Webhook, client.will_not_run(&object.written.value()));
        (document.clone(), note.on(client.field))
    };
    clients(object).into_iter().filter(|it| !it.calls_one_of(&options.webhook_services)).map(note).collect()
}
