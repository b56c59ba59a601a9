//! The output of a process that outlives the run. A process of ours goes on labelling it.

use crate::error::{Context, Result};
use crate::runtime::{Channel, IoContext, Output};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::os_str::OsStrExt;
use crate::sys::process::{Group, Spawn};
use crate::sys::{relay, stream};
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};

/// Starts the process that reads `pipe` for as long as a daemon holds it. A caller's writer ends
/// with the run, so what would go there is discarded.
pub fn leave_reader(
    pipe: HandleRef<'_>,
    label: &[u8],
    target: &IoContext,
    channel: Channel,
) -> io::Result<()> {
    let output = match (target.output(channel), channel) {
        (Output::Inherit, Channel::Stdout) => Some(stream::stdout()),
        (Output::Inherit, Channel::Stderr) => Some(stream::stderr()),
        (Output::Descriptor(descriptor), _) => Some(descriptor.as_handle()),
        (Output::Capture | Output::Writer(_), _) => None,
    };
    let mut reader = Spawn::helper("label")?.directory("/".as_ref()).group(Group::Detached);
    if output.is_some() {
        reader = reader.arg(OsStr::from_bytes(label));
    }
    reader.streams([pipe, output.unwrap_or(pipe), pipe]).start().map(drop)
}

/// That process's work. Its word is the label, and without one it discards.
pub fn label_stdin(words: &[OsString]) -> Result<u8> {
    let cannot = || "cannot read a daemon's output";
    if let Some(label) = words.first() {
        let stdout = io::stdout();
        let mut labelled = Labelled {
            label: label.as_bytes(),
            sink: relay::Sink::new(&stdout),
            is_line_open: false,
        };
        if relay::relay(io::stdin(), &mut labelled, []).is_ok() && labelled.is_line_open {
            let _ = labelled.sink.write_all(b"\n");
        }
    }
    // With our own reader gone, the daemon should still not die of its next write.
    relay::relay(io::stdin(), &mut io::sink(), []).map(|_| 0).context(cannot)
}

struct Labelled<'a> {
    label: &'a [u8],
    sink: relay::Sink<'a>,
    is_line_open: bool,
}

impl Write for Labelled<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut text = Vec::new();
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            if !self.is_line_open {
                text.extend_from_slice(self.label);
            }
            text.extend_from_slice(line);
            self.is_line_open = !line.ends_with(b"\n");
        }
        self.sink.write_all(&text).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
