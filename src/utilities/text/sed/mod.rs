//! `sed`: all of POSIX's, and GNU's commands and flags but for `e`.

mod arguments;
mod blocks;
mod editor;
mod lone;
mod machine;
mod parse;
mod script;
mod substitute;

use super::rewrite::Rewrite;
use crate::sys::fs::{Access, Follow};
use crate::utilities::fs::replace_with_link;
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use editor::Editor;
pub use lone::LoneSubstitution;
use script::Script;

const SYNTAX: &str = "n|quiet|silent e|expression= E|r|regexp-extended i|in-place=? f|file= \
    s|separate z|null-data|zero-terminated u|unbuffered l|line-length= follow-symlinks b|binary";

pub fn run(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(SYNTAX)?;
    let settings = Script {
        is_quiet: args.has("n"),
        is_unbuffered: args.has("u"),
        line_width: args.size("l", "line length")?.unwrap_or(70) as usize,
        utf8: job.is_utf8()?,
        end: args.line_end(),
        ..Script::default()
    };
    let script = parse::parse(&script_text(job, &mut args)?, settings, args.has("E"))?;
    job.trouble = 4;
    let in_place = args.value("i");
    if in_place.is_some() && args.operands.is_empty() {
        return Err(usage("no input files"));
    }
    // Standard input cannot be edited in place, so `-` is a file.
    for operand in args.operands.iter_mut().filter(|word| in_place.is_some() && **word == b"-") {
        *operand = b"./-";
    }
    let mut editor = Editor::new(job, &script)?;
    let streams =
        args.inputs().chunks(if in_place.is_some() || args.has("s") { 1 } else { usize::MAX });
    for paths in streams {
        match in_place {
            _ if editor.has_quit => break,
            Some(backup) => edit_in_place(&mut editor, paths, backup, args.has("follow-symlinks"))?,
            None => editor.edit(paths)?,
        }
    }
    Ok(())
}

fn script_text(job: &Job<'_>, args: &mut Arguments<'_>) -> Result<Vec<u8>> {
    let mut pieces = Vec::new();
    for &(name, value) in &args.options {
        match name {
            "e" => pieces.push(value.to_vec()),
            "f" => {
                let text = job.read_whole(value)?;
                let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
                pieces.push(text.strip_suffix(b"\n").unwrap_or(text).to_vec());
            }
            _ => {}
        }
    }
    match pieces[..] {
        [] if args.operands.is_empty() => Err(usage("missing script")),
        [] => Ok(args.operands.remove(0).into()),
        _ => Ok(pieces.join(&b'\n')),
    }
}

/// The file stays as it is until its new text is whole, and has its name at every moment.
fn edit_in_place<'e, 'a>(
    editor: &mut Editor<'e, 'a>,
    paths: &'e [&'a [u8]],
    backup: &[u8],
    follows: bool,
) -> Result {
    let (files, name) = (editor.job.files, paths[0]);
    let status = match files.status(name, Follow::Yes) {
        Ok(status) if status.is_file() => status,
        Ok(_) => return Err(usage(format!("couldn't edit {}: not a regular file", show(name)))),
        Err(error) => return editor.cannot_read(name, &error),
    };
    let path = if follows {
        editor.job.require(name, files.resolve(name, Follow::Yes))?.path
    } else {
        name.into()
    };
    let place = editor.job.require(name, files.locate(&path, Follow::No))?;
    let rewrite = match Rewrite::begin(editor.job, name, &place) {
        Err(error) if !files.allows(name, Access::READ_OK) => {
            return editor.cannot_read(name, &error);
        }
        begun => begun,
    };
    let rewrite = editor.job.require(name, rewrite)?;
    if !editor.edit_into_file(paths)? {
        return editor.job.redirect(None);
    }
    let committed = rewrite.commit(&mut editor.job.out, &status, || {
        if backup.is_empty() || backup == b"*" {
            return Ok(());
        }
        let copy = backup_path(&path, backup);
        let copy = files.locate(&copy, Follow::No)?;
        // Not every file system has hard links.
        replace_with_link(&copy, |link| link.make_hard_link(&place, Follow::No))
            .or_else(|_| place.rename(&copy))
    });
    editor.job.require(name, committed)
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
    for (utf8, extended) in [(false, false), (true, false), (true, true)] {
        let _ = parse::parse(text, Script { utf8, end: b'\n', ..Script::default() }, extended);
    }
}
