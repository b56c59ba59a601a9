//! Runs a stateless script on whole blocks, on any thread, and skips the lines that it leaves alone.

use super::machine::{Machine, Pause};
use crate::utilities::input::{extend, line_ranges};
use crate::utilities::parallel::Worker;
use crate::utilities::regex::Wanted;
use std::io;
use std::ops::Range;

#[derive(Clone)]
pub struct BlockEditor<'s> {
    machine: Machine<'s>,
    gates: Option<Vec<usize>>,
    /// The lines that may match a gate.
    lines: Vec<Range<usize>>,
    /// For how many more blocks the gates are left out, since most lines passed them.
    ungated: usize,
}

#[derive(Default)]
pub struct Edited {
    pub text: Vec<u8>,
    pub owes_end: bool,
}

impl<'s> BlockEditor<'s> {
    pub fn new(machine: Machine<'s>) -> Self {
        Self { gates: machine.script.gates(), machine, lines: Vec::new(), ungated: 0 }
    }

    fn edit_gated(&mut self, block: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let mut lines = std::mem::take(&mut self.lines);
        let end = self.machine.script.end;
        for &regex in self.gates.iter().flatten() {
            self.machine.matchers[regex].find_lines(block, end, Wanted::Possible, &mut lines)?;
        }
        if !lines.is_sorted_by(|one, next| one.start < next.start) {
            crate::utilities::text::sort_ranges(&mut lines);
            lines.dedup();
        }
        if lines.iter().map(Range::len).sum::<usize>() > block.len().max(4096) / 4 * 3 {
            self.ungated = 32;
        }
        let mut from = 0;
        for line in lines.drain(..) {
            self.pass(&block[from..line.start], out)?;
            from = block.len().min(line.end + 1);
            self.edit(block, line, out)?;
        }
        self.lines = lines;
        self.pass(&block[from..], out)
    }

    #[inline]
    fn pass(&mut self, untouched: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        if !self.machine.script.is_quiet
            && let Some(&last) = untouched.last()
        {
            self.machine.owes_end = last != self.machine.script.end;
            extend(out, untouched)?;
        }
        Ok(())
    }

    #[inline]
    fn edit(&mut self, block: &[u8], line: Range<usize>, out: &mut Vec<u8>) -> io::Result<()> {
        let machine = &mut self.machine;
        machine.lacks_end = line.end == block.len();
        machine.has_replaced = false;
        machine.next = 0;
        machine.space.clear();
        extend(&mut machine.space, &block[line])?;
        match machine.run(out)? {
            Pause::End { prints: true } => machine.print_space(out),
            _ => Ok(()),
        }
    }
}

impl Worker for BlockEditor<'_> {
    type Output = Edited;

    fn work(&mut self, block: &[u8], Edited { text, owes_end }: &mut Edited) -> io::Result<()> {
        text.clear();
        self.ungated = self.ungated.saturating_sub(1);
        match self.gates {
            Some(_) if self.ungated == 0 => self.edit_gated(block, text)?,
            _ => line_ranges(block, self.machine.script.end)
                .try_for_each(|line| self.edit(block, line, text))?,
        }
        *owes_end = std::mem::take(&mut self.machine.owes_end);
        Ok(())
    }
}
