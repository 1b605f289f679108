//! Gatekeeper: the CRDs that it makes from ConstraintTemplates, and what its constraints say about each request.
//!
//! ```text
//! made_crds  crd                           before the plan: a CRD for each template
//! changes                                  `--changed`: the documents that a change of policy reaches
//! evaluate                                 after the server: the flow through the rest
//! installed  template  constraint          what the cluster holds
//! cases  matching  exemptions  expansion   which constraint sees which review
//! result_cache  batch                      the cache, and the withholding of Secret values
//! rego  cel                                the two engines
//! outcomes  field  mutators                answers, as findings
//! ```

mod action;
mod batch;
mod cases;
mod cel;
mod changes;
mod constraint;
mod crd;
mod evaluate;
mod exemptions;
mod expansion;
mod field;
mod installed;
mod inventory;
mod kinds;
mod made_crds;
mod matching;
mod mutators;
mod outcomes;
mod parameter_schema;
mod rego;
mod result_cache;
mod review;
mod template;
mod unusable;
mod wildcard;
mod words;

pub(crate) use self::cel::PolicyServer;
pub(crate) use self::changes::reached_by_constraints;
pub(crate) use self::evaluate::evaluate;
pub(crate) use self::made_crds::with_constraint_crds;
