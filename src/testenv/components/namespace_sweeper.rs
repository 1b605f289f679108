//! Helps the namespace controller where it would be slow, or would never finish.
//!
//! That controller begins after 5 s. If it then finds a Pod, it comes back only after half of the Pod's grace period, so
//! the Pods and claims are deleted ahead of it. It also waits for every APIService to answer, and none does here.
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/namespace/namespace_controller.go>

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::informer::{Changes, Key};
use super::informers::Informers;
use super::stand_in::{self, StandIn};
use crate::manifest::{items, text};
use crate::testenv::client::{ApiError, Client};

pub(super) struct NamespaceSweeper {
    pub client: Client,
    pub informers: Informers,
}

impl StandIn for NamespaceSweeper {
    const NAME: &'static str = "the deletion of Namespaces";

    /// A controller can still replace a Pod before admission learns that its Namespace is terminating.
    fn changes(&self) -> Vec<Changes> {
        let namespaces_of =
            |keys: BTreeSet<Key>| keys.iter().map(|key| Key::new("", &key.namespace)).collect();
        let Informers { namespaces, pods, config_maps, .. } = &self.informers;
        let contents = [pods, config_maps].map(|informer| informer.changes().map_ok(namespaces_of).boxed());
        contents.into_iter().chain([namespaces.changes()]).collect()
    }

    async fn sync(&self, key: &Key) -> Result<(), ApiError> {
        let Informers { namespaces, pods, claims, config_maps, .. } = &self.informers;
        let Some(namespace) = namespaces.get(key).filter(|namespace| stand_in::is_terminating(namespace))
        else {
            return Ok(());
        };
        // While Pods remain, the controller deletes nothing else, and its conditions do not say so.
        let is_empty = [pods, config_maps].iter().all(|informer| informer.objects_in(&key.name).is_empty());
        if is_empty && waits_only_for_discovery(&namespace) {
            let mut finalized = (*namespace).clone();
            let others = items(&namespace["spec"]["finalizers"]).iter().filter(|name| *name != "kubernetes");
            finalized["spec"]["finalizers"] = others.cloned().collect();
            let response =
                self.client.put_subresource(&namespaces.reference(key), "finalize", &finalized).await?;
            return stand_in::unless_outdated(&response);
        }
        for informer in [pods, claims] {
            if informer.objects_in(&key.name).iter().any(|object| !stand_in::is_terminating(object)) {
                let path = informer.resource.object(&key.name, None).collection_path();
                stand_in::unless_outdated(&self.client.delete_with(&path, &json!({})).await?)?;
            }
        }
        Ok(())
    }
}

fn waits_only_for_discovery(namespace: &Value) -> bool {
    let holding =
        items(&namespace["status"]["conditions"]).iter().filter(|condition| condition["status"] == "True");
    holding.map(|condition| text(&condition["type"])).eq(["NamespaceDeletionDiscoveryFailure"])
        && items(&namespace["spec"]["finalizers"]).iter().any(|name| name == "kubernetes")
}
