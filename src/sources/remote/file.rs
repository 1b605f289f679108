//! Downloads one file that a kustomization names by its URL.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use super::address::Address;
use crate::manifest::MAX_FILE_BYTES;
use crate::sources::render::{Failure, Outcome};

pub(super) async fn fetch(address: &Address, into: &Path, limit: Duration) -> Outcome<()> {
    crate::tls::ensure_provider();
    let failed = |error: reqwest::Error| {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Failure::Broken(causes.last().map(ToString::to_string).unwrap_or_default())
    };
    let client = reqwest::Client::builder().user_agent(concat!("dryrun/", env!("CARGO_PKG_VERSION")));
    let client =
        client.connect_timeout(limit.min(Duration::from_secs(10))).timeout(limit).build().map_err(failed)?;
    let mut response = client
        .get(address.as_str())
        .send()
        .await
        .and_then(reqwest::Response::error_for_status)
        .map_err(failed)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Failure::Broken(format!(
                "it is over the size limit of {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
    }
    let written = std::fs::write(into.join(address.file_name()), bytes);
    written.map_err(|error| Failure::Fatal(format!("cannot write to the cache: {error}")))
}
