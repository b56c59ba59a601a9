//! TLS with a client's certificate, offered as a plain local socket.
//!
//! A TLS stream cannot be read by one thread while another writes it. So one thread of its own
//! serves it, and the rest of the engine's client deals in handles, whatever the transport.

use super::socket::{Reason, Socket};
use super::trust::{Trust, certificates};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::socket::LocalStream;
use crate::sys::wait::{self, Source};
use crate::sys::{self, socket, stream};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection};
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

const MAX_FILE: u64 = 16 << 20;
const BUFFER_SIZE: usize = 64 << 10;

#[derive(Debug)]
pub struct TlsHost {
    /// `host:port`
    pub host: String,
    /// Holds `ca.pem`, and `cert.pem` with `key.pem` if the engine asks who we are.
    pub certificates: PathBuf,
    name: ServerName<'static>,
    config: Arc<ClientConfig>,
}

impl TlsHost {
    pub fn new(host: String, certificates: &Path) -> Result<Self, String> {
        let read = |name: &str| {
            let path = certificates.join(name);
            let read = sys::read_file_within(&path, MAX_FILE);
            read.map_err(|it| format!("TLS needs {}: {}", path.display(), sys::describe(&it)))
        };
        let roots = read("ca.pem")?;
        let identity = match ["cert.pem", "key.pem"].map(|it| certificates.join(it).exists()) {
            [false, false] => None,
            _ => Some((read("cert.pem")?, read("key.pem")?)),
        };
        let identity = identity.as_ref().map(|(chain, key)| (&chain[..], &key[..]));
        let config = client_config(&Trust::Roots(roots), identity)
            .map_err(|why| format!("in {}, {why}", certificates.display()))?;
        let name = server_name(without_port(&host)).ok_or("it names no host")?;
        let certificates = std::path::absolute(certificates).unwrap_or(certificates.into());
        Ok(Self { host, certificates, name, config: config.into() })
    }

    pub fn connect<'a>(&self, stop: Option<HandleRef<'a>>) -> io::Result<Socket<'a>> {
        secure(Socket::dial(&self.host, stop)?, Arc::clone(&self.config), self.name.clone())
    }
}

/// Of `host:port`.
pub fn without_port(host: &str) -> &str {
    host.rsplit_once(':').unwrap_or_default().0
}

pub fn server_name(name: &str) -> Option<ServerName<'static>> {
    ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).ok()
}

/// The identity is a chain and its key, in PEM.
pub fn client_config(
    trust: &Trust,
    identity: Option<(&[u8], &[u8])>,
) -> Result<ClientConfig, String> {
    #[expect(deprecated, reason = "the other provider would be a second cryptographic library")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider));
    let builder = builder.with_safe_default_protocol_versions().map_err(|it| it.to_string())?;
    let builder = trust.apply(builder, &provider)?;
    let Some((chain, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    let chain = certificates(chain);
    if chain.is_empty() {
        return Err("the client's certificate is not in PEM".into());
    }
    let key = PrivateKeyDer::from_pem_slice(key).ok();
    let key = key.and_then(|key| provider.key_provider.load_private_key(key).ok());
    let key = key.ok_or("the client's key is encrypted, or is not in PEM")?;
    // The usual way would refuse a certificate of version 1, which `openssl x509 -req` makes.
    let resolver = SingleCertAndKey::from(CertifiedKey::new(chain, key));
    Ok(builder.with_client_cert_resolver(Arc::new(resolver)))
}

/// Shakes hands on a TCP connection. Ending the result's writing half sends `close_notify`.
pub fn secure<'a>(
    mut wire: Socket<'a>,
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
) -> io::Result<Socket<'a>> {
    let mut tls = ClientConnection::new(config, name).map_err(io::Error::other)?;
    while tls.is_handshaking() {
        tls.complete_io(&mut wire).map_err(|error| io::Error::other(explain(&error)))?;
    }
    tls.set_buffer_limit(None);
    let (ours, plain) = LocalStream::pair()?;
    stream::never_block(plain.as_handle())?;
    let reason = Reason::default();
    let socket = Socket::carried(ours, Arc::clone(&reason), wire.stop)?;
    let wire = wire.unbounded();
    thread::Builder::new().spawn(move || {
        if let Err(error) = carry(&mut tls, wire.as_handle(), plain.as_handle()) {
            let _ = reason.set(explain(&error));
        }
        plain.shutdown(Shutdown::Both)
    })?;
    Ok(socket)
}

fn explain(error: &io::Error) -> String {
    format!("TLS failed: {}", sys::describe(error))
}

/// Moves bytes both ways until the server has ended. Neither handle blocks.
fn carry(tls: &mut ClientConnection, wire: HandleRef, plain: HandleRef) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    let mut takes_input = true;
    let mut can_send = true;
    loop {
        let is_backed_up = match deliver(tls, plain)? {
            Delivery::Ended => return Ok(()),
            delivery => delivery == Delivery::Waiting,
        };
        let is_sending = can_send && tls.wants_write();
        let wanted = [
            (wire, !is_backed_up, is_sending),
            (plain, takes_input && can_send && !is_sending, is_backed_up),
        ];
        let wanted = wanted.into_iter().filter(|&(_, reads, writes)| reads || writes);
        let mut sources: Vec<_> =
            wanted.map(|(handle, reads, writes)| Source::new(handle, reads, writes)).collect();
        wait::first(&mut sources, None)?;
        if !is_backed_up && unless_blocked(tls.read_tls(&mut Raw(wire)))?.is_some() {
            tls.process_new_packets().map_err(io::Error::other)?;
        }
        if takes_input && can_send && !tls.wants_write() {
            match unless_blocked(stream::read(plain, &mut buffer)) {
                Ok(None) => {}
                Ok(Some(count @ 1..)) => tls.writer().write_all(&buffer[..count])?,
                Ok(Some(0)) | Err(_) => {
                    takes_input = false;
                    tls.send_close_notify();
                }
            }
        }
        if can_send && tls.wants_write() {
            // A server that has stopped reading may have said why.
            can_send = unless_blocked(tls.write_tls(&mut Raw(wire))).is_ok();
        }
    }
}

#[derive(PartialEq)]
enum Delivery {
    Done,
    /// For room in the local socket.
    Waiting,
    Ended,
}

fn deliver(tls: &mut ClientConnection, plain: HandleRef) -> io::Result<Delivery> {
    let mut reader = tls.reader();
    loop {
        let sent = match reader.fill_buf() {
            Ok([]) => return Ok(Delivery::Ended),
            Ok(bytes) => unless_blocked(socket::send(plain, bytes))?,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Delivery::Done),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return Err(io::Error::other("the connection was cut"));
            }
            Err(error) => return Err(error),
        };
        let Some(count) = sent else { return Ok(Delivery::Waiting) };
        reader.consume(count);
    }
}

fn unless_blocked(outcome: io::Result<usize>) -> io::Result<Option<usize>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}

/// A socket that is read and written without waiting.
struct Raw<'a>(HandleRef<'a>);

impl Read for Raw<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        stream::read(self.0, buffer)
    }
}

impl Write for Raw<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        socket::send(self.0, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
