//! Gets ivk into a pod of any image, even an empty one, with no registry.
//!
//! The pod starts as `loader SIZE PATH ARGUMENT...`, a program of under 400 bytes from a ConfigMap,
//! or from the text of a command for the image's shell.
//! It copies SIZE bytes from its stdin to PATH, and becomes that program; with a SIZE of 0 it only
//! makes the file. It ends with 125 if it cannot copy, and with 126 if the copy does not run.
//! `scripts/assemble-loaders` makes the `.base64` files from the `.s` files.

use super::launch::Launch;
use crate::agent::places;
use crate::engine::kubernetes::PodStream;
use crate::error::{Context, Error, Result};
use crate::runtime::container::layer::Layer;
use crate::runtime::container::progress::Upload;
use crate::sys;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Take, Write};

/// In base64, by Kubernetes' name for the architecture.
pub fn program(architecture: &str) -> Option<String> {
    let lines = match architecture {
        "amd64" => include_str!("x86_64.base64"),
        "arm64" => include_str!("aarch64.base64"),
        _ => return None,
    };
    Some(lines.lines().collect())
}

/// For `sh -c`: makes the directories that are otherwise volumes, and becomes the loader.
pub fn script(program: &str) -> String {
    let bytes = STANDARD.decode(program).unwrap_or_default();
    let escaped: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
    let (layer, workspace) = (places::LAYER, places::WORKSPACE);
    format!(
        "/bin/mkdir -m 777 {layer} {workspace} && printf '{escaped}' >{layer}/loader && \
         /bin/chmod 555 {layer}/loader && exec {layer}/loader \"$@\""
    )
}

/// What an exit code of the pod's first process means, if it is the loader's.
pub fn failure(code: i64) -> Option<&'static str> {
    match code {
        125 => Some("ivk's binary did not arrive, or the node's disk is full"),
        126 => Some("ivk's binary cannot run from the pod's emptyDir"),
        _ => None,
    }
}

/// What a new pod is sent.
pub struct Payload {
    binary: File,
    pub size: u64,
    /// The rest of the layer.
    archive: Vec<u8>,
}

impl Payload {
    pub fn of(layer: &Layer, stamp: &str) -> Result<Self> {
        let read = || {
            let binary = File::open(&layer.binary)?;
            let mut archive = Vec::new();
            layer.write_archive_for_pod(stamp, false, &mut archive)?;
            io::Result::Ok(Self { size: binary.metadata()?.len(), binary, archive })
        };
        read().context(|| "cannot read the files to provision")
    }

    /// Gives the stream with which a fresh pod ends. A persistent one takes its `/etc/hosts` too.
    pub fn send(
        &self,
        launch: &Launch,
        pod: &str,
        attached: Option<PodStream>,
        hosts: Option<&str>,
    ) -> Result<PodStream> {
        let stream = attached.map_or_else(|| launch.api.attach(pod), Ok);
        let stream = stream.map_err(|it| it.while_trying("attach to the pod"))?;
        // An earlier pod may have got a part of it.
        (&self.binary).rewind().context(|| "cannot read the files to provision")?;
        let binary = (&self.binary).take(self.size);
        let parts: Vec<_> =
            hosts.map(str::as_bytes).into_iter().chain([&self.archive[..]]).collect();
        install(launch, &stream, Some(binary), &parts).map(|()| stream)
    }
}

/// Replaces the binary and the modules of a running pod.
pub fn upgrade(launch: &Launch, pod: &str, layer: &Layer, stamp: &str) -> Result<()> {
    let mut archive = Vec::new();
    layer
        .write_archive_for_pod(stamp, true, &mut archive)
        .context(|| "cannot read the files to provision")?;
    let started = launch.api.exec(pod, &places::role("container-install", &[]));
    let stream = started.map_err(|it| it.while_trying("start ivk in the pod"))?;
    install(launch, &stream, None, &[&archive])
}

/// The agent answers with one byte once all is in place.
fn install(
    launch: &Launch,
    stream: &PodStream,
    binary: Option<Take<&File>>,
    parts: &[&[u8]],
) -> Result<()> {
    let total = binary.as_ref().map_or(0, Take::limit)
        + parts.iter().map(|part| part.len() as u64).sum::<u64>();
    let send = || {
        let mut socket = stream.socket_until(launch.api.stop)?;
        let mut upload = Upload::new(&mut socket, &launch.context.io, total);
        if let Some(binary) = binary {
            io::copy(&mut BufReader::with_capacity(64 << 10, binary), &mut upload)?;
        }
        for part in parts {
            upload.write_all(&(part.len() as u64).to_le_bytes())?;
            upload.write_all(part)?;
        }
        socket.read_exact(&mut [0])
    };
    send().map_err(|error| {
        let why = stream.ending().unwrap_or_else(|| sys::describe(&error));
        Error::new(format!("cannot put ivk into the pod: {why}"))
    })
}
