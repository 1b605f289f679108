//! Runs the policies of Kyverno and Gatekeeper on the objects as the server returned them.
//!
//! ```text
//! kyverno  gatekeeper     which policies apply, how the engine is asked, and what its answer means
//! findings                outcomes, as findings on the documents
//! engine                  running `kyverno` and `opa`
//! admission  request      what the engines are shown
//! ```

mod admission;
mod engine;
mod findings;
mod gatekeeper;
mod kyverno;
mod outcome;
mod request;

pub(crate) use self::admission::Admission;
pub(crate) use self::engine::Engines;
pub(crate) use self::findings::PolicyFindings;
pub(crate) use self::gatekeeper::{PolicyServer, reached_by_constraints, with_constraint_crds};
pub(crate) use self::kyverno::{KyvernoState, mutate_derived, mutate_documents, reached_by_kyverno};

/// An error means that the machine or an engine has failed, so the run has no verdict.
pub(crate) async fn evaluate<S: PolicyServer>(
    admission: &Admission<'_>,
    engines: &Engines<'_>,
    server: &S,
    of_mutation: KyvernoState,
) -> Result<PolicyFindings, S::Error> {
    let mut findings = PolicyFindings::default();
    kyverno::validate(admission, engines, of_mutation, &mut findings).await?;
    gatekeeper::evaluate(admission, engines, server, &mut findings).await?;
    Ok(findings)
}
