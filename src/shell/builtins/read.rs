//! `read` and `mapfile`.

use super::declare::target_named;
use super::flags::Flags;
use super::{Outcome, Words, failed, misused};
use crate::shell::expand::{Class, MAX_FIELDS, Purpose, Separators, quote};
use crate::shell::io::{LineEnd, LineRequest, Stream};
use crate::shell::state::array::Key;
use crate::shell::state::value::{Value, digits};
use crate::shell::state::{Shell, Target};
use crate::sys::signal::Signal;
use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

fn input<'a>(shell: &'a Shell, flags: &Flags<'_>) -> Outcome<&'a Stream> {
    Ok(shell
        .state
        .descriptors
        .get(flags.count(b'u')?.map_or(0, |number| number.try_into().unwrap_or(u32::MAX)))?)
}

fn delimiter(flags: &Flags<'_>) -> u8 {
    flags.value(b'd').map_or(b'\n', |word| word.first().copied().unwrap_or(0))
}

pub fn read(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "ra:d:ei:n:N:p:st:u:")?;
    let mut buffer = shell.buffer(Purpose::Text);
    let mut line = Line { text: &mut buffer.bytes, escaped: Vec::new(), at: 0 };
    let stream = input(shell, &flags)?;
    let timeout = flags.value(b't').map(seconds).transpose()?;
    if timeout == Some(Duration::ZERO) {
        return Ok((!stream.is_readable()).into());
    }
    let exactly = flags.count(b'N')?;
    let most = flags.count(b'n')?;
    let request = LineRequest {
        delimiter: exactly.is_none().then(|| delimiter(&flags)),
        most: exactly.or(most).unwrap_or(usize::MAX),
        deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
    };
    let by_key = request.most != usize::MAX || request.delimiter != Some(b'\n');
    let terminal =
        (by_key || flags.has(b's')).then(|| stream.quiet_terminal(flags.has(b's'), by_key));
    if let Some(prompt) = flags.value(b'p').filter(|_| stream.is_terminal()) {
        shell.write(2, prompt)?;
    }
    // With no line editor to hold it, the initial text is shown, and an empty answer accepts it.
    let initial = flags
        .value(b'i')
        .filter(|text| flags.has(b'e') && !text.is_empty() && stream.is_terminal());
    if let Some(initial) = initial {
        shell.write(2, &[b"[", initial, b"] "].concat())?;
    }
    let end = line.fill(shell, stream, request, flags.has(b'r'))?;
    drop(terminal);
    if line.text.is_empty() && matches!(end, LineEnd::Delimiter) {
        line.text.extend_from_slice(initial.unwrap_or_default());
    }
    match (flags.value(b'a'), flags.operands) {
        (Some(name), _) => line.assign_array(shell, name)?,
        (None, []) => shell.set_named("REPLY", line.text)?,
        (None, names) => line.assign_fields(shell, names, exactly.is_none())?,
    }
    shell.recycle(buffer);
    Ok(match end {
        LineEnd::Delimiter | LineEnd::Full => 0,
        LineEnd::EndOfFile => 1,
        LineEnd::Deadline => Signal::ALRM.status(),
    })
}

fn seconds(word: &[u8]) -> Outcome<Duration> {
    let seconds = str::from_utf8(word)
        .ok()
        .and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
    seconds.map_or_else(|| misused(format!("`{}` is not a time", word.escape_ascii())), Ok)
}

struct Line<'a> {
    text: &'a mut Vec<u8>,
    /// The offsets of the bytes that a backslash protects from splitting, in order.
    escaped: Vec<usize>,
    /// How far it has been split.
    at: usize,
}

