//! How a tool applies an object. Sources work this out, so that the plan reads no annotation.

use std::fmt;
use std::str::FromStr;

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

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct ApplyOptions {
    pub method: ApplyMethod,
    pub on_update: OnUpdate,
    pub on_removal: OnRemoval,
    pub on_missing_namespace: OnMissingNamespace,
    pub ownership: Ownership,
    /// The events on which it runs, if it is a hook.
    pub hook: Option<String>,
}

/// What the tool does when the object already exists.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum OnUpdate {
    #[default]
    Patch,
    /// It deletes the object and creates it again, as for a hook.
    Recreate,
    RecreateIfRefused,
    Leave,
}

/// What the tool does when the object leaves its deploy unit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum OnRemoval {
    #[default]
    Delete,
    Keep,
    /// The tool does not track it, and it may or may not be there, as with a hook.
    Untracked,
}

/// What the tool does with a namespaced object that names no namespace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum OnMissingNamespace {
    #[default]
    UseDefault,
    Refuse,
}

/// Whether another deploy unit may apply the same object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Ownership {
    /// The tool applies it once, and the last apply wins.
    #[default]
    Unenforced,
    /// A controller keeps restoring its own version.
    Exclusive,
    /// It is annotated to give way to another unit's version.
    Shared,
}
