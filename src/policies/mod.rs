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
use crate::manifest::{Object, inventory_kinds};
use crate::model::Inputs;

/// The chosen desired documents, and those that a policy looks up, since it reads them with the server's defaults.
pub(crate) fn with_context(is_chosen: &[bool], inputs: &Inputs) -> Vec<bool> {
    let (synced, is_looked_up) = (inventory_kinds(inputs.objects()), kyverno::is_looked_up(inputs));
    let is_read = |object: &Object| synced.contains(&object.kind) || is_looked_up(object);
    let is_needed = is_chosen.contains(&true);
    let documents = inputs.desired.documents.iter().zip(is_chosen);
    documents.map(|(one, is_chosen)| *is_chosen || (is_needed && one.object().is_some_and(is_read))).collect()
}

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
