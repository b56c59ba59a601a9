//! The method, headers and body that curl's options ask for.

use super::form;
use crate::http::percent_encode;
use crate::utilities::Result;
use crate::utilities::net::settings::{Inputs, header_text, with_status};
use crate::utilities::options::{Arguments, usage};
use crate::web::{Login, Payload, Piece, Request, url};

const DATA_OPTIONS: [&str; 5] = ["d", "data-raw", "data-binary", "data-urlencode", "json"];
pub const UNREADABLE: u8 = 26;

/// The request for every URL, and what `-G` adds to their queries.
pub fn build(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<(Request, Option<String>)> {
    let has_data = args.last_of(&DATA_OPTIONS).is_some();
    let fields = form::parse(args)?;
    let methods = [has_data && !args.has("G"), !fields.is_empty(), args.has("T"), args.has("I")];
    if methods.iter().filter(|&&is_asked| is_asked).count() > 1 {
        return Err(usage("choose one of -d, -F, -T and -I"));
    }
    let mut request = Request::get("");
    let mut query = None;
    request.headers = headers(inputs, args)?;
    request.login = args.value("u").map(Login::split);
    request.method_word = args.value("X").map(header_text).transpose()?;
    if has_data && args.has("G") {
        query = Some(url::encode(&with_status(UNREADABLE, data(inputs, args))?));
    } else if has_data {
        let kind =
            if args.has("json") { "application/json" } else { "application/x-www-form-urlencoded" };
        request.body = Some(Payload::new(kind, with_status(UNREADABLE, data_piece(inputs, args))?));
    } else if !fields.is_empty() {
        request.body =
            Some(with_status(UNREADABLE, form::encode(inputs, &fields, &mut request.headers))?);
    }
    if args.has("I") {
        request.method = "HEAD";
    } else if request.body.is_some() {
        request.method = "POST";
    }
    Ok((request, query))
}

/// Those of `-H` replace those that other options stand for.
fn headers(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<Vec<(String, Option<String>)>> {
    let mut given = Vec::new();
    for value in args.values("H") {
        match value {
            [b'@', path @ ..] => {
                let text = with_status(UNREADABLE, inputs.read(path))?;
                let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
                for line in text.split(|&byte| byte == b'\n') {
                    given.extend(header(line)?);
                }
            }
            line => given.extend(header(line)?),
        }
    }
    let range = args.value("r").map(|range: &[u8]| {
        [&b"bytes="[..], range, if range.contains(&b'-') { b"" } else { b"-" }].concat()
    });
    let cookies: Vec<_> = args.values("b").collect();
    let implied = [
        ("User-Agent", args.value("A").map(Vec::from)),
        ("Referer", args.value("e").map(Vec::from)),
        ("Range", range),
        ("Cookie", args.has("b").then(|| cookies.join(&b"; "[..]))),
        ("Accept", args.has("json").then(|| "application/json".into())),
        ("Accept-Encoding", args.has("compressed").then(|| "deflate, gzip, zstd".into())),
    ];
    let mut headers = Vec::new();
    for (name, value) in implied {
        if let Some(value) =
            value.filter(|_| !given.iter().any(|field| field.0.eq_ignore_ascii_case(name)))
        {
            headers
                .push((name.into(), Some(header_text(&value)?).filter(|value| !value.is_empty())));
        }
    }
    headers.extend(given);
    Ok(headers)
}

/// `Name:` removes a header and `Name;` sends an empty one. An empty word, as from an unset
/// variable, is none.
fn header(line: &[u8]) -> Result<Option<(String, Option<String>)>> {
    let line = header_text(line)?;
    Ok(match (line.split_once(':'), line.strip_suffix(';')) {
        _ if line.is_empty() => None,
        (Some((name, "")), _) => Some((name.into(), None)),
        (Some((name, value)), _) => Some((name.into(), Some(value.trim_start().into()))),
        (None, Some(name)) => Some((name.into(), Some(String::new()))),
        (None, None) => return Err(usage("a header must have the form 'Name: value'")),
    })
}

/// One file that is sent as it is need not be held in memory.
fn data_piece(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<Piece> {
    let options: Vec<_> =
        args.options.iter().filter(|option| DATA_OPTIONS.contains(&option.0)).collect();
    match options[..] {
        [("data-binary" | "json", [b'@', path @ ..])] => inputs.piece(path),
        _ => data(inputs, args).map(Piece::from),
    }
}

fn data(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<Vec<u8>> {
    let mut joined = Vec::new();
    for &(name, value) in args.options.iter().filter(|option| DATA_OPTIONS.contains(&option.0)) {
        if !joined.is_empty() && name != "json" {
            joined.push(b'&');
        }
        match (name, value) {
            ("d", [b'@', path @ ..]) => {
                joined.extend(
                    inputs.read(path)?.into_iter().filter(|byte| !b"\r\n\0".contains(byte)),
                );
            }
            ("data-binary" | "json", [b'@', path @ ..]) => joined.extend(inputs.read(path)?),
            ("data-urlencode", _) => joined.extend(encoded_field(inputs, value)?),
            _ => joined.extend(value),
        }
    }
    Ok(joined)
}

/// `CONTENT`, `[NAME]=CONTENT` or `[NAME]@FILE`.
fn encoded_field(inputs: &Inputs<'_, '_>, word: &[u8]) -> Result<Vec<u8>> {
    let (name, content) = match (memchr::memchr(b'=', word), memchr::memchr(b'@', word)) {
        (Some(at), _) => (&word[..at], word[at + 1..].to_vec()),
        (None, Some(at)) => (&word[..at], inputs.read(&word[at + 1..])?),
        (None, None) => (&b""[..], word.to_vec()),
    };
    let content = percent_encode(content).replace("%20", "+");
    Ok([name, if name.is_empty() { b"" } else { b"=" }, content.as_bytes()].concat())
}
