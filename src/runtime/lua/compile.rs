//! From a script's text, or one of our own files, to Lua's code.

use mlua::chunk::ChunkMode;
use mlua::{Error, Function, Lua, LuaOptions, StdLib};

const CHUNK_NAME: &str = "script";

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
    pub script: Function,
    pub lua: Lua,
}

impl Compiled {
    pub fn new(script: &[u8]) -> Result<Self, SyntaxFault> {
        let libraries =
            StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::UTF8 | StdLib::MATH;
        Self::with(libraries, script)
    }

    fn with(libraries: StdLib, script: &[u8]) -> Result<Self, SyntaxFault> {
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

pub fn check_syntax(script: &[u8]) -> Result<(), SyntaxFault> {
    Compiled::with(StdLib::NONE, script).map(drop)
}

pub fn message_of(error: Error) -> String {
    match error {
        Error::SyntaxError { message, .. } | Error::RuntimeError(message) => message,
        error => error.to_string(),
    }
}
