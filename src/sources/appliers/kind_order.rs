//! The order in which Helm and Argo CD apply the kinds of one step.

/// The kinds whose order can decide whether an object finds what it needs. Both tools agree on these.
/// <https://github.com/helm/helm/blob/v4.2.0/pkg/release/v1/util/kind_sorter.go>
const ORDER: &[&str] = &[
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "StatefulSet",
    "Job",
    "CronJob",
];

/// Any other kind comes last.
pub(super) fn place_of(kind: &str) -> usize {
    ORDER.iter().position(|listed| *listed == kind).unwrap_or(ORDER.len())
}
