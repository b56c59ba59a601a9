//! The functions of ours on which the libraries in the `.lua` files stand.
//!
//! Scripts expect an error to be a string, and one raised from Rust is not. So each primitive
//! answers as `pcall` does, and Lua raises the message.

use super::commands;
use super::compile::{bytecode, without_preamble};
use super::file::OpenFile;
use super::host::{Host, SharedFile};
use super::in_place::InPlace;
use crate::shell::files::{Open, Reached};
use crate::shell::policy::split_first_segment;
use crate::sys::fs::{self, Errno, Follow};
use crate::sys::os_str::OsStrExt;
use crate::sys::{describe, wait};
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaString, MultiValue, Result, Table, Value};
use std::cell::RefCell;
use std::ffi::OsStr;
use std::io::{self, BufRead, Read, SeekFrom};
use std::rc::Rc;

type Primitive = fn(&Call<'_>) -> Result<MultiValue>;

const PRIMITIVES: [(&str, Primitive); 17] = [
    ("library", library),
    ("print", print),
    ("getenv", getenv),
    ("path", path),
    ("cmd", cmd),
    ("capture", capture),
    ("module", module),
    ("stream", stream),
    ("open", open),
    ("is_open", is_open),
    ("read", read),
    ("read_numeral", read_numeral),
    ("write", write),
    ("seek", seek),
    ("close", close),
    ("charge_batch", charge_batch),
    ("out_of_memory", |call| call.host.out_of_memory()),
];

/// If it is lazy, each is made at its first use.
pub fn table(lua: &Lua, host: &Rc<Host>, is_lazy: bool) -> Result<Table> {
    let table = lua.create_table()?;
    if !is_lazy {
        PRIMITIVES.into_iter().try_for_each(|each| add(lua, host, &table, each).map(drop))?;
        return Ok(table);
    }
    let host = Rc::clone(host);
    let index = lua.create_function(move |lua, (table, wanted): (Table, LuaString)| {
        let found = PRIMITIVES.into_iter().find(|(name, _)| wanted == *name);
        found.map(|primitive| add(lua, &host, &table, primitive)).transpose()
    })?;
    table.set_metatable(Some(lua.create_table_from([("__index", index)])?))?;
    Ok(table)
}

fn add(
    lua: &Lua,
    host: &Rc<Host>,
    table: &Table,
    (name, primitive): (&'static str, Primitive),
) -> Result<Function> {
    let host = Rc::clone(host);
    let function = lua.create_function(move |lua, arguments: MultiValue| {
        host.in_place.iter().for_each(InPlace::halt_if_stopped);
        let call = Call { lua, host: &host, name, arguments };
        match host.meter.paused(|| primitive(&call)) {
            Ok(results) => (true, results).into_lua_multi(lua),
            Err(Error::MemoryError(_)) => host.out_of_memory(),
            Err(Error::RuntimeError(message)) => (false, message).into_lua_multi(lua),
            Err(error) => (false, error.to_string()).into_lua_multi(lua),
        }
    })?;
    table.raw_set(name, &function)?;
    Ok(function)
}

struct Call<'a> {
    lua: &'a Lua,
    host: &'a Host,
    name: &'a str,
    arguments: MultiValue,
}

impl Call<'_> {
    fn argument(&self, index: usize) -> &Value {
        self.arguments.get(index).unwrap_or(&Value::Nil)
    }

    /// A string, or a number as one.
    fn text(&self, index: usize) -> Result<Vec<u8>> {
        let value = self.argument(index);
        let text = self.lua.coerce_string(value.clone())?.ok_or_else(|| {
            let name = self.name;
            let found = value.type_name();
            Error::runtime(format!("bad argument to '{name}' (string expected, got {found})"))
        })?;
        Ok(text.as_bytes().to_vec())
    }

    fn texts_from(&self, first: usize) -> Result<Vec<Vec<u8>>> {
        (first..self.arguments.len().max(1)).map(|index| self.text(index)).collect()
    }

    fn file(&self) -> Result<SharedFile> {
        let data = self.argument(0).as_userdata().ok_or_else(|| Error::runtime("not a file"))?;
        Ok(Rc::clone(&*data.borrow::<SharedFile>()?))
    }

    /// Does something with the first argument, and names that in a failure.
    fn on_file<T>(
        &self,
        verb: &str,
        act: impl FnOnce(&mut OpenFile) -> io::Result<T>,
    ) -> Result<T> {
        let file = self.file()?;
        let mut file = file.borrow_mut();
        if !file.is_open() {
            return Err(Error::runtime("attempt to use a closed file"));
        }
        act(&mut file).map_err(|error| failure(&format!("cannot {verb} {}", file.name), &error))
    }

    fn give(&self, results: impl IntoLuaMulti) -> Result<MultiValue> {
        results.into_lua_multi(self.lua)
    }

    fn give_text(&self, text: Option<&[u8]>) -> Result<MultiValue> {
        self.give(text.map(|text| self.lua.create_string(text)).transpose()?)
    }

    /// The most that is worth reading: one byte more than a string can hold.
    fn most(&self) -> u64 {
        if self.host.limits.bytes > 0 { self.host.limits.bytes as u64 + 1 } else { u64::MAX }
    }
}

