//! Reads an earlier commit of the user's own repository, for `--base REF`.

mod checkout;
mod repository;

pub(crate) use self::checkout::{AtRevision, Checkout, require_tracked};
