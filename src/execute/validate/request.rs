//! Sends versions of one object the way its tool would.

use serde_json::{Value, json};

use crate::execute::context::Context;
use crate::model::{ApplyMethod, DerivedMutation, MissingKind, ObjectRef, PossibleProviders, UnitId};
use crate::plan::ResolvedObject;
use crate::testenv::{ApiError, Client, Effect, Response};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Request {
    /// A create or an update, whichever the tool would send now.
    Apply(ApplyMethod),
    /// A create, also if the object exists: the server validates a POST before it finds that out.
    Post(ApplyMethod),
}

pub(crate) struct Requester<'a> {
    pub context: Context<'a>,
    pub client: Client,
    pub reference: ObjectRef,
    pub method: ApplyMethod,
    /// The deploy unit of the object.
    pub unit: Option<&'a UnitId>,
    /// What a policy engine changes in the objects that its controller creates.
    pub derived_mutations: &'a [DerivedMutation],
    /// What was applied last, if the server holds it.
    pub previous: Option<Value>,
}

impl<'a> Requester<'a> {
    pub fn new(context: Context<'a>, object: &'a ResolvedObject) -> Self {
        let client = context.cluster.client.with_unknown_fields(object.apply.unknown_fields);
        Self {
            context,
            client: object.apply.user.clone().map(|user| client.impersonating(user)).unwrap_or(client),
            reference: object.reference.clone(),
            method: object.apply.method,
            unit: object.unit.as_ref(),
            derived_mutations: &object.derived_mutations,
            previous: None,
        }
    }

    pub(super) async fn send(
        &self,
        request: Request,
        object: &Value,
        effect: Effect,
    ) -> Result<Response, ApiError> {
        let (client, reference) = (&self.client, &self.reference);
        let method = match (request, &self.previous) {
            (Request::Apply(method), Some(previous)) => {
                return client.update(method, reference, previous, object, effect).await;
            }
            (Request::Apply(method), None) if !method.posts(reference) => {
                return client.create(method, reference, object, effect).await;
            }
            (Request::Apply(method) | Request::Post(method), _) => method,
        };
        self.context.cluster.prepare_for_post(&reference.resource.group_kind()).await?;
        let response = client.post(reference, &method.create_body(object), effect).await?;
        if request == Request::Apply(method) && response.is_already_exists() {
            // Every cluster has the object, as it has the Namespace `default`.
            return client.update(method, reference, &json!({}), object, effect).await;
        }
        Ok(response)
    }

    /// The units that were not rendered and could hold what admission did not find.
    pub fn providers_of(&self, missing: MissingKind) -> Option<PossibleProviders<'a>> {
        let unrendered = &self.context.plan.setup.unrendered;
        match missing {
            // The plan has given such a Namespace a stand-in already.
            MissingKind::Namespace => None,
            MissingKind::ServiceAccount => {
                unrendered.could_provide(self.reference.namespace.as_deref(), self.unit)
            }
            MissingKind::PriorityClass | MissingKind::RuntimeClass => {
                unrendered.could_provide(None, self.unit)
            }
        }
    }
}
