//! Whether an image's own shell can start the loader.
//!
//! A node looks only every 300 ms whether a pod's volumes are there, which is over a third of a
//! short run. A pod needs none where root has a shell to write the loader with. A pod of any image
//! shows whether that is so, and the answer is kept for the next.

use crate::agent::message::Found;
use crate::engine::kubernetes::Cluster;
use crate::engine::sha256_hex;
use crate::project::KubernetesConfig;
use crate::runtime::ExecutionContext;
use crate::runtime::container::connection::Connection;
use crate::runtime::container::image;
use crate::sys::fs::create_private_directories;
use crate::sys::handle::HandleRef;
use crate::sys::temp::{Durability, replace_file};
use std::path::{Path, PathBuf};

const PROGRAMS: [&str; 3] = ["/bin/sh", "/bin/mkdir", "/bin/chmod"];

const BY_SHELL: &[u8] = b"shell";
const BY_VOLUME: &[u8] = b"volume";

/// A file in the state directory. A wrong answer costs one pod, in which no script has run.
pub struct Bootstrap {
    file: PathBuf,
    answer: Option<Vec<u8>>,
}

impl Bootstrap {
    /// `None` for a pod that has volumes anyway, or is not root's.
    pub fn of(
        context: &ExecutionContext,
        cluster: &Cluster,
        settings: &KubernetesConfig,
        state: &Path,
    ) -> Option<Self> {
        let config = &context.runtime.container;
        if !config.volumes.is_empty() || config.user.is_some() || settings.service_account.is_some()
        {
            return None;
        }
        let key = format!("{cluster} {:?} {:?}", config.image, image::platform(context));
        let file = state.join("bootstrap").join(&sha256_hex(&[key.as_bytes()])[..24]);
        Some(Self { answer: std::fs::read(&file).ok(), file })
    }

    pub fn is_by_shell(&self) -> bool {
        self.answer.as_deref() == Some(BY_SHELL)
    }

    /// From a pod that has its loader in a volume, which may be because the shell has failed.
    pub fn learn(&self, pod: &Connection, stop: HandleRef) {
        let is_root = pod.hello.as_ref().is_some_and(|hello| hello.user == 0);
        let are_files = |found: Vec<Found>| found.iter().all(|it| matches!(it, Found::File(_)));
        let answer = match self.answer {
            Some(_) if !self.is_by_shell() => return,
            None if is_root && pod.look_up(&PROGRAMS, Some(stop)).is_ok_and(are_files) => BY_SHELL,
            _ => BY_VOLUME,
        };
        // Without it, the next pod is only slower.
        let _ = self.file.parent().map(create_private_directories);
        let _ = replace_file(&self.file, answer, Durability::Cache);
    }
}
