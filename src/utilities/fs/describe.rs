//! A file's kind, mode and name in the words of `ls`, `stat`, `find` and `tar`.

use crate::sys::fs::{Kind, Status};

/// The letter of `ls -l`.
pub fn kind_letter(kind: Kind) -> char {
    match kind {
        Kind::RegularFile => '-',
        Kind::Directory => 'd',
        Kind::Symlink => 'l',
        Kind::Fifo => 'p',
        Kind::Socket => 's',
        Kind::CharacterDevice => 'c',
        Kind::BlockDevice => 'b',
        Kind::Unknown => '?',
    }
}

pub fn kind_name(status: &Status) -> &'static str {
    match status.kind {
        Kind::RegularFile if status.size == 0 => "regular empty file",
        Kind::RegularFile => "regular file",
        Kind::Directory => "directory",
        Kind::Symlink => "symbolic link",
        Kind::Fifo => "fifo",
        Kind::Socket => "socket",
        Kind::CharacterDevice => "character special file",
        Kind::BlockDevice => "block special file",
        Kind::Unknown => "weird file",
    }
}

pub fn is_device(kind: Kind) -> bool {
    matches!(kind, Kind::CharacterDevice | Kind::BlockDevice)
}

/// `rwxr-xr-x`.
pub fn permissions(mode: u32) -> String {
    let mut text = String::with_capacity(9);
    for (shift, special, letters) in
        [(6, 0o4000, b"-xSs"), (3, 0o2000, b"-xSs"), (0, 0o1000, b"-xTt")]
    {
        let bits = mode >> shift;
        text.push(if bits & 4 == 0 { '-' } else { 'r' });
        text.push(if bits & 2 == 0 { '-' } else { 'w' });
        text.push(letters[(bits & 1) as usize + if mode & special == 0 { 0 } else { 2 }].into());
    }
    text
}

/// `drwxr-xr-x`.
pub fn long_mode(status: &Status) -> String {
    format!("{}{}", kind_letter(status.kind), permissions(status.mode))
}

/// A name with C's escapes for backslashes, for what cannot be printed, and for `also`.
pub fn escaped(name: &[u8], utf8: bool, also: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        let bytes = chunk.valid().bytes().map(|byte| (byte, utf8));
        for (byte, is_text) in bytes.chain(chunk.invalid().iter().map(|&byte| (byte, false))) {
            match byte {
                7..=13 => text.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
                _ if byte == b'\\' || also.contains(&byte) => text.extend([b'\\', byte]),
                b' '..=b'~' => text.push(byte),
                128.. if is_text => text.push(byte),
                _ => text.extend(format!("\\{byte:03o}").bytes()),
            }
        }
    }
    text
}

/// A name in quotes that a shell would read back.
pub fn quoted(name: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| !byte.is_ascii_control();
    if name.contains(&b'\'') && name.iter().all(|byte| is_plain(byte) && !b"\"$`\\!".contains(byte))
    {
        return [b"\"", name, b"\""].concat();
    }
    let mut text = vec![b'\''];
    for run in name.chunk_by(|a, b| is_plain(a) == is_plain(b)) {
        if is_plain(&run[0]) {
            if text.len() > 1 {
                text.extend(b"''");
            }
            text.extend(run.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&b"'\\''"[..]));
        } else {
            text.extend([b"'$'", &escaped(run, false, b"")[..]].concat());
        }
    }
    text.push(b'\'');
    text
}

/// The same, but a word that a shell takes as it is stays bare.
pub fn quoted_if_needed(word: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"%+,-./:@_]{}".contains(byte);
    if !word.is_empty() && word.iter().all(is_plain) { word.into() } else { quoted(word) }
}

/// The flags, width and precision between a `%` and its letter.
#[derive(Default)]
pub struct Padding {
    pub flags: Vec<u8>,
    width: usize,
    pub precision: Option<usize>,
}

/// Wider fields are cut to this.
const MAX_WIDTH: usize = 1 << 20;

impl Padding {
    /// Reads it from the start of `format`.
    pub fn take(format: &mut &[u8]) -> Self {
        let mut run = |allowed: &[u8]| {
            let length = format.iter().take_while(|byte| allowed.contains(byte)).count();
            format.split_off(..length).unwrap_or_default()
        };
        let count = |digits| {
            crate::utilities::options::number(digits).map(|count: usize| count.min(MAX_WIDTH))
        };
        let flags = run(b"-0#+ '").to_vec();
        let width = count(run(b"0123456789")).unwrap_or(0);
        let precision = (!run(b".").is_empty()).then(|| count(run(b"0123456789")).unwrap_or(9));
        Self { flags, width, precision }
    }

    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        self.pad(&text[..self.precision.unwrap_or(usize::MAX).min(text.len())], b' ')
    }

    pub fn number(&self, digits: &str) -> Vec<u8> {
        self.pad(digits.as_bytes(), if self.flags.contains(&b'0') { b'0' } else { b' ' })
    }

    fn pad(&self, text: &[u8], filler: u8) -> Vec<u8> {
        let missing = self.width.saturating_sub(text.len());
        match self.flags.contains(&b'-') {
            true => [text, &vec![b' '; missing]].concat(),
            false => [&vec![filler; missing], text].concat(),
        }
    }

    pub fn octal(&self, mode: u32) -> Vec<u8> {
        let zero = if self.flags.contains(&b'#') && mode != 0 { "0" } else { "" };
        self.number(&format!("{zero}{mode:0width$o}", width = self.precision.unwrap_or(0).min(99)))
    }
}

/// The byte for what follows a backslash at the start of `format`, if C has one.
pub fn take_escape(format: &mut &[u8]) -> Option<u8> {
    let digits = format.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    if digits > 0 {
        return Some(
            format.split_off(..digits)?.iter().fold(0u8, |code, digit| code << 3 | (digit - b'0')),
        );
    }
    let at = b"abtnvfr\\".iter().position(|letter| Some(letter) == format.first())?;
    format.split_off_first();
    Some(b"\x07\x08\t\n\x0b\x0c\r\\"[at])
}
