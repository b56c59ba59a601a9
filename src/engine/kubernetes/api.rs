//! Requests to the API server. Each has a connection of its own.

use super::{Cluster, PodStream, Watch, items, websocket};
use crate::engine::client::{Failure, Reply, optional};
use crate::http::{Request, percent_encode};
use crate::sys::handle::HandleRef;
use crate::sys::{self, wait};
use serde_json::{Value, json};
use std::io;
use std::time::{Duration, Instant};

/// The name of our container in a pod, to which a cluster may add others.
pub const CONTAINER: &str = "command";

/// The server itself gives up on a request after a minute.
const REPLY_TIMEOUT: Duration = Duration::from_secs(65);

/// For a server that says that it has too many requests.
const BUSY_PAUSE: Duration = Duration::from_secs(1);
const BUSY_TRIES: usize = 10;

#[derive(Clone, Copy)]
pub enum Resource {
    ConfigMaps,
    Events,
    Jobs,
    Pods,
}

#[derive(Clone, Copy)]
pub struct Api<'a> {
    cluster: &'a Cluster,
    pub stop: Option<HandleRef<'a>>,
    timeout: Duration,
}

impl Cluster {
    /// Its calls give up once `stop` is readable.
    pub fn api<'a>(&'a self, stop: Option<HandleRef<'a>>) -> Api<'a> {
        Api { cluster: self, stop, timeout: REPLY_TIMEOUT }
    }

    /// For cleaning up, which goes on after a cancellation but must not wait long.
    pub fn api_within(&self, timeout: Duration) -> Api<'_> {
        Api { cluster: self, stop: None, timeout }
    }
}

impl<'a> Api<'a> {
    /// The API server's own, in Go's words, such as `amd64`.
    pub fn architecture(&self) -> Result<String, Failure> {
        let version = self.send(self.request("GET", "/version"), "")?.json()?;
        Ok(version["platform"].as_str().unwrap_or_default().replace("linux/", ""))
    }

    pub fn get(&self, resource: Resource, name: &str) -> Result<Option<Value>, Failure> {
        let head = self.request_for("GET", resource, &format!("/{}", percent_encode(name)));
        optional(self.send(head, "").and_then(Reply::json))
    }

    /// `by` is `label` or `field`.
    pub fn list(
        &self,
        resource: Resource,
        by: &str,
        selector: &str,
    ) -> Result<Vec<Value>, Failure> {
        let query = format!("?{by}Selector={}", percent_encode(selector));
        Ok(items(&self.send(self.request_for("GET", resource, &query), "")?.json()?["items"])
            .into())
    }

    pub fn create(&self, resource: Resource, object: &Value) -> Result<Value, Failure> {
        self.post(resource, "", object)
    }

    /// Fails as [`Self::create`] would, and makes nothing.
    pub fn try_out(&self, resource: Resource, object: &Value) -> Result<(), Failure> {
        self.post(resource, "?dryRun=All", object).map(drop)
    }

    pub fn patch(&self, resource: Resource, name: &str, changes: &Value) -> Result<(), Failure> {
        let head = self.request_for("PATCH", resource, &format!("/{}", percent_encode(name)));
        let head = head.header("Content-Type", "application/merge-patch+json");
        self.send(head, &changes.to_string())?.json().map(drop)
    }

