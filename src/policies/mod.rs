//! Runs the policies of Kyverno and Gatekeeper on the objects as the server returned them.
//!
//! ```text
//! kyverno  gatekeeper     which policies apply, how the engine is asked, and what its answer means
//! findings                outcomes, as findings on the documents
//! engine  outcome_cache   running `kyverno` and `opa`, and not running them twice for one object
//! admission  request      what the engines are shown
//! ```

mod admission;
mod engine;
mod findings;
mod gatekeeper;
mod outcome;
mod outcome_cache;
mod request;

pub(crate) use self::admission::Admission;
pub(crate) use self::engine::Engines;
pub(crate) use self::findings::PolicyFindings;
pub(crate) use self::gatekeeper::{PolicyServer, reached_by_constraints, with_constraint_crds};

/// An error means that the machine or an engine has failed, so the run has no verdict.
pub(crate) async fn evaluate<S: PolicyServer>(
    admission: &Admission<'_>,
    engines: &Engines<'_>,
    server: &S,
) -> Result<PolicyFindings, S::Error> {
    let mut findings = PolicyFindings::default();
    gatekeeper::evaluate(admission, engines, server, &mut findings).await?;
    Ok(findings)
}
