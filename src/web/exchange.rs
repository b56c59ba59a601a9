//! One request and the head of its response, on a kept connection or a new one.

use super::connection::Connection;
use super::error::{Cause, Error};
use super::login::Login;
use super::message::{Body, Head, Request, Response};
use super::url::{self, Parts};
use super::{Client, Event, USER_AGENT};
use crate::http::{self, Headers};
use crate::sys::lock;
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::time::Instant;

pub struct Exchange<'e> {
    pub client: &'e Client,
    pub request: &'e Request,
    pub url: &'e Parts<'e>,
    pub authorization: Option<String>,
    /// It goes to the server that the caller named, and so may carry the caller's secrets.
    pub is_trusted: bool,
    pub deadline: Option<Instant>,
}

impl Exchange<'_> {
    pub fn run(&self, observe: &mut dyn FnMut(Event<'_>)) -> Result<Response, Error> {
        let client = self.client;
        let proxy =
            if client.local_socket.is_some() { None } else { client.proxies.choose(self.url)? };
        let head = self.head(proxy.as_deref());
        if let Some(mut kept) = client.connections.reuse(&self.url.server()) {
            observe(Event::Reused(self.url));
            kept.deadline = self.deadline;
            match self.converse(kept, &head, observe) {
                // The server may have closed it at that moment.
                Err(error)
                    if matches!(error.cause, Cause::NoReply | Cause::Receive)
                        && self.request.is_safe() => {}
                answered => return answered,
            }
        }
        let connection = Connection::open(client, self.url, proxy.as_deref(), self.deadline)?;
        observe(Event::Connected(self.url));
        self.converse(connection, &head, observe)
    }

    fn head(&self, proxy: Option<&str>) -> http::Request {
        let Self { request, url, .. } = self;
        // A proxy sees the request itself only where there is no tunnel.
        let proxy = proxy.and_then(Parts::of).filter(|_| !url.is_https);
        let length = request.body.as_ref().map(|body| body.length());
        let cookies = self.client.cookies.as_ref().and_then(|cookies| lock(cookies).header(url));
        let is_private = |name: &str| {
            ["Authorization", "Cookie", "Host"]
                .iter()
                .any(|private| private.eq_ignore_ascii_case(name))
        };
        let is_of_body = |name: &str| {
            ["Content-Length", "Transfer-Encoding"]
                .iter()
                .any(|field| field.eq_ignore_ascii_case(name))
        };
        let given: Vec<_> = (request.headers.iter())
            .filter(|(name, _)| self.is_trusted || !is_private(name))
            .filter(|(name, value)| {
                request.body.is_some() || !is_of_body(name) || value.as_deref() == Some("0")
            })
            .collect();
        let is_given = |name: &str| given.iter().any(|field| field.0.eq_ignore_ascii_case(name));
        let own = [
            ("Host", Some(url.host_header().into())),
            (
                "Proxy-Authorization",
                proxy.as_ref().and_then(|proxy| proxy.user).map(|user| Login::decode(user).basic()),
            ),
            ("Authorization", self.authorization.clone()),
            ("User-Agent", Some(USER_AGENT.into())),
            ("Accept", Some("*/*".into())),
            ("Cookie", cookies),
            (
                "Content-Length",
                length.filter(|_| !is_given("Transfer-Encoding")).map(|length| length.to_string()),
            ),
            ("Content-Type", request.body.as_ref().and_then(|body| body.content_type.clone())),
        ];
        let own = own.iter().filter(|field| !is_given(field.0)).map(|(name, value)| (*name, value));
        let target = match proxy {
            Some(_) => format!("http://{}{}", url.host_header(), url.target),
            None => url.target.into(),
        };
        let mut head = http::Request {
            method: request.sent_method().into(),
            target,
            headers: Headers::default(),
        };
        for (name, value) in own.chain(given.iter().map(|(name, value)| (&name[..], value))) {
            if let Some(value) = value {
                head = head.header(name, value);
            }
        }
        head
    }

    fn converse(
        &self,
        mut connection: Connection,
        head: &http::Request,
        observe: &mut dyn FnMut(Event<'_>),
    ) -> Result<Response, Error> {
        let mut text = Vec::new();
        head.write(&mut text, b"").map_err(|error| Error::new(Cause::Url, error.to_string()))?;
        observe(Event::Sent(&text));
        let sent = self.send(&mut connection, head, &text);
        let failed = |error: io::Error| Error::of_io(&error, Cause::NoReply);
        // A server may refuse a long body, say why, and close the connection.
        let is_cut = match sent {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset
                ) =>
            {
                true
            }
            sent => sent.map(|()| false).map_err(failed)?,
        };
        let mut recorder = Recorder { connection: &mut connection, text: Vec::new() };
        let answer = http::Response::read(&mut recorder).map_err(failed)?;
        let text = recorder.text;
        if is_cut && answer.status < 300 {
            return Err(Error::new(Cause::Receive, "the server did not take the whole request"));
        }
        let has_body = self.request.method != "HEAD" && head.method != "HEAD";
        let framed = match has_body {
            true => answer.body(connection).map_err(failed)?,
            false => http::Body::empty(connection),
        };
        observe(Event::Received(answer.status, &text));
        if let Some(cookies) = &self.client.cookies {
            lock(cookies).take_from(self.url, &answer.headers);
        }
        let closes = |headers: &Headers| {
            headers.items("Connection").any(|item| item.eq_ignore_ascii_case("close"))
        };
        let can_keep = text.starts_with(b"HTTP/1.1")
            && !(is_cut
                || closes(&answer.headers)
                || closes(&head.headers)
                || answer.status == 101)
            && (has_body || head.method == "HEAD");
        let location =
            answer.headers.get("Location").filter(|_| (300..400).contains(&answer.status));
        Ok(Response {
            head: Head {
                location: location.map(|location| url::resolve(&self.request.url, location)),
                status: answer.status,
                reason: answer.reason,
                headers: answer.headers,
                url: self.request.url.clone(),
                redirects: 0,
            },
            body: Body {
                framed: Some(framed),
                keeper: can_keep.then(|| self.client.connections.clone()),
                received: 0,
            },
        })
    }

    fn send(
        &self,
        connection: &mut Connection,
        head: &http::Request,
        text: &[u8],
    ) -> io::Result<()> {
        let mut out = BufWriter::new(connection);
        out.write_all(text)?;
        match &self.request.body {
            Some(body)
                if head
                    .headers
                    .items("Transfer-Encoding")
                    .any(|item| item.eq_ignore_ascii_case("chunked")) =>
            {
                let mut chunks = http::ChunkedWriter::new(out);
                body.write_to(&mut chunks).and_then(|()| chunks.finish())
            }
            Some(body) => body.write_to(&mut out).and_then(|()| out.flush()),
            None => out.flush(),
        }
    }
}

/// Keeps the bytes that are read, so that a head can be shown as the server wrote it.
struct Recorder<'r> {
    connection: &'r mut Connection,
    text: Vec<u8>,
}

impl BufRead for Recorder<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.connection.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        if count > 0
            && let Ok(buffered) = self.connection.fill_buf()
        {
            self.text.extend_from_slice(&buffered[..count]);
        }
        self.connection.consume(count);
    }
}

impl Read for Recorder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.connection.read(buffer)?;
        self.text.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}
