//! Makes a Lua state with the script's libraries, and runs the script in it.

use super::host::{Host, Reporter};
use super::in_place::InPlace;
use super::job::Job;
use super::limits::Limits;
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

/// One of our `.lua` files, as `build.rs` has compiled it.
pub fn bytecode(name: &str) -> &'static [u8] {
    match name {
        "base" => include_bytes!(concat!(env!("OUT_DIR"), "/base.luac")),
        "invowk" => include_bytes!(concat!(env!("OUT_DIR"), "/invowk.luac")),
        "io" => include_bytes!(concat!(env!("OUT_DIR"), "/io.luac")),
        "limits" => include_bytes!(concat!(env!("OUT_DIR"), "/limits.luac")),
        _ => unreachable!("there is no {name}.lua"),
    }
}

/// A line, and what is wrong there.
pub type SyntaxFault = (usize, String);

/// A script, in a state that has run nothing yet.
pub struct Compiled {
    script: Function,
    lua: Lua,
}

impl Compiled {
    pub fn new(script: &[u8]) -> std::result::Result<Self, SyntaxFault> {
        let libraries =
            StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::UTF8 | StdLib::MATH;
        Self::with(libraries, script)
    }

    fn with(libraries: StdLib, script: &[u8]) -> std::result::Result<Self, SyntaxFault> {
        let compiled = Lua::new_with(libraries, LuaOptions::new()).and_then(|lua| {
            let chunk = lua.load(without_preamble(script)).set_name(format!("={CHUNK_NAME}"));
            Ok(Self { script: chunk.set_mode(ChunkMode::Text).into_function()?, lua })
        });
        compiled.map_err(|error| {
            let message = message_of(error);
            let located = || {
                let (line, rest) = message.strip_prefix(CHUNK_NAME)?.split_once(": ")?;
                Some((line.strip_prefix(':')?.parse().ok()?, rest.into()))
            };
            located().unwrap_or((1, message))
        })
    }
}

pub fn check_syntax(script: &[u8]) -> std::result::Result<(), SyntaxFault> {
    Compiled::with(StdLib::NONE, script).map(drop)
}

fn message_of(error: Error) -> String {
    match error {
        Error::SyntaxError { message, .. } | Error::RuntimeError(message) => message,
        error => error.to_string(),
    }
}

/// Gives the script's status, or ends the process: the script's own, unless it runs in place.
pub fn run(
    compiled: Compiled,
    job: Job,
    streams: [HandleRef<'_>; 3],
    in_place: Option<InPlace>,
) -> u8 {
    let Ok(stderr) = streams[2].try_clone_to_owned() else { return 1 };
    let reporter = Reporter::new(stderr);
    if let Err(error) = interpret(compiled, job, streams, &reporter, in_place) {
        reporter.fail(message_of(error));
    }
    reporter.finish()
}

fn interpret(
    compiled: Compiled,
    job: Job,
    streams: [HandleRef<'_>; 3],
    reporter: &Reporter,
    in_place: Option<InPlace>,
) -> Result<()> {
    let Compiled { lua, script } = compiled;
    let arguments = job.arguments.iter().map(|word| lua.create_string(word).map(Value::String));
    let arguments: MultiValue = arguments.collect::<Result<_>>()?;
    let host = Rc::new(Host::new(job, streams, reporter, in_place)?);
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
    let library = |name| lua.load(bytecode(name)).set_name(format!("={name}"));
    // Under a limit nothing is put off, since loading it would count.
    let is_lazy = !host.limits.are_set();
    let primitives = primitives::table(lua, host, is_lazy)?;
    library("base").call::<()>((&primitives, is_lazy, arguments))?;
    if host.limits.are_set() {
        let Limits { instructions, bytes } = host.limits;
        library("limits").call::<()>((primitives, instructions > 0, bytes > 0))?;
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
