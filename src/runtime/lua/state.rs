//! Gives a compiled script its libraries, and runs it.

use super::compile::{Compiled, bytecode, message_of};
use super::host::Host;
use super::in_place::InPlace;
use super::job::Job;
use super::limits::Limits;
use super::primitives;
use super::reporter::Reporter;
use crate::sys::handle::HandleRef;
use mlua::{Error, Function, Lua, MultiValue, Result, Value};
use std::cell::Cell;
use std::rc::Rc;

/// Lua's own words when an allocation fails.
const NO_MEMORY: &str = "not enough memory";

/// Gives the script's status, or ends the process: the script's own, unless it runs in place.
pub fn run(
    compiled: Compiled,
    job: Job,
    streams: [HandleRef<'_>; 3],
    in_place: Option<InPlace>,
) -> u8 {
    let Ok(stderr) = streams[2].try_clone_to_owned() else { return 1 };
    let reporter = Reporter::new(stderr);
    let status = interpret(compiled, job, streams, &reporter, in_place).unwrap_or_else(|error| {
        reporter.fail(message_of(error));
        1
    });
    status.max(reporter.finish())
}

fn interpret(
    compiled: Compiled,
    job: Job,
    streams: [HandleRef<'_>; 3],
    reporter: &Reporter,
    in_place: Option<InPlace>,
) -> Result<u8> {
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
    let error = match pcall.call::<(bool, MultiValue)>((script, arguments)) {
        Ok((true, values)) => {
            return Ok(host.rules.status(&values, host.last_status.get(), reporter));
        }
        Ok((false, mut values)) => values.pop_front().unwrap_or_default(),
        Err(Error::MemoryError(_)) => host.out_of_memory(),
        Err(error) => return Err(error),
    };
    if error.as_string().is_some_and(|message| *message == NO_MEMORY) {
        host.out_of_memory();
    }
    reporter.fail(&*tostring.call::<mlua::LuaString>(error)?.as_bytes());
    Ok(1)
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
