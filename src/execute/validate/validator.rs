//! One desired document, ready to be sent.

use serde_json::Value;
use tokio::sync::OnceCell;

use super::request::{Request, Requester};
use super::stand_ins::{Body, choose_stand_ins};
use crate::execute::cluster::SeedResult;
use crate::execute::context::Context;
use crate::manifest::{FieldPath, items, parse_json};
use crate::model::{ApplyMethod, ObjectRef};
use crate::plan::{ApplyStep, ResolvedObject};
use crate::testenv::{ApiError, Effect, Response, Schema};

pub(crate) struct Validator<'a> {
    pub step: &'a ApplyStep,
    pub requester: Requester<'a>,
    pub body: Body,
    /// The outcome of storing its live version.
    pub seeded: SeedResult,
    schema: OnceCell<Schema>,
}

impl<'a> Validator<'a> {
    pub async fn new(context: Context<'a>, step: &'a ApplyStep) -> Result<Self, ApiError> {
        let (plan, object) = (context.plan, &*step.object);
        let seeded = step.previous.index().map(|live| context.cluster.seed_result(live)).unwrap_or_default();
        let live = plan.previous_of(step).filter(|_| seeded.is_stored).map(|live| &*live.object);
        let mut value = plan.setup.body(object);
        // An exported object has the uid that it has on the cluster, and our copy of the live version has a new one.
        let uid = FieldPath::of("metadata.uid");
        if live.is_some_and(|live| {
            uid.get(&value).is_some() && uid.get(&live.written.value()) == uid.get(&value)
        }) {
            uid.remove(&mut value);
        }
        let previous =
            live.map(|live| seeded.body.as_deref().cloned().unwrap_or_else(|| plan.setup.live_body(live)));
        let requester = Requester { previous, ..Requester::new(context, object) };
        let body = choose_stand_ins(&requester, object, value).await?;
        Ok(Self { step, requester, body, seeded, schema: OnceCell::new() })
    }

    pub fn context(&self) -> Context<'a> {
        self.requester.context
    }

    pub fn object(&self) -> &'a ResolvedObject {
        &self.step.object
    }

    /// Creates or updates the object, as its tool would.
    pub async fn apply(&self, effect: Effect) -> Result<Response, ApiError> {
        self.requester.send(Request::Apply(self.requester.method), &self.body.value, effect).await
    }

    /// The object as a new cluster would store it. Its name may be taken, so it is sent under another.
    pub async fn as_created(&self) -> Result<Option<Value>, ApiError> {
        const SUFFIX: &str = "zq9xv";
        let reference = &self.requester.reference;
        let name = reference.name.as_deref().unwrap_or_default();
        let alias =
            format!("{}{SUFFIX}", &name[..name.floor_char_boundary(name.len().saturating_sub(SUFFIX.len()))]);
        let mut object = self.body.value.clone();
        object["metadata"]["name"] = alias.as_str().into();
        let renamed = ObjectRef { name: Some(alias.clone()), ..reference.clone() };
        let response =
            self.requester.client.create(ApplyMethod::ServerSide, &renamed, &object, Effect::DryRun).await?;
        let json = response.is_success().then(|| response.object().to_string().replace(&alias, name));
        Ok(json.and_then(|json| parse_json(json.as_bytes()).ok()))
    }

    pub(super) fn custom_resource_definition(&self) -> Option<&'a ResolvedObject> {
        let group_kind = self.requester.reference.resource.group_kind();
        let mut objects = self.context().plan.on_cluster.iter().map(|object| &**object);
        objects.find(|object| object.crd.as_ref().is_some_and(|crd| crd.group_kind == group_kind))
    }

    pub(super) async fn schema(&self) -> Result<&Schema, ApiError> {
        let resource = &self.requester.reference.resource;
        let load = || async {
            let Some(crd) = self.custom_resource_definition() else {
                return self.requester.client.schema(resource).await;
            };
            let crd = crd.written.value();
            let version =
                items(&crd["spec"]["versions"]).iter().find(|version| version["name"] == resource.version());
            Ok(Schema::inline(
                version.map(|version| version["schema"]["openAPIV3Schema"].clone()).unwrap_or_default(),
            ))
        };
        self.schema.get_or_try_init(load).await
    }
}
