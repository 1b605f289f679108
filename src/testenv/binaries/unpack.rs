//! Takes one file out of a `.tar.gz`.

use std::fs::File;
use std::io;
use std::path::Path;

use flate2::read::GzDecoder;

/// No path from the archive is ever written to.
pub(super) fn member(archive: &Path, member: &str, destination: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(archive)?));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        let is_wanted = path.strip_prefix(".").unwrap_or(&path) == Path::new(member);
        if is_wanted && entry.header().entry_type().is_file() {
            return io::copy(&mut entry, &mut File::create(destination)?).map(drop);
        }
    }
    Err(io::Error::other("the archive has no such file"))
}
