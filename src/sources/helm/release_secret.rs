//! The size of the Secret in which Helm records a release.

use std::io::Write;

use base64::prelude::*;
use flate2::Compression;

use super::release::Release;

/// The most data that the API server accepts in a Secret.
pub(super) const MAX_STORED_BYTES: usize = 1 << 20;

/// A cheap estimate, since measuring the real size takes another run of Helm.
pub(super) async fn may_be_too_large(release: &Release, printed: &str) -> bool {
    let files =
        release.chart.files.iter().filter(|(path, _)| !path.starts_with("charts")).map(|(_, bytes)| bytes);
    let mut rough: String = files.chain(&release.values).map(|bytes| BASE64_STANDARD.encode(bytes)).collect();
    rough.push_str(printed);
    rough.len() > MAX_STORED_BYTES / 2
        && packed_size(rough, Compression::fast()).await > MAX_STORED_BYTES * 3 / 4
}

pub(super) async fn stored_size(record: String) -> usize {
    packed_size(record, Compression::best()).await
}

/// The size after gzip and base64, which is how Helm stores a release.
async fn packed_size(text: String, level: Compression) -> usize {
    crate::blocking::run(move || {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
        let packed = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
        packed.unwrap_or_default().len().div_ceil(3) * 4
    })
    .await
}
