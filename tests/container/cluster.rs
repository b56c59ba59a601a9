//! A namespace for one test, in which ivk has the Role that the manual prints and no other right.

use crate::engines::Engine;
use crate::support::wait_until;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;

/// The service account, and the user, that the Role is bound to.
pub const ACCOUNT: &str = "ivk";

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/kubernetes.md");

/// Every kind of object that could be left behind, or could hold a variable.
const KINDS: [&str; 5] = ["jobs", "pods", "configmaps", "secrets", "services"];

pub struct Namespace {
    engine: &'static Engine,
    pub name: String,
    pub token: String,
}

impl Namespace {
    pub fn new(engine: &'static Engine, name: &str) -> Self {
        let mut made = Self { engine, name: name.into(), token: String::new() };
        let named = |name: &str| json!({"metadata": {"name": name}});
        made.expect("POST", "/api/v1/namespaces", named(name));
        made.create("serviceaccounts", named(ACCOUNT));
        let (code, role) = made.call("POST", &made.path("roles"), &role());
        assert_eq!(code, 201, "{role}");
        let binding = json!({
            "metadata": {"name": ACCOUNT},
            "roleRef": {"kind": "Role", "name": role["metadata"]["name"]},
            "subjects": [
                {"kind": "ServiceAccount", "name": ACCOUNT, "namespace": name},
                {"kind": "User", "name": ACCOUNT},
            ],
        });
        made.create("rolebindings", binding);
        let token = made.create(&format!("serviceaccounts/{ACCOUNT}/token"), json!({"spec": {}}));
        made.token = token["status"]["token"].as_str().unwrap().into();
        wait_until("the namespace to be ready", || made.is_ready());
        made
    }

    fn is_ready(&self) -> bool {
        let act =
            json!({"namespace": self.name, "verb": "create", "group": "batch", "resource": "jobs"});
        let question = json!({"spec": {"user": ACCOUNT, "resourceAttributes": act}});
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        self.call("GET", &self.path("serviceaccounts/default"), "").0 == 200
            && self.expect("POST", reviews, question)["status"]["allowed"] == true
    }

    /// One of the cluster's own files, such as `ca.crt`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.engine.socket.with_file_name(name)
    }

    pub fn server(&self) -> String {
        let text = std::fs::read_to_string(self.file("kubeconfig")).unwrap();
        text.lines().find_map(|line| line.trim().strip_prefix("server: ")).unwrap().into()
    }

    /// `user` is what stands under that key, as a line of YAML.
    pub fn kubeconfig(&self, server: &str, user: &str) -> String {
        let (name, authority) = (&self.name, self.file("ca.crt"));
        format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: test
contexts:\n- name: test\n  context:\n    cluster: test\n    user: test\n    namespace: {name}
clusters:\n- name: test\n  cluster:\n    server: {server}\n    certificate-authority: {authority:?}
users:\n- name: test\n  user:\n    {user}\n"
        )
    }

    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(self.file("kubectl"));
        command.args(["--namespace", &self.name]);
        command
    }

    #[track_caller]
    pub fn create(&self, kind: &str, object: Value) -> Value {
        self.expect("POST", &self.path(kind), object)
    }

    /// All of a kind, or the one of `KIND/NAME`, without a grace period.
    pub fn delete(&self, what: &str) {
        let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        self.call("DELETE", &self.path(what), &options.to_string());
    }

    #[track_caller]
    pub fn label(&self, name: &str, value: &str) {
        let path = format!("/api/v1/namespaces/{}", self.name);
        self.expect("PATCH", &path, json!({"metadata": {"labels": {name: value}}}));
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let listed = self.expect("GET", &self.path(kind), Value::Null);
        listed["items"].as_array().cloned().unwrap_or_default()
    }

    /// All that ivk may have made.
    pub fn objects(&self) -> Vec<Value> {
        let all = KINDS.iter().flat_map(|kind| self.list(kind));
        all.filter(|object| object["metadata"]["name"] != "kube-root-ca.crt").collect()
    }

    /// The names of one command's pods.
    pub fn pods_of(&self, command: &str) -> Vec<String> {
        let pods = self.list("pods").into_iter().map(|mut pod| pod["metadata"].take());
        let pods = pods.filter(|pod| pod["annotations"]["dev.invowk.command.namespace"] == command);
        pods.map(|pod| pod["name"].as_str().unwrap().into()).collect()
    }

    fn path(&self, what: &str) -> String {
        let group = match what.split(['/', '?']).next() {
            Some("jobs") => "apis/batch/v1",
            Some("roles" | "rolebindings") => "apis/rbac.authorization.k8s.io/v1",
            _ => "api/v1",
        };
        format!("/{group}/namespaces/{}/{what}", self.name)
    }

    #[track_caller]
    pub fn expect(&self, method: &str, path: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (code, reply) = self.call(method, path, &body);
        assert!(code < 300, "{method} {path}: {reply}");
        reply
    }

    /// As the administrator. JSON is YAML too, and a reply in HTTP/1.0 has no chunks.
    fn call(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let kind = if method == "PATCH" { "merge-patch+json" } else { "yaml" };
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/{kind}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = UnixStream::connect(&self.engine.socket).unwrap();
        let mut reply = String::new();
        stream.write_all(request.as_bytes()).and(stream.read_to_string(&mut reply)).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let code = head.split(' ').nth(1).unwrap().parse().unwrap();
        (code, serde_json::from_str(body).unwrap_or_else(|_| body.into()))
    }
}

fn role() -> String {
    let manual = std::fs::read_to_string(MANUAL).unwrap();
    let blocks = manual.split("```yaml\n").skip(1).filter_map(|it| it.split("```").next());
    let mut documents = blocks.flat_map(|block| block.split("---\n"));
    documents.find(|it| it.lines().any(|line| line == "kind: Role")).unwrap().into()
}
