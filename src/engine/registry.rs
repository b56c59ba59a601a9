//! Reads an image's configuration from its registry, for an engine that does not tell it.
//!
//! All is asked for by digest and checked against it, so the registry need not be trusted.

use super::credentials::{Logins, locate};
use super::{EngineKind, Image, sha256_hex};
use crate::http::{parameters, percent_encode};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::{self, Flag, wait};
use crate::web::{Client, Login, Request, Response};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::thread;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_DOCUMENT: u64 = 16 << 20;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// `id` is as a node reports it: `NAME@DIGEST` of a manifest, or the configuration's own digest.
pub fn fetch_image(
    name: &str,
    id: &str,
    architecture: &str,
    stop: HandleRef,
    log: &mut dyn Write,
) -> io::Result<Image> {
    let mut repository = Repository::of(name, stop, log);
    let client = repository.client.clone();
    let (done, working) = Flag::guarded()?;
    let configuration = thread::scope(|scope| {
        let _working = working;
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = wait::readable(&[done.as_handle(), stop], None);
            client.abort();
        })?;
        repository.configuration(id, architecture)
    })?;
    Ok(Image::from(json!({"Config": configuration["config"]})))
}

struct Repository {
    client: Client,
    /// Up to the `/manifests` or `/blobs` of a request.
    url: String,
    login: Option<Login>,
    token: Option<String>,
}

impl Repository {
    fn of(image: &str, stop: HandleRef, log: &mut dyn Write) -> Self {
        let (registry, path) = locate(image);
        // As for containerd and Docker, one on this machine needs no TLS.
        let is_local =
            ["localhost", "127.0.0.1"].contains(&registry.split(':').next().unwrap_or(""));
        let scheme = if is_local { "http" } else { "https" };
        let host = if registry == "docker.io" { "registry-1.docker.io" } else { registry };
        let url = format!("{scheme}://{host}/v2/{path}");
        let mut client = Client::new(&|name| std::env::var(name).ok());
        client.total_timeout = Some(TIMEOUT);
        client.https_only = !is_local;
        let login = Logins::read(EngineKind::Docker, log).find(registry, &[path], Some(stop), log);
        let login = login.and_then(|login| {
            let field = |name| login[name].as_str().map(Vec::from);
            Some(Login { user: field("username")?, password: field("password")? })
        });
        Self { client, url, login, token: None }
    }

    fn configuration(&mut self, id: &str, architecture: &str) -> io::Result<Value> {
        let Some((_, digest)) = id.split_once('@') else {
            return self.document("blobs", id.rsplit('/').next().unwrap_or(id));
        };
        let digest_in = |entry: &Value| entry["digest"].as_str().unwrap_or_default().to_owned();
        let mut manifest = self.document("manifests", digest)?;
        if let Some(entries) = manifest["manifests"].as_array() {
            let fits = |it: &&Value| {
                it["platform"]["os"] == "linux" && it["platform"]["architecture"] == architecture
            };
            let missing = || io::Error::other(format!("it has no image for {architecture}"));
            manifest = self.document(
                "manifests",
                &digest_in(entries.iter().find(fits).ok_or_else(missing)?),
            )?;
        }
        self.document("blobs", &digest_in(&manifest["config"]))
    }

    fn document(&mut self, kind: &str, digest: &str) -> io::Result<Value> {
        let url = format!("{}/{kind}/{}", self.url, percent_encode(digest).replace("%3A", ":"));
        let mut response = self.get(&url)?;
        let challenge = response.head.headers.get("WWW-Authenticate").unwrap_or_default();
        if let (401, Some(challenge)) = (response.head.status, challenge.strip_prefix("Bearer ")) {
            self.token = Some(self.obtain_token(challenge)?);
            response = self.get(&url)?;
        }
        let bytes = content(response)?;
        if digest.strip_prefix("sha256:") != Some(&sha256_hex(&[&bytes])) {
            return Err(io::Error::other(format!("what it sends is not {digest}")));
        }
        Ok(serde_json::from_slice(&bytes)?)
    }

    fn get(&self, url: &str) -> io::Result<Response> {
        let mut request = Request::get(url);
        request.add_header("Accept", MANIFEST_TYPES);
        match &self.token {
            Some(token) => request.add_header("Authorization", format!("Bearer {token}")),
            None => request.login = self.login.clone(),
        }
        self.send(request)
    }

    fn obtain_token(&self, challenge: &str) -> io::Result<String> {
        let (realms, others): (Vec<_>, Vec<_>) =
            parameters(challenge, ',').into_iter().partition(|(name, _)| name == "realm");
        let realm = realms.first().map(|(_, url)| url);
        let realm = realm.filter(|url| url.starts_with("https://") || !self.client.https_only);
        let realm = realm.ok_or_else(|| io::Error::other("it names no safe place to log in"))?;
        let wanted = others.iter().filter(|(name, _)| name == "service" || name == "scope");
        let query: Vec<_> =
            wanted.map(|(name, it)| format!("{name}={}", percent_encode(it))).collect();
        let separator = if realm.contains('?') { '&' } else { '?' };
        let request = Request::get(format!("{realm}{separator}{}", query.join("&")));
        let answer = content(self.send(Request { login: self.login.clone(), ..request })?)?;
        let answer: Value = serde_json::from_slice(&answer)?;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        token.map(String::from).ok_or_else(|| io::Error::other("it gives no token"))
    }

    fn send(&self, request: Request) -> io::Result<Response> {
        self.client.send(request).map_err(|error| io::Error::other(error.to_string()))
    }
}

fn content(Response { head, body }: Response) -> io::Result<Vec<u8>> {
    match head.status {
        200 => sys::read_within(body, MAX_DOCUMENT),
        status => Err(io::Error::other(format!("it answers {status} {}", head.reason))),
    }
}
