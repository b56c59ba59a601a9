//! The address of an API server, and the way to it.

use crate::engine::address::with_port;
use crate::engine::socket::Socket;
use crate::engine::{tls, trust::Trust};
use crate::http::{Request, Response};
use crate::sys::handle::HandleRef;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use std::io::{self, BufReader};
use std::sync::Arc;
use std::time::Duration;

pub struct Server {
    pub url: String,
    /// As the URL has it.
    authority: String,
    /// `host:port`
    host: String,
    /// What comes before the API's own paths.
    prefix: String,
    /// `None` for plain HTTP, as `kubectl proxy` serves it.
    name: Option<ServerName<'static>>,
    pub trust: Trust,
    /// The `host:port` of an HTTP proxy.
    proxy: Option<String>,
}

impl Server {
    /// `name` is the one that its certificate must have, if that is not the URL's.
    pub fn new(url: &str, name: Option<&str>, trust: Trust) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
        let (authority, prefix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let invalid = || format!("`{url}` is not the URL of a server");
        let port = match scheme {
            _ if url.contains(|c: char| c <= ' ' || "@?#".contains(c)) => return Err(invalid()),
            "https" => 443,
            "http" => 80,
            _ => return Err(invalid()),
        };
        let host = with_port(authority, port);
        let name =
            tls::server_name(name.unwrap_or(tls::without_port(&host))).ok_or_else(invalid)?;
        Ok(Self {
            url: url.into(),
            authority: authority.into(),
            host,
            prefix: prefix.trim_end_matches('/').into(),
            name: (scheme == "https").then_some(name),
            trust,
            proxy: None,
        })
    }

    pub fn use_proxy(&mut self, url: &str) -> Result<(), String> {
        let host = url.strip_prefix("http://").filter(|host| !host.contains('@'));
        let host = host.ok_or("`proxy-url` can only be an http:// proxy that needs no login")?;
        self.proxy = Some(with_port(host, 80));
        Ok(())
    }

    pub fn is_encrypted(&self) -> bool {
        self.name.is_some()
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::to(&self.authority, method, format!("{}{path}", self.prefix))
    }

    pub fn connect<'a>(
        &self,
        config: &Arc<ClientConfig>,
        stop: Option<HandleRef<'a>>,
        timeout: Duration,
    ) -> io::Result<Socket<'a>> {
        let mut socket = Socket::dial(self.proxy.as_ref().unwrap_or(&self.host), stop)?;
        socket.timeout = Some(timeout);
        if self.proxy.is_some() {
            Request::to(&self.host, "CONNECT", &self.host).write(&mut socket, b"")?;
            let Response { status, reason, .. } = Response::read(&mut BufReader::new(&mut socket))?;
            if status != 200 {
                return Err(io::Error::other(format!("the proxy answers {status} {reason}")));
            }
        }
        if let Some(name) = &self.name {
            socket = tls::secure(socket, Arc::clone(config), name.clone())?;
            socket.timeout = Some(timeout);
        }
        Ok(socket)
    }
}
