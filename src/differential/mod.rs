//! Compares dryrun with the real Helm on generated pairs of charts. `docs/development.md` says how to run it.

mod chart;
mod compare;
mod generate;
mod objects;
mod outcome;
mod prediction;
mod real_helm;
mod recordings;
