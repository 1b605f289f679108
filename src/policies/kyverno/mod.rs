//! Kyverno: what its policies change in each request, and what they refuse.
//!
//! ```text
//! mutate  validate  changed             the steps that the pipeline calls
//! results  outcomes  action  field      what a result means for the document
//! evaluator  runner  batches            which requests go to the program, and which share a start of it
//! cli  output                           one start of `kyverno apply`
//! case  rewrite  lookup  context  user  what `kyverno apply` is given, since it has no cluster to ask
//! installed  loading  settings          which policies are in force, and for which requests
//! policy  exception  autogen            one policy
//! matching  match_conditions            which requests it gets, with `condition_result`
//! ```

mod action;
mod autogen;
mod batches;
mod case;
mod changed;
mod cli;
mod code;
mod condition_result;
mod context;
mod documents;
mod evaluator;
mod exception;
mod field;
mod installed;
mod language;
mod loading;
mod lookup;
mod match_conditions;
mod matching;
mod mutate;
mod outcomes;
mod output;
mod policy;
mod results;
mod rewrite;
mod runner;
mod settings;
mod state;
mod user;
mod validate;
mod wildcard;

pub(super) use self::changed::is_looked_up;
pub(crate) use self::changed::reached_by_kyverno;
pub(crate) use self::mutate::{mutate_derived, mutate_documents};
pub(crate) use self::state::KyvernoState;
pub(crate) use self::validate::validate;
