//! Whom a client trusts, and how it proves who it is.

use super::error::{Cause, Error};
use std::path::{Path, PathBuf};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};

/// Where distributions keep their bundle of roots.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const MAX_BUNDLE: u64 = 16 << 20;

#[derive(Clone, Default)]
pub struct Tls {
    pub roots: Roots,
    /// More roots, in PEM.
    pub added: Vec<u8>,
    /// Each file in these may hold more roots.
    pub directories: Vec<PathBuf>,
    pub trusts_anyone: bool,
    pub identity: Option<Identity>,
    pub needs_version_1_3: bool,
}

#[derive(Clone, Default)]
pub enum Roots {
    /// The system's, or else Mozilla's.
    #[default]
    System,
    File(PathBuf),
    Pem(Vec<u8>),
}

/// A client's certificate and key.
#[derive(Clone)]
pub struct Identity(ClientCert);

impl Identity {
    /// `None` unless both are in PEM, and the key is not encrypted.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Option<Self> {
        let chain = certificates(chain)?;
        Some(Self(ClientCert::new_with_certs(&chain, PrivateKey::from_pem(key).ok()?)))
    }
}

impl Tls {
    pub(super) fn config(&self) -> Result<TlsConfig, Error> {
        #[expect(deprecated, reason = "the other provider would be a second cryptographic library")]
        let mut provider = rustls::crypto::ring::default_provider();
        if self.needs_version_1_3 {
            provider.cipher_suites.retain(|suite| suite.tls13().is_some());
        }
        Ok(TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider.into())
            .disable_verification(self.trusts_anyone)
            .root_certs(if self.trusts_anyone { RootCerts::WebPki } else { self.trusted()? })
            .client_cert(self.identity.clone().map(|identity| identity.0))
            .build())
    }

    fn trusted(&self) -> Result<RootCerts, Error> {
        let empty =
            || Error::new(Cause::Roots, "the file of roots is unreadable or has no certificate");
        let mut roots = match &self.roots {
            Roots::System => {
                SYSTEM_BUNDLES.iter().find_map(|path| read(path.as_ref())).unwrap_or_default()
            }
            Roots::File(path) => read(path).ok_or_else(empty)?,
            Roots::Pem(pem) => certificates(pem).ok_or_else(empty)?,
        };
        if !self.added.is_empty() {
            roots.extend(certificates(&self.added).ok_or_else(empty)?);
        }
        let entries = self.directories.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let files = entries.map(|entry| entry.path()).filter(|path| path.is_file());
        roots.extend(files.filter_map(|path| read(&path)).flatten());
        Ok(if roots.is_empty() { RootCerts::WebPki } else { RootCerts::Specific(roots.into()) })
    }
}

fn read(path: &Path) -> Option<Vec<Certificate<'static>>> {
    certificates(&crate::sys::read_file_within(path, MAX_BUNDLE).ok()?)
}

fn certificates(pem: &[u8]) -> Option<Vec<Certificate<'static>>> {
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    let certificates: Vec<_> = ureq::tls::parse_pem(pem).filter_map(certificate).collect();
    (!certificates.is_empty()).then_some(certificates)
}
