//! The objects that stand for a container. They hold neither script nor variables.

use super::loader;
use crate::agent::ownership::Owner;
use crate::agent::places;
use crate::engine::kubernetes::CONTAINER;
use crate::error::{Context, Error, Result};
use crate::project::KubernetesConfig;
use crate::runtime::ExecutionContext;
use crate::runtime::container::setup::{CALLER, full_name};
use crate::runtime::container::{image, labels, mounts, network};
use crate::sys::temp::random_hex;
use serde_json::{Value, json};
use std::time::Duration;

/// The label with the name of the Job, which each of its objects has.
pub const JOB: &str = "dev.ivk.job";
pub const ARCHITECTURE: &str = "kubernetes.io/arch";

const LOADER_DIRECTORY: &str = "/.ivk-loader";

/// Who runs the script under the "restricted" profile, which forbids root.
const UNPRIVILEGED: u32 = 65532;
/// No image has a home for that user.
const UNPRIVILEGED_HOME: &str = "/.ivk-home";

pub struct Manifest {
    pub name: String,
    metadata: Value,
    spec: Value,
    /// In base64, unless the image's shell writes it.
    loader: Option<String>,
    /// Whether the pod stays after the run, and so never makes room for another.
    pub is_persistent: bool,
}

impl Manifest {
    /// `size` is that of our binary.
    pub fn fresh(
        context: &ExecutionContext,
        settings: &KubernetesConfig,
        architecture: &str,
        size: u64,
    ) -> Result<Self> {
        let name = format!("ivk-{}", random_hex::<6>().context(|| "cannot name the pod")?);
        Self::new(name, false, context, settings, architecture, size)
    }

    pub fn new(
        name: String,
        is_persistent: bool,
        context: &ExecutionContext,
        settings: &KubernetesConfig,
        architecture: &str,
        size: u64,
    ) -> Result<Self> {
        let loader = loader::program(architecture).ok_or_else(|| unknown(architecture))?;
        let mut metadata = json!({
            "name": name,
            "labels": {"app.kubernetes.io/managed-by": "ivk", JOB: name},
            "annotations": {labels::COMMAND: full_name(context)},
        });
        let kinds = if is_persistent { &labels::MANAGED[..] } else { &[labels::FRESH] };
        kinds.iter().for_each(|label| metadata["labels"][label] = "true".into());

        let mut volumes = vec![
            json!({"name": "loader", "configMap": {"name": name, "defaultMode": 0o555}}),
            json!({"name": "layer", "emptyDir": {}}),
            json!({"name": "workspace", "emptyDir": {}}),
        ];
        let mut mounts = vec![
            json!({"name": "loader", "mountPath": LOADER_DIRECTORY}),
            json!({"name": "layer", "mountPath": places::LAYER}),
            json!({"name": "workspace", "mountPath": places::WORKSPACE}),
        ];
        let config = &context.runtime.container;
        for (index, volume) in config.volumes.iter().enumerate() {
            // A claim may be among a pod's volumes only once.
            let first = config.volumes.iter().position(|it| it.source == volume.source);
            let name = format!("claim-{}", first.unwrap_or(index));
            if first == Some(index) {
                let claim = json!({"claimName": volume.source});
                volumes.push(json!({"name": name, "persistentVolumeClaim": claim}));
            }
            let is_read_only = volume.options.iter().any(|option| option == "ro");
            mounts
                .push(json!({"name": name, "mountPath": volume.target, "readOnly": is_read_only}));
        }

        let life = if is_persistent { "persistent" } else { "fresh" };
        let loader_path = format!("{LOADER_DIRECTORY}/loader");
        let mut container = json!({
            "name": CONTAINER,
            "image": image::Source::of(context)?.name(),
            "imagePullPolicy": "IfNotPresent",
            "command": [loader_path, size.to_string(), places::LOADED, "internal", "container-pod", life],
            // The first process then meets the end of its input when ivk has gone.
            "stdin": true,
            "stdinOnce": true,
            "volumeMounts": mounts,
        });
        // What is limited and not requested is requested in full.
        if let Some(thousandths) = config.cpu {
            container["resources"]["limits"]["cpu"] = format!("{thousandths}m").into();
        }
        if let Some(bytes) = config.memory {
            container["resources"]["limits"]["memory"] = quantity(bytes).into();
        }
        if let Some((user, group)) = user(context)? {
            container["securityContext"] = json!({"runAsUser": user, "runAsGroup": group});
        }
        let mut spec = json!({
            "containers": [container],
            "volumes": volumes,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "enableServiceLinks": false,
            "serviceAccountName": settings.service_account,
            "nodeSelector": settings.node_selector,
        });
        spec["nodeSelector"][ARCHITECTURE] = architecture.into();
        spec["nodeSelector"]["kubernetes.io/os"] = "linux".into();
        if settings.service_account.is_none() {
            spec["automountServiceAccountToken"] = false.into();
        }
        if network::is_service(context) {
            let host = super::services::host_name(&context.command.name);
            spec["hostname"] = Some(host).filter(|it| it.len() < 64 && !it.contains('.')).into();
        }
        Ok(Self { name, metadata, spec, loader: Some(loader), is_persistent })
    }

