//! What only a Kubernetes pod needs, since nothing can be mounted or uploaded there.

use super::misused_role;
use super::places::{self, HOSTS};
use crate::agent::layer::StagedLayer;
use crate::error::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};

const OUR_HOST: &str = " # ivk";

/// The role `container-pod`, as which the loader starts us. The pod lasts as long as this does:
/// a fresh one until ivk hangs up.
pub fn pod(arguments: &[OsString]) -> Result<u8> {
    let [life] = arguments else { return Err(misused_role()) };
    crate::sys::init::leave_init_behind();
    let install = || {
        if life == "persistent" {
            fs::write(HOSTS, io::read_to_string(next_part()?)?)?;
        }
        let layer = receive_layer()?;
        fs::rename(places::LOADED, layer.path_of(places::BINARY))?;
        layer.install().and_then(|()| confirm())
    };
    install().context(|| "cannot set up the pod")?;
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    if life != "persistent" {
        return Ok(0);
    }
    loop {
        std::thread::park();
    }
}

/// The role `container-install`. Later versions of ivk upgrade a pod through it, so its input
/// must stay as it is.
pub fn install(_arguments: &[OsString]) -> Result<u8> {
    let installed = receive_layer().and_then(StagedLayer::install).and_then(|()| confirm());
    installed.map(|()| 0).context(|| "cannot unpack the new binary and modules")
}

/// The role `container-hosts`. Its words are addresses, each followed by its name.
pub fn hosts(arguments: &[OsString]) -> Result<u8> {
    let write = || {
        let mut file = fs::File::options().read(true).write(true).open(HOSTS)?;
        file.lock()?;
        let old = io::read_to_string(&mut file)?;
        let (pairs, _) = arguments.as_chunks();
        let ending = |name: &OsString| format!(" {}{OUR_HOST}", name.display());
        let is_kept = |line: &&str| !pairs.iter().any(|[_, name]| line.ends_with(&ending(name)));
        let mut lines: Vec<_> = old.lines().filter(is_kept).map(String::from).collect();
        lines.extend(
            pairs.iter().map(|[address, name]| address.display().to_string() + &ending(name)),
        );
        // It is a mount, which cannot be renamed over, and other scripts may be reading it.
        let new = lines.join("\n") + "\n";
        std::os::unix::fs::FileExt::write_all_at(&file, new.as_bytes(), 0)?;
        file.set_len(new.len() as u64).and_then(|()| confirm())
    };
    write().map(|()| 0).context(|| format!("cannot write {HOSTS}"))
}

/// Of stdin, where each follows its length in eight bytes.
fn next_part() -> io::Result<io::Take<io::Stdin>> {
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    Ok(io::stdin().take(u64::from_le_bytes(length)))
}

fn receive_layer() -> io::Result<StagedLayer> {
    let mut archive = next_part()?;
    let layer = StagedLayer::unpack(&mut archive, places::LAYER.as_ref())?;
    io::copy(&mut archive, &mut io::sink())?;
    if archive.limit() == 0 { Ok(layer) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn confirm() -> io::Result<()> {
    io::stdout().write_all(b"\n")
}
