//! `sed`: all of POSIX's, and GNU's commands and flags.

mod arguments;
mod blocks;
mod editor;
mod lone;
mod machine;
mod parse;
mod script;
mod source;
mod substitute;

use super::rewrite::Rewrite;
use crate::sys::fs::{self, Access, Follow};
use crate::utilities::fs::replace_with_link;
use crate::utilities::job::reason;
use crate::utilities::options::{Arguments, number, show, usage};
use crate::utilities::{Job, Result};
use editor::Editor;
pub use lone::LoneSubstitution;
use script::{Dialect, Script};
use source::Source;

const SYNTAX: &str = "n|quiet|silent e|expression= E|r|regexp-extended i|in-place=? f|file= \
    s|separate z|null-data|zero-terminated u|unbuffered l|line-length= follow-symlinks b|binary \
    posix sandbox";

pub fn run(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(SYNTAX)?;
    let settings = Script {
        is_quiet: args.has("n"),
        is_unbuffered: args.has("u"),
        line_width: line_width(job, &args)?,
        dialect: match job.shell.variable("POSIXLY_CORRECT") {
            _ if args.has("posix") => Dialect::Posix,
            Some(_) => Dialect::Correct,
            None => Dialect::Gnu,
        },
        is_sandboxed: args.has("sandbox"),
        utf8: job.is_utf8()?,
        end: args.line_end(),
        ..Script::default()
    };
    let script = parse::parse(&Source::gather(job, &mut args)?, settings, args.has("E"))?;
    job.trouble = 4;
    let in_place = args.value("i");
    if in_place.is_some() && args.operands.is_empty() {
        return Err(usage("no input files"));
    }
    // Standard input cannot be edited in place, so `-` is a file.
    for operand in args.operands.iter_mut().filter(|word| in_place.is_some() && **word == b"-") {
        *operand = b"./-";
    }
    let linked = args.inputs().iter().filter(|_| args.has("follow-symlinks"));
    let followed = linked.map(|name| follow_links(job, name)).collect::<Result<Vec<_>>>()?;
    let followed: Vec<_> = followed.iter().map(Vec::as_slice).collect();
    let inputs = if followed.is_empty() { args.inputs() } else { &followed };
    let mut editor = Editor::new(job, &script)?;
    let streams = inputs.chunks(if in_place.is_some() || args.has("s") { 1 } else { usize::MAX });
    for paths in streams {
        match in_place {
            _ if editor.has_quit => break,
            Some(backup) => edit_in_place(&mut editor, paths, backup)?,
            None => editor.edit(paths)?,
        }
    }
    Ok(())
}

fn line_width(job: &Job<'_>, args: &Arguments<'_>) -> Result<usize> {
    let columns = job.shell.variable("COLS").and_then(number::<u64>).filter(|&count| count > 1);
    Ok(args.size("l", "line length")?.or(columns.map(|count| count - 1)).unwrap_or(70) as usize)
}

/// The name at the end of a chain of links, no more absolute than they make it.
fn follow_links(job: &Job<'_>, name: &[u8]) -> Result<Vec<u8>> {
    let mut path = name.to_vec();
    if name == b"-" {
        return Ok(path);
    }
    let failed = |error| usage(format!("couldn't readlink {}: {}", show(name), reason(&error)));
    // This also rules out a loop.
    job.files.status(name, Follow::Yes).map_err(failed)?;
    while let Ok(target) = job.files.locate(&path, Follow::No).and_then(|place| place.read_link()) {
        job.shell.check_signals()?;
        path = fs::join(fs::parent(&path), &target);
    }
    Ok(path)
}

/// The file stays as it is until its new text is whole, and has its name at every moment.
fn edit_in_place<'e>(editor: &mut Editor<'e, '_>, paths: &'e [&'e [u8]], backup: &[u8]) -> Result {
    let files = editor.job.files;
    let name = paths[0];
    let status = match files.status(name, Follow::Yes) {
        Ok(status) if status.is_file() => status,
        Ok(_) => return Err(usage(format!("couldn't edit {}: not a regular file", show(name)))),
        Err(error) => return editor.cannot_read(name, &error),
    };
    let place = editor.job.require(name, files.locate(name, Follow::No))?;
    let rewrite = match Rewrite::begin(editor.job, name, &place) {
        Err(error) if !files.allows(name, Access::READ_OK) => {
            return editor.cannot_read(name, &error);
        }
        begun => begun,
    };
    let subject = [b"couldn't open temporary file beside ", name].concat();
    let rewrite = editor.job.require(&subject, rewrite)?;
    if !editor.edit_into_file(paths)? {
        return editor.job.redirect(None);
    }
    let mut verb = "";
    let committed = rewrite.commit(&mut editor.job.out, &status, || {
        if backup.is_empty() || backup == b"*" {
            return Ok(());
        }
        verb = "cannot rename ";
        let copy = backup_path(name, backup);
        let copy = files.locate(&copy, Follow::No)?;
        // Not every file system has hard links.
        replace_with_link(&copy, |link| link.make_hard_link(&place, Follow::No))
            .or_else(|_| place.rename(&copy))
    });
    editor.job.require(&[verb.as_bytes(), name].concat(), committed)
}

/// A `*` stands for the file's path. Without one, the text is a suffix.
fn backup_path(path: &[u8], pattern: &[u8]) -> Vec<u8> {
    match pattern.contains(&b'*') {
        true => pattern.split(|&byte| byte == b'*').collect::<Vec<_>>().join(path),
        false => [path, pattern].concat(),
    }
}

/// Parses a script in each dialect, and runs nothing.
#[cfg(fuzzing)]
pub fn fuzz(text: &[u8]) {
    let mut source = Source::default();
    source.add(text, None);
    for (utf8, extended) in [(false, false), (true, false), (true, true)] {
        let _ = parse::parse(&source, Script { utf8, end: b'\n', ..Script::default() }, extended);
    }
}
