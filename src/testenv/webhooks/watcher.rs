//! Follows the webhooks that another program stores on the server: routes them, or says that they will not run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::TryStreamExt;
use serde_json::{Value, json};

use super::envtest_routes::{self, Suite};
use super::routing;
use super::running::Webhooks;
use crate::blocking::Background;
use crate::manifest::items;
use crate::model::{Resource, WebhookClient};
use crate::progress::{Event, Progress};
use crate::testenv::client::{ApiError, Client};
use crate::testenv::error::ControlPlaneError;
use crate::testenv::servers::{ServerOptions, Servers};

const CRD: &str = "CustomResourceDefinition";
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(200);
const PAUSE_FOR_SUITES: Duration = Duration::from_millis(50);

/// Watches until it is dropped.
pub(crate) struct WebhookWatcher {
    state: Arc<State>,
    _background: Background,
}

struct State {
    /// `None` if the server calls no admission webhook, so that none needs to be changed.
    webhooks: Option<Arc<Webhooks>>,
    client: Client,
    progress: Progress,
    said: Mutex<HashSet<String>>,
    /// The certificates of the envtest suites that are running.
    suites: Mutex<HashSet<PathBuf>>,
}

fn resources() -> [Arc<Resource>; 3] {
    let admission = |kind, plural| Resource::cluster_wide("admissionregistration.k8s.io/v1", kind, plural);
    [
        admission("MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
        admission("ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
        Resource::cluster_wide("apiextensions.k8s.io/v1", CRD, "customresourcedefinitions"),
    ]
}

impl WebhookWatcher {
    /// `webhooks` must have been started. `said` are the notices that the user already has.
    pub fn start(
        servers: &Servers,
        webhooks: Option<Arc<Webhooks>>,
        options: &ServerOptions,
        said: HashSet<String>,
    ) -> Result<Self, ControlPlaneError> {
        let background = Background::start()?;
        // A client does its work on the runtime on which it was made.
        let kube = background.within(|| servers.kube_client())?;
        let client = Client::new(kube, options.timeout, 1);
        let state = Arc::new(State {
            webhooks,
            client,
            progress: options.progress.clone(),
            said: Mutex::new(said),
            suites: Mutex::default(),
        });
        if state.webhooks.is_some() {
            background.spawn(state.clone().follow_suites());
        }
        for resource in resources() {
            let state = state.clone();
            background.spawn(async move {
                loop {
                    let _ = state.watch(&resource).await;
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            });
        }
        Ok(Self { state, _background: background })
    }

    /// Deals with all that is stored by now, without waiting to be told of it.
    pub async fn catch_up(&self) -> Result<(), ApiError> {
        self.state.catch_up().await
    }
}

impl State {
    async fn catch_up(&self) -> Result<(), ApiError> {
        // CRDs are large, and a conversion that is not routed cannot fail unnoticed.
        let is_listed = |it: &Arc<Resource>| self.webhooks.is_some() || it.kind != CRD;
        for resource in resources().into_iter().filter(is_listed) {
            let list = self.client.get(&resource.path()).await?.json();
            for object in items(&list["items"]) {
                self.handle(&resource, object.clone()).await?;
            }
        }
        Ok(())
    }

    /// envtest leaves its webhooks on a cluster that it did not start, where they would fail the next package's tests.
    async fn follow_suites(self: Arc<Self>) {
        loop {
            tokio::time::sleep(PAUSE_FOR_SUITES).await;
            let ended = self
                .suites
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extract_if(|file| !file.exists())
                .count();
            if ended > 0 {
                let _ = self.catch_up().await;
            }
        }
    }

    async fn watch(&self, resource: &Arc<Resource>) -> Result<(), ApiError> {
        // A watch without a resource version starts with the objects that exist.
        let mut events = self.client.watch(&resource.path(), "").await?;
        while let Some(mut event) = events.try_next().await? {
            if event["type"] == "ADDED" || event["type"] == "MODIFIED" {
                self.handle(resource, event["object"].take()).await?;
            }
        }
        Ok(())
    }

    async fn handle(&self, resource: &Arc<Resource>, mut stored: Value) -> Result<(), ApiError> {
        if WebhookClient::all_in(&stored).is_empty() {
            return Ok(());
        }
        // The items of a list lack it.
        stored["kind"] = resource.kind.as_str().into();
        let mut object = stored.clone();
        let unrouted = match &self.webhooks {
            Some(webhooks) => webhooks.route(&mut object),
            None => WebhookClient::all_in(&object),
        };
        for client in unrouted {
            let config = client.field.key("clientConfig").get(&stored).unwrap_or(&Value::Null);
            match self.webhooks.as_ref().map(|webhooks| envtest_routes::admit(&webhooks.relay, config)) {
                Some(Suite::Running(certificate)) => {
                    self.suites.lock().unwrap_or_else(PoisonError::into_inner).insert(certificate);
                }
                Some(Suite::Ended) => routing::switch_off(&mut object, &client),
                Some(Suite::None) => {
                    routing::switch_off(&mut object, &client);
                    self.say_once(client.will_not_run(&stored));
                }
                None => self.say_once(client.will_not_run(&stored)),
            }
        }
        if object == stored { Ok(()) } else { self.replace(resource, &object).await }
    }

    fn say_once(&self, notice: String) {
        // The lock is held while the notice is given, so that `catch_up` cannot end before that.
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        if said.insert(notice.clone()) {
            self.progress.send(Event::Notice(&notice));
        }
    }

    /// If the object has changed since it was read, the server refuses this, and the change brings another event.
    async fn replace(&self, resource: &Arc<Resource>, object: &Value) -> Result<(), ApiError> {
        let metadata = &object["metadata"];
        let reference = resource.object("", metadata["name"].as_str());
        let mut patch = match object.get("webhooks") {
            Some(webhooks) => json!({"webhooks": webhooks}),
            None => json!({"spec": {"conversion": object["spec"]["conversion"]}}),
        };
        patch["metadata"] = json!({"resourceVersion": metadata["resourceVersion"]});
        if self.client.patch_as_controller(&reference, &patch).await?.is_success() {
            // The fields go back to their owner, whose next server-side apply would otherwise conflict with ours.
            let owners = json!({"metadata": {"managedFields": metadata["managedFields"]}});
            self.client.patch_as_controller(&reference, &owners).await?;
        }
        Ok(())
    }
}
