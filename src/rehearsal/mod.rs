//! `--rehearse`: applies the base and the release for real, to a cluster with controllers and a scheduler.
//!
//! Start in `run/settle.rs`, which has the loop. `docs/rehearsal.md` says what users see.
//!
//! | Step | Modules | I/O |
//! |---|---|---|
//! | Say what is applied, and when | `checked_inputs`, `entry`, `apply_order`, `stored_form`, `assumed_objects` | no |
//! | Apply it | `cluster`, `writer`, `helm`, `overrides`, `delays` | yes |
//! | See what the cluster does | `observer`, `snapshot`, `objects`, `blockers`, `recheck` | yes |
//! | Say what that means | `progress`, `history`, `demands`, `placement`, `diagnosis`, `placement_warnings`, `endless_hook`, `pending_ordinal` | no |
//! | Word the findings | `conclusion`, `notes`, `wording`, `fields`, `controller_messages` | no |

mod apply_order;
mod assumed_objects;
mod blockers;
mod checked_inputs;
mod cluster;
mod conclusion;
mod controller_messages;
mod delays;
mod demands;
mod diagnosis;
mod endless_hook;
mod entry;
mod fields;
mod helm;
mod history;
mod notes;
mod objects;
mod observer;
mod overrides;
mod pending_ordinal;
mod placement;
mod placement_warnings;
mod progress;
mod recheck;
mod run;
mod snapshot;
mod stored_form;
mod wording;
mod writer;

pub(crate) use self::cluster::{RehearsalCluster, nodes_for};
pub(crate) use self::notes::on_operators;
pub(crate) use self::run::{Rehearsed, rehearse};
