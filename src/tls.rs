//! The one cryptography provider.

/// Leaves alone a provider that the program has installed already.
pub(crate) fn ensure_provider() {
    // rustls deprecates ring for lacking post-quantum key exchange. Our traffic is loopback or
    // public files with pinned digests, and ring builds without CMake.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
