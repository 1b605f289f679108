//! The serving certificate of one program. Each has an authority of its own, so a handshake tells programs apart.

use std::error::Error;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
};
use rustls::{ClientConfig, RootCertStore};

use crate::model::ServiceRef;

/// Where controller-runtime looks, below TMPDIR:
/// <https://github.com/kubernetes-sigs/controller-runtime/blob/main/pkg/webhook/server.go>
const FOLDER: &str = "k8s-webhook-server/serving-certs";

pub(super) struct Certificate {
    /// As PEM.
    pub authority: String,
    serving: String,
    key: String,
    /// Trusts only `authority`.
    pub client: Arc<ClientConfig>,
}

impl Certificate {
    pub fn generate(services: [&ServiceRef; 2]) -> Result<Self, Box<dyn Error>> {
        let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "dryrun webhook authority");
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;

        let names = services.map(host_of).into_iter().chain(["localhost", "127.0.0.1"].map(str::to_owned));
        let mut serving = CertificateParams::new(Vec::from_iter(names))?;
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = new_key()?;

        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone())?;
        let client = crate::tls::client_trusting(roots);
        Ok(Self {
            authority: authority.pem(),
            serving: serving.signed_by(&key, &authority)?.pem(),
            key: key.serialize_pem(),
            client: Arc::new(client),
        })
    }

    /// Writes the files of a TLS Secret below a private folder, and returns theirs.
    pub fn write_below(&self, private: &Path) -> io::Result<PathBuf> {
        let folder = private.join(FOLDER);
        fs::create_dir_all(&folder)?;
        for (name, contents) in
            [("tls.crt", &self.serving), ("tls.key", &self.key), ("ca.crt", &self.authority)]
        {
            fs::write(folder.join(name), contents)?;
        }
        Ok(folder)
    }
}

/// The name for which kube-apiserver verifies the certificate of a Service.
pub(super) fn host_of(service: &ServiceRef) -> String {
    format!("{}.{}.svc", service.name, service.namespace)
}
