//! What a pod's object says of it.

use super::loader;
use crate::engine::kubernetes::{CONTAINER, items, text};
use serde_json::Value;

/// The reasons for waiting that time does not cure.
const HOPELESS: [&str; 4] =
    ["CreateContainerConfigError", "CreateContainerError", "InvalidImageName", "ErrImageNeverPull"];
const PULL_FAILURES: [&str; 2] = ["ErrImagePull", "ImagePullBackOff"];

#[derive(Clone)]
pub struct Pod(pub Value);

impl Pod {
    pub fn name(&self) -> &str {
        self.metadata("name")
    }

    pub fn metadata(&self, field: &str) -> &str {
        self.0["metadata"][field].as_str().unwrap_or_default()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.0["metadata"]["annotations"][name].as_str()
    }

    /// Selects it, and whatever else its Job has made.
    pub fn selector(&self) -> String {
        let job = &self.0["metadata"]["labels"][super::manifest::JOB];
        super::manifest::selector(job.as_str().unwrap_or_default())
    }

    pub fn architecture(&self) -> &str {
        self.node_label(super::manifest::ARCHITECTURE)
    }

    /// The value that it asks of its node.
    pub fn node_label(&self, name: &str) -> &str {
        self.0["spec"]["nodeSelector"][name].as_str().unwrap_or_default()
    }

    /// The one whose token it holds.
    pub fn service_account(&self) -> Option<&str> {
        let spec = &self.0["spec"];
        text(&spec["serviceAccountName"]).filter(|_| spec["automountServiceAccountToken"] != false)
    }

    pub fn address(&self) -> Option<&str> {
        text(&self.0["status"]["podIP"])
    }

    /// The digest alone: a node may know the image by several names.
    pub fn image_id(&self) -> Option<&str> {
        self.full_image_id()?.rsplit(['@', '/']).next()
    }

    pub fn full_image_id(&self) -> Option<&str> {
        text(&self.container()["imageID"])
    }

    pub fn is_scheduled(&self) -> bool {
        text(&self.0["spec"]["nodeName"]).is_some()
    }

    pub fn is_running(&self) -> bool {
        self.container()["state"]["running"].is_object() && self.ending().is_none()
    }

    pub fn has_exited(&self) -> bool {
        self.container()["state"]["terminated"].is_object()
    }

    /// Why the scheduler has found no node.
    pub fn lack_of_room(&self) -> Option<&str> {
        let message = text(&self.condition("PodScheduled", "False")?["message"])?;
        let (cause, _) = message.split_once(" preemption:").unwrap_or((message, ""));
        Some(cause.split(" no new claims").next()?.trim_end_matches([',', '.']))
    }

    /// Of a claim that its volumes name, which the scheduler reports as a lack of room.
    pub fn missing_claim(&self) -> Option<&str> {
        let (_, rest) = self.lack_of_room()?.split_once("persistentvolumeclaim \"")?;
        Some(rest.split_once("\" not found")?.0)
    }

    /// Why a container of it cannot start, and whether that is a failed pull.
    pub fn obstacle(&self) -> Option<(String, bool)> {
        let status = &self.0["status"];
        let lists = ["initContainerStatuses", "containerStatuses"].map(|it| items(&status[it]));
        lists.into_iter().flatten().find_map(|container| {
            let waiting = &container["state"]["waiting"];
            let reason = text(&waiting["reason"])?;
            let is_pull = PULL_FAILURES.contains(&reason);
            (is_pull || HOPELESS.contains(&reason)).then(|| (reason_and_message(waiting), is_pull))
        })
    }

    /// Why it has ended or is ending, to follow "the pod".
    pub fn ending(&self) -> Option<String> {
        let status = &self.0["status"];
        let terminated = &self.container()["state"]["terminated"];
        let code = terminated["exitCode"].as_i64();
        Some(if terminated["reason"] == "OOMKilled" {
            let limit = text(&self.0["spec"]["containers"][0]["resources"]["limits"]["memory"]);
            let limit = limit.map(|limit| format!(", with a limit of {limit}"));
            format!("ran out of memory (OOMKilled){}", limit.unwrap_or_default())
        } else if status["reason"] == "Evicted" {
            format!("was evicted: {}", text(&status["message"]).unwrap_or("by its node"))
        } else if let Some(disruption) = self.condition("DisruptionTarget", "True") {
            format!("was evicted: {}", reason_and_message(disruption))
        } else if status["phase"] == "Failed" && status["reason"].is_string() {
            format!("was stopped: {}", reason_and_message(status))
        } else if !self.metadata("deletionTimestamp").is_empty() {
            "was deleted".into()
        } else if let Some(failure) = code.and_then(loader::failure) {
            format!("has ended: {failure}")
        } else if text(&terminated["message"]).is_some() {
            format!("has ended: {}", reason_and_message(terminated))
        } else if code.is_none() && status["phase"] == "Failed" {
            let first = &status["initContainerStatuses"][0]["state"]["terminated"];
            format!("has failed: {}", reason_and_message(first))
        } else {
            format!("has ended with status {}", code?)
        })
    }

    fn container(&self) -> &Value {
        let all = items(&self.0["status"]["containerStatuses"]);
        all.iter().find(|it| it["name"] == CONTAINER).unwrap_or(&Value::Null)
    }

    fn condition(&self, kind: &str, status: &str) -> Option<&Value> {
        let all = items(&self.0["status"]["conditions"]);
        all.iter().find(|it| it["type"] == kind && it["status"] == status)
    }
}

/// Of a status, a condition or an event.
pub fn reason_and_message(of: &Value) -> String {
    let parts: Vec<_> = ["reason", "message"].iter().filter_map(|it| text(&of[it])).collect();
    parts.join(": ").replace(char::is_control, " ")
}
