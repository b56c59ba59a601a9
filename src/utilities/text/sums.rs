//! `md5sum`, `sha1sum`, `sha256sum`, `sha384sum`, `sha512sum` and `shasum`.

use crate::hex::hex;
use crate::shell::utility::Stop;
use crate::utilities::input::LineReader;
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use ring::digest;
use std::io;

const SYNTAX: &str = "c|check b|binary t|text z|zero tag quiet status strict w|warn ignore-missing";
const SHASUM_SYNTAX: &str =
    "a|algorithm= c|check b|binary t|text tag quiet|q status|s strict w|warn ignore-missing";

#[derive(Clone, Copy, PartialEq)]
enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha384,
    Sha512,
}

const ALGORITHMS: [Algorithm; 5] =
    [Algorithm::Md5, Algorithm::Sha1, Algorithm::Sha256, Algorithm::Sha384, Algorithm::Sha512];

impl Algorithm {
    fn tag(self) -> &'static str {
        ["MD5", "SHA1", "SHA256", "SHA384", "SHA512"][self as usize]
    }

    fn digits(self) -> usize {
        [32, 40, 64, 96, 128][self as usize]
    }

    fn sum(self, job: &mut Job<'_>, path: &[u8]) -> io::Result<String> {
        let mut source = job.open_next(path)?;
        let mut feed = |update: &mut dyn FnMut(&[u8])| {
            source.each_chunk(&mut job.out, |chunk, _| {
                update(chunk);
                Ok(())
            })
        };
        let algorithm = match self {
            Self::Md5 => {
                use md5::Digest;
                let mut state = md5::Md5::new();
                return feed(&mut |chunk| state.update(chunk)).map(|()| hex(&state.finalize()));
            }
            Self::Sha1 => {
                use sha1::Digest;
                let mut state = sha1::Sha1::new();
                return feed(&mut |chunk| state.update(chunk)).map(|()| hex(&state.finalize()));
            }
            Self::Sha256 => &digest::SHA256,
            Self::Sha384 => &digest::SHA384,
            Self::Sha512 => &digest::SHA512,
        };
        let mut state = digest::Context::new(algorithm);
        feed(&mut |chunk| state.update(chunk)).map(|()| hex(state.finish().as_ref()))
    }
}

pub fn run(job: &mut Job<'_>) -> Result {
    let is_shasum = job.name == b"shasum";
    let args = job.parse(if is_shasum { SHASUM_SYNTAX } else { SYNTAX })?;
    let tag = match args.value("a") {
        _ if !is_shasum => job.name[..job.name.len() - "sum".len()].to_ascii_uppercase(),
        bits => [b"SHA", bits.unwrap_or(b"1")].concat(),
    };
    let Some(index) = ALGORITHMS.iter().position(|known| known.tag().as_bytes() == tag) else {
        return Err(Stop::Unsupported(format!("algorithm {}", show(&tag))));
    };
    if args.has("c") {
        if let Some(option) = args.last_of(&["b", "t", "z", "tag"]) {
            return Err(usage(format!(
                "the option '{option}' is meaningless when verifying checksums"
            )));
        }
        // Unless it is told, shasum goes by the length of each sum.
        let accepted =
            if is_shasum && !args.has("a") { &ALGORITHMS[1..] } else { &ALGORITHMS[index..=index] };
        return args.inputs().iter().try_for_each(|list| check(job, &args, accepted, list));
    } else if let Some(option) = args.last_of(&["quiet", "status", "strict", "w", "ignore-missing"])
    {
        return Err(usage(format!(
            "the option '{option}' is meaningful only when verifying checksums"
        )));
    }
    args.inputs().iter().try_for_each(|path| print(job, &args, ALGORITHMS[index], path))
}

fn print(job: &mut Job<'_>, args: &Arguments<'_>, algorithm: Algorithm, path: &[u8]) -> Result {
    let sum = algorithm.sum(job, path);
    let Some(sum) = job.attempt(path, sum)? else { return Ok(()) };
    let name = if args.has("z") { path.into() } else { escape(path) };
    job.out.put(if name == path { b"" } else { b"\\" })?;
    let mode = if args.last_of(&["b", "t"]) == Some("b") { b" *" } else { b"  " };
    let line = match args.has("tag") {
        true => [algorithm.tag().as_bytes(), b" (", &name, b") = ", sum.as_bytes()].concat(),
        false => [sum.as_bytes(), mode, &name].concat(),
    };
    Ok(job.out.line(&line, args.line_end())?)
}

const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r')];

fn escape(path: &[u8]) -> Vec<u8> {
    let mut name = Vec::new();
    for &byte in path {
        match ESCAPES.iter().find(|escape| escape.0 == byte) {
            Some(&(_, letter)) => name.extend([b'\\', letter]),
            None => name.push(byte),
        }
    }
    name
}

