//! What a caller sends, and what it gets back.

use super::connection::{Connection, Connections};
use super::login::Login;
use crate::http::{self, Headers};
use crate::sys::handle::AsHandle;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

#[derive(Clone)]
pub struct Request {
    /// It decides what a redirect does with the body, and whether the answer has one.
    pub method: &'static str,
    /// Sent in the place of the method, whatever a redirect makes of that.
    pub method_word: Option<String>,
    pub url: String,
    /// Each replaces the client's own of that name. One without a value only removes that.
    pub headers: Vec<(String, Option<String>)>,
    pub body: Option<Payload>,
    /// For the server of `url`, in the place of any login in there.
    pub login: Option<Login>,
}

impl Request {
    pub fn get(url: impl Into<String>) -> Self {
        Self {
            method: "GET",
            method_word: None,
            url: url.into(),
            headers: Vec::new(),
            body: None,
            login: None,
        }
    }

    pub fn add_header(&mut self, name: &str, value: impl Into<String>) {
        self.headers.push((name.into(), Some(value.into())));
    }

    pub fn sent_method(&self) -> &str {
        self.method_word.as_deref().unwrap_or(self.method)
    }

    /// Whether sending it twice does no more than sending it once.
    pub fn is_safe(&self) -> bool {
        matches!(self.sent_method(), "GET" | "HEAD" | "OPTIONS")
    }
}

/// A request's body. It can be sent again, as a redirect or a login may need.
#[derive(Clone, Default)]
pub struct Payload {
    pub content_type: Option<String>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone)]
pub enum Piece {
    Bytes(Arc<[u8]>),
    /// A regular file, and its length.
    File(Arc<File>, u64),
}

impl<T: Into<Vec<u8>>> From<T> for Piece {
    fn from(bytes: T) -> Self {
        Self::Bytes(bytes.into().into())
    }
}

impl Payload {
    pub fn new(content_type: &str, piece: impl Into<Piece>) -> Self {
        Self { content_type: Some(content_type.into()), pieces: vec![piece.into()] }
    }

    pub fn length(&self) -> u64 {
        let length = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::File(_, length) => *length,
        };
        self.pieces.iter().map(length).sum()
    }

    pub(super) fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        for piece in &self.pieces {
            match piece {
                Piece::Bytes(bytes) => out.write_all(bytes)?,
                Piece::File(file, length) => write_file(file, *length, out)?,
            }
        }
        Ok(())
    }
}

fn write_file(file: &File, length: u64, out: &mut dyn Write) -> io::Result<()> {
    let mut buffer = vec![0; length.min(128 << 10) as usize];
    let mut sent = 0;
    while sent < length {
        let wanted = (length - sent).min(buffer.len() as u64) as usize;
        let count = crate::sys::stream::read_at(file.as_handle(), &mut buffer[..wanted], sent)?;
        if count == 0 {
            return Err(io::Error::other("a file shrank as it was sent"));
        }
        out.write_all(&buffer[..count])?;
        sent += count as u64;
    }
    Ok(())
}

/// The head of the last response, and how the client came to it.
#[derive(Clone, Default)]
pub struct Head {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
    pub url: String,
    pub redirects: u32,
    /// Where it redirects, if that was not followed.
    pub location: Option<String>,
}

pub struct Response {
    pub head: Head,
    pub body: Body,
}

/// Once it is read to its end, its connection serves the next request.
pub struct Body {
    pub(super) framed: Option<http::Body<Connection>>,
    /// Absent if the connection cannot be used again.
    pub(super) keeper: Option<Arc<Connections>>,
    /// How many bytes have been read.
    pub received: u64,
}

impl BufRead for Body {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if let Some(framed) = &mut self.framed
            && framed.fill_buf()?.is_empty()
            && let Some(connection) = self.framed.take().and_then(http::Body::into_reusable)
            && let Some(keeper) = &self.keeper
        {
            keeper.keep(connection);
        }
        self.framed.as_mut().map_or(Ok(&[]), BufRead::fill_buf)
    }

    fn consume(&mut self, count: usize) {
        self.received += count as u64;
        self.framed.iter_mut().for_each(|framed| framed.consume(count));
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
