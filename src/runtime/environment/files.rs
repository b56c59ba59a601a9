//! The dotenv files of a command and of its caller.

use super::resolve::Resolver;
use super::spelling::lay_over;
use super::{Environment, Host, expand};
use crate::error::{Error, ErrorKind, Result};
use crate::project::paths;
use crate::runtime::ExecutionContext;
use crate::sys::os_str::OsStrExt;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Files {
    pub variables: Environment,
    /// Those of the root's files alone, if the root has scripts to give them to.
    pub of_root: Environment,
    /// Optional ones included.
    pub are_all_there: bool,
    /// For the first required file that is absent.
    pub missing: Option<Error>,
}

/// Levels 2 to 4. Their names are expanded from the host and the overrides.
pub fn declared(
    context: &ExecutionContext,
    host: &Host<'_>,
    overrides: &Environment,
) -> Result<Files> {
    let mut files = Files { are_all_there: true, ..Files::default() };
    let [root, command, implementation] = context.env_levels();
    add(&mut files, &root.files, context, host, overrides)?;
    if !root.scripts.is_empty() {
        files.of_root = files.variables.clone();
    }
    add(&mut files, &command.files, context, host, overrides)?;
    add(&mut files, &implementation.files, context, host, overrides)?;
    Ok(files)
}

fn add(
    files: &mut Files,
    names: &[String],
    context: &ExecutionContext,
    host: &Host<'_>,
    overrides: &Environment,
) -> Result<()> {
    for written in names {
        let name = written.strip_suffix('?').unwrap_or(written);
        let is_optional = name != written;
        let path = match expand::has_references(name) {
            false => context.invowkfile.directory.join(name),
            true => match expanded_path(context, host, overrides, name, is_optional) {
                Ok(Some(path)) => path,
                Ok(None) => continue,
                Err(error) => return Err(error.prefixed(format_args!("env file `{name}`: "))),
            },
        };
        match context.env_cache.read(&path, &context.cancel)? {
            Some(variables) => lay_over(&mut files.variables, variables.iter().cloned(), context),
            None => {
                files.are_all_there = false;
                files.missing = files.missing.take().or((!is_optional).then(|| absent(&path)));
            }
        }
    }
    Ok(())
}

/// `None` for an optional file whose name has a variable that is not set.
fn expanded_path(
    context: &ExecutionContext,
    host: &Host<'_>,
    overrides: &Environment,
    name: &str,
    is_optional: bool,
) -> Result<Option<PathBuf>> {
    let none = Files::default();
    let expanded = match Resolver::without_vars(context, host, &none, overrides).expand(name) {
        Err(failure) if failure.is_unset && is_optional => return Ok(None),
        expanded => expanded.map_err(|failure| failure.error)?,
    };
    let text = expanded.to_string_lossy();
    paths::check_within(&text, context.invowkfile.depth())
        .map_err(|why| Error::new(format!("`{text}` {why}")))?;
    Ok(Some(context.invowkfile.directory.join(&expanded)))
}

/// Level 9.
pub fn of_caller(context: &ExecutionContext) -> Result<Environment> {
    let base = context.env.caller_directory.as_deref().unwrap_or("".as_ref());
    let mut variables = Environment::new();
    for written in &context.env.files {
        let written = written.as_os_str().as_bytes();
        let name = written.strip_suffix(b"?").unwrap_or(written);
        let path = base.join(OsStr::from_bytes(name));
        match context.env_cache.read(&path, &context.cancel)? {
            Some(read) => lay_over(&mut variables, read.iter().cloned(), context),
            None if name == written => return Err(absent(&path)),
            None => {}
        }
    }
    Ok(variables)
}

fn absent(path: &Path) -> Error {
    Error::new(format!("failed to read env file {}: No such file or directory", path.display()))
        .with_kind(ErrorKind::Io)
}
