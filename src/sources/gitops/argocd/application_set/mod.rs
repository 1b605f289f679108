//! Makes the Applications of an ApplicationSet, as its controller does. The only I/O is behind [`GitRepositories`].
//!
//! Call [`generate`]. The caller still has to check each Application's project and destination, and must pass in
//! no SOPS ciphertext.
//!
//! Follows <https://github.com/argoproj/argo-cd/tree/v3.5.1/applicationset>.

mod application;
mod clusters;
mod environment;
mod generate;
mod generators;
mod git;
mod list;
mod parameters;
mod problem;
mod renderer;
mod template_patch;
#[cfg(test)]
mod tests;

pub(crate) use self::application::GeneratedApplication;
pub(crate) use self::environment::{Environment, FileGlobbing, GitRepositories};
pub(crate) use self::generate::generate;
