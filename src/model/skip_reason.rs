//! Why something was not checked.

use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// Why something was not checked. The names are stable.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum SkipReason {
    /// A repository, a chart or a values schema could not be fetched.
    SourceUnavailable,
    /// A chart, an overlay or another deploy unit was not rendered, or an object that renders others was not followed.
    NotRendered,
    /// An object deploys further objects on a cluster that is not followed.
    OtherCluster,
    /// The CRD of a custom resource was not supplied.
    MissingCrd,
    /// An APIService serves the kind, and no aggregated API server runs here.
    AggregatedApi,
    /// An object of `--with` could not be read or stored.
    WithNotStored,

    /// The server would not say how much of a ResourceQuota an object uses.
    QuotaUnmeasured,
    /// The base cannot be read or rendered, or the server refuses an object of it.
    InvalidBase,
    /// SOPS has encrypted a value.
    EncryptedValue,
    /// A Flux variable comes from a ConfigMap or Secret that is not in Git.
    UnknownVariable,
    /// A file is not a Kubernetes manifest.
    StrayFile,
    /// `--skip`, `--exclude` or an annotation leaves the object out.
    Excluded,
    /// The tool that applies the deploy unit does not apply this object.
    NotApplied,
    /// An admission or conversion webhook has no program from `--webhook`.
    Webhook,
    /// Another finding keeps the check from running.
    EarlierError,
    /// A StorageClass was not supplied, and was assumed to allow volume expansion.
    AssumedStorageClass,
    /// An object is stored before admission policies are in force, so they did not see its update.
    StoredBeforePolicies,
    /// A Kustomization, a HelmRelease or an Application sets a field whose effect is not imitated.
    UnsupportedField,
    /// A kind's CRD was made from a JSON Schema, which does not tell all that the real CRD does.
    SchemaOnly,
    /// An AppProject, a cluster Secret or `argocd-cm` is not among the inputs.
    UnknownConfiguration,
    /// A registry did not say whether it has an image that `--images` selects.
    RegistryUnavailable,
    /// `--cluster-state` has no verdict on a deploy unit as it was checked, or has a unit that the inputs lack.
    UnknownState,
    /// A policy of Kyverno or Gatekeeper was not evaluated.
    Policy,
    /// `--rehearse` cannot tell whether a workload would run.
    Rehearsal,
}

impl SkipReason {
    /// Every reason.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in reports, and for `--deny` and `--allow`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// One sentence on what it means.
    pub fn description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    /// Why the real value of a text with placeholders is unknown.
    pub(crate) fn for_placeholders_in(text: &str) -> Self {
        if crate::manifest::placeholder::has_variable(text) {
            Self::UnknownVariable
        } else {
            Self::EncryptedValue
        }
    }

    /// Whether it leaves objects unchecked that the user meant to check. `--strict` denies these reasons.
    pub fn is_lost_coverage(self) -> bool {
        match self {
            Self::SourceUnavailable
            | Self::NotRendered
            | Self::OtherCluster
            | Self::MissingCrd
            | Self::AggregatedApi
            | Self::WithNotStored
            | Self::RegistryUnavailable
            | Self::Policy
            | Self::QuotaUnmeasured => true,
            // A pull request that repairs a broken base must be able to pass.
            Self::InvalidBase => false,
            Self::EncryptedValue
            | Self::UnknownVariable
            | Self::StrayFile
            | Self::Excluded
            | Self::NotApplied
            | Self::Webhook
            | Self::EarlierError
            | Self::AssumedStorageClass
            | Self::UnsupportedField
            | Self::SchemaOnly
            | Self::UnknownConfiguration
            | Self::UnknownState
            | Self::Rehearsal
            | Self::StoredBeforePolicies => false,
        }
    }
}
