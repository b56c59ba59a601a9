//! Finds the binary that is to be the agent: a static Linux ivk for the engine's architecture.

use crate::error::{Context, Error, Result};
use crate::sys;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// As Rust and `uname` name it, as the engines do, and its number in an ELF header.
const ARCHITECTURES: [(&str, &str, usize); 2] =
    [("x86_64", "amd64", 62), ("aarch64", "arm64", 183)];

const DYNAMIC: &str = "is dynamically linked, not static";

const IS_STATIC_LINUX: bool = cfg!(all(target_os = "linux", target_feature = "crt-static"));

/// Of an engine's machine, by Rust's name where there is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Architecture(String);

impl Architecture {
    pub fn ours() -> Self {
        Self::named(std::env::consts::ARCH)
    }

    /// By either name.
    pub fn named(name: &str) -> Self {
        let known = ARCHITECTURES.iter().find(|(_, theirs, _)| *theirs == name);
        Self(known.map_or(name, |(ours, ..)| ours).into())
    }

    fn machine(&self) -> Option<usize> {
        ARCHITECTURES.iter().find(|(name, ..)| *name == self.0).map(|&(.., machine)| machine)
    }

    fn agents_name(&self) -> String {
        format!("ivk-agent-linux-{}", self.0)
    }
}

/// Our own binary where it fits, and otherwise one that is installed with it. With neither, it is
/// our own, for [`check`] to say what is wrong.
pub fn find(architecture: &Architecture) -> Result<PathBuf> {
    let own = sys::own_binary().context(|| "cannot find the binary to provision")?;
    if IS_STATIC_LINUX && *architecture == Architecture::ours() {
        return Ok(own);
    }
    let directory = own.parent().unwrap_or(&own);
    let places = [directory.to_owned(), directory.with_file_name("libexec").join("ivk")];
    let mut candidates = places.into_iter().map(|place| place.join(architecture.agents_name()));
    Ok(candidates.find(|path| path.is_file()).unwrap_or(own))
}

/// Fails, saying why, if the binary could not run in an arbitrary image.
pub fn check(binary: &Path, architecture: &Architecture) -> Result<()> {
    let head = read_head(binary).context(|| format!("cannot read {}", binary.display()))?;
    let Some(flaw) = flaw(&head, architecture) else { return Ok(()) };
    Err(Error::new(format!("{} {flaw}", binary.display())).hint(format!(
        "install the static ivk for Linux on {} as `{}` beside this one, or name it in \
         `container.auto_provision.binary_path`",
        architecture.0,
        architecture.agents_name()
    )))
}

pub fn is_dynamically_linked(binary: &Path) -> bool {
    let head = read_head(binary).unwrap_or_default();
    let mut flaws = ARCHITECTURES.iter().map(|(name, ..)| flaw(&head, &Architecture::named(name)));
    flaws.any(|flaw| flaw == Some(DYNAMIC))
}

fn read_head(binary: &Path) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(binary)?.take(4096).read_to_end(&mut head)?;
    Ok(head)
}

/// What is wrong with an executable that begins with these bytes.
fn flaw(head: &[u8], architecture: &Architecture) -> Option<&'static str> {
    const PT_INTERP: usize = 3;
    let number = |at: usize, size: usize| {
        let bytes = head.get(at..)?.get(..size)?;
        Some(bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    if !head.starts_with(b"\x7fELF") {
        return Some("is not a Linux executable");
    }
    let machine = number(18, 2);
    let is_known = ARCHITECTURES.iter().any(|&(.., known)| Some(known) == machine);
    if machine != architecture.machine() && (is_known || architecture.machine().is_some()) {
        return Some("is built for another architecture");
    }
    let table = number(32, 8)?;
    let entry_size = number(54, 2)?;
    let count = number(56, 2)?;
    let mut segments = (0..count).map_while(|n| number(table.checked_add(n * entry_size)?, 4));
    segments.any(|kind| kind == PT_INTERP).then_some(DYNAMIC)
}
