//! dryrun's own applier. It stands for every tool but the helm program.

use std::collections::HashSet;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::entry::Entry;
use super::objects::{condition, reference_to};
use super::stored_form;
use crate::execute::{Context, storable_body};
use crate::manifest::ObjectId;
use crate::model::{ApplyMethod, KindClass, ObjectRef, UnknownFields};
use crate::testenv::{ApiError, Client, Effect};

pub(super) struct Writer<'a> {
    context: Context<'a>,
    client: Client,
    /// The objects of all inputs.
    known: HashSet<&'a ObjectId>,
    /// Helm has installed the base, and a server-side apply by another manager would leave its fields in place.
    pub follows_helm: bool,
}

/// An object that the server has refused, with its message.
pub(super) type Refused<'a> = (Entry<'a>, String);

impl<'a> Writer<'a> {
    pub fn new(context: Context<'a>, known: HashSet<&'a ObjectId>) -> Self {
        let client = context.cluster.client.for_setup().with_unknown_fields(UnknownFields::Drop);
        Self { context, client, known, follows_helm: false }
    }

    pub fn is_ended_or_owned(&self, entry: &Entry) -> bool {
        stored_form::is_ended_or_owned(entry, &self.known)
    }

    /// Tools send a batch within moments, so no Pod of it should be admitted ahead of the batch's LimitRange or quota.
    pub async fn apply_all<'e>(&self, entries: &[&Entry<'e>]) -> Result<Vec<Refused<'e>>, ApiError> {
        let round_of = |entry: &Entry| match entry.object.class {
            KindClass::Crd | KindClass::Namespace => 0,
            KindClass::Pvc => 2,
            KindClass::Pod => 3,
            KindClass::Workload(_) => 4,
            _ => 1,
        };
        let mut refused = Vec::new();
        for round in 0..=4 {
            let entries: Vec<_> = entries.iter().copied().filter(|entry| round_of(entry) == round).collect();
            let ids: HashSet<_> = entries.iter().map(|entry| &entry.id).collect();
            // Of two claims for one volume, and of two versions of one object, the same must come first on every run.
            let at_once = if round == 2 || ids.len() < entries.len() { 1 } else { self.client.concurrency() };
            let writes: Vec<_> = entries.iter().map(|entry| self.apply(entry).boxed()).collect();
            let refusals: Vec<_> = stream::iter(writes).buffered(at_once).try_collect().boxed().await?;
            refused.extend(
                entries
                    .into_iter()
                    .zip(refusals)
                    .filter_map(|(entry, refusal)| Some((entry.clone(), refusal?))),
            );
        }
        Ok(refused)
    }

    /// Returns the server's message if it refuses.
    async fn apply(&self, entry: &Entry<'_>) -> Result<Option<String>, ApiError> {
        let (object, reference) = (entry.object, &entry.reference);
        let mut body = storable_body(self.context, object).await?;
        stored_form::adapt(entry, &mut body, &self.known);
        if entry.is_recreated {
            self.delete(reference, object.class).await?;
        }
        let method = match object.apply.method {
            _ if object.class == KindClass::Crd
                || entry.object.written.api_version != reference.resource.api_version =>
            {
                ApplyMethod::ServerSide
            }
            ApplyMethod::ServerSide if self.follows_helm && entry.document().is_some() => ApplyMethod::Helm3,
            method => method,
        };
        let previous =
            entry.previous.map_or(json!({}), |previous| self.context.plan.setup.live_body(previous));
        let response = self.client.update(method, reference, &previous, &body, Effect::Store).await?;
        if let Some(status) = response.status() {
            return Ok(Some(if object.written.holds_secrets {
                "the server refuses it".to_owned()
            } else {
                status.message
            }));
        }
        let is_in_force = |stored: &Value| match object.class {
            KindClass::Crd => ["Established", "NamesAccepted"]
                .map(|kind| &condition(stored, kind)["status"])
                .iter()
                .zip(["True", "False"])
                .any(|(status, wanted)| **status == wanted),
            _ => stored["status"]["hard"] == stored["spec"]["hard"],
        };
        if matches!(object.class, KindClass::Crd | KindClass::Quota) {
            let probe =
                || async { Ok(is_in_force(&self.client.read(reference).await?.json()).then_some(())) };
            self.client.poll("a CRD or a ResourceQuota to take effect", probe).await?;
        }
        Ok(None)
    }

    /// Creates an object of dryrun's own, unless it exists.
    pub async fn create(&self, object: &Value) -> Result<bool, ApiError> {
        Ok(self.client.post(&reference_to(object), object, Effect::Store).await?.is_success())
    }

    /// The contents of a Namespace or a CRD are deleted one by one, so it is left in place.
    pub async fn delete(&self, reference: &ObjectRef, class: KindClass) -> Result<(), ApiError> {
        if class.holds_objects() || !self.client.delete(reference).await?.is_success() {
            return Ok(());
        }
        let is_gone = || async {
            let stored = self.client.read(reference).await?;
            // The operator that would remove a finalizer does not run here.
            if stored.json()["metadata"]["finalizers"].is_array() {
                self.client
                    .patch_as_controller(reference, &json!({"metadata": {"finalizers": null}}))
                    .await?;
            }
            Ok(stored.json()["metadata"]["deletionTimestamp"].is_null().then_some(()))
        };
        self.client.poll("an object to be deleted", is_gone).await
    }
}
