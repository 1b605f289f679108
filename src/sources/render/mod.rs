//! What Helm, kustomize and Flux share while they render.

mod cache;
mod output;
mod renderer;
mod server;

pub(crate) use self::cache::RenderCache;
pub(crate) use self::output::{BuiltObject, HelmOutput};
pub(crate) use self::renderer::Renderer;
pub(crate) use self::server::{Connection, LookupObjects, RenderServer};
