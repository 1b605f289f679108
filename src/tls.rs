//! What all TLS clients share: the cryptography provider, and the wording of a failed download.

use std::error::Error;

/// Leaves alone a provider that the program has installed already.
pub(crate) fn ensure_provider() {
    // rustls deprecates ring for lacking post-quantum key exchange. Our traffic is loopback or
    // public files with pinned digests, and ring builds without CMake.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) fn client_trusting(roots: rustls::RootCertStore) -> rustls::ClientConfig {
    ensure_provider();
    // This builder takes the installed provider.
    #[allow(deprecated)]
    rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth()
}

/// The innermost cause, which is the one that says what happened, without the URL and its credentials.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    // rustls-platform-verifier has no error type for an empty root store, only this text.
    if cause.contains("No CA certificates were loaded") {
        return "this machine has no CA certificates; install the ca-certificates package, \
                or point SSL_CERT_FILE at a PEM file of them"
            .to_owned();
    }
    cause
}
