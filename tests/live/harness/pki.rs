//! Certificates made for one run.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, Certificate, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::crypto::{CryptoProvider, ring};

/// A certificate for 127.0.0.1, with the new authority that signed it.
pub struct Identity {
    pub authority: Certificate,
    pub certificate: Certificate,
    pub key: KeyPair,
}

impl Identity {
    pub fn generate() -> Self {
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name
            .push(DnType::CommonName, "krm-mend test authority");
        let root_key = KeyPair::generate().unwrap();
        let authority = root.self_signed(&root_key).unwrap();

        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()])
            .and_then(|leaf| leaf.signed_by(&key, &Issuer::new(root, root_key)))
            .unwrap();
        Self {
            authority,
            certificate,
            key,
        }
    }

    /// The authority as a `caBundle` holds it.
    pub fn ca_bundle(&self) -> String {
        BASE64_STANDARD.encode(self.authority.pem())
    }
}

/// What both ends of a test connection encrypt with. ring is the lightest provider to build.
#[expect(deprecated, reason = "loopback needs no post-quantum key exchange")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}
