//! `--webhook`, with the example program and with one that misbehaves on request.

mod answers;
mod exec;
mod faults;
mod isolation;
mod setup;
