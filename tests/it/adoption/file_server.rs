//! Serves a folder on loopback, in place of a download host.

use std::path::PathBuf;

use crate::support::{Host, Reply};

/// Returns its URL. It lasts as long as the tests do.
pub fn serve(folder: PathBuf) -> String {
    let read = move |path: &str| std::fs::read(folder.join(path.trim_start_matches('/')));
    Host::http(move |path, _| read(path).map_or(Reply::Status(404), Reply::Body)).url
}
