//! Tests through the command line, on the real server. Run them with `ci/test`.

mod support;

mod admission;
mod adoption;
mod appliers;
mod binaries;
mod cache;
mod cases;
mod client_apply;
mod cluster_state;
mod compat;
mod controllers;
mod faults;
mod findings;
mod folders;
mod gatekeeper;
mod git_base;
mod images;
mod kinds;
mod kyverno;
mod main_job;
mod proof;
mod rehearsal;
mod render;
mod rights;
mod rule_pages;
mod secrets;
mod shortcuts;
mod supervisor;
mod upgrades;
mod watch;
mod webhook;
