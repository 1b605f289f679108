//! Kyverno's policies, with the real kyverno and the real server.

mod changes;
mod fixtures;
mod guards;
mod left_out;
mod matching;
mod mutation;
mod verdicts;
