//! Traces a finding from its rendered field to the Helm value or Flux variable that the user set.
//!
//! Nothing is rendered again. The evidence is the text of the template and the values themselves, and where two
//! values fit equally well no cause is given.

mod helm_key;
mod rendered_field;
mod trace;

pub(super) use self::trace::CauseTracer;
