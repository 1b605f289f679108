//! Downloads one file that a kustomization names by its URL.

use std::path::Path;
use std::time::Duration;

use super::url::RemoteUrl;
use crate::manifest::MAX_FILE_BYTES;
use crate::sources::failure::Failure;
use crate::sources::program::{ProgramError, ProgramResult};
use crate::sources::unredacted::Unredacted;

pub(super) async fn fetch(address: &RemoteUrl, into: &Path, limit: Duration) -> ProgramResult<()> {
    crate::tls::ensure_provider();
    let failed = |error| ProgramError::Refused(Unredacted::new(crate::tls::describe(error)));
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
            let message = format!("it is over the size limit of {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Failure::source_unavailable(message).into());
        }
    }
    let written = std::fs::write(into.join(address.file_name()), bytes);
    written.map_err(|error| Failure::Fatal(format!("cannot write to the cache: {error}")).into())
}
