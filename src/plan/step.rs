//! What the plan says about one desired document or one live object.

use std::fmt;
use std::sync::Arc;

use super::resolved_object::ResolvedObject;
use crate::manifest::ObjectId;
use crate::model::{
    ApplyEffect, Checked, Checks, Diagnostic, Disposition, LiveSource, SkipReason, StateIndex,
};

pub(crate) struct PlannedDocument {
    pub action: Action,
    /// What is known without asking the server.
    pub diagnostics: Vec<Diagnostic>,
    /// Its checks if it is not sent, or cannot be.
    pub applicable: ApplicableChecks,
}

pub(crate) enum Action {
    Submit(Box<ApplyStep>),
    Skip(SkipReason),
    /// It fails before any request is made.
    Reject,
}

/// The checks that apply to a document besides the create.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct ApplicableChecks {
    pub update: bool,
    pub pods: bool,
    pub quota: bool,
}

impl ApplicableChecks {
    /// The results of a document about which the server was not asked.
    pub fn unsent(self, create: Checked) -> Checks {
        let reason = match create {
            Checked::NotChecked(reason) => reason,
            _ => SkipReason::EarlierError,
        };
        let [update, pods, quota] = [self.update, self.pods, self.quota]
            .map(|applies| if applies { Checked::NotChecked(reason) } else { Checked::NotApplicable });
        Checks { create, update, pods, quota }
    }
}

/// A document that goes to the server.
#[derive(Debug, Clone, Hash)]
pub(crate) struct ApplyStep {
    pub object: Arc<ResolvedObject>,
    pub previous: PreviousVersion,
    pub effect: ApplyEffect,
    pub strategy: Strategy,
    /// The object changes before the policies are in force, so they see it only as a create.
    pub hides_update_from_policies: bool,
}

/// The version of a desired object that the cluster holds before the apply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PreviousVersion {
    None,
    /// An index into the plan's live objects.
    Live(usize),
    /// There may be one, but it cannot be put on our server.
    Unavailable(SkipReason),
}

impl PreviousVersion {
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Live(index) => Some(index),
            Self::None | Self::Unavailable(_) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Strategy {
    DryRun,
    /// A dry run that no stored object can affect, so that it need not wait for any stage.
    EarlyDryRun,
    /// Another version of the object is stored and stays, so only a POST can check this one.
    CreateOnly,
    /// Other verdicts depend on the object, so it is checked and stored first.
    Prerequisite(Storing),
    /// Only a real write shows whether the object can be stored.
    DryRunThenWrite(StoreReason),
}

impl Strategy {
    pub fn store_reason(self) -> Option<StoreReason> {
        match self {
            Self::Prerequisite(Storing { reason, .. }) | Self::DryRunThenWrite(reason) => Some(reason),
            Self::DryRun | Self::EarlyDryRun | Self::CreateOnly => None,
        }
    }

    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::Prerequisite(storing) => Some(storing.stage),
            _ => None,
        }
    }
}

/// When and why an object is written to etcd.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Storing {
    pub stage: Stage,
    pub reason: StoreReason,
}

/// The order in which objects are stored. Each stage may rely on those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stage {
    /// The live version of each CRD and Namespace, or else the desired one.
    CrdsAndNamespaces,
    /// The ConfigMaps and Secrets that a program of `--webhook` may read as it starts.
    ProgramSettings,
    /// What live objects need when they are created: StorageClasses, ServiceAccounts, mutating policies and the like.
    ClassesAndServiceAccounts,
    LiveObjects,
    CrdAndNamespaceUpdates,
    /// The other prerequisites, such as policy parameters and changes to StorageClasses.
    OtherPrerequisites,
    /// From here on the server refuses objects for the cluster's own reasons.
    LimitRangesAndPolicies,
    /// On a server for another program, the webhooks of `--with`.
    WebhookConfigurations,
    PolicyBindings,
    /// Updates of CRDs, Namespaces and ServiceAccounts that policies must see.
    AfterPolicies,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum StoreReason {
    DefinesKind,
    ReadByAdmission,
    PolicyParameter,
    ReadByWebhook,
    PreviousVersion,
    HoldsAllocations,
    NearSizeLimit,
    FullInstall,
}

impl fmt::Display for StoreReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DefinesKind => "the inputs use its kind, or its names may clash with another CRD's",
            Self::ReadByAdmission => "admission reads it when it checks other objects",
            Self::PolicyParameter => "a policy may read it as a parameter",
            Self::ReadByWebhook => "a program of --webhook may read it",
            Self::PreviousVersion => "a document is checked as an update of it",
            Self::HoldsAllocations => "a dry run does not allocate node ports or cluster IPs",
            Self::NearSizeLimit => "a dry run does not show whether it fits into etcd",
            Self::FullInstall => "another program will use the server",
        })
    }
}

/// An object that is on the cluster and is not checked.
#[derive(Debug, Clone, Hash)]
pub(crate) struct LiveObject {
    pub object: Arc<ResolvedObject>,
    /// The object's document in the cluster's state.
    pub index: StateIndex,
    pub origin: LiveOrigin,
    pub disposition: Disposition,
    /// `None` if storing it would change no verdict.
    pub storing: Option<Storing>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LiveOrigin {
    Input(LiveSource),
    /// `--skip` leaves a desired document unchecked. It is applied all the same, so others may rely on it.
    SkippedKind,
}

impl LiveOrigin {
    /// Why checks are lost if an object from here cannot be read or stored.
    pub fn skip_reason(self) -> SkipReason {
        match self {
            Self::Input(LiveSource::With) => SkipReason::WithNotStored,
            Self::Input(LiveSource::Base) => SkipReason::InvalidBase,
            Self::Input(LiveSource::EarlierStep) => SkipReason::EarlierError,
            Self::SkippedKind => SkipReason::Excluded,
        }
    }

    pub fn not_stored(self, id: &ObjectId, reason: SkipReason, why: &str) -> Diagnostic {
        let consequence = if matches!(self, Self::Input(LiveSource::Base | LiveSource::EarlierStep)) {
            "so no update of it was checked"
        } else {
            "so it had no effect"
        };
        Diagnostic::not_checked(reason, format!("{id} of {self} could not be stored, {consequence}: {why}"))
            .about(id)
            .for_group()
    }
}

impl fmt::Display for LiveOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input(LiveSource::With) => "--with",
            Self::Input(LiveSource::Base) => "the base",
            Self::Input(LiveSource::EarlierStep) => "an earlier step",
            Self::SkippedKind => "a skipped kind",
        })
    }
}