impl Line<'_> {
    /// `request.most` counts characters here.
    fn fill(
        &mut self,
        shell: &Shell,
        stream: &Stream,
        request: LineRequest,
        raw: bool,
    ) -> io::Result<LineEnd> {
        let mut escapes_next = false;
        loop {
            let start = self.text.len();
            let most = if request.most == usize::MAX {
                usize::MAX
            } else {
                self.bytes_wanted(request.most, shell)
            };
            let end = shell.read_line(stream, LineRequest { most, ..request }, self.text)?;
            if self.text[start..].iter().any(|&byte| byte == 0 || byte == b'\\' && !raw)
                || escapes_next
            {
                escapes_next = self.unescape(start, raw, escapes_next);
            }
            match end {
                LineEnd::Delimiter if std::mem::take(&mut escapes_next) => {
                    if let Some(delimiter) = request.delimiter.filter(|&byte| byte != b'\n') {
                        self.escaped.push(self.text.len());
                        self.text.push(delimiter);
                    }
                }
                LineEnd::Full if most > 0 => {}
                _ => return Ok(end),
            }
        }
    }

    /// How many bytes can be read without passing this many characters.
    fn bytes_wanted(&self, characters: usize, shell: &Shell) -> usize {
        let utf8 = shell.variables.is_utf8();
        let tail = &self.text[self.text.len().saturating_sub(3)..];
        let is_cut_short =
            |from| str::from_utf8(&tail[from..]).is_err_and(|error| error.error_len().is_none());
        if utf8 && (0..tail.len()).any(is_cut_short) {
            return 1;
        }
        characters.saturating_sub(crate::shell::characters::count(self.text, utf8))
    }

    /// Drops NUL bytes and backslashes from `start` on. Says whether it ends in a backslash.
    fn unescape(&mut self, start: usize, raw: bool, mut escapes_next: bool) -> bool {
        for byte in self.text.split_off(start) {
            match (byte, std::mem::take(&mut escapes_next)) {
                (0, _) | (b'\n', true) => {}
                (b'\\', false) if !raw => escapes_next = true,
                (_, escaped) => {
                    self.escaped.extend(escaped.then_some(self.text.len()));
                    self.text.push(byte);
                }
            }
        }
        escapes_next
    }

    #[inline]
    fn class_at(&self, at: usize, separators: &Separators) -> (Class, usize) {
        match separators.classify(&self.text[at..]) {
            (Class::Wild, _) => (Class::Ordinary, 1),
            _ if self.escaped.binary_search(&at).is_ok() => (Class::Ordinary, 1),
            class => class,
        }
    }

    fn skip_spaces(&mut self, separators: &Separators) {
        while self.at < self.text.len() && self.class_at(self.at, separators).0 == Class::Space {
            self.at += 1;
        }
    }

    /// Takes a field and the separator after it.
    fn field(&mut self, separators: &Separators) -> Range<usize> {
        let start = self.at;
        loop {
            self.at += separators.ordinary_length(&self.text[self.at..]);
            if self.at == self.text.len() || self.class_at(self.at, separators).0 != Class::Ordinary
            {
                break;
            }
            self.at += 1;
        }
        let field = start..self.at;
        self.skip_spaces(separators);
        if self.at < self.text.len()
            && let (Class::Separator, length) = self.class_at(self.at, separators)
        {
            self.at += length;
            self.skip_spaces(separators);
        }
        field
    }

    /// The last name gets all that is left, with its separators unless that is just one field.
    fn rest(&mut self, separators: &Separators) -> Range<usize> {
        let mut rest = self.field(separators);
        if self.at < self.text.len() {
            rest.end = self.text.len();
            while self.class_at(rest.end - 1, separators).0 == Class::Space {
                rest.end -= 1;
            }
        }
        rest
    }

    fn assign_fields(&mut self, shell: &mut Shell, names: Words<'_>, splits: bool) -> Outcome<()> {
        if splits {
            self.skip_spaces(shell.variables.separators());
        }
        for (index, name) in names.iter().enumerate() {
            let field = match shell.variables.separators() {
                _ if !splits => std::mem::replace(&mut self.at, self.text.len())..self.text.len(),
                separators if index + 1 == names.len() => self.rest(separators),
                separators => self.field(separators),
            };
            let target = target_named(shell, name)?;
            shell.set_target(target, &self.text[field])?;
        }
        Ok(())
    }

    fn assign_array(&mut self, shell: &mut Shell, name: &[u8]) -> Outcome<()> {
        let slot = target_named(shell, name)?.slot;
        let separators = shell.variables.separators();
        let mut values = Vec::new();
        self.skip_spaces(separators);
        while self.at < self.text.len() && values.len() < MAX_FIELDS {
            let field = self.field(separators);
            values.push(Value::compact(&self.text[field]));
        }
        if self.at < self.text.len() {
            shell.exceeded("an array", MAX_FIELDS, "elements")?;
        }
        Ok(shell.set_array(slot, values)?)
    }
}

pub fn mapfile(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "C:c:d:n:O:s:tu:")?;
    let slot = target_named(shell, flags.operands.first().unwrap_or(&&b"MAPFILE"[..]))?.slot;
    if shell.is_associative(slot) {
        return failed("it cannot fill an associative array");
    }
    let request = LineRequest { delimiter: Some(delimiter(&flags)), ..LineRequest::LINE };
    let origin = flags.count(b'O')?;
    let skipped = flags.count(b's')?.unwrap_or(0);
    let most = flags.count(b'n')?.filter(|&count| count > 0).unwrap_or(usize::MAX);
    let quantum = flags.count(b'c')?.unwrap_or(5000);
    if quantum == 0 {
        return failed("-c needs a number from 1 up");
    }
    if origin.is_none() {
        shell.set_array(slot, [])?;
    }
    for number in 0..most.saturating_add(skipped) {
        let mut line = Vec::new();
        match shell.read_line(input(shell, &flags)?, request, &mut line)? {
            LineEnd::Delimiter => line.extend(request.delimiter.filter(|_| !flags.has(b't'))),
            _ if line.is_empty() => break,
            _ => {}
        }
        let Some(index) = number.checked_sub(skipped) else { continue };
        if index == MAX_FIELDS {
            shell.exceeded("an array", MAX_FIELDS, "elements")?;
        }
        line.truncate(memchr::memchr(0, &line).unwrap_or(line.len()));
        let place = (origin.unwrap_or(0) as i64).saturating_add(index as i64);
        if let Some(callback) = flags.value(b'C').filter(|_| (index + 1) % quantum == 0) {
            shell.run_text([callback, &digits(place), &quote::single(&line)].join(&b' '))?;
        }
        let key = Key::Index(place);
        shell.assign(Target { slot, key: Some(key) }, Value::Text(line), false)?;
    }
    Ok(0)
}
