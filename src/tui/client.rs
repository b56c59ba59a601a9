//! Sends a prompt to the server of the `ivk -i` that runs this script, and waits for the answer.

use crate::sys::socket::LocalStream;
use std::env;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::Uri;

use super::protocol::{self, Answer, MAX_BODY};
use super::{ADDRESS_VARIABLE, SOCKET_VARIABLE, TOKEN_VARIABLE, text};
use crate::error::{Context, Error, Result};
use crate::http::{Request, Response};
use crate::web;

/// Only reaching the server has a deadline: the user may think for as long as they like.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Client {
    url: String,
    authorization: String,
    socket: Option<PathBuf>,
}

impl Client {
    /// The client of the server that the environment names, if it names one.
    pub fn from_environment() -> Option<Self> {
        let url = env::var(ADDRESS_VARIABLE).ok()?;
        let token = env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty())?;
        let socket = env::var_os(SOCKET_VARIABLE).filter(|path| !path.is_empty()).map(Into::into);
        let is_http = url.starts_with("http://") || url.starts_with("https://");
        is_http.then(|| Self { url, authorization: format!("Bearer {token}"), socket })
    }

    pub fn is_on_this_machine(&self) -> bool {
        let uri = self.url.parse::<Uri>().unwrap_or_default();
        self.socket.is_some() || matches!(uri.host(), Some("127.0.0.1" | "localhost" | "[::1]"))
    }

    /// Whether the server sees the same files as we do.
    pub fn shares_files(&self) -> bool {
        self.socket.is_none() && self.is_on_this_machine()
    }

    pub fn ask(&self, component: &str, options: Value) -> Result<Answer> {
        let mut request = json!({"component": component});
        request["options"] = options;
        let request = request.to_string();
        if request.len() > MAX_BODY {
            let limit = MAX_BODY >> 20;
            return Err(Error::new(format!("a prompt under -i exceeds the limit of {limit} MiB")));
        }
        let sent = match &self.socket {
            Some(path) => self.post_to_socket(path, request.as_bytes()),
            None => self.post(request.as_bytes()),
        };
        let (status, body) = sent.context(|| format!("failed to send request to {}", self.url))?;
        if status != 200 {
            let said = text::label(String::from_utf8_lossy(&body).trim());
            return Err(Error::new(format!(
                "server error ({status}): {}",
                text::truncate(&said, 200)
            )));
        }
        let reply = serde_json::from_slice(&body).map_err(|_| Error::new("the reply is not JSON"));
        let answer = reply.and_then(|reply| protocol::answer(component, &reply));
        answer.map_err(|error| Error::new(format!("TUI server error: {error}")))
    }

    /// The token must reach this server alone, so proxies and redirects are ignored.
    fn post(&self, body: &[u8]) -> io::Result<(u16, Vec<u8>)> {
        let mut client = web::Client::new(&|_| None);
        client.redirects = None;
        client.connect_timeout = Some(CONNECT_TIMEOUT);
        let mut request = web::Request::get(format!("{}/tui", web::url::origin(&self.url)));
        request.method = "POST";
        request.body = Some(web::Payload::new("application/json", body));
        for (name, value) in self.headers() {
            request.add_header(name, value);
        }
        let response = client.send(request).map_err(io::Error::other)?;
        Ok((response.head.status, crate::sys::read_within(response.body, MAX_BODY as u64)?))
    }

    fn post_to_socket(&self, path: &Path, body: &[u8]) -> io::Result<(u16, Vec<u8>)> {
        let mut stream = BufReader::new(LocalStream::connect(path)?);
        let mut request = Request::new("POST", "/tui");
        for (name, value) in self.headers() {
            request = request.header(name, value);
        }
        request.send(stream.get_mut(), body)?;
        let response = Response::read(&mut stream)?;
        Ok((response.status, response.body(stream)?.read_all(MAX_BODY)?))
    }

    fn headers(&self) -> [(&'static str, &str); 2] {
        [("authorization", &self.authorization), ("content-type", "application/json")]
    }
}
