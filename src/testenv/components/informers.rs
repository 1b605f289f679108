//! The objects that the stand-ins act on.

use super::informer::Informer;
use crate::model::Resource;
use crate::testenv::client::{ApiError, Client};

#[derive(Clone)]
pub(crate) struct Informers {
    pub pods: Informer,
    pub nodes: Informer,
    pub config_maps: Informer,
    pub secrets: Informer,
    pub claims: Informer,
    pub volumes: Informer,
    pub storage_classes: Informer,
    pub services: Informer,
    pub namespaces: Informer,
}

impl Informers {
    pub(super) async fn start(client: &Client) -> Result<Self, ApiError> {
        let namespaced = |kind, plural| Informer::start(client, Resource::namespaced("v1", kind, plural));
        let cluster_wide = |api_version, kind, plural| {
            Informer::start(client, Resource::cluster_wide(api_version, kind, plural))
        };
        let (pods, nodes, config_maps, secrets, claims, volumes, storage_classes, services, namespaces) = futures::try_join!(
            namespaced("Pod", "pods"),
            cluster_wide("v1", "Node", "nodes"),
            namespaced("ConfigMap", "configmaps"),
            namespaced("Secret", "secrets"),
            namespaced("PersistentVolumeClaim", "persistentvolumeclaims"),
            cluster_wide("v1", "PersistentVolume", "persistentvolumes"),
            cluster_wide("storage.k8s.io/v1", "StorageClass", "storageclasses"),
            namespaced("Service", "services"),
            cluster_wide("v1", "Namespace", "namespaces"),
        )?;
        Ok(Self { pods, nodes, config_maps, secrets, claims, volumes, storage_classes, services, namespaces })
    }
}
