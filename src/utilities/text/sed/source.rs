//! The text of a script, and where each part of it came from.

use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use std::ops::Range;

#[derive(Default)]
pub struct Source {
    /// The parts, with a newline between each two.
    pub text: Vec<u8>,
    parts: Vec<Part>,
}

struct Part {
    range: Range<usize>,
    /// `None` for an expression on the command line.
    file: Option<String>,
    had_newline: bool,
}

impl Source {
    /// Without `-e` or `-f`, it takes the first operand.
    pub fn gather(job: &Job<'_>, args: &mut Arguments<'_>) -> Result<Self> {
        let mut source = Self::default();
        for &(name, value) in &args.options {
            match name {
                "e" => source.add(value, None),
                "f" => source.add(&job.read_whole(value)?, Some(show(value).into())),
                _ => {}
            }
        }
        if source.parts.is_empty() {
            let script = args.operands.first().ok_or_else(|| usage("missing script"))?;
            source.add(script, None);
            args.operands.remove(0);
        }
        Ok(source)
    }

    pub fn add(&mut self, mut text: &[u8], file: Option<String>) {
        let had_newline = text.ends_with(b"\n");
        if file.is_some() {
            text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
            text = text.strip_suffix(b"\n").unwrap_or(text);
        }
        self.text.extend((!self.parts.is_empty()).then_some(b'\n'));
        let start = self.text.len();
        self.text.extend(text);
        self.parts.push(Part { range: start..self.text.len(), file, had_newline });
    }

    /// Whether a part ends here in the middle of a line.
    pub fn breaks_off_at(&self, offset: usize) -> bool {
        self.parts.iter().any(|part| part.range.end == offset && !part.had_newline)
    }

    /// Names the place of the byte before `offset`. A fault of the whole script has no column.
    pub fn place(&self, offset: usize, has_column: bool) -> String {
        let index = self.parts.iter().rposition(|part| part.range.start < offset).unwrap_or(0);
        let Part { range, file, .. } = &self.parts[index];
        let read = &self.text[range.start..offset.clamp(range.start, range.end)];
        if let Some(file) = file {
            let lines = read.strip_suffix(b"\n").unwrap_or(read).split(|&byte| byte == b'\n');
            return format!("file {file} line {}", lines.count());
        }
        let number = self.parts[..=index].iter().filter(|part| part.file.is_none()).count();
        format!("-e expression #{number}, char {}", if has_column { read.len() } else { 0 })
    }
}
