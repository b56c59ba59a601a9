//! What the targets in `fuzz/` call: each parser that we wrote, on any bytes. None may panic or hang.

use std::io::{BufRead, BufReader};

pub use crate::agent::fuzzing::fuzz as frames;
use crate::cue::{Document, Value, quote};
use crate::engine::Attached;
use crate::http::{Request, Response};
use crate::runtime::environment::dotenv;
pub use crate::ssh::fuzz as ssh;
pub use crate::utilities::{fuzz_awk as awk, fuzz_sed as sed, fuzz_tar as tar, fuzz_zip as zip};

/// Every string that a file gives must also read back unchanged when it is quoted.
pub fn cue(source: &[u8]) {
    fn walk(value: Value<'_>, budget: &mut u32) {
        let Some(left) = budget.checked_sub(1) else { return };
        *budget = left;
        assert!(value.offset() <= value.document().source().len());
        if let Some(text) = value.as_str().filter(|text| text.len() < 4096) {
            let again = Document::evaluate("quoted", format!("a: {}", quote(text))).unwrap();
            assert_eq!(again.root().get("a").and_then(Value::as_str), Some(text));
        }
        value
            .items()
            .chain(value.fields().map(|field| field.value))
            .for_each(|one| walk(one, budget));
    }
    if let Ok(document) = Document::evaluate("fuzz", source) {
        walk(document.root(), &mut 100);
    }
}

/// Parses a script and runs nothing.
pub fn shell(script: &[u8]) {
    let _ = crate::shell::check(script);
}

/// Parses a dotenv file.
pub fn dotenv(text: &[u8]) {
    let _ = dotenv::parse(text);
}

/// A request, a response and a stream of frames must each read the same however they are cut up.
pub fn http(bytes: &[u8]) {
    fn read(bytes: &[u8], piece: usize) -> [Option<Vec<u8>>; 3] {
        let mut first = pieces(bytes, piece);
        let mut second = pieces(bytes, piece);
        let request = Request::read(&mut first).and_then(|head| head.body(first));
        let response = Response::read(&mut second).and_then(|head| head.body(second));
        let mut frames = Attached::new(pieces(bytes, piece), false);
        let mut output = Vec::new();
        while let Ok(Some((_, part))) = frames.next() {
            output.extend_from_slice(part);
        }
        let [request, response] = [request, response].map(|body| body.ok()?.read_all(1 << 20).ok());
        [request, response, Some(output)]
    }
    fn pieces(bytes: &[u8], size: usize) -> impl BufRead {
        BufReader::with_capacity(size, bytes)
    }
    assert_eq!(read(bytes, 3), read(bytes, 8192));
}
