//! Redirections. They change the shell's own table, and never a descriptor of the process.

use super::network::Endpoint;
use crate::shell::files::{Open, Reached};
use crate::shell::io::{Displaced, Stream};
use crate::shell::state::options::Options;
use crate::shell::state::signals::{InterruptedBy, is_interruption};
use crate::shell::state::value::integer;
use crate::shell::state::{Flow, Shell, show};
use crate::shell::syntax::tree::{Action, Command, Descriptor, Mode, Redirect};
use crate::shell::syntax::words::Shape;
use crate::sys::describe;
use crate::sys::fs::Errno;
use std::io;
use std::sync::Arc;

/// One more than the highest descriptor that a script may use.
const DESCRIPTORS: u32 = 1024;

/// The stream that a descriptor is to have, or what could not be opened and why.
type Source = Result<Option<Arc<Stream>>, (Vec<u8>, io::Error)>;

impl Shell {
    #[inline(never)]
    pub(super) fn run_redirected(
        &mut self,
        command: &Command,
        redirects: &[Redirect],
        line: u32,
    ) -> Flow {
        self.line = line;
        let displaced = self.displaced.len();
        let redirected = self.redirect(redirects);
        let flow =
            if redirected == Ok(true) { self.execute(command) } else { redirected.map(drop) };
        let status = self.status;
        self.restore_descriptors(displaced);
        flow?;
        if redirected == Ok(true) && self.status == status {
            Ok(())
        } else {
            self.conclude(self.status)
        }
    }

    /// Gives `false`, with a message and a status, if one fails.
    pub(super) fn redirect(&mut self, redirects: &[Redirect]) -> Flow<bool> {
        for redirect in redirects {
            let mut descriptor = redirect.descriptor;
            let applied = match self.source(&redirect.action, &mut descriptor)? {
                Ok(stream) => self.attach(descriptor, stream)?,
                Err(failure) => Err(failure),
            };
            if let Err((name, error)) = applied {
                if !is_interruption(&error) {
                    self.warn(format_args!("{}: {}", show(&name), describe(&error)));
                }
                self.status = 1;
                return self.handle_signals().map(|()| false);
            }
        }
        Ok(true)
    }

    fn source(&mut self, action: &Action, descriptor: &mut Descriptor) -> Flow<Source> {
        let (word, mode) = match action {
            Action::Open(mode, word) => (word, Some(*mode)),
            Action::Duplicate { source, .. } => (source, None),
            Action::HereDocument(document) => {
                let text = document
                    .get()
                    .map(|document| self.expand_to_vec(&document.body))
                    .transpose()?;
                return Ok(Ok(Some(Stream::holding(text.unwrap_or_default()))));
            }
            Action::HereString(word) => {
                let mut text = self.expand_to_vec(word)?;
                text.push(b'\n');
                return Ok(Ok(Some(Stream::holding(text))));
            }
        };
        let may_be_many = matches!(word.shape, Shape::General | Shape::Braced(_));
        let text = match self.state.options.follow_bash() && may_be_many {
            true => self.expand_words(std::slice::from_ref(word))?,
            false => self.expand_text(word)?,
        };
        if text.len() > 1 {
            let words = text.iter().collect::<Vec<_>>().join(&b' ');
            return Ok(Err((words, io::Error::other("ambiguous redirect"))));
        }
        if mode.is_some() && text.bytes != b"/dev/null" {
            self.settle_output()?;
        }
        let source = match (mode, &text.bytes[..]) {
            (Some(_), path) if let Some(endpoint) = Endpoint::named(path) => {
                self.connect(endpoint).map(Some)
            }
            (Some(mode), path) => self.open(path, mode).map(Some),
            (None, b"-") => Ok(None),
            (None, digits)
                if let Some(number) = descriptor_number(digits)
                    && *descriptor == Descriptor::Number(number) =>
            {
                Ok(self.state.descriptors.get(number).ok().cloned())
            }
            (None, [digits @ .., b'-']) if let Some(number) = descriptor_number(digits) => {
                let moved = self.state.descriptors.get(number).cloned();
                moved.inspect(|_| self.displace(number, None)).map(Some)
            }
            (None, digits) if let Some(number) = descriptor_number(digits) => {
                self.state.descriptors.get(number).cloned().map(Some)
            }
            (None, path)
                if matches!(action, Action::Duplicate { or_file: true, .. })
                    && !path.is_empty() =>
            {
                *descriptor = Descriptor::OutputAndError;
                self.open(path, Mode::Write).map(Some)
            }
            (None, _) => Err(Errno::BADF.into()),
        };
        let source = source.map_err(|error| (text.bytes.clone(), error));
        self.recycle(text);
        Ok(source)
    }

