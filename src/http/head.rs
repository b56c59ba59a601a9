//! The start line and header fields of requests and responses.

use std::fmt::Display;
use std::io::{self, BufRead, Write};

use super::body::{Body, Framing};
use super::{MAX_HEAD, malformed, parse_unsigned, read_line};

const BLANKS: [char; 2] = [' ', '\t'];

/// Header fields in the order sent. Names compare without case.
#[derive(Debug, Default, Clone)]
pub struct Headers(Vec<(String, String)>);

impl Headers {
    /// The value of the first field of this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    /// The value of every field of this name.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let fields = self.0.iter().filter(move |(known, _)| known.eq_ignore_ascii_case(name));
        fields.map(|(_, value)| &**value)
    }

    /// The comma-separated items of every field of this name.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all(name).flat_map(|value| value.split(',')).map(str::trim)
    }

    pub(super) fn read(stream: &mut impl BufRead, budget: &mut usize) -> io::Result<Self> {
        let mut fields: Vec<(String, String)> = Vec::new();
        loop {
            let line = read_line(stream, budget)?;
            if line.is_empty() {
                return Ok(Self(fields));
            }
            // An indented line goes on with the field above it (section 5.2).
            if let Some((_, value)) = fields.last_mut().filter(|_| line.starts_with(BLANKS)) {
                let rest = line.trim_matches(BLANKS);
                value.extend([if value.is_empty() || rest.is_empty() { "" } else { " " }, rest]);
                continue;
            }
            let field = line.split_once(':').filter(|(name, _)| is_token(name));
            let (name, value) = field.ok_or_else(|| malformed("malformed HTTP header"))?;
            fields.push((name.into(), value.trim_matches(BLANKS).into()));
        }
    }

    /// Sends the whole message in one write, so that no part waits for an acknowledgement.
    fn write(&self, start_line: String, body: &[u8], out: &mut impl Write) -> io::Result<()> {
        let mut head = start_line + "\r\n";
        for (name, value) in &self.0 {
            if !is_token(name) || value.contains(|c: char| c.is_ascii_control() && c != '\t') {
                return Err(malformed(format!("the HTTP header {name:?} has a control character")));
            }
            head.extend([name.as_str(), if value.is_empty() { ":" } else { ": " }, value, "\r\n"]);
        }
        out.write_all(&[head.as_bytes(), b"\r\n", body].concat())?;
        out.flush()
    }

    /// How the body ends, if the fields say.
    fn framing(&self) -> io::Result<Option<Framing>> {
        let mut codings = self.items("Transfer-Encoding");
        match (codings.next(), codings.next()) {
            (None, _) => {}
            (Some(coding), None) if coding.eq_ignore_ascii_case("chunked") => {
                return Ok(Some(Framing::FirstChunk));
            }
            _ => return Err(malformed("unsupported HTTP Transfer-Encoding")),
        }
        let mut lengths = self.items("Content-Length");
        let Some(first) = lengths.next() else { return Ok(None) };
        let length = parse_unsigned(first, 10).filter(|_| lengths.all(|other| other == first));
        let length = length.ok_or_else(|| malformed("malformed HTTP Content-Length"))?;
        Ok(Some(Framing::Length(length)))
    }
}

fn is_token(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(allowed)
}

/// The head of a request.
#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// The path and query, percent-encoded.
    pub target: String,
    pub headers: Headers,
}

impl Request {
    /// A request to the server at the other end of a local socket.
    pub fn new(method: &str, target: impl Into<String>) -> Self {
        Self::to("localhost", method, target)
    }

    /// A request to the server of this name, with its port.
    pub fn to(host: &str, method: &str, target: impl Into<String>) -> Self {
        Self { method: method.into(), target: target.into(), headers: Headers::default() }
            .header("Host", host)
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.0.push((name.into(), value.to_string()));
        self
    }

    /// Sends the request with this whole body, which may be empty.
    pub fn send(self, out: &mut impl Write, body: &[u8]) -> io::Result<()> {
        self.header("Content-Length", body.len()).write(out, body)
    }

    /// Sends the head, and returns the writer of a body of unknown length.
    pub fn send_chunked<W: Write>(self, mut out: W) -> io::Result<super::ChunkedWriter<W>> {
        self.header("Transfer-Encoding", "chunked").write(&mut out, b"")?;
        Ok(super::ChunkedWriter::new(out))
    }

    /// Sends the head just as it is, and then these bytes.
    pub fn write(&self, out: &mut impl Write, body: &[u8]) -> io::Result<()> {
        let Self { method, target, headers } = self;
        if !is_token(method) || !target.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(malformed(format!("{target:?} is not a valid HTTP request target")));
        }
        headers.write(format!("{method} {target} HTTP/1.1"), body, out)
    }

    pub fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let mut budget = MAX_HEAD;
        let mut line = String::new();
        while line.is_empty() {
            line = read_line(stream, &mut budget)?;
        }
        match line.split(' ').collect::<Vec<_>>()[..] {
            [method, target, "HTTP/1.1" | "HTTP/1.0"] if is_token(method) => {
                let headers = Headers::read(stream, &mut budget)?;
                Ok(Self { method: method.into(), target: target.into(), headers })
            }
            _ => Err(malformed("malformed HTTP request line")),
        }
    }

    /// The body that follows this head on `stream`.
    pub fn body<R: BufRead>(&self, stream: R) -> io::Result<Body<R>> {
        Ok(Body::new(stream, self.headers.framing()?.unwrap_or(Framing::Length(0))))
    }
}

/// The head of a response.
#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
}

impl Response {
    pub fn new(status: u16, reason: &'static str) -> Self {
        Self { status, reason: reason.into(), headers: Headers::default() }
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.0.push((name.into(), value.to_string()));
        self
    }

    /// Sends the response with this whole body.
    pub fn send(mut self, out: &mut impl Write, body: &[u8]) -> io::Result<()> {
        if self.has_body() {
            self = self.header("Content-Length", body.len());
        }
        self.headers.write(format!("HTTP/1.1 {} {}", self.status, self.reason), body, out)
    }

    /// Reads up to the final response or a 101. After a 101, `stream` is the upgraded connection.
    pub fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let mut budget = MAX_HEAD;
        loop {
            let line = read_line(stream, &mut budget)?;
            let (status, reason) =
                parse_status_line(&line).ok_or_else(|| malformed("the reply is not HTTP"))?;
            let headers = Headers::read(stream, &mut budget)?;
            if status >= 200 || status == 101 {
                return Ok(Self { status, reason: reason.into(), headers });
            }
        }
    }

    /// The body that follows this head on `stream`. A reply to `HEAD` has none to ask for.
    pub fn body<R: BufRead>(&self, stream: R) -> io::Result<Body<R>> {
        let framing = match self.has_body() {
            true => self.headers.framing()?.unwrap_or(Framing::UntilClose),
            false => Framing::Length(0),
        };
        Ok(Body::new(stream, framing))
    }

    fn has_body(&self) -> bool {
        !matches!(self.status, 100..200 | 204 | 304)
    }
}

fn parse_status_line(line: &str) -> Option<(u16, &str)> {
    let mut parts = line.strip_prefix("HTTP/1.")?.splitn(3, ' ').skip(1);
    let status = parse_unsigned(parts.next()?, 10).filter(|status| (100..600).contains(status))?;
    Some((status as u16, parts.next().unwrap_or_default()))
}
