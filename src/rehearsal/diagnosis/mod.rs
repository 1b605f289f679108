//! Says what each blocked workload means for the release. Nothing here does I/O.

mod admission;
mod claims;
mod diagnoser;
mod ordering;
mod room;
mod scheduling;
mod severity;
mod workloads;

pub(super) use self::diagnoser::{Diagnoser, Diagnosis};
