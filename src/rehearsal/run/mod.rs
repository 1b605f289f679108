//! The steps of a rehearsal. Each file adds its methods to `state::Run`.

mod base;
mod batches;
mod helm_progress;
mod rehearse;
mod release;
mod settle;
mod state;

pub(crate) use self::rehearse::{Rehearsed, rehearse};
