//! The operations on texts. Under UTF-8 they count characters.

use super::Machine;
use crate::shell::characters;
use crate::utilities::awk::check_length;
use crate::utilities::awk::tree::Register;
use crate::utilities::awk::value::Value;
use std::borrow::Cow;
use std::io;

impl Machine<'_, '_> {
    #[inline(always)]
    pub(super) fn text(&self, register: Register) -> Cow<'_, [u8]> {
        self.registers[register].text(&self.record.conversion)
    }

    /// Whether a character of this value may take several bytes.
    #[inline]
    pub(super) fn is_wide(&self, register: Register) -> bool {
        self.utf8 && !self.registers[register].is_ascii()
    }

    #[inline(never)]
    pub(super) fn concatenate(&mut self, to: Register, parts: &[Register]) -> io::Result<()> {
        self.scratch.clear();
        for &part in parts {
            check_length(self.scratch.len())?;
            self.registers[part].write(&self.record.conversion, &mut self.scratch);
        }
        self.take_scratch(to)
    }

    #[inline(always)]
    pub(super) fn append(&mut self, to: Register, from: Register) -> io::Result<()> {
        match self.registers[from] {
            Value::Short { length: 1, bytes: [byte, ..], .. } => {
                if self.registers[to].try_push(byte) { Ok(()) } else { self.append_text(to, from) }
            }
            _ => self.append_text(to, from),
        }
    }

    #[inline(never)]
    fn append_text(&mut self, to: Register, from: Register) -> io::Result<()> {
        let conversion = &self.record.conversion;
        let [text, more] =
            self.registers.0.get_disjoint_mut([to as usize, from as usize]).expect("they differ");
        let more = more.text(conversion);
        let added = more.len();
        check_length(text.bytes().len() + added)?;
        text.append(&more, conversion);
        self.note_text(added)
    }

    #[inline(never)]
    pub(super) fn length(&self, register: Register) -> usize {
        match self.registers[register] {
            Value::Array(array) => self.arrays[array].len(),
            Value::Long { ref text, .. } if self.is_wide(register) => text.count(),
            _ => characters::count(&self.text(register), self.is_wide(register)),
        }
    }

    /// As in gawk and mawk, a start before the text counts as 1, and takes nothing off the length.
    #[inline(never)]
    pub(super) fn substring(
        &mut self,
        to: Register,
        from: Register,
        start: Register,
        length: Option<Register>,
    ) -> io::Result<()> {
        let skipped = (self.number(start) as u32).saturating_sub(1) as usize;
        let length = length.map_or(u32::MAX, |length| self.number(length) as u32) as usize;
        let is_wide = self.is_wide(from);
        if length == 1
            && !is_wide
            && let Some(&byte) = self.registers[from].bytes().get(skipped)
        {
            self.registers[to].set_byte(byte);
            return Ok(());
        }
        let start = match &self.registers[from] {
            Value::Long { text, .. } if is_wide => Some(text.offset(skipped)),
            _ => None,
        };
        let part = |text: &[u8]| {
            let start = start.unwrap_or_else(|| characters::offset(text, skipped, is_wide));
            start..start + characters::offset(&text[start..], length, is_wide)
        };
        match self.registers.0.get_disjoint_mut([to as usize, from as usize]) {
            Ok([result, value]) => {
                let text = value.text(&self.record.conversion);
                result.set_part(&text, part(&text), false);
            }
            Err(_) => {
                let value = self.registers[from].take();
                let text = value.text(&self.record.conversion);
                self.registers[to].set_part(&text, part(&text), false);
            }
        }
        self.note_text(self.registers[to].bytes().len())
    }

    pub(super) fn index(&self, text: Register, wanted: Register) -> usize {
        let haystack = self.text(text);
        let found = match *self.text(wanted) {
            [byte] => memchr::memchr(byte, &haystack),
            ref needle => memchr::memmem::find(&haystack, needle),
        };
        found.map_or(0, |at| characters::count(&haystack[..at], self.is_wide(text)) + 1)
    }

    pub(super) fn change_case(
        &mut self,
        to: Register,
        from: Register,
        upper: bool,
    ) -> io::Result<()> {
        if let Value::Short { length: length @ ..=16, mut bytes, .. } = self.registers[from]
            && !self.is_wide(from)
        {
            // One vector of bytes is quicker than a loop over those in use.
            let vector = &mut bytes[..16];
            if upper {
                vector.make_ascii_uppercase()
            } else {
                vector.make_ascii_lowercase()
            }
            self.registers[to] = Value::Short { is_input: false, length, bytes };
            return Ok(());
        }
        self.scratch.clear();
        self.registers[from].write(&self.record.conversion, &mut self.scratch);
        match (self.is_wide(from), upper) {
            (true, _) => {
                self.scratch = characters::change_case(&self.scratch, upper, true, |_, _| true)
            }
            (false, true) => self.scratch.make_ascii_uppercase(),
            (false, false) => self.scratch.make_ascii_lowercase(),
        }
        self.take_scratch(to)
    }
}
