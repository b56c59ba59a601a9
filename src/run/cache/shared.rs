//! The cache on a server: plain GET and PUT under `/ac/` and `/cas/`.
//!
//! The server is never needed. Its first failure is one warning, and it is not asked again.

use super::entry::{Blob, Entry, LARGEST_ENTRY};
use super::local::Local;
use crate::hex::hex;
use crate::project::CacheConfig;
use crate::redact::hide_passwords;
use crate::run::inputs::{Digest, Stop};
use crate::runtime::ExecutionContext;
use crate::runtime::interruptible::interruptible;
use crate::sys::{describe, read_within};
use crate::web::{Body, Client, Payload, Piece, Request};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// For an answer to begin, and the longest silence after that.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Bytes in a second. A transfer that is slower than this has failed.
const SLOWEST_RATE: u64 = 128 << 10;

pub struct Shared {
    client: Client,
    url: String,
    token: Option<String>,
    can_read: AtomicBool,
    can_write: AtomicBool,
    has_warned: AtomicBool,
}

impl Shared {
    pub fn new(config: &CacheConfig) -> Option<Self> {
        let url = config.url.as_ref()?.trim_end_matches('/').into();
        let mut client = Client::new(&|name| std::env::var(name).ok());
        client.connect_timeout = Some(TIMEOUT);
        client.idle_timeout = Some(TIMEOUT);
        Some(Self {
            client,
            url,
            token: config.token.clone(),
            can_read: true.into(),
            can_write: config.write.into(),
            has_warned: false.into(),
        })
    }

    /// The entry, and its bytes.
    pub fn entry(&self, key: &Digest, context: &ExecutionContext) -> Option<(Entry, Vec<u8>)> {
        let bytes = self.get("ac", key, 0, context, |body| read_within(body, LARGEST_ENTRY))?;
        let entry = Entry::decode(&bytes, key);
        entry.or_else(|| self.warn_of_damage(context)).map(|entry| (entry, bytes))
    }

    pub fn download(&self, blob: Blob, to: &Local, context: &ExecutionContext) -> Option<()> {
        let local = to.clone();
        let receive = move |body| local.add_blob(body, blob.size, &Stop::default());
        let received = self.get("cas", &blob.digest, blob.size, context, receive)?;
        if received != blob {
            to.remove_blob(&received);
            return self.warn_of_damage(context);
        }
        Some(())
    }

    /// The entry goes last, so that one whose upload is cut is absent.
    pub fn upload(
        &self,
        key: &Digest,
        entry: &Entry,
        bytes: Vec<u8>,
        from: &Local,
        context: &ExecutionContext,
    ) -> Option<()> {
        for blob in &entry.blobs {
            let file = from.open_blob(blob).ok()?;
            self.put("cas", &blob.digest, Piece::File(file.into(), blob.size), context)?;
        }
        self.put("ac", key, bytes.into(), context)
    }

    pub fn warn_of_damage<T>(&self, context: &ExecutionContext) -> Option<T> {
        self.warn(context, &format!("has a damaged entry for `{}`", context.command.name));
        None
    }

    fn get<T: Send + 'static>(
        &self,
        part: &str,
        digest: &Digest,
        size: u64,
        context: &ExecutionContext,
        receive: impl FnOnce(Body) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        if !self.can_read.load(Ordering::Relaxed) {
            return None;
        }
        let request = self.request(part, digest);
        let answer = self.exchange(request, size, context, |status, body| match status {
            200 => receive(body).map(Some),
            404 => discard(body).map(|()| None),
            _ => Err(refusal(status)),
        });
        answer.unwrap_or_else(|error| {
            self.can_read.store(false, Ordering::Relaxed);
            self.give_up("cannot be read", &error, context)
        })
    }

    fn put(
        &self,
        part: &str,
        digest: &Digest,
        piece: Piece,
        context: &ExecutionContext,
    ) -> Option<()> {
        if !self.can_write.load(Ordering::Relaxed) {
            return None;
        }
        let body = Payload::new("application/octet-stream", piece);
        let size = body.length();
        let request = Request { method: "PUT", body: Some(body), ..self.request(part, digest) };
        let answer = self.exchange(request, size, context, |status, body| match status {
            200..300 => discard(body),
            _ => Err(refusal(status)),
        });
        answer.map_or_else(|error| self.give_up("cannot be written", &error, context), Some)
    }

    fn request(&self, part: &str, digest: &Digest) -> Request {
        let mut request = Request::get(format!("{}/{part}/{}", self.url, hex(digest)));
        if let Some(token) = &self.token {
            request.add_header("Authorization", format!("Bearer {token}"));
        }
        request
    }

    /// On a thread, since a signal must not wait for the server or for a name.
    fn exchange<T: Send + 'static>(
        &self,
        request: Request,
        size: u64,
        context: &ExecutionContext,
        finish: impl FnOnce(u16, Body) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let time = TIMEOUT + Duration::from_secs(size / SLOWEST_RATE);
        let mut client = self.client.clone();
        client.total_timeout = Some(time);
        let work = move || {
            let response = client.send(request).map_err(|error| io::Error::other(error.message))?;
            finish(response.head.status, response.body)
        };
        match interruptible(&context.cancel, Instant::now().checked_add(time), work) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                Err(io::ErrorKind::TimedOut.into())
            }
            answer => answer.flatten(),
        }
    }

    fn give_up<T>(&self, what: &str, error: &io::Error, context: &ExecutionContext) -> Option<T> {
        self.can_write.store(false, Ordering::Relaxed);
        self.warn(context, &format!("{what}: {}", describe(error)));
        None
    }

    fn warn(&self, context: &ExecutionContext, what: &str) {
        if !context.cancel.is_cancelled() && !self.has_warned.swap(true, Ordering::Relaxed) {
            context.warn(hide_passwords(format!("the shared cache at {} {what}", self.url)));
        }
    }
}

/// Reading a short body to its end keeps the connection.
fn discard(body: Body) -> io::Result<()> {
    io::copy(&mut io::Read::take(body, 64 << 10), &mut io::sink()).map(drop)
}

fn refusal(status: u16) -> io::Error {
    let hint = if matches!(status, 401 | 403) { "; check IVK_CACHE_TOKEN" } else { "" };
    io::Error::other(format!("it answered {status}{hint}"))
}
