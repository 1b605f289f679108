//! The built-in resources that dryrun itself sends requests to.

use std::sync::Arc;

use crate::model::Resource;

pub(crate) fn namespaces() -> Arc<Resource> {
    Resource::cluster_wide("v1", "Namespace", "namespaces")
}

pub(crate) fn crds() -> Arc<Resource> {
    Resource::cluster_wide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
}

pub(crate) fn service_accounts() -> Arc<Resource> {
    Resource::namespaced("v1", "ServiceAccount", "serviceaccounts")
}

pub(crate) fn pods() -> Arc<Resource> {
    Resource::namespaced("v1", "Pod", "pods")
}

pub(crate) fn pvcs() -> Arc<Resource> {
    Resource::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
}

pub(crate) fn config_maps() -> Arc<Resource> {
    Resource::namespaced("v1", "ConfigMap", "configmaps")
}

pub(crate) fn quotas() -> Arc<Resource> {
    Resource::namespaced("v1", "ResourceQuota", "resourcequotas")
}

pub(crate) fn storage_classes() -> Arc<Resource> {
    Resource::cluster_wide("storage.k8s.io/v1", "StorageClass", "storageclasses")
}