    pub fn open(&self, path: &[u8], mode: Mode) -> io::Result<Arc<Stream>> {
        if path == b"/dev/null" {
            return Ok(Stream::null());
        }
        let mode = match mode {
            Mode::Read => Open::Read,
            Mode::Write if self.state.options.has(Options::NOCLOBBER) => Open::NoClobber,
            Mode::Write | Mode::Clobber => Open::Write,
            Mode::Append => Open::Append,
            Mode::ReadWrite => Open::ReadWrite,
        };
        match self.files().open(path, mode, &|ready| {
            self.wait_readable(ready, InterruptedBy::FatalOrWidespread)
        })? {
            Reached::File(opened) => Ok(Stream::opened(opened.file.into(), opened.kind)),
            Reached::Descriptor(number) => self.state.descriptors.get(number).cloned(),
        }
    }

    fn attach(
        &mut self,
        descriptor: Descriptor,
        stream: Option<Arc<Stream>>,
    ) -> Flow<Result<(), (Vec<u8>, io::Error)>> {
        match descriptor {
            Descriptor::Number(number @ DESCRIPTORS..) => {
                return Ok(Err((number.to_string().into(), Errno::BADF.into())));
            }
            Descriptor::Number(number) => self.displace(number, stream),
            Descriptor::OutputAndError => {
                self.displace(1, stream.clone());
                self.displace(2, stream);
            }
            // It stays open after the command, until the script closes it by the same name.
            Descriptor::Variable(slot) => {
                let number = match stream {
                    Some(_) => self.state.descriptors.first_free(10..DESCRIPTORS),
                    None => self
                        .text(slot)
                        .and_then(|text| descriptor_number(&text))
                        .ok_or(Errno::BADF.into()),
                };
                match number {
                    Ok(number) => {
                        self.set_number(slot, number.into())?;
                        self.state.descriptors.set(number, stream);
                    }
                    Err(error) => return Ok(Err((self.variables.name(slot).to_vec(), error))),
                }
            }
        }
        Ok(Ok(()))
    }

    pub(super) fn displace(&mut self, number: u32, stream: Option<Arc<Stream>>) {
        let stream = self.state.descriptors.set(number, stream);
        self.displaced.push(Displaced { number, stream, always_restored: false });
    }

    /// Undoes the redirections made since there were `count`.
    #[inline]
    pub(super) fn restore_descriptors(&mut self, count: usize) {
        if self.displaced.len() > count {
            self.restore_displaced(count);
        }
    }

    fn restore_displaced(&mut self, count: usize) {
        for Displaced { number, stream, .. } in self.displaced.drain(count..).rev() {
            self.state.descriptors.set(number, stream);
        }
        self.release_outbox();
    }

    pub(super) fn keep_redirections(&mut self, count: usize) {
        self.displaced.extract_if(count.., |displaced| !displaced.always_restored).for_each(drop);
        self.release_outbox();
    }
}

fn descriptor_number(text: &[u8]) -> Option<u32> {
    integer(text).filter(|_| text.iter().all(u8::is_ascii_digit))?.try_into().ok()
}
