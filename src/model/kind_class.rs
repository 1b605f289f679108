//! The built-in kinds that a check treats specially.

use super::workload::Workload;
use crate::manifest::GroupKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum KindClass {
    Crd,
    Namespace,
    StorageClass,
    PriorityClass,
    /// A ServiceAccount or RuntimeClass: Pods name it, and admission looks it up.
    PodPrerequisite,
    LimitRange,
    Quota,
    Policy(PolicyKind),
    PolicyBinding(PolicyKind),
    Webhook,
    ApiService,
    Service,
    Pvc,
    Secret,
    Pod,
    Workload(Workload),
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PolicyKind {
    Validating,
    Mutating,
}

impl KindClass {
    pub fn of(group_kind: &GroupKind) -> Self {
        match group_kind.as_strs() {
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Self::Crd,
            ("apiregistration.k8s.io", "APIService") => Self::ApiService,
            ("admissionregistration.k8s.io", kind) => match kind {
                "ValidatingAdmissionPolicy" => Self::Policy(PolicyKind::Validating),
                "MutatingAdmissionPolicy" => Self::Policy(PolicyKind::Mutating),
                "ValidatingAdmissionPolicyBinding" => Self::PolicyBinding(PolicyKind::Validating),
                "MutatingAdmissionPolicyBinding" => Self::PolicyBinding(PolicyKind::Mutating),
                "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" => Self::Webhook,
                _ => Self::Other,
            },
            ("storage.k8s.io", "StorageClass") => Self::StorageClass,
            ("scheduling.k8s.io", "PriorityClass") => Self::PriorityClass,
            ("", "ServiceAccount") | ("node.k8s.io", "RuntimeClass") => Self::PodPrerequisite,
            ("", "Namespace") => Self::Namespace,
            ("", "LimitRange") => Self::LimitRange,
            ("", "ResourceQuota") => Self::Quota,
            ("", "Service") => Self::Service,
            ("", "PersistentVolumeClaim") => Self::Pvc,
            ("", "Secret") => Self::Secret,
            ("", "Pod") => Self::Pod,
            _ => Workload::of(group_kind).map_or(Self::Other, Self::Workload),
        }
    }

    /// Whether deleting it loses something that applying it again does not bring back.
    pub fn holds_data(self) -> bool {
        matches!(
            self,
            Self::Namespace | Self::Crd | Self::Pvc | Self::Secret | Self::Workload(Workload::StatefulSet)
        )
    }

    /// Whether other objects depend on it to exist, and are deleted with it.
    pub fn holds_objects(self) -> bool {
        matches!(self, Self::Crd | Self::Namespace)
    }

    pub fn runs_pods(self) -> bool {
        matches!(self, Self::Pod | Self::Workload(_))
    }
}
