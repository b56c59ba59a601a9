//! One request to the prompt server, from its first byte to its reply.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::protocol::{self, Answer, MAX_BODY, Options};
use super::render::{Block, Table};
use super::server::{MAX_REQUESTS, Shared, Task};
use super::widgets;
use crate::error::{Error, Result};
use crate::http::{Request, Response};
use crate::secret;

/// The time to send a whole request, and the longest stall in taking a reply.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The time that a refused client has to finish sending. Closing sooner would reset the
/// connection, and lose the refusal.
const LINGER: Duration = Duration::from_secs(2);

const COMPONENTS: [&str; 10] =
    ["input", "textarea", "confirm", "choose", "filter", "file", "table", "pager", "spin", "write"];

/// Where a connection comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Host,
    Container,
}

pub enum Reply {
    Healthy,
    Outcome(Result<Answer>),
    BadRequest(String),
    Unauthorized,
    NotFound,
    WrongMethod,
    Abandoned,
    TooLarge,
    TooMany,
    ShuttingDown,
}

impl Reply {
    fn send(self, mut socket: &TcpStream) -> io::Result<()> {
        let text = |words: &str| ("text/plain; charset=utf-8", words.to_owned());
        let json = |value: Value| ("application/json", value.to_string() + "\n");
        let error = |message: &str| json(json!({"error": message}));
        let (status, reason, (kind, body)) = match self {
            Self::Healthy => (200, "OK", text("ok")),
            Self::Outcome(outcome) => (200, "OK", json(protocol::reply(outcome))),
            Self::BadRequest(message) => (400, "Bad Request", error(&message)),
            Self::Unauthorized => (401, "Unauthorized", text("unauthorized\n")),
            Self::NotFound => (404, "Not Found", text("not found\n")),
            Self::WrongMethod => (405, "Method Not Allowed", text("method not allowed\n")),
            Self::Abandoned => (408, "Request Timeout", error("request cancelled")),
            Self::TooLarge => {
                let message = format!("the request exceeds the limit of {} MiB", MAX_BODY >> 20);
                (413, "Content Too Large", error(&message))
            }
            Self::TooMany => {
                let message = format!("the limit of {MAX_REQUESTS} waiting prompts is reached");
                (429, "Too Many Requests", error(&message))
            }
            Self::ShuttingDown => (503, "Service Unavailable", error("server shutting down")),
        };
        let response = Response::new(status, reason).header("Content-Type", kind);
        let response = match status {
            401 => response.header("WWW-Authenticate", "Bearer"),
            405 => response.header("Allow", "POST"),
            _ => response,
        };
        response.header("Connection", "close").send(&mut socket, body.as_bytes())
    }
}

/// Reads from a socket until a deadline, however slowly the bytes trickle in.
struct Until<'a>(&'a TcpStream, Instant);

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.1.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
        self.0.set_read_timeout(Some(left))?;
        self.0.read(buffer)
    }
}

pub fn serve(socket: &Arc<TcpStream>, origin: Origin, shared: &Shared) -> io::Result<()> {
    socket.set_write_timeout(Some(TIMEOUT))?;
    let stream = BufReader::new(Until(socket, Instant::now() + TIMEOUT));
    let reply =
        respond(stream, socket, origin, shared).unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => Reply::TooLarge,
            io::ErrorKind::InvalidData => Reply::BadRequest(error.to_string()),
            _ => Reply::Abandoned,
        });
    reply.send(socket)?;
    socket.shutdown(Shutdown::Write)?;
    io::copy(&mut Until(socket, Instant::now() + LINGER), &mut io::sink()).map(drop)
}

/// No body is read for a client without the token.
fn respond(
    mut stream: impl BufRead,
    socket: &Arc<TcpStream>,
    origin: Origin,
    shared: &Shared,
) -> io::Result<Reply> {
    let request = Request::read(&mut stream)?;
    match (&*request.method, request.target.split('?').next()) {
        (_, Some("/health")) => return Ok(Reply::Healthy),
        ("POST", Some("/tui")) => {}
        (_, Some("/tui")) => return Ok(Reply::WrongMethod),
        _ => return Ok(Reply::NotFound),
    }
    let credentials = request.headers.get("Authorization").and_then(|value| value.split_once(' '));
    let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer"));
    if !token.is_some_and(|(_, token)| secret::matches(token.as_bytes(), shared.token.as_bytes())) {
        return Ok(Reply::Unauthorized);
    }
    let Some(_place) = shared.admit(socket) else { return Ok(Reply::TooMany) };
    if request.headers.items("Expect").any(|item| item.eq_ignore_ascii_case("100-continue")) {
        Response::new(100, "Continue").send(&mut &**socket, b"")?;
    }
    let body = request.body(stream)?.read_all(MAX_BODY)?;
    Ok(match read_task(&body, origin) {
        Ok(task) => shared.submit(task, socket),
        Err(reply) => reply,
    })
}

/// The task that a body asks for, or the reply if that needs no terminal.
fn read_task(body: &[u8], origin: Origin) -> Result<Task, Reply> {
    let invalid = |error| Reply::BadRequest(format!("invalid JSON: {error}"));
    let body: Value = serde_json::from_slice(body).map_err(invalid)?;
    let Some(component) = body["component"].as_str().filter(|name| COMPONENTS.contains(name))
    else {
        return Err(Reply::BadRequest("invalid component type".into()));
    };
    let options = body.get("options").filter(|options| options.is_object() || options.is_null());
    let options = options.ok_or_else(|| Error::new("`options` must be an object"));
    match options.and_then(|options| task(component, Options(options), origin)) {
        Ok(Some(task)) => Ok(task),
        outcome => Err(Reply::Outcome(outcome.map(|_| Answer::Closed))),
    }
}

fn task(component: &str, options: Options, origin: Origin) -> Result<Option<Task>> {
    Ok(Some(match component {
        // The command of a spinner runs in the script, so there is nothing to wait for here.
        "spin" => return options.text("title").and(options.text("spinner")).map(|_| None),
        "write" => Task::Print(Box::new(Block::new(options)?), Answer::Closed),
        "table" if options.flag("print")? => {
            Task::Print(Box::new(Table::from_options(options)?), Answer::Row(None))
        }
        "file" if origin == Origin::Container => {
            return Err(Error::new(
                "a container may not browse the host's files; run `ivk tui file`",
            ));
        }
        _ => Task::Ask(widgets::build(component, options)?),
    }))
}
