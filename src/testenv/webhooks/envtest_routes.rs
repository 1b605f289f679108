//! Recognises the webhooks that a Go test serves itself, through controller-runtime's envtest.
//!
//! envtest writes a new certificate to a temporary folder, and stores each webhook with a loopback `url` and that
//! certificate as its `caBundle`: <https://github.com/kubernetes-sigs/controller-runtime/blob/main/pkg/envtest/webhook.go>.
//! No manifest can know the certificate, so none can pass for such a webhook.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use base64::prelude::*;
use nix::unistd::geteuid;
use serde_json::Value;

use super::relay::{Relay, Route};
use crate::testenv::workdir;

const FOLDER_PREFIX: &str = "envtest-serving-certs-";

/// Whether a stored webhook is one of envtest's.
pub(super) enum Suite {
    None,
    /// It runs for as long as this certificate exists.
    Running(PathBuf),
    Ended,
}

/// Lets the server call a webhook of envtest, until envtest removes the certificate.
pub(super) fn admit(relay: &Relay, client_config: &Value) -> Suite {
    let url = client_config["url"].as_str().and_then(|url| url.strip_prefix("https://"));
    let Some(target) = url.and_then(|url| url.split('/').next()) else { return Suite::None };
    match address_and_certificate(target, client_config) {
        Some((address, certificate)) => {
            relay.admit(target.to_owned(), Route { address, while_exists: Some(certificate.clone()) });
            Suite::Running(certificate)
        }
        None if relay.has_route(target) => Suite::Ended,
        None => Suite::None,
    }
}

fn address_and_certificate(target: &str, client_config: &Value) -> Option<(SocketAddr, PathBuf)> {
    let address: SocketAddr = target.replace("localhost", &Ipv4Addr::LOCALHOST.to_string()).parse().ok()?;
    let bundle = BASE64_STANDARD.decode(client_config["caBundle"].as_str()?).ok()?;
    let is_same = |file: &PathBuf| {
        file.metadata().is_ok_and(|file| file.is_file() && file.uid() == geteuid().as_raw())
            && fs::read(file).is_ok_and(|certificate| !bundle.is_empty() && certificate == bundle)
    };
    let entries = fs::read_dir(workdir::parent()).ok().filter(|_| address.ip().is_loopback())?.flatten();
    let folders = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX));
    let certificate = folders.map(|folder| folder.path().join("tls.crt")).find(is_same)?;
    Some((address, certificate))
}