    /// With no volume, as `bootstrap` explains.
    pub fn started_by_shell(mut self) -> Self {
        let script = loader::script(&self.loader.take().unwrap_or_default());
        self.spec["volumes"] = json!([]);
        let container = &mut self.spec["containers"][0];
        container["volumeMounts"] = json!([]);
        // The loader's old path is the shell's `$0`.
        container["args"] = container["command"].take();
        container["command"] = json!(["/bin/sh", "-c", script]);
        self
    }

    pub fn has_volumes(&self) -> bool {
        self.loader.is_some()
    }

    pub fn annotate(&mut self, name: &str, value: &str) {
        self.metadata["annotations"][name] = value.into();
    }

    /// Each is a name and its address.
    pub fn add_hosts(&mut self, hosts: &[(String, String)]) {
        let alias =
            |(name, address): &(String, String)| json!({"ip": address, "hostnames": [name]});
        self.spec["hostAliases"] = hosts.iter().map(alias).collect();
    }

    pub fn image(&self) -> &str {
        self.spec["containers"][0]["image"].as_str().unwrap_or_default()
    }

    /// The pod as its Job would make it.
    pub fn pod(&self, is_restricted: bool) -> Value {
        let mut pod = json!({"metadata": self.metadata, "spec": self.spec});
        if is_restricted {
            let security = &mut pod["spec"]["containers"][0]["securityContext"];
            security["runAsNonRoot"] = true.into();
            security["allowPrivilegeEscalation"] = false.into();
            security["capabilities"] = json!({"drop": ["ALL"]});
            security["seccompProfile"] = json!({"type": "RuntimeDefault"});
            if security["runAsUser"].is_null() {
                security["runAsUser"] = UNPRIVILEGED.into();
                security["runAsGroup"] = UNPRIVILEGED.into();
                add_home(&mut pod["spec"]);
            }
        }
        if self.is_persistent {
            add_own_hosts_file(&mut pod["spec"]);
        }
        pod
    }

    /// The cluster removes it once its pod has ended or its lease has run out, and never retries.
    pub fn job(&self, pod: &Value, lease: Duration) -> Value {
        let mut template = pod.clone();
        template["metadata"]["name"] = Value::Null;
        json!({
            "metadata": self.metadata,
            "spec": {
                "backoffLimit": 0,
                "ttlSecondsAfterFinished": 0,
                "activeDeadlineSeconds": lease.as_secs(),
                "template": template,
            },
        })
    }

    /// It goes with the Job of this uid.
    pub fn config_map(&self, uid: &str) -> Value {
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": self.name, "uid": uid});
        let labels = &self.metadata["labels"];
        json!({
            "metadata": {"name": self.name, "labels": labels, "ownerReferences": [owner]},
            "immutable": true,
            "binaryData": {"loader": self.loader},
        })
    }
}

