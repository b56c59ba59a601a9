//! `ivk link`: links under which the binary is the shell and each utility.

use super::arguments::Arguments;
use super::table::{Action, Subcommand, Takes};
use super::{absolute, output};
use crate::error::{Context, Error, Result};
use crate::sys::fs::{Follow, status, symlink};
use crate::{shell, sys, utilities};
use std::io::ErrorKind;
use std::path::Path;

pub const SUBCOMMAND: Subcommand =
    Subcommand::new("link", "Make links named sh, bash and each utility", Action::Run(run))
        .operands(Takes::Directory("DIR"));

fn run(arguments: &Arguments) -> Result<u8> {
    if cfg!(windows) {
        return Err(Error::new("`ivk link` is not available on Windows"));
    }
    let directory = absolute(&arguments.operands[0])?;
    let binary = match crate::project::bundle::current() {
        Some(bundle) => bundle.origin()?,
        None => sys::own_binary().context(|| "cannot find ivk's own file")?,
    };
    let identity = |path: &Path| status(path, Follow::Yes).ok().map(|status| status.identity());
    std::fs::create_dir_all(&directory)
        .context(|| format!("cannot make {}", directory.display()))?;
    let mut made = 0;
    let mut others = Vec::new();
    for name in shell::program_names(utilities::userland()) {
        let link = directory.join(name);
        match symlink(&binary, &link) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let is_ours = identity(&link) == identity(&binary);
                others.extend((!is_ours).then_some(name));
            }
            linked => {
                linked.context(|| format!("cannot make {}", link.display()))?;
                made += 1;
            }
        }
    }
    let mut text = format!("Made {made} links in {}\n", directory.display());
    if !others.is_empty() {
        text += &format!("Left as they were: {}\n", others.join(" "));
    }
    output::print(text).map(|()| 0)
}
