//! A copy in memory of the objects of one resource, which a watch keeps current.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::StreamExt;
use futures::stream::BoxStream;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::manifest::text;
use crate::model::{ObjectRef, Resource};
use crate::testenv::client::{ApiError, Client};

/// Names an object. The namespace of a cluster-wide one is empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of(object: &Value) -> Self {
        Self::new(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
    }
}

/// Clones share the copy, and the watch ends with the last of them.
///
/// The objects have no `apiVersion`, `kind` or managed fields. ConfigMaps and Secrets have only their keys, and CRDs no schemas.
#[derive(Clone)]
pub(crate) struct Informer {
    pub resource: Arc<Resource>,
    store: Store,
    _watch: Arc<JoinSet<()>>,
}

/// Each item names the objects that were added, changed or deleted since the last one. It fails if the watch does.
pub(crate) type Changes = BoxStream<'static, Result<BTreeSet<Key>, ApiError>>;

#[derive(Clone, Default)]
struct Store(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    objects: BTreeMap<Key, Arc<Value>>,
    subscribers: Vec<mpsc::UnboundedSender<Key>>,
    /// Why the watch has ended.
    failure: Option<String>,
}

impl Informer {
    /// Returns once it holds the objects that exist.
    pub async fn start(client: &Client, resource: Arc<Resource>) -> Result<Self, ApiError> {
        let store = Store::default();
        let feed = Feed { client: client.clone(), resource: resource.clone(), store: store.clone() };
        let version = feed.list().await?;
        let mut watch = JoinSet::new();
        watch.spawn(async move {
            let Err(error) = feed.follow(version).await;
            let mut state = feed.store.lock();
            state.failure = Some(error.to_string());
            state.subscribers.clear();
        });
        Ok(Self { resource, store, _watch: Arc::new(watch) })
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Value>> {
        self.store.lock().objects.get(key).cloned()
    }

    /// In the order of their keys.
    pub fn objects(&self) -> Vec<Arc<Value>> {
        self.store.lock().objects.values().cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.store.lock().objects.len()
    }

    pub fn objects_in(&self, namespace: &str) -> Vec<Arc<Value>> {
        let state = self.store.lock();
        let objects =
            state.objects.range(Key::new(namespace, "")..).take_while(|(key, _)| key.namespace == namespace);
        objects.map(|(_, object)| object.clone()).collect()
    }

    pub fn reference(&self, key: &Key) -> ObjectRef {
        self.resource.object(&key.namespace, Some(&key.name))
    }

    /// The first item names the objects that exist now, if any do.
    pub fn changes(&self) -> Changes {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let mut state = self.store.lock();
        if state.failure.is_none() {
            state.objects.keys().for_each(|key| drop(sender.send(key.clone())));
            state.subscribers.push(sender);
        }
        let informer = self.clone();
        let next = move |context: &mut std::task::Context<'_>| {
            let mut keys = Vec::new();
            receiver.poll_recv_many(context, &mut keys, usize::MAX).map(|count| match count {
                0 => Some(Err(informer.failure())),
                _ => Some(Ok(keys.into_iter().collect())),
            })
        };
        futures::stream::poll_fn(next).boxed()
    }

    fn failure(&self) -> ApiError {
        let cause = self.store.lock().failure.clone().unwrap_or_default();
        ApiError::Transport(format!("the watch of {} has ended: {cause}", self.resource.plural))
    }
}

impl Store {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn set(&mut self, key: Key, object: Option<Value>) {
        self.subscribers.retain(|subscriber| subscriber.send(key.clone()).is_ok());
        match object {
            Some(object) => self.objects.insert(key, Arc::new(object)),
            None => self.objects.remove(&key),
        };
    }
}

struct Feed {
    client: Client,
    resource: Arc<Resource>,
    store: Store,
}

impl Feed {
    /// Returns the resource version of the list.
    async fn list(&self) -> Result<String, ApiError> {
        let response = self.client.get(&self.resource.path()).await?;
        response.expect_success()?;
        let mut list = response.json();
        let objects = list["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
        let mut state = self.store.lock();
        let mut gone: BTreeSet<_> = state.objects.keys().cloned().collect();
        for object in objects {
            let key = Key::of(&object);
            gone.remove(&key);
            state.set(key, Some(self.trim(object)));
        }
        gone.into_iter().for_each(|key| state.set(key, None));
        Ok(text(&list["metadata"]["resourceVersion"]).to_owned())
    }

    async fn follow(&self, mut version: String) -> Result<std::convert::Infallible, ApiError> {
        loop {
            let mut events = self.client.watch(&self.resource.path(), &version).await?;
            while let Some(Ok(mut event)) = events.next().await {
                let object = event["object"].take();
                let key = Key::of(&object);
                match text(&event["type"]) {
                    "ADDED" | "MODIFIED" => self.store.lock().set(key, Some(self.trim(object))),
                    "DELETED" => self.store.lock().set(key, None),
                    _ => break,
                }
            }
            // The server may no longer have the history from the last version that we saw.
            version = self.list().await?;
        }
    }

    fn trim(&self, mut object: Value) -> Value {
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|field, _| field != "apiVersion" && field != "kind");
        }
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.shift_remove("managedFields");
        }
        if matches!(self.resource.group_kind().as_strs(), ("", "ConfigMap" | "Secret")) {
            // The annotation of `kubectl apply` repeats the values.
            object["metadata"]["annotations"].take();
            for field in ["data", "binaryData"] {
                let data = object.get_mut(field).and_then(Value::as_object_mut);
                data.into_iter().flat_map(|data| data.values_mut()).for_each(|value| *value = "".into());
            }
        }
        if self.resource.group_kind().as_strs() == ("apiextensions.k8s.io", "CustomResourceDefinition") {
            let versions = object.pointer_mut("/spec/versions").and_then(Value::as_array_mut);
            versions.into_iter().flatten().for_each(|version| drop(version["schema"].take()));
        }
        object
    }
}
