//! Keys, a certificate and a token that live for one run.

use std::error::Error;

use base64::prelude::*;
use p256::pkcs8::{DecodePrivateKey, LineEnding};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
};
use serde_json::json;

use super::error::ControlPlaneError;
use crate::model::User;

pub(super) struct Credentials {
    authority: rcgen::Certificate,
    pub serving_certificate: String,
    pub serving_key: String,
    pub service_account_key: String,
    pub service_account_public_key: String,
    pub token: String,
}

impl Credentials {
    pub fn generate() -> Result<Self, ControlPlaneError> {
        Self::try_generate().map_err(|error| ControlPlaneError::Credentials(error.to_string()))
    }

    fn try_generate() -> Result<Self, Box<dyn Error>> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "dryrun authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)?;

        let mut serving = CertificateParams::new(["127.0.0.1".to_owned()])?;
        serving.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let serving_key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;

        // kube-apiserver reads an EC key for ServiceAccount tokens as SEC1, not as PKCS#8.
        let key_pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let service_account_key =
            p256::SecretKey::from_pkcs8_der(key_pair.serialized_der())?.to_sec1_pem(LineEnding::LF)?;

        let mut token = [0; 32];
        getrandom::fill(&mut token)?;
        Ok(Self {
            serving_certificate: serving.signed_by(&serving_key, &authority)?.pem(),
            serving_key: serving_key.serialize_pem(),
            authority: authority.as_ref().clone(),
            service_account_key: service_account_key.to_string(),
            service_account_public_key: key_pair.public_key_pem(),
            token: hex::encode(token),
        })
    }

    /// The configuration starts empty, so that neither the user's kubeconfig nor a proxy is used.
    pub fn client(
        &self,
        port: u16,
        adjust: impl FnOnce(&mut kube::Config),
    ) -> Result<kube::Client, ControlPlaneError> {
        crate::tls::ensure_provider();
        let url = url(port)
            .parse()
            .map_err(|error: http::uri::InvalidUri| ControlPlaneError::Credentials(error.to_string()))?;
        let mut config = kube::Config::new(url);
        config.root_cert = Some(vec![self.authority.der().to_vec()]);
        config.auth_info.token = Some(self.token.clone().into());
        adjust(&mut config);
        Ok(kube::Client::try_from(config).map_err(Box::new)?)
    }

    pub fn kubeconfig(&self, port: u16, namespace: &str) -> String {
        self.kubeconfig_as(None, port, namespace)
    }

    pub fn kubeconfig_as(&self, impersonated: Option<&User>, port: u16, namespace: &str) -> String {
        let user = match impersonated {
            Some(User { name, groups }) => json!({"token": self.token, "as": name, "as-groups": groups}),
            None => json!({"token": self.token}),
        };
        let authority = BASE64_STANDARD.encode(self.authority.pem());
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "dryrun", "cluster": {"server": url(port), "certificate-authority-data": authority}}],
            "users": [{"name": "dryrun", "user": user}],
            "contexts": [{"name": "dryrun", "context": {"cluster": "dryrun", "user": "dryrun", "namespace": namespace}}],
            "current-context": "dryrun",
        })
        .to_string()
    }
}

fn url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}
