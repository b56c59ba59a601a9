//! `print` and `printf`. Standard output is written straight into its buffer.

use super::Machine;
use crate::utilities::awk::code::{Item, Print, Printf};
use crate::utilities::awk::tree::{Register, Writing, special};
use crate::utilities::awk::{check_length, format};
use std::io;

impl Machine<'_, '_> {
    #[inline(never)]
    pub(super) fn print(&mut self, print: &Print) -> io::Result<()> {
        self.scratch.clear();
        let out =
            if print.redirection.is_some() { &mut self.scratch } else { &mut self.job.out.buffer };
        for (index, &item) in print.items.iter().enumerate() {
            if index > 0 {
                check_length(out.len())?;
                self.record.joint.write(&self.record.conversion, out);
            }
            match item {
                Item::Value(register) => self.registers[register].write(&self.output_format, out),
                Item::Field(number) => {
                    self.record.write(number as usize, &self.output_format, out)?
                }
            }
        }
        self.registers[special::ORS].write(&self.record.conversion, out);
        self.deliver(print.redirection)
    }

    #[inline(never)]
    pub(super) fn printf(&mut self, print: &Printf) -> io::Result<()> {
        self.format(print.format, &print.arguments)?;
        if print.redirection.is_none() {
            return self.job.out.put(&self.scratch);
        }
        self.deliver(print.redirection)
    }

    /// Leaves the text in `scratch`.
    pub(super) fn format(&mut self, format: Register, arguments: &[Register]) -> io::Result<()> {
        let conversion = &self.record.conversion;
        let format = self.registers[format].text(conversion);
        let mut arguments = arguments.iter().map(|&register| &self.registers[register]);
        self.scratch.clear();
        format::write(&format, &mut arguments, conversion, self.utf8, &mut self.scratch)
            .map_err(io::Error::other)
    }

    #[inline]
    fn deliver(&mut self, redirection: Option<(Writing, Register)>) -> io::Result<()> {
        let Some((writing, name)) = redirection else { return self.job.out.drain() };
        let name = self.registers[name].text(&self.record.conversion);
        self.streams.write(self.job, writing, &name, &self.scratch)
    }
}
