//! Where an engine is, and by which transport it is reached.

use super::socket::Socket;
use super::ssh::SshHost;
use super::tls::TlsHost;
use crate::http::Request;
use crate::sys::socket;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const PLAIN_PORT: u16 = 2375;
const TLS_PORT: u16 = 2376;

const PIPES: &str = "//./pipe/";

#[derive(Debug, Clone)]
pub enum Address {
    /// A unix socket, or a named pipe.
    Local(PathBuf),
    /// `host:port`
    Tcp(String),
    Tls(Arc<TlsHost>),
    Ssh(Arc<SshHost>),
}

impl Address {
    /// With a directory of certificates, `tcp://` means TLS.
    pub fn parse(text: &str, certificates: Option<&Path>) -> Result<Self, String> {
        let text = text.trim();
        let over_tcp = |host| match certificates {
            Some(directory) => {
                TlsHost::new(with_port(host, TLS_PORT), directory).map(|it| Self::Tls(it.into()))
            }
            None => Ok(Self::Tcp(with_port(host, PLAIN_PORT))),
        };
        match text.split_once("://") {
            Some(("unix", path)) => {
                std::path::absolute(path).map(Self::Local).map_err(|_| "it names no socket".into())
            }
            Some(("npipe", _)) if !cfg!(windows) => Err("only Windows has named pipes".into()),
            Some(("npipe", path)) => match path.replace('\\', "/").split_once("./pipe/") {
                Some((_, name)) => Ok(Self::Local(format!("{PIPES}{name}").into())),
                None => Err("a named pipe's address is npipe:////./pipe/NAME".into()),
            },
            Some(("tcp" | "http", host)) => over_tcp(host),
            Some(("ssh", rest)) => SshHost::parse(rest).map(|host| Self::Ssh(host.into())),
            None if text.starts_with('/') => Ok(Self::Local(text.into())),
            None => over_tcp(text),
            Some(_) => Err("an address begins with unix://, npipe://, tcp:// or ssh://".into()),
        }
    }

    /// Whether a connection would be taken. To ask that over `ssh` would cost a login.
    pub fn is_listening(&self) -> bool {
        match self {
            Self::Local(path) if socket::is_bound(path) => true,
            Self::Ssh(_) => true,
            Self::Tls(tls) => Socket::dial(&tls.host, None).is_ok(),
            _ => Socket::connect(self, None).is_ok(),
        }
    }

    /// Whether the engine cannot have our files. Plain TCP may lead to one that shares them.
    pub fn is_remote(&self) -> bool {
        match self {
            Self::Local(_) => false,
            Self::Tcp(_) => !cfg!(target_os = "linux"),
            Self::Tls(_) | Self::Ssh(_) => true,
        }
    }

    /// A proxy in front of an engine chooses by the `Host` that a request names.
    pub fn request(&self, method: &str, target: String) -> Request {
        match self {
            Self::Local(_) | Self::Ssh(_) => Request::new(method, target),
            Self::Tcp(host) => Request::to(host, method, target),
            Self::Tls(tls) => Request::to(&tls.host, method, target),
        }
    }

    /// What leads another process of ours, or the `docker` program, to the same engine.
    pub fn variables(&self) -> [(&'static str, OsString); 4] {
        let (verify, certificates) = match self {
            Self::Tls(tls) => ("1", tls.certificates.as_os_str()),
            _ => Default::default(),
        };
        [
            ("DOCKER_HOST", self.to_string().into()),
            ("DOCKER_CONTEXT", OsString::new()),
            ("DOCKER_TLS_VERIFY", verify.into()),
            ("DOCKER_CERT_PATH", certificates.into()),
        ]
    }
}

pub fn with_port(host: &str, usual: u16) -> String {
    match host.trim_end_matches('/') {
        host if host.starts_with(':') => format!("localhost{host}"),
        host if host.contains(':') && !host.ends_with(']') => host.into(),
        host => format!("{host}:{usual}"),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) if path.to_string_lossy().starts_with(PIPES) => {
                write!(out, "npipe://{}", path.display())
            }
            Self::Local(path) => write!(out, "unix://{}", path.display()),
            Self::Tcp(host) => write!(out, "tcp://{host}"),
            Self::Tls(tls) => write!(out, "tcp://{}", tls.host),
            Self::Ssh(ssh) => write!(out, "ssh://{}", ssh.text),
        }
    }
}
