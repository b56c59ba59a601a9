//! `curl -F`: a body of the type multipart/form-data (RFC 7578).

use crate::shell::utility::Stop;
use crate::sys::fs;
use crate::utilities::Result;
use crate::utilities::net::settings::{Inputs, header_text};
use crate::utilities::options::{Arguments, show, usage};
use crate::web::Payload;

/// The types that curl knows by a file's name.
const TYPES: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".pdf", "application/pdf"),
    (".xml", "application/xml"),
];

#[derive(Default)]
pub struct Field {
    name: Vec<u8>,
    /// The content, or the path of the file that holds it.
    text: Vec<u8>,
    is_path: bool,
    file_name: Option<Vec<u8>>,
    content_type: Option<Vec<u8>>,
}

pub fn parse(args: &Arguments<'_>) -> Result<Vec<Field>> {
    let words = args.options.iter().filter(|option| matches!(option.0, "F" | "form-string"));
    words.map(|&(option, word)| field(word, option == "form-string")).collect()
}

/// `NAME=TEXT`, `NAME=@FILE` or `NAME=<FILE`, and then `;type=` and `;filename=`.
fn field(word: &[u8], is_literal: bool) -> Result<Field> {
    let equals = memchr::memchr(b'=', word)
        .ok_or_else(|| usage("a form field must have the form NAME=VALUE"))?;
    let mut field = Field { name: word[..equals].into(), ..Field::default() };
    let mut rest = &word[equals + 1..];
    if is_literal {
        return Ok(Field { text: rest.into(), ..field });
    }
    let unsupported =
        || Stop::Unsupported(format!("form of the field '{}'", show(&word[..equals])));
    let mark = rest.first().copied();
    field.is_path = matches!(mark, Some(b'@' | b'<'));
    rest = &rest[usize::from(field.is_path)..];
    let is_quoted = rest.starts_with(b"\"");
    field.text = take_word(&mut rest);
    let is_upload = mark == Some(b'@');
    if field.name.is_empty()
        || mark == Some(b'(')
        || (is_upload && !is_quoted && field.text.contains(&b','))
    {
        return Err(unsupported());
    }
    field.file_name = is_upload.then(|| fs::base_name(&field.text).into());
    while let Some(after) = rest.strip_prefix(b";") {
        rest = after.trim_ascii_start();
        if let Some(after) = rest.strip_prefix(b"filename=") {
            rest = after;
            field.file_name = Some(take_word(&mut rest));
        } else if let Some(after) = rest.strip_prefix(b"type=") {
            rest = after;
            field.content_type = Some(take_word(&mut rest));
        } else if let (true, Some(kind)) = (rest.starts_with(b"charset="), &mut field.content_type)
        {
            rest = after;
            let blanks = &after[..after.len() - after.trim_ascii_start().len()];
            kind.extend([b";", blanks, &take_word(&mut rest)].concat());
        } else if !rest.is_empty() {
            return Err(unsupported());
        }
    }
    if rest.is_empty() { Ok(field) } else { Err(unsupported()) }
}

/// Text in double quotes, or else up to a semicolon and without the blanks around it.
fn take_word(rest: &mut &[u8]) -> Vec<u8> {
    *rest = rest.trim_ascii_start();
    if let Some(mut inside) = rest.strip_prefix(b"\"") {
        let mut text = Vec::new();
        while let Some(&byte) = inside.split_off_first() {
            match (byte, inside.first()) {
                (b'"', _) => {
                    *rest = inside.trim_ascii_start();
                    return text;
                }
                (b'\\', Some(b'"' | b'\\')) => text.extend(inside.split_off_first()),
                _ => text.push(byte),
            }
        }
    }
    let end = memchr::memchr(b';', rest).unwrap_or(rest.len());
    rest.split_off(..end).unwrap_or_default().trim_ascii_end().into()
}

/// A `Content-Type` among the `headers` is taken out, as it needs the boundary.
pub fn encode(
    inputs: &Inputs<'_, '_>,
    fields: &[Field],
    headers: &mut Vec<(String, Option<String>)>,
) -> Result<Payload> {
    let boundary = format!("------------------------{}", crate::sys::temp::random_hex::<8>()?);
    let mut pieces = Vec::new();
    for field in fields {
        let mut head =
            format!("--{boundary}\r\nContent-Disposition: form-data; name=").into_bytes();
        head.extend(quoted(&field.name));
        if let Some(name) = &field.file_name {
            head.extend([&b"; filename="[..], &quoted(name)].concat());
        }
        if let Some(kind) = content_type(field) {
            head.extend(format!("\r\nContent-Type: {}", header_text(kind)?).bytes());
        }
        head.extend(b"\r\n\r\n");
        let content =
            if field.is_path { inputs.piece(&field.text)? } else { field.text.clone().into() };
        pieces.extend([head.into(), content, "\r\n".into()]);
    }
    pieces.push(format!("--{boundary}--\r\n").into());
    let given = headers.extract_if(.., |field| field.0.eq_ignore_ascii_case("Content-Type")).last();
    let kind = given.and_then(|field| field.1).unwrap_or("multipart/form-data".into());
    Ok(Payload { content_type: Some(format!("{kind}; boundary={boundary}")), pieces })
}

fn content_type(field: &Field) -> Option<&[u8]> {
    let by_name = |name: &[u8]| {
        let name = name.to_ascii_lowercase();
        TYPES
            .iter()
            .find(|known| name.ends_with(known.0.as_bytes()))
            .map(|known| known.1.as_bytes())
    };
    let of_file = || by_name(&field.text).unwrap_or(b"application/octet-stream");
    let guessed = || {
        let name = field.file_name.as_ref()?;
        by_name(name).or((field.is_path && field.text != b"-").then(of_file))
    };
    field.content_type.as_deref().or_else(guessed)
}

fn quoted(name: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\r' | b'\n' => format!("%{byte:02X}").into_bytes(),
        _ => vec![byte],
    };
    [vec![b'"'], name.iter().flat_map(escape).collect(), vec![b'"']].concat()
}
