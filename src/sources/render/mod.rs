//! What Helm, kustomize and Flux share while they render.

mod cache;
mod deferral;
mod outline;
mod output;
mod renderer;
mod server;
mod stability;
mod tool;

pub(crate) use self::cache::RenderCache;
pub(crate) use self::deferral::Deferral;
pub(super) use self::deferral::DeferralState;
pub(crate) use self::outline::{Outline, Text};
pub(crate) use self::output::{BuiltObject, HelmOutput, Lookup, Repetition, UnstableFields};
pub(crate) use self::renderer::Renderer;
pub(crate) use self::server::RenderServer;
pub(crate) use self::stability::{CachedRendering, Stability};
pub(crate) use self::tool::{Tool, ToolName};