fn failure(subject: &str, error: &io::Error) -> Error {
    Error::runtime(format!("{subject}: {}", describe(error)))
}

fn show(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn library(call: &Call<'_>) -> Result<MultiValue> {
    call.give_text(Some(bytecode(&show(&call.text(0)?))))
}

fn print(call: &Call<'_>) -> Result<MultiValue> {
    let mut line = call.text(0)?;
    line.push(b'\n');
    let written = call.host.streams[1].borrow_mut().write(&line);
    call.give(written.map_err(|error| failure("cannot write stdout", &error))?)
}

fn getenv(call: &Call<'_>) -> Result<MultiValue> {
    let value = call.host.environment.borrow().get(OsStr::from_bytes(&call.text(0)?)).cloned();
    call.give_text(value.as_ref().map(|value| value.as_bytes()))
}

fn path(call: &Call<'_>) -> Result<MultiValue> {
    let path = call.text(0)?;
    let (first, rest) = split_first_segment(&path);
    let Some(directory) = call.host.files.policy().and_then(|policy| policy.named(first)) else {
        let message = "it must begin with an anchor, such as `@work`, or a name from `paths`";
        return Err(Error::runtime(format!("unknown virtual path `{}`: {message}", show(&path))));
    };
    call.give_text(Some(&resolved(&fs::clean(&[directory, rest].concat()))))
}

fn resolved(path: &[u8]) -> Vec<u8> {
    fs::resolve(b"/", path, Follow::Yes).path
}

fn with_words<T>(call: &Call<'_>, run: fn(&Host, &[&[u8]]) -> io::Result<T>) -> Result<T> {
    let words = call.texts_from(0)?;
    if words.iter().any(|word| word.contains(&0)) {
        return Err(Error::runtime("an argument of a command cannot hold a zero byte"));
    }
    let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
    run(call.host, &words).map_err(|error| failure(&show(words[0]), &error))
}

fn cmd(call: &Call<'_>) -> Result<MultiValue> {
    let outcome = with_words(call, commands::stream)?;
    if call.host.rules.is_strict && outcome.status != 0 {
        let name = show(&call.text(0)?);
        let failed = || format!("`{name}` failed with status {}", outcome.status);
        return Err(Error::runtime(outcome.refusal.clone().unwrap_or_else(failed)));
    }
    call.host.last_status.set(Some(outcome.status));
    match (outcome.status, outcome.refusal) {
        (0, _) => call.give(0),
        (status, Some(refusal)) => {
            call.host.reporter.say(format!("lua: {refusal}\n").as_bytes());
            call.give((status, refusal))
        }
        (status, None) => call.give((status, format!("exit status {status}"))),
    }
}

fn capture(call: &Call<'_>) -> Result<MultiValue> {
    let (outcome, mut outputs) = with_words(call, commands::capture)?;
    if let Some(refusal) = outcome.refusal {
        outputs[1].extend(refusal.bytes().chain(*b"\n"));
    }
    let text = |index: usize| call.lua.create_string(&outputs[index]);
    call.give((text(0)?, text(1)?, outcome.status))
}

/// The text of a module, and its file from the base.
fn module(call: &Call<'_>) -> Result<MultiValue> {
    let name = show(&call.text(0)?);
    if name.contains(['/', '\\', ':', '\0']) || name.split('.').any(str::is_empty) {
        return Err(Error::runtime(format!("invalid module name '{name}'")));
    }
    let base = resolved(&call.host.base);
    let stem = name.replace('.', "/");
    for file in [format!("{stem}.lua"), format!("{stem}/init.lua")] {
        let path = resolved(&fs::join(&base, file.as_bytes()));
        if !fs::is_within(&path, &base) {
            let message = format!("virtual path denied: {file} leads outside {}", show(&base));
            return Err(Error::runtime(message));
        }
        let mut text = Vec::new();
        let read = open_file(call.host, &path, Open::Read).and_then(|opened| {
            opened.borrow_mut().by_ref().take(call.most()).read_to_end(&mut text)
        });
        match read {
            Ok(length) if length as u64 == call.most() => call.host.out_of_memory(),
            Ok(_) => return call.give((call.lua.create_string(without_preamble(&text))?, file)),
            Err(error) if is_absence(&error) => {}
            Err(error) => return Err(failure(&format!("cannot read {file}"), &error)),
        }
    }
    let tried = format!("no {stem}.lua or {stem}/init.lua in {}", show(&base));
    Err(Error::runtime(format!("module '{name}' not found: {tried}")))
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn stream(call: &Call<'_>) -> Result<MultiValue> {
    let number = call.argument(0).as_usize().unwrap_or_default();
    call.give(call.lua.create_any_userdata(Rc::clone(&call.host.streams[number]))?)
}

fn open_file(host: &Host, path: &[u8], mode: Open) -> io::Result<SharedFile> {
    match host.files.open(path, mode, &|ready| wait::readable(&[ready], None).map(drop))? {
        Reached::File(opened) => {
            Ok(Rc::new(RefCell::new(OpenFile::new(opened.file, show(path), &host.reporter))))
        }
        Reached::Descriptor(number) => {
            host.streams.get(number as usize).cloned().ok_or_else(|| Errno::BADF.into())
        }
    }
}

/// `mode` is one of `fopen`'s, without `b`.
fn open_as(host: &Host, path: &[u8], mode: &[u8]) -> io::Result<SharedFile> {
    match mode {
        b"r" => return open_file(host, path, Open::Read),
        b"w" => return open_file(host, path, Open::Write),
        b"a" => return open_file(host, path, Open::Append),
        b"r+" => drop(host.files.status(path, Follow::Yes)?),
        b"w+" => drop(open_file(host, path, Open::Write)?),
        _ => {}
    }
    let file = open_file(host, path, Open::ReadWrite)?;
    if mode == b"a+" && !file.borrow().is_standard() {
        file.borrow_mut().appends = true;
    }
    Ok(file)
}

/// Gives the file, or nil, a message and the system's code.
fn open(call: &Call<'_>) -> Result<MultiValue> {
    let path = call.text(0)?;
    let mode = call.text(1)?;
    let mode = mode.strip_suffix(b"b").unwrap_or(&mode);
    if !matches!(mode, [b'r' | b'w' | b'a'] | [b'r' | b'w' | b'a', b'+']) {
        return call.give((Value::Nil, format!("invalid mode '{}'", show(&call.text(1)?))));
    }
    let mut opened = open_as(call.host, &path, mode);
    if opened.as_ref().is_err_and(|error| Errno::from_io_error(error) == Some(Errno::MFILE)) {
        // Files that the script has let go of are closed only when they are collected.
        call.lua.gc_collect()?;
        opened = open_as(call.host, &path, mode);
    }
    match opened {
        Ok(file) => call.give(call.lua.create_any_userdata(file)?),
        Err(error) => {
            let message = format!("{}: {}", show(&path), describe(&error));
            call.give((Value::Nil, message, error.raw_os_error()))
        }
    }
}

fn is_open(call: &Call<'_>) -> Result<MultiValue> {
    let is_open = call.file()?.borrow().is_open();
    call.give(is_open)
}

/// Takes one format, other than `n`.
fn read(call: &Call<'_>) -> Result<MultiValue> {
    let count = match *call.argument(1) {
        Value::Integer(count) => u64::try_from(count).ok(),
        Value::Number(count) if count >= 0.0 && count.fract() == 0.0 => Some(count as u64),
        _ => None,
    };
    let format = call.text(1)?;
    let letter = format.strip_prefix(b"*").unwrap_or(&format).first();
    let mut text = Vec::new();
    let has_ended = call.on_file("read", |file| match (count, letter) {
        (Some(0), _) => Ok(file.fill_buf()?.is_empty()),
        (Some(count), _) => Ok(file.take(count.min(call.most())).read_to_end(&mut text)? == 0),
        (_, Some(b'a')) => file.take(call.most()).read_to_end(&mut text).map(|_| false),
        (_, Some(b'l' | b'L')) => Ok(file.take(call.most()).read_until(b'\n', &mut text)? == 0),
        _ => Err(io::Error::other(format!("invalid format '{}'", show(&format)))),
    })?;
    if letter == Some(&b'l') {
        text.pop_if(|byte| *byte == b'\n');
        text.pop_if(|byte| *byte == b'\r');
    }
    call.give_text((!has_ended).then_some(&text))
}

fn read_numeral(call: &Call<'_>) -> Result<MultiValue> {
    call.give_text(Some(&call.on_file("read", OpenFile::read_numeral)?))
}

fn write(call: &Call<'_>) -> Result<MultiValue> {
    let bytes = call.texts_from(1)?.concat();
    call.give(call.on_file("write", |file| file.write(&bytes))?)
}

fn seek(call: &Call<'_>) -> Result<MultiValue> {
    let offset = call.lua.coerce_integer(call.argument(2).clone())?;
    let to = match (&call.text(1)?[..], offset) {
        (_, None) => return Err(Error::runtime("bad argument to 'seek' (integer expected)")),
        (b"set", Some(offset)) => SeekFrom::Start(offset as u64),
        (b"cur", Some(offset)) => SeekFrom::Current(offset),
        (b"end", Some(offset)) => SeekFrom::End(offset),
        (other, _) => return Err(Error::runtime(format!("invalid option '{}'", show(other)))),
    };
    match call.on_file("seek in", |file| Ok(file.seek(to)))? {
        Ok(position) => call.give(position),
        Err(error) => call.give((Value::Nil, describe(&error), error.raw_os_error())),
    }
}

/// Gives whether it has: a standard stream stays open.
fn close(call: &Call<'_>) -> Result<MultiValue> {
    let close = |file: &mut OpenFile| match file.is_standard() {
        true => Ok(false),
        false => file.close().map(|()| true),
    };
    call.give(call.on_file("close", close)?)
}

fn charge_batch(call: &Call<'_>) -> Result<MultiValue> {
    call.host.meter.charge_batch();
    call.give(())
}
