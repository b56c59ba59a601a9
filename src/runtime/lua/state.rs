//! Makes a Lua state with the script's libraries, and runs the script in it.

use super::host::{Host, Reporter};
use super::job::Job;
use super::primitives;
use crate::sys::handle::HandleRef;
use mlua::chunk::ChunkMode;
use mlua::{Error, Function, Lua, LuaOptions, MultiValue, Result, StdLib, Value};
use std::cell::Cell;
use std::rc::Rc;

const CHUNK_NAME: &str = "script";
/// Lua's own words when an allocation fails.
const NO_MEMORY: &str = "not enough memory";

/// A file without its byte order mark and its `#!` line. The lines keep their numbers.
pub fn without_preamble(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    if first_line.trim_ascii_start().starts_with(b"#") { &text[first_line.len()..] } else { text }
}

fn compile(lua: &Lua, name: &str, text: &[u8]) -> Result<Function> {
    lua.load(text).set_name(format!("={name}")).set_mode(ChunkMode::Text).into_function()
}

/// A fault comes with its line.
pub fn check_syntax(script: &[u8]) -> std::result::Result<(), (usize, String)> {
    let compiled = Lua::new_with(StdLib::NONE, LuaOptions::new())
        .and_then(|lua| compile(&lua, CHUNK_NAME, without_preamble(script)).map(drop));
    compiled.map_err(|error| {
        let message = message_of(error);
        let located = || {
            let (line, rest) = message.strip_prefix(CHUNK_NAME)?.split_once(": ")?;
            Some((line.strip_prefix(':')?.parse().ok()?, rest.into()))
        };
        located().unwrap_or((1, message))
    })
}

fn message_of(error: Error) -> String {
    match error {
        Error::SyntaxError { message, .. } | Error::RuntimeError(message) => message,
        error => error.to_string(),
    }
}

/// Gives the script's status. Call it only in the script's own process, which it may also end.
pub fn run(job: Job, streams: [HandleRef<'_>; 3]) -> u8 {
    let Ok(stderr) = streams[2].try_clone_to_owned() else { return 1 };
    let reporter = Reporter::new(stderr);
    if let Err(error) = interpret(job, streams, &reporter) {
        reporter.fail(message_of(error));
    }
    reporter.finish()
}

fn interpret(mut job: Job, streams: [HandleRef<'_>; 3], reporter: &Reporter) -> Result<()> {
    let libraries =
        StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::UTF8 | StdLib::MATH;
    let lua = Lua::new_with(libraries, LuaOptions::new())?;
    let script = compile(&lua, CHUNK_NAME, without_preamble(&std::mem::take(&mut job.script)))?;
    let arguments = job.arguments.iter().map(|word| lua.create_string(word).map(Value::String));
    let arguments: MultiValue = arguments.collect::<Result<_>>()?;
    let host = Rc::new(Host::new(job, streams, reporter)?);
    let pcall: Function = lua.globals().raw_get("pcall")?;
    let tostring: Function = lua.globals().raw_get("tostring")?;
    install_libraries(&lua, &host, arguments.clone())?;
    show_warnings(&lua, reporter.clone());
    if host.limits.bytes > 0 {
        lua.gc_collect()?;
        let limit = lua.used_memory().saturating_add(host.limits.bytes as usize);
        lua.set_memory_limit(limit.min(isize::MAX as usize))?;
    }
    if host.limits.instructions > 0 {
        host.meter.start(&lua)?;
    }
    match pcall.call::<(bool, Value)>((script, arguments)) {
        Ok((true, _)) => {}
        Ok((false, Value::String(message))) if message == NO_MEMORY => host.out_of_memory(),
        Ok((false, error)) => reporter.fail(&*tostring.call::<mlua::LuaString>(error)?.as_bytes()),
        Err(Error::MemoryError(_)) => host.out_of_memory(),
        Err(error) => return Err(error),
    }
    Ok(())
}

fn install_libraries(lua: &Lua, host: &Rc<Host>, arguments: MultiValue) -> Result<()> {
    let sources = lua.create_table()?;
    sources.raw_set("io", include_str!("io.lua"))?;
    sources.raw_set("invowk", include_str!("invowk.lua"))?;
    let primitives = primitives::table(lua, host)?;
    // Under a limit nothing is put off, since loading it would count.
    let is_lazy = !host.limits.are_set();
    compile(lua, "base", include_bytes!("base.lua"))?.call::<()>((
        &primitives,
        sources,
        is_lazy,
        arguments,
    ))?;
    if host.limits.are_set() {
        compile(lua, "limits", include_bytes!("limits.lua"))?.call::<()>((
            primitives,
            host.limits.instructions > 0,
            host.limits.bytes > 0,
        ))?;
    }
    Ok(())
}

/// As in Lua's own program, `warn` is silent until `warn("@on")`.
fn show_warnings(lua: &Lua, reporter: Reporter) {
    let is_on = Cell::new(false);
    let is_continued = Cell::new(false);
    lua.set_warning_function(move |_, piece, has_more| {
        let is_first = !is_continued.replace(has_more);
        match piece.strip_prefix('@').filter(|_| is_first && !has_more) {
            Some("on") => is_on.set(true),
            Some("off") => is_on.set(false),
            None if is_on.get() => {
                let start = if is_first { "Lua warning: " } else { "" };
                let end = if has_more { "" } else { "\n" };
                reporter.say([start, piece, end].concat().as_bytes());
            }
            _ => {}
        }
        Ok(())
    });
}
