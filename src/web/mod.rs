//! The one HTTP and HTTPS client: redirects, logins and cookies.
//!
//! ureq makes the connections, and [`crate::http`] frames the messages on them. ureq's own framing
//! would change the case of headers, refuse some valid replies, and take a reset for a body's end.

mod connection;
mod cookies;
mod error;
mod exchange;
mod login;
mod message;
mod proxy;
mod tls;
pub mod url;

pub use error::{Cause, Error};
pub use login::{Authentication, Login, Netrc};
pub use message::{Body, Head, Payload, Piece, Request, Response};
pub use tls::{Identity, Roots, SYSTEM_BUNDLES};
pub use ureq::config::IpFamily;

use exchange::Exchange;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use url::Parts;

const USER_AGENT: &str = concat!("ivk/", env!("CARGO_PKG_VERSION"));
/// The longest body of a redirect that is read in order to keep its connection.
const MAX_DRAINED: u64 = 64 << 10;

/// Its clones share its connections and cookies.
#[derive(Clone)]
pub struct Client {
    pub proxies: proxy::Proxies,
    pub tls: tls::Tls,
    pub addresses: IpFamily,
    /// Every request goes to this socket, whatever host it names.
    pub local_socket: Option<PathBuf>,
    /// How many redirects to follow. With `None`, a redirect is the answer.
    pub redirects: Option<u32>,
    /// Refuses a redirect to plain HTTP.
    pub https_only: bool,
    pub authentication: Authentication,
    pub netrc: Netrc,
    pub cookies: Option<Arc<Mutex<cookies::Cookies>>>,
    pub connect_timeout: Option<Duration>,
    /// The longest silence.
    pub idle_timeout: Option<Duration>,
    /// For a request with its redirects and its body.
    pub total_timeout: Option<Duration>,
    connections: Arc<connection::Connections>,
}

/// A step on the way to a response.
pub enum Event<'e> {
    Connected(&'e Parts<'e>),
    Reused(&'e Parts<'e>),
    /// The head of a request.
    Sent(&'e [u8]),
    /// The status of a response, and its head as the server wrote it.
    Received(u16, &'e [u8]),
}

impl Client {
    /// Takes the variables for proxies and roots from the given environment.
    pub fn new(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&str]| {
            names.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
        };
        let bundle = first(&["CURL_CA_BUNDLE", "SSL_CERT_FILE"]);
        Self {
            proxies: proxy::Proxies::from_variables(&first),
            tls: tls::Tls {
                roots: bundle.map_or(Roots::System, |path| Roots::File(path.into())),
                directories: first(&["SSL_CERT_DIR"])
                    .iter()
                    .flat_map(std::env::split_paths)
                    .collect(),
                ..Default::default()
            },
            addresses: IpFamily::Any,
            local_socket: None,
            redirects: Some(20),
            https_only: false,
            authentication: Authentication::default(),
            netrc: Netrc::default(),
            cookies: None,
            connect_timeout: Some(Duration::from_secs(300)),
            idle_timeout: None,
            total_timeout: None,
            connections: Arc::default(),
        }
    }

    /// Makes the requests of this client and its clones fail, from any thread.
    pub fn abort(&self) {
        self.connections.abort();
    }

    /// Leaves its connections to its clones, and goes on with others.
    pub fn renew(&mut self) {
        self.connections = Arc::default();
    }

    /// Any status is a response.
    pub fn send(&self, request: Request) -> Result<Response, Error> {
        self.send_observed(request, &mut |_| ())
    }

    pub fn send_observed(
        &self,
        mut request: Request,
        observe: &mut dyn FnMut(Event<'_>),
    ) -> Result<Response, Error> {
        let deadline = self.total_timeout.map(|total| Instant::now() + total);
        let first_url = request.url.clone();
        let first = parse(&first_url)?;
        request.login = request.login.or(first.user.map(Login::decode));
        let mut redirects = 0;
        loop {
            let url = parse(&request.url)?;
            let answered = self.log_in(&request, &url, &first, deadline, observe);
            let mut response = answered.map_err(|error| {
                Error::new(error.cause, format!("{}: {}", url.authority, error.message))
            })?;
            response.head.redirects = redirects;
            let (Some(limit), Some(next)) = (self.redirects, &response.head.location) else {
                return Ok(response);
            };
            if redirects == limit {
                return Err(Error::new(Cause::Redirects, format!("more than {limit} redirects")));
            } else if self.https_only && url::scheme(next).as_deref() != Some("https") {
                return Err(Error::new(Cause::Forbidden, "a redirect leaves https"));
            }
            redirects += 1;
            request.url = next.clone();
            let status = response.head.status;
            if (request.method == "POST" && matches!(status, 301 | 302))
                || (status == 303 && request.method != "HEAD")
            {
                request.method = "GET";
                request.body = None;
            }
            drain(response);
        }
    }

    /// Sends a request, and once more if the server asks for a password that we have for it.
    fn log_in(
        &self,
        request: &Request,
        url: &Parts<'_>,
        first: &Parts<'_>,
        deadline: Option<Instant>,
        observe: &mut dyn FnMut(Event<'_>),
    ) -> Result<Response, Error> {
        let is_trusted = url.server() == first.server();
        // A password that waits to be asked for also follows its host to HTTPS.
        let is_upgrade = self.authentication != Authentication::Unasked
            && url.is_https
            && url.host.eq_ignore_ascii_case(first.host);
        let named = request
            .login
            .clone()
            .filter(|_| is_trusted || is_upgrade)
            .or(url.user.map(Login::decode));
        let login = match named {
            Some(login) if !login.password.is_empty() => Some(login),
            named => self
                .netrc
                .find(url.host, named.as_ref().map(|login| &login.user[..]))
                .cloned()
                .or(named),
        };
        let is_unasked = self.authentication == Authentication::Unasked;
        let authorization = login.as_ref().filter(|_| is_unasked).map(Login::basic);
        let mut exchange =
            Exchange { client: self, request, url, authorization, is_trusted, deadline };
        let response = exchange.run(observe)?;
        let Some(login) = login.filter(|_| response.head.status == 401 && !is_unasked) else {
            return Ok(response);
        };
        exchange.authorization = login.answer(
            &response.head.headers,
            self.authentication,
            request.sent_method(),
            url.target,
        );
        if exchange.authorization.is_none() {
            return Ok(response);
        }
        drain(response);
        exchange.run(observe)
    }
}

fn parse(url: &str) -> Result<Parts<'_>, Error> {
    match url::scheme(url).as_deref() {
        Some("http" | "https") | None => {
            Parts::of(url).ok_or(Error::new(Cause::Url, "malformed URL"))
        }
        Some(other) => {
            Err(Error::new(Cause::Unsupported, format!("the protocol {other} is not supported")))
        }
    }
}

/// Reads a short body that nobody wants, so that its connection can be kept.
fn drain(response: Response) {
    let length = response.head.headers.get("Content-Length").and_then(|length| length.parse().ok());
    if response.body.keeper.is_some() && length.is_some_and(|length: u64| length < MAX_DRAINED) {
        // If this fails, the next request opens another.
        let _ = io::copy(&mut response.body.take(MAX_DRAINED), &mut io::sink());
    }
}
