//! The `==> name <==` lines of `head` and `tail`.

use crate::utilities::options::Arguments;
use crate::utilities::output::Printer;
use std::io::{self, Write};

pub struct Headers<'a> {
    are_shown: bool,
    last: Option<&'a [u8]>,
}

impl<'a> Headers<'a> {
    pub fn new(args: &Arguments<'_>) -> Self {
        let chosen = args.last_of(&["q", "v"]).map(|option| option == "v");
        Self { are_shown: chosen.unwrap_or(args.operands.len() > 1), last: None }
    }

    pub fn is_last(&self, path: &[u8]) -> bool {
        self.last == Some(path)
    }

    pub fn print(&mut self, path: &'a [u8], out: &mut Printer<'_>) -> io::Result<()> {
        let gap: &[u8] = if self.last.replace(path).is_some() { b"\n" } else { b"" };
        let name = if path == b"-" { b"standard input" } else { path };
        if self.are_shown {
            out.write_all(&[gap, b"==> ", name, b" <==\n"].concat())
        } else {
            Ok(())
        }
    }
}