fn unescape(name: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = name.iter();
    let mut path = Vec::new();
    while let Some(&byte) = bytes.next() {
        let letter = if byte == b'\\' { Some(*bytes.next()?) } else { None };
        path.push(letter.map_or(Some(byte), |letter| {
            Some(ESCAPES.iter().find(|escape| escape.1 == letter)?.0)
        })?);
    }
    Some(path)
}

/// The algorithm, the sum and the path of a line in either format.
fn parse_line<'l>(
    line: &'l [u8],
    accepted: &[Algorithm],
) -> Option<(Algorithm, &'l [u8], Vec<u8>)> {
    let line = line.trim_ascii_start();
    let (is_escaped, line) = line.strip_prefix(b"\\").map_or((false, line), |rest| (true, rest));
    accepted.iter().find_map(|&algorithm| {
        let (sum, name) = match line.strip_prefix(algorithm.tag().as_bytes()) {
            Some(rest) => {
                let rest = rest.trim_ascii_start().strip_prefix(b"(")?;
                let close = memchr::memrchr(b')', rest)?;
                (
                    rest[close + 1..].trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start(),
                    &rest[..close],
                )
            }
            None => match line.split_at_checked(algorithm.digits())? {
                (sum, [b' ' | b'\t', b' ' | b'*', name @ ..]) if !name.is_empty() => (sum, name),
                (sum, [b' ' | b'\t', name @ ..]) if !name.is_empty() => (sum, name),
                _ => return None,
            },
        };
        let is_sum = sum.len() == algorithm.digits() && sum.iter().all(u8::is_ascii_hexdigit);
        is_sum.then_some((algorithm, sum, if is_escaped { unescape(name)? } else { name.into() }))
    })
}

#[derive(Default)]
struct Tally {
    entries: u64,
    matched: u64,
    malformed: u64,
    unread: u64,
    mismatched: u64,
}

fn check(job: &mut Job<'_>, args: &Arguments<'_>, accepted: &[Algorithm], list: &[u8]) -> Result {
    let Some(source) = job.attempt(list, job.open(list))? else { return Ok(()) };
    let mut reader = LineReader::new(source, b'\n');
    let mut line = Vec::new();
    let mut tally = Tally::default();
    let verbosity = args.last_of(&["quiet", "status", "w"]);
    for number in 1.. {
        line.clear();
        let read = reader.read(&mut line, &mut job.out);
        if job.require(list, read)?.is_none() {
            break;
        }
        let text = line.strip_suffix(b"\r").unwrap_or(&line);
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if text.is_empty() || text.starts_with(b"#") {
            continue;
        }
        let Some((algorithm, expected, path)) = parse_line(text, accepted) else {
            tally.malformed += 1;
            if verbosity == Some("w") {
                job.note(format_args!(
                    "{}: {number}: improperly formatted {} checksum line",
                    show(list),
                    accepted[0].tag()
                ))?;
            }
            continue;
        };
        tally.entries += 1;
        let (count, verdict) = match algorithm.sum(job, &path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && args.has("ignore-missing") => {
                continue;
            }
            sum => match job.attempt(&path, sum)? {
                Some(sum) if sum.as_bytes().eq_ignore_ascii_case(expected) => {
                    (&mut tally.matched, "OK")
                }
                Some(_) => (&mut tally.mismatched, "FAILED"),
                None => (&mut tally.unread, "FAILED open or read"),
            },
        };
        *count += 1;
        if verbosity != Some("status") && (verbosity, verdict) != (Some("quiet"), "OK") {
            let name =
                if path.contains(&b'\n') { [b"\\", &escape(&path)[..]].concat() } else { path };
            job.out.line(&[&name, b": ".as_slice(), verdict.as_bytes()].concat(), b'\n')?;
        }
    }
    tally.report(job, args, list, verbosity == Some("status"))
}

impl Tally {
    fn report(
        &self,
        job: &mut Job<'_>,
        args: &Arguments<'_>,
        list: &[u8],
        is_silent: bool,
    ) -> Result {
        if self.entries == 0 {
            return job
                .warn(format_args!("{}: no properly formatted checksum lines found", show(list)));
        } else if self.matched == 0
            || self.mismatched > 0
            || self.malformed > 0 && args.has("strict")
        {
            job.status = 1;
        }
        let warnings = [
            (self.malformed, ["line is", "lines are"], "improperly formatted"),
            (self.unread, ["listed file", "listed files"], "could not be read"),
            (self.mismatched, ["computed checksum", "computed checksums"], "did NOT match"),
        ];
        for (count, nouns, fault) in
            warnings.into_iter().filter(|warning| warning.0 > 0 && !is_silent)
        {
            job.note(format_args!("WARNING: {count} {} {fault}", nouns[usize::from(count > 1)]))?;
        }
        if self.matched == 0 && args.has("ignore-missing") && !is_silent {
            job.note(format_args!("{}: no file was verified", show(list)))?;
        }
        Ok(())
    }
}