/// Later runs bring new services, and only root can write the `/etc/hosts` that a node provides.
/// A file must exist before it is mounted, so the loader runs once before to make it.
fn add_own_hosts_file(spec: &mut Value) {
    let mut first = spec["containers"][0].clone();
    first["name"] = "hosts".into();
    first["command"] = json!([first["command"][0], "0", format!("{}/hosts", places::LAYER)]);
    spec["initContainers"] = json!([first]);
    let mount = json!({"name": "layer", "subPath": "hosts", "mountPath": places::HOSTS});
    append(&mut spec["containers"][0]["volumeMounts"], mount);
}

fn add_home(spec: &mut Value) {
    append(&mut spec["volumes"], json!({"name": "home", "emptyDir": {}}));
    let container = &mut spec["containers"][0];
    append(&mut container["volumeMounts"], json!({"name": "home", "mountPath": UNPRIVILEGED_HOME}));
    container["env"] = json!([{"name": "HOME", "value": UNPRIVILEGED_HOME}]);
}

fn append(list: &mut Value, item: Value) {
    if let Some(list) = list.as_array_mut() {
        list.push(item);
    }
}

pub fn selector(job: &str) -> String {
    format!("{JOB}={job}")
}

/// Refuses what a pod cannot be given.
pub fn check(context: &ExecutionContext, settings: &KubernetesConfig) -> Result<()> {
    let config = &context.runtime.container;
    if config.containerfile.is_some() {
        return Err(Error::new("Kubernetes cannot build a `containerfile`")
            .hint("push the image to a registry, and name it in `image`"));
    }
    if config.network.is_some() {
        return Err(Error::new(
            "`network` cannot be chosen on Kubernetes: a pod has the cluster's",
        ));
    }
    mounts::check_for_copy(context, "Kubernetes")?;
    let mut options = config.volumes.iter().flat_map(|volume| &volume.options);
    if let Some(option) = options.find(|it| !["ro", "rw"].contains(&it.as_str())) {
        return Err(Error::new(format!("`volumes` cannot take `{option}` on Kubernetes")));
    }
    user(context)?;
    architecture(context, settings).map(drop)
}

/// The one that the command or the config asks for.
pub fn architecture(
    context: &ExecutionContext,
    settings: &KubernetesConfig,
) -> Result<Option<String>> {
    let platform = image::platform(context);
    let of_platform = platform.as_deref().map(|platform| match platform {
        "linux/arm64/v8" | "linux/aarch64" => "arm64",
        "linux/x86_64" => "amd64",
        other => other.strip_prefix("linux/").unwrap_or(other),
    });
    let selected = settings.node_selector.get(ARCHITECTURE).map(String::as_str);
    if let Some((asked, selected)) = of_platform.zip(selected).filter(|(a, b)| a != b) {
        let message = format!("`platform` asks for {asked}, and `node_selector` for {selected}");
        return Err(Error::new(message));
    }
    match of_platform.or(selected) {
        Some(name) if loader::program(name).is_none() => Err(unknown(name)),
        name => Ok(name.map(String::from)),
    }
}

fn unknown(architecture: &str) -> Error {
    Error::new(format!(
        "ivk's pods need the `platform` linux/amd64 or linux/arm64, not {architecture}"
    ))
}

fn user(context: &ExecutionContext) -> Result<Option<(u32, Option<u32>)>> {
    let Some(declared) = context.runtime.container.user.as_deref() else { return Ok(None) };
    if declared == CALLER {
        let Owner { user, group } = Owner::caller();
        return Ok(Some((user, Some(group))));
    }
    let id = |word: &str| match word {
        "root" => Ok(0),
        _ => word.parse().map_err(|_| {
            Error::new(format!("`user` must be in numbers on Kubernetes, not `{declared}`"))
        }),
    };
    Ok(Some(match declared.split_once(':') {
        Some((user, group)) => (id(user)?, Some(id(group)?)),
        None => (id(declared)?, None),
    }))
}

fn quantity(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{}Mi", bytes >> 20) } else { bytes.to_string() }
}
