//! Why a request got no whole answer.

use crate::sys::describe;
use std::fmt;
use std::io::{self, ErrorKind};

/// The kinds for which curl has statuses of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Url,
    /// A protocol that the settings forbid.
    Forbidden,
    /// A protocol or a kind of proxy that this client lacks.
    Unsupported,
    Lookup,
    Connect,
    Timeout,
    Certificate,
    Roots,
    Tls,
    Redirects,
    NoReply,
    /// The reply is not HTTP as this client knows it.
    Malformed,
    Truncated,
    Receive,
}

#[derive(Debug)]
pub struct Error {
    pub cause: Cause,
    /// It never holds a whole URL, in which there may be a password or a token.
    pub message: String,
}

impl Error {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }

    /// `early_end` is what it means at this point if the server closes the connection.
    pub fn of_io(error: &io::Error, early_end: Cause) -> Self {
        let inner = error.get_ref();
        if let Some(error) = inner.and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            return error.into();
        } else if let Some(error) = inner.and_then(|inner| inner.downcast_ref::<ureq::Error>()) {
            return error.into();
        }
        let cause = match error.kind() {
            ErrorKind::UnexpectedEof => {
                return Self::new(early_end, "the server closed the connection early");
            }
            ErrorKind::TimedOut | ErrorKind::WouldBlock => {
                return Self::new(Cause::Timeout, "timed out");
            }
            ErrorKind::ConnectionRefused
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::AddrNotAvailable => Cause::Connect,
            ErrorKind::InvalidData => Cause::Malformed,
            _ => Cause::Receive,
        };
        Self::new(cause, describe(error))
    }
}

impl From<&rustls::Error> for Error {
    fn from(error: &rustls::Error) -> Self {
        let is_certificate = matches!(error, rustls::Error::InvalidCertificate(_));
        Self::new(if is_certificate { Cause::Certificate } else { Cause::Tls }, error.to_string())
    }
}

impl From<&ureq::Error> for Error {
    fn from(error: &ureq::Error) -> Self {
        let cause = match error {
            // Only a handshake or a proxy can end before a request is sent.
            ureq::Error::Io(error) => return Self::of_io(error, Cause::Tls),
            ureq::Error::Rustls(error) => return error.into(),
            ureq::Error::Timeout(_) => return Self::new(Cause::Timeout, "timed out"),
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                return Self::new(Cause::Url, "malformed URL");
            }
            ureq::Error::HostNotFound | ureq::Error::InvalidProxyUrl => Cause::Lookup,
            ureq::Error::ConnectionFailed => Cause::Connect,
            ureq::Error::Tls(_) => Cause::Tls,
            _ => Cause::Receive,
        };
        Self::new(cause, error.to_string())
    }
}

impl From<ureq::Error> for Error {
    fn from(error: ureq::Error) -> Self {
        (&error).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
