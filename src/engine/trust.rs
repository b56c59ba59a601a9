//! Which servers a TLS client believes.

use rustls::client::WantsClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    WantsVerifier,
};
use std::sync::Arc;

pub enum Trust {
    /// Only these, in PEM.
    Roots(Vec<u8>),
    /// The system's roots, or else Mozilla's.
    System,
    Anyone,
}

impl Trust {
    pub fn apply(
        &self,
        builder: ConfigBuilder<ClientConfig, WantsVerifier>,
        provider: &CryptoProvider,
    ) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, String> {
        let mut store = RootCertStore::empty();
        match self {
            Self::Roots(pem) => {
                if store.add_parsable_certificates(certificates(pem)).0 == 0 {
                    return Err("the file of the authority holds no certificate".into());
                }
            }
            Self::System => {
                match crate::web::SYSTEM_BUNDLES.iter().find_map(|it| std::fs::read(it).ok()) {
                    Some(pem) => _ = store.add_parsable_certificates(certificates(&pem)),
                    None => store.roots = webpki_roots::TLS_SERVER_ROOTS.into(),
                }
            }
            Self::Anyone => {
                let verifier = AnyCertificate(provider.signature_verification_algorithms);
                return Ok(builder
                    .dangerous()
                    .with_custom_certificate_verifier(Arc::new(verifier)));
            }
        }
        Ok(builder.with_root_certificates(store))
    }
}

pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// Asks only that the server has the key of the certificate that it shows.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
