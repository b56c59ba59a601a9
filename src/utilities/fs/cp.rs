//! `cp`.

use super::copy::{Copier, Make};
use super::destination::{Overwrite, each_pair};
use super::report::Explain;
use super::walk::Links;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Follow};
use crate::utilities::options::show;
use crate::utilities::{Job, Result};

const SYNTAX: &str = "r|R|recursive a|archive d f|force i|interactive n|no-clobber u|update \
    v|verbose p preserve=? no-preserve= H L|dereference P|no-dereference l|link s|symbolic-link \
    t|target-directory= T|no-target-directory x|one-file-system parents remove-destination \
    reflink=? sparse=";

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let mut copier = Copier { overwrite: Overwrite::new(&args, &["i", "n"]), ..Copier::default() };
    let mut links = None;
    for &(name, value) in &args.options {
        match (name, value) {
            ("r", _) => copier.recursive = true,
            ("a", _) => {
                choose(&mut copier, b"all", true)?;
                copier.recursive = true;
                links = Some(Links::Never);
            }
            ("d", _) => (copier.preserve.hard_links, links) = (true, Some(Links::Never)),
            ("p", _) | ("preserve", b"") => {
                choose(&mut copier, b"mode,ownership,timestamps", true)?
            }
            ("preserve" | "no-preserve", list) => choose(&mut copier, list, name == "preserve")?,
            ("H", _) => links = Some(Links::Operands),
            ("L", _) => links = Some(Links::Always),
            ("P", _) => links = Some(Links::Never),
            ("f", _) => copier.force = true,
            ("l", _) => copier.make = Make::HardLink,
            ("s", _) => copier.make = Make::Symlink,
            ("v", _) => copier.verbose = true,
            ("x", _) => copier.one_device = true,
            ("remove-destination", _) => copier.remove_first = true,
            ("reflink" | "sparse", value) if value != b"auto" => {
                return Err(Stop::Unsupported(format!("option --{name}={}", show(value))));
            }
            _ => {}
        }
    }
    let keeps_links = copier.recursive && copier.make != Make::HardLink;
    copier.links = links.unwrap_or(if keeps_links { Links::Never } else { Links::Always });
    each_pair(job, &args, Follow::Yes, |job, source, destination| {
        if args.has("parents") {
            copy_parents(job, &copier, source, destination)?;
        }
        copier.copy(job, source, destination)
    })
}

fn choose(copier: &mut Copier, list: &[u8], keep: bool) -> Result {
    for item in list.split(|&byte| byte == b',') {
        match item {
            b"mode" => (copier.preserve.mode, copier.default_mode) = (keep, !keep),
            b"ownership" => copier.preserve.owner = keep,
            b"timestamps" => copier.preserve.times = keep,
            b"links" => copier.preserve.hard_links = keep,
            b"xattr" => {
                copier.preserve.attributes = keep;
                copier.preserve.needs_attributes = keep;
            }
            b"all" => {
                choose(copier, b"mode,ownership,timestamps,links", keep)?;
                copier.preserve.attributes = keep;
            }
            _ => return Err(Stop::Unsupported(format!("attribute '{}'", show(item)))),
        }
    }
    Ok(())
}

/// Makes the directories that `source` names on its way, with their modes.
fn copy_parents(job: &mut Job<'_>, copier: &Copier, source: &[u8], destination: &[u8]) -> Result {
    let start = destination.len() - source.len();
    for end in memchr::memchr_iter(b'/', fs::parent(source)).filter(|&end| end > 0) {
        let from = &source[..end];
        let to = &destination[..start + end];
        let status = job.files.status(from, Follow::Yes).cannot("stat", from)?;
        if job.files.status(to, Follow::Yes).is_err() {
            let made = job.files.make_directory(to, status.mode | 0o700).and_then(|()| {
                let open = |path| job.files.locate(path, Follow::Yes)?.open_directory(Follow::Yes);
                let source = open(from).ok();
                copier.preserve.apply(open(to)?, &status, source.as_ref().map(|source| source as _))
            });
            made.cannot("make directory", to)?;
            if copier.verbose {
                job.out.line(&[from, b" -> ", to].concat(), b'\n')?;
            }
        }
    }
    Ok(())
}
