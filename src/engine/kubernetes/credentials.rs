//! How we prove who we are: by a certificate, a token, or what a plugin prints.

use super::text;
use crate::engine::program::Call;
use crate::engine::{tls::client_config, trust::Trust};
use crate::sys::handle::HandleRef;
use crate::sys::process::{Exit, find_host_program};
use crate::sys::{self, lock};
use jiff::{SignedDuration, Timestamp};
use rustls::ClientConfig;
use serde_json::Value;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const MAX_TOKEN: u64 = 1 << 20;

/// A token's file is replaced now and then, well before the old token expires.
const FILE_LIFETIME: SignedDuration = SignedDuration::from_secs(60);

/// A chain and its key, in PEM.
type Certificate = (Vec<u8>, Vec<u8>);

pub enum Token {
    Fixed(String),
    File(PathBuf),
    Plugin(Plugin),
}

pub struct Plugin {
    pub command: PathBuf,
    pub arguments: Vec<OsString>,
    pub variables: Vec<(String, OsString)>,
    pub install_hint: Option<String>,
}

pub struct Credentials {
    /// Whose they are, for messages.
    pub owner: String,
    certificate: Option<Certificate>,
    token: Option<Token>,
    current: Mutex<Option<Arc<Login>>>,
}

/// What a request presents.
pub struct Login {
    pub tls: Arc<ClientConfig>,
    pub token: Option<String>,
    expires: Option<Timestamp>,
}

impl Credentials {
    pub fn new(owner: String, certificate: Option<Certificate>, token: Option<Token>) -> Self {
        Self { owner, certificate, token, current: Mutex::default() }
    }

    /// Requests that are made at once share one run of a plugin.
    pub fn login(&self, trust: &Trust, stop: Option<HandleRef>) -> Result<Arc<Login>, String> {
        let mut current = lock(&self.current);
        current.take_if(|login| login.expires.is_some_and(|time| time <= Timestamp::now()));
        match &*current {
            Some(login) => Ok(Arc::clone(login)),
            None => Ok(Arc::clone(current.insert(self.obtain(trust, stop)?.into()))),
        }
    }

    /// For one that the server has refused. Says whether the next may differ.
    pub fn discard(&self, refused: &Arc<Login>) -> bool {
        lock(&self.current).take_if(|login| Arc::ptr_eq(login, refused));
        matches!(self.token, Some(Token::File(_) | Token::Plugin(_)))
    }

    fn obtain(&self, trust: &Trust, stop: Option<HandleRef>) -> Result<Login, String> {
        let mut certificate = self.certificate.clone();
        let (token, expires) = match &self.token {
            None => (None, None),
            Some(Token::Fixed(token)) => (Some(token.clone()), None),
            Some(Token::File(path)) => {
                let bytes = sys::read_file_within(path, MAX_TOKEN).map_err(|error| {
                    format!("cannot read {}: {}", path.display(), sys::describe(&error))
                })?;
                let token = String::from_utf8_lossy(&bytes).replace('\u{feff}', "");
                (Some(token), Timestamp::now().checked_add(FILE_LIFETIME).ok())
            }
            Some(Token::Plugin(plugin)) => {
                let status = plugin.run(stop)?;
                let field = |name| text(&status[name]);
                let pair = field("clientCertificateData").zip(field("clientKeyData"));
                certificate = pair.map(|(chain, key)| (chain.into(), key.into()));
                let expires = field("expirationTimestamp").and_then(|time| time.parse().ok());
                (field("token").map(String::from), expires)
            }
        };
        let identity = certificate.as_ref().map(|(chain, key)| (&chain[..], &key[..]));
        let token = token.map(|token| token.trim().into());
        Ok(Login { tls: client_config(trust, identity)?.into(), token, expires })
    }
}

impl Plugin {
    /// Gives the `status` of its `ExecCredential`. It may ask on stderr for a login in a browser.
    fn run(&self, stop: Option<HandleRef>) -> Result<Value, String> {
        let name = format!("the credential plugin `{}`", self.command.display());
        let path = find_host_program(&self.command).ok_or_else(|| match &self.install_hint {
            Some(hint) => format!("{name} is not installed: {}", hint.trim()),
            None => format!("{name} is not installed"),
        })?;
        let variables: Vec<_> =
            self.variables.iter().map(|(name, value)| (name.as_str(), value.clone())).collect();
        let call = Call { path, arguments: &self.arguments, variables: &variables, input: "" };
        let mut answer = Vec::new();
        match call.run(&mut answer, &mut std::io::stderr(), stop) {
            Ok(Exit::Code(0)) => {}
            Ok(exit) => return Err(format!("{name} ended with status {}", exit.status())),
            Err(error) => return Err(format!("cannot run {name}: {}", sys::describe(&error))),
        }
        let status = serde_json::from_slice::<Value>(&answer).unwrap_or_default()["status"].clone();
        match text(&status["token"]).or(text(&status["clientKeyData"])) {
            Some(_) => Ok(status),
            None => Err(format!("{name} printed no ExecCredential with a token or a certificate")),
        }
    }
}
