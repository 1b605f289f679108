//! How a tool applies an object. Sources work this out, so that the plan reads no annotation.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::applied_by::ReleaseName;
use super::apply_order::Application;
use super::user::User;

/// The tool whose way of applying is imitated. They do not all accept the same objects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ApplyMode {
    /// Server-side apply: Flux, Helm 4 and `kubectl apply --server-side`.
    #[default]
    Server,
    /// `kubectl apply`.
    Client,
    /// `kubectl apply`, changed by each object's Argo CD sync options.
    ArgoCd,
    /// Helm 3.
    Helm3,
}

impl fmt::Display for ApplyMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "server",
            Self::Client => "client",
            Self::ArgoCd => "argocd",
            Self::Helm3 => "helm3",
        })
    }
}

impl FromStr for ApplyMode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut modes = [Self::Server, Self::Client, Self::ArgoCd, Self::Helm3].into_iter();
        modes.find(|mode| mode.to_string() == name).ok_or("expected server, client, argocd or helm3")
    }
}

/// The requests by which one object is applied.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum ApplyMethod {
    #[default]
    ServerSide,
    /// POST with the last-applied annotation, then a three-way patch.
    Kubectl,
    /// POST, then a three-way patch; two-way for a custom resource.
    Helm3,
    /// POST, then PUT.
    Replace,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct ApplyOptions {
    pub method: ApplyMethod,
    pub unknown_fields: UnknownFields,
    /// Each time that this apply applies the object. A hook for another event has none.
    pub applications: Vec<Application>,
    pub order: OrderEnforcement,
    pub inventory: Inventory,
    pub adoption: Adoption,
    pub ownership: Ownership,
    pub on_update: OnUpdate,
    pub on_appearance: OnAppearance,
    pub on_removal: OnRemoval,
    pub on_missing_namespace: OnMissingNamespace,
    pub on_generate_name: OnGenerateName,
    /// The events on which it runs, if it is a hook.
    pub hook: Option<String>,
    /// `None` for an administrator of the cluster.
    pub user: Option<Arc<User>>,
}

impl ApplyOptions {
    /// Whether it is a hook of the base that runs only on upgrades.
    pub fn may_not_have_run(&self) -> bool {
        self.on_removal == OnRemoval::MayBeGone && self.inventory == Inventory::Unlisted
    }
}

impl Default for ApplyOptions {
    /// `kubectl apply --server-side`.
    fn default() -> Self {
        Self {
            method: ApplyMethod::ServerSide,
            unknown_fields: UnknownFields::Refuse,
            applications: vec![Application::default()],
            order: OrderEnforcement::Certain,
            inventory: Inventory::Unknown,
            adoption: Adoption::Any,
            ownership: Ownership::Unenforced,
            on_update: OnUpdate::Patch,
            on_appearance: OnAppearance::Update,
            on_removal: OnRemoval::Delete,
            on_missing_namespace: OnMissingNamespace::UseDefault,
            on_generate_name: OnGenerateName::Unknown,
            hook: None,
            user: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum UnknownFields {
    Refuse,
    /// The server drops them with a warning.
    Drop,
}

/// Whether the tool is known to keep to the order of [`ApplyOptions::applications`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OrderEnforcement {
    Certain,
    Possible,
}

/// Where the tool lists the object as its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Inventory {
    /// It is not known which objects are applied together, so any desired document keeps the object.
    Unknown,
    /// Nowhere, like a hook or a file of `crds/`. The tool never prunes it.
    Unlisted,
    /// In the manifest of a Helm release. A new release takes the place of the one that its unit had.
    Release { is_new: bool },
    /// In the status of a Flux Kustomization or a ResourceSet.
    Kustomization,
    /// By the tracking annotation of an Argo CD Application, or the owner reference of an ApplicationSet.
    Tracked,
}

/// Which objects the tool takes over, of those that exist and are not in its inventory.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Adoption {
    Any,
    /// Those with Helm's label and the annotations of this release, or of any release if its name is unknown.
    Labelled(Option<ReleaseName>),
}

/// Whether another deploy unit may apply the same object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Ownership {
    /// The tool applies it once, and the last apply wins.
    Unenforced,
    /// A controller keeps restoring its own version.
    Exclusive,
    /// An Argo CD Application warns of another that applies it, and the two take turns.
    Contested,
    /// It is annotated to give way to another unit's version.
    Shared,
}

/// What the tool does when the object already exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OnUpdate {
    Patch,
    /// It deletes the object and creates it again, as for a hook.
    Recreate,
    RecreateIfRefused(RecreateOn),
    Leave,
    /// It sends a create, which fails.
    Refuse,
}

/// The refusals of an update after which the tool deletes the object and creates it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RecreateOn {
    /// `kubectl apply --force`.
    InvalidOrConflict,
    /// Those, and any other that speaks of an immutable field, as with Flux's `force`.
    Immutable,
    /// `kubectl auth reconcile`, for a binding whose `roleRef` has changed.
    RoleRef,
}

/// What the tool does when an earlier step of the same apply has created the object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OnAppearance {
    Update,
    Refuse,
}

/// What the tool does when the object leaves its deploy unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OnRemoval {
    Delete,
    Keep,
    /// It is a hook that may never have run, or may have been deleted since.
    MayBeGone,
}

/// What the tool does with a namespaced object that names no namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OnMissingNamespace {
    UseDefault,
    Refuse,
}

/// What the tool does with an object that has only a `generateName`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OnGenerateName {
    /// `kubectl create` takes it, and `kubectl apply` does not.
    Unknown,
    Create,
    Refuse,
}
