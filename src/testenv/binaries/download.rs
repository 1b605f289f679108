//! Streams one URL to a file, hashing on the way.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::{Client, StatusCode, Url};

use super::digest::{Algorithm, Digest, Hasher};
use super::error::BinariesError;
use crate::progress::{Event, Progress};
use crate::tls;

const ATTEMPTS: u32 = 3;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(20);
const WHOLE_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const MAX_BYTES: u64 = 1 << 30;

pub(super) struct Downloader<'a> {
    url: Url,
    timeout: Duration,
    progress: &'a Progress,
}

enum Failure {
    Transient(BinariesError),
    Permanent(BinariesError),
}

impl<'a> Downloader<'a> {
    pub fn new(
        official: &Url,
        mirror: Option<&str>,
        timeout: Duration,
        progress: &'a Progress,
    ) -> Result<Self, BinariesError> {
        let mirrored = |mirror: &str| {
            let mut url = Url::parse(mirror).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
            url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), official.path()));
            Some(url)
        };
        let url = mirror.map_or_else(|| Some(official.clone()), mirrored).ok_or(BinariesError::Mirror)?;
        Ok(Self { url, timeout, progress })
    }

    /// The URL without the credentials that a mirror's URL may carry.
    pub fn shown_url(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    pub async fn save(&self, path: &Path, algorithm: Algorithm) -> Result<Digest, BinariesError> {
        tls::ensure_provider();
        let client = Client::builder()
            .user_agent(concat!("dryrun/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT.min(self.timeout))
            .read_timeout(STALL_TIMEOUT.min(self.timeout))
            .timeout(WHOLE_TIMEOUT)
            .build()
            .map_err(|error| self.failed(tls::describe(error)))?;
        let mut attempt = 1;
        loop {
            match self.attempt(&client, path, algorithm).await {
                Ok(digest) => return Ok(digest),
                Err(Failure::Transient(_)) if attempt < ATTEMPTS => {}
                Err(Failure::Transient(error) | Failure::Permanent(error)) => return Err(error),
            }
            tokio::time::sleep(Duration::from_millis(250) * attempt).await;
            attempt += 1;
        }
    }

    async fn attempt(&self, client: &Client, path: &Path, algorithm: Algorithm) -> Result<Digest, Failure> {
        let interrupted = |error: reqwest::Error| {
            Failure::Transient(match error.is_connect() {
                true => BinariesError::Unreachable { url: self.shown_url(), cause: tls::describe(error) },
                false => self.failed(tls::describe(error)),
            })
        };
        // A firewall may take the connection and then say nothing.
        let silent = |error: reqwest::Error| match error.is_timeout() {
            true => Failure::Transient(BinariesError::Unreachable {
                url: self.shown_url(),
                cause: tls::describe(error),
            }),
            false => interrupted(error),
        };
        let mut response = client.get(self.url.clone()).send().await.map_err(silent)?;
        let status = response.status();
        if !status.is_success() {
            let error = self.failed(format!("the host answered {status}"));
            let is_transient = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            return Err(if is_transient { Failure::Transient(error) } else { Failure::Permanent(error) });
        }
        let unwritable = |error| Failure::Permanent(BinariesError::cache(path)(error));
        let mut file = File::create(path).map_err(unwritable)?;
        let mut hasher = Hasher::new(algorithm);
        let name = self.url.path().rsplit('/').next().unwrap_or_default();
        let (mut done, total) = (0, response.content_length());
        while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
            done += chunk.len() as u64;
            if done > MAX_BYTES {
                return Err(Failure::Permanent(self.failed("it is larger than 1 GiB".into())));
            }
            hasher.update(&chunk);
            file.write_all(&chunk).map_err(unwritable)?;
            self.progress.send(Event::Downloading { name, done, total });
        }
        Ok(hasher.finish())
    }

    fn failed(&self, cause: String) -> BinariesError {
        BinariesError::Download { url: self.shown_url(), cause }
    }
}