    /// With all that it owns. One that has gone, or whose name another has taken, is no failure.
    pub fn delete(&self, resource: Resource, name: &str, uid: Option<&str>) -> Result<(), Failure> {
        let head = self.request_for("DELETE", resource, &format!("/{}", percent_encode(name)));
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
        match self.send(head.header("Content-Type", "application/json"), &options.to_string()) {
            Err(Failure { status: Some(404 | 409), .. }) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// The pods with a label: their changes after a version, or with none their present state first.
    pub fn watch_pods(&self, label: &str, after: Option<&str>) -> Result<Watch, Failure> {
        let mut query = format!("?watch=1&labelSelector={}", percent_encode(label));
        query.extend(after.map(|version| format!("&resourceVersion={}", percent_encode(version))));
        Ok(Watch::start(self.send(self.request_for("GET", Resource::Pods, &query), "")?)?)
    }

    /// To the streams of the pod's first process.
    pub fn attach(&self, pod: &str) -> Result<PodStream, Failure> {
        self.stream(pod, "attach", "")
    }

    pub fn exec(&self, pod: &str, command: &[String]) -> Result<PodStream, Failure> {
        let words = command.iter().map(|word| format!("&command={}", percent_encode(word)));
        self.stream(pod, "exec", &words.collect::<String>())
    }

    /// Fails if it is stopped meanwhile.
    pub fn pause(&self, length: Duration) -> Result<(), Failure> {
        match wait::readable(self.stop.as_slice(), Some(Instant::now() + length))? {
            Some(_) => Err(Failure { status: None, message: "interrupted".into() }),
            None => Ok(()),
        }
    }

    /// Version 5 of the protocol adds only a way to end the input, which we do by hanging up.
    fn stream(&self, pod: &str, verb: &str, more: &str) -> Result<PodStream, Failure> {
        let pod = percent_encode(pod);
        let rest = format!("/{pod}/{verb}?container={CONTAINER}&stdin=1&stdout=1&stderr=1{more}");
        let head = self.request_for("GET", Resource::Pods, &rest);
        let reply = self.send(websocket::upgrade(head, "v4.channel.k8s.io")?, "")?;
        if reply.head.status != 101 {
            let message = "the way to the cluster does not carry WebSockets".into();
            return Err(Failure { status: Some(reply.head.status), message });
        }
        Ok(PodStream::open(reply)?)
    }

    fn post(&self, resource: Resource, query: &str, object: &Value) -> Result<Value, Failure> {
        let head = self.request_for("POST", resource, query);
        self.send(head.header("Content-Type", "application/json"), &object.to_string())?.json()
    }

    fn request_for(&self, method: &str, resource: Resource, rest: &str) -> Request {
        let (group, name) = match resource {
            Resource::ConfigMaps => ("api", "configmaps"),
            Resource::Events => ("api", "events"),
            Resource::Jobs => ("apis/batch", "jobs"),
            Resource::Pods => ("api", "pods"),
        };
        let namespace = percent_encode(&self.cluster.namespace);
        self.request(method, &format!("/{group}/v1/namespaces/{namespace}/{name}{rest}"))
    }

    fn request(&self, method: &str, path: &str) -> Request {
        let agent = concat!("ivk/", env!("CARGO_PKG_VERSION"));
        self.cluster.server.request(method, path).header("User-Agent", agent)
    }

    /// Only what the server has turned away unread is sent again.
    fn send(&self, head: Request, body: &str) -> Result<Reply<'a>, Failure> {
        let Cluster { server, credentials, .. } = self.cluster;
        let mut may_renew = true;
        let mut busy_tries = 0..BUSY_TRIES;
        loop {
            let login = credentials.login(&server.trust, self.stop);
            let login = login.map_err(|message| Failure { status: None, message })?;
            let mut head = head.clone();
            if let Some(token) = login.token.as_ref().filter(|_| server.is_encrypted()) {
                head = head.header("Authorization", format_args!("Bearer {token}"));
            }
            let sent = server
                .connect(&login.tls, self.stop, self.timeout)
                .and_then(|mut socket| head.send(&mut socket, body.as_bytes()).map(|()| socket));
            match Reply::read(sent.map_err(|error| self.unreachable(&error))?, true) {
                Err(Failure { status: Some(401), .. }) => {
                    if !(credentials.discard(&login) && std::mem::take(&mut may_renew)) {
                        let message = format!(
                            "the cluster refuses the credentials of {}: they are wrong or have expired",
                            credentials.owner
                        );
                        return Err(Failure { status: Some(401), message });
                    }
                }
                Err(Failure { status: Some(429), .. }) if busy_tries.next().is_some() => {
                    self.pause(BUSY_PAUSE)?;
                }
                outcome => return outcome,
            }
        }
    }

    fn unreachable(&self, error: &io::Error) -> Failure {
        let url = &self.cluster.server.url;
        let message = format!("no connection to the cluster at {url}: {}", sys::describe(error));
        Failure { status: None, message }
    }
}
