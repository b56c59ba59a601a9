//! Runs a utility on this thread, and lends it the shell's streams and powers.

use super::program::{External, Launch};
use crate::shell::files::OpenFiles;
use crate::shell::io::{Descriptors, Nature, Stream};
use crate::shell::state::signals::InterruptedBy;
use crate::shell::state::{Flow, Shell, Unwind, show};
use crate::shell::utility::{Call, Caller, Input, Output, Pipe, Program, Script, Stop, Utility};
use crate::sys::fs::Errno;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::process::{Child, Group};
use crate::sys::signal::Signal;
use crate::sys::{describe, lock, wait};
use std::cell::{OnceCell, RefCell};
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

impl Shell {
    pub(super) fn run_utility(
        &mut self,
        utility: Utility,
        words: &[&[u8]],
        launch: &mut Launch,
    ) -> Flow {
        let named;
        let words = match crate::sys::fs::base_name(words[0]) {
            name if name.len() == words[0].len() => words,
            name => {
                named = [&[name], &words[1..]].concat();
                &named
            }
        };
        let (status, message) =
            match self.call_utility(utility, words, matches!(launch, Launch::Replace)) {
                Ok(status) => (status, None),
                Err(Stop::Failed(status, message)) => (status, Some(message)),
                Err(Stop::Unsupported(what)) => match self.host_program(words[0]) {
                    Some(program) => {
                        return self.run_found(External::Program(program), words, launch);
                    }
                    None => (2, Some(format!("unsupported {what}"))),
                },
                Err(Stop::Io(_))
                    if self.check_interruption(InterruptedBy::FatalOrWidespread).is_err() =>
                {
                    (self.interrupted_status(), None)
                }
                Err(Stop::Io(error))
                    if error.kind() == io::ErrorKind::BrokenPipe
                        && !self.state.ignored_signals().contains(Signal::PIPE) =>
                {
                    (Signal::PIPE.status(), None)
                }
                Err(Stop::Io(error)) => (1, Some(describe(&error))),
            };
        if let Some(message) = message {
            let _ = self.write(2, format!("{}: {message}\n", show(words[0])).as_bytes());
        }
        self.status = status;
        Ok(())
    }

    fn host_program(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.files().host_program(name, self.text(crate::shell::state::variables::PATH).as_deref())
    }

    fn call_utility(
        &mut self,
        utility: Utility,
        words: &[&[u8]],
        is_last: bool,
    ) -> Result<u8, Stop> {
        self.linger();
        let open_files: Arc<dyn OpenFiles> = Arc::new(LentDescriptors {
            all: self.state.descriptors.clone(),
            some_pipe: OnceLock::new(),
        });
        let files = self.files().clone().with_open_files(Arc::downgrade(&open_files));
        let [input, output, error] =
            [0, 1, 2].map(|number| self.state.descriptors.get(number).ok().cloned());
        let lender = Lender { shell: RefCell::new(self), variables: OnceCell::new(), is_last };
        (utility.run)(&mut Call {
            name: words[0],
            args: &words[1..],
            stdin: &mut Reader {
                lender: &lender,
                stream: input,
                data: Vec::new(),
                unread: 0..0,
                has_buffer: false,
            },
            stdout: &mut Writer { lender: &lender, stream: output },
            stderr: &mut Writer { lender: &lender, stream: error },
            files: &files,
            shell: &lender,
        })
    }
}

struct LentDescriptors {
    all: Descriptors,
    some_pipe: OnceLock<Handle>,
}

impl OpenFiles for LentDescriptors {
    /// Only the shell can make a pipe of what it gathers in memory, so any pipe stands for that.
    /// A utility that wants to write opens the path, and gets the real one.
    fn handle(&self, number: u32) -> io::Result<HandleRef<'_>> {
        let stream = self.all.get(number)?;
        if stream.collector().is_some() {
            let (_, writer) = crate::sys::stream::pipe()?;
            return Ok(self.some_pipe.get_or_init(|| writer).as_handle());
        }
        stream.materialize()?;
        Ok(stream.kernel().ok_or(Errno::BADF)?.0)
    }
}

struct Lender<'a> {
    shell: RefCell<&'a mut Shell>,
    variables: OnceCell<Box<Lent>>,
    /// The shell ends with this utility.
    is_last: bool,
}

/// A copy of each variable that has been asked for, since the shell itself is busy meanwhile.
struct Lent {
    name: String,
    value: Vec<u8>,
    next: OnceCell<Box<Lent>>,
}

impl Caller for Lender<'_> {
    fn variable(&self, name: &str) -> Option<&[u8]> {
        let mut place = &self.variables;
        while let Some(lent) = place.get() {
            if lent.name == name {
                return Some(&lent.value);
            }
            place = &lent.next;
        }
        let value = self.shell.borrow().exported_text(name.as_bytes())?.into_owned();
        Some(
            &place
                .get_or_init(|| Box::new(Lent { name: name.into(), value, next: OnceCell::new() }))
                .value,
        )
    }

    fn environment(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.shell
            .borrow()
            .environment()
            .map(|(name, value)| (name.to_vec(), value.into_owned()))
            .collect()
    }

    fn check_signals(&self) -> io::Result<()> {
        self.shell.borrow().check_interruption(InterruptedBy::FatalOrWidespread)
    }

    fn will_block(&self) {
        self.shell.borrow().let_others_run();
    }

    fn sleep(&self, duration: Duration) -> io::Result<()> {
        self.shell.borrow().sleep(duration, InterruptedBy::FatalOrWidespread)
    }

    fn wait_readable(&self, descriptor: HandleRef<'_>) -> io::Result<()> {
        self.shell.borrow().wait_readable(descriptor, InterruptedBy::FatalOrWidespread)
    }

    fn wait(
        &self,
        sources: &[wait::Source<'_>],
        deadline: Option<Instant>,
    ) -> io::Result<Option<usize>> {
        self.shell.borrow().wait_for(sources, deadline, InterruptedBy::FatalOrWidespread)
    }

    fn interruption(&self) -> Option<Signal> {
        self.shell.borrow().interruption(InterruptedBy::FatalOrWidespread)
    }

    fn start(&self, program: &Program<'_>, group: Group) -> io::Result<Child> {
        self.shell.borrow_mut().spawn_for_utility(program, group)
    }

    fn descriptor(&self, number: u32) -> io::Result<Handle> {
        let shell = self.shell.borrow();
        let stream = shell.state.descriptors.get(number)?;
        let descriptor = shell.share(stream)?.try_clone_to_owned()?;
        shell.let_others_run();
        // The utility will block on it without asking us, so a thread must empty the far end.
        if let Some(capture) =
            stream.collector().filter(|collector| collector.is_capture()).cloned()
        {
            std::thread::Builder::new().spawn(move || {
                while capture
                    .reader()
                    .is_some_and(|reader| wait::readable(&[reader.as_handle()], None).is_ok())
                {
                    capture.drain();
                }
            })?;
        }
        Ok(descriptor)
    }

    fn start_script(&self, script: &[u8], pipe: Option<Pipe>) -> io::Result<Script> {
        self.shell.borrow_mut().start_for_utility(script.into(), pipe).map(Script)
    }

    fn wait_for_script(&self, script: Script) -> io::Result<u8> {
        let mut shell = self.shell.borrow_mut();
        let status = shell.join(script.0).ok().and_then(|mut statuses| statuses.pop());
        shell.check_interruption(InterruptedBy::FatalOrWidespread)?;
        status.ok_or_else(|| io::Error::other("a command has passed a limit"))
    }

    fn check_memory(&self) -> io::Result<()> {
        let Some(limit) = self.shell.borrow_mut().passed_memory_limit() else { return Ok(()) };
        Err(io::Error::other(format!("memory passes the limit of {} MiB", limit >> 20)))
    }

    fn run(&self, program: &Program<'_>) -> io::Result<u8> {
        let mut shell = self.shell.borrow_mut();
        if self.is_last && program.is_last && shell.is_the_process() {
            return shell.run_for_utility(program, &mut Launch::Replace).map(|_| shell.status);
        }
        shell.enter_subshell();
        let ran = shell.run_for_utility(program, &mut Launch::Wait);
        let status = shell.leave_subshell(*ran.as_ref().unwrap_or(&Err(Unwind::Error)));
        shell.flush();
        shell.check_interruption(InterruptedBy::FatalOrWidespread)?;
        ran.map(|_| status.unwrap_or(2))
    }
}

struct Reader<'a, 'b> {
    lender: &'a Lender<'b>,
    stream: Option<Arc<Stream>>,
    data: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// The stream's buffer is here, and goes back afterwards with what is left.
    has_buffer: bool,
}

impl Reader<'_, '_> {
    fn take_buffer(&mut self) -> io::Result<()> {
        let stream = self.stream.as_ref().ok_or(Errno::BADF)?;
        if !std::mem::replace(&mut self.has_buffer, true) {
            let mut buffer = lock(&stream.buffer);
            stream.settle(&mut buffer);
            self.unread = std::mem::take(&mut buffer.taken)..buffer.data.len();
            self.data = std::mem::take(&mut buffer.data);
        }
        Ok(())
    }
}

impl Drop for Reader<'_, '_> {
    fn drop(&mut self) {
        let Some(stream) = self.stream.as_ref().filter(|_| !self.unread.is_empty()) else { return };
        if stream.kernel().is_none_or(|(_, nature)| nature == Nature::File) {
            let mut buffer = lock(&stream.buffer);
            self.data.truncate(self.unread.end);
            buffer.data = std::mem::take(&mut self.data);
            buffer.taken = self.unread.start;
        }
    }
}

impl Read for Reader<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.take_buffer()?;
        if let Some(stream) = self.stream.as_ref().filter(|_| self.unread.is_empty()) {
            return self.lender.shell.borrow().read_through(stream, into);
        }
        let length = (&self.data[self.unread.clone()]).read(into)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Reader<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        const SMALLEST: usize = 8 << 10;
        const LARGEST: usize = 128 << 10;
        self.take_buffer()?;
        if let Some(stream) = self
            .stream
            .as_ref()
            .filter(|stream| self.unread.is_empty() && stream.kernel().is_some())
        {
            let was_full = self.unread.end == self.data.len();
            self.data.resize(
                (self.data.len() * if was_full { 4 } else { 1 }).clamp(SMALLEST, LARGEST),
                0,
            );
            self.unread = 0..0;
            self.unread.end = self.lender.shell.borrow().read_through(stream, &mut self.data)?;
        }
        Ok(&self.data[self.unread.clone()])
    }

    fn consume(&mut self, length: usize) {
        self.unread.start = self.unread.end.min(self.unread.start + length);
    }
}

impl Input for Reader<'_, '_> {
    fn descriptor(&self) -> Option<HandleRef<'_>> {
        let stream = self.stream.as_ref().filter(|_| self.unread.is_empty())?;
        stream.settle(&mut lock(&stream.buffer));
        Some(stream.kernel()?.0)
    }
}

struct Writer<'a, 'b> {
    lender: &'a Lender<'b>,
    stream: Option<Arc<Stream>>,
}

impl Write for Writer<'_, '_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let shell = self.lender.shell.borrow();
        let stream = self.stream.as_ref().ok_or(Errno::BADF)?;
        shell.check_interruption(InterruptedBy::FatalOrWidespread)?;
        shell.write_patiently(stream, data, InterruptedBy::FatalOrWidespread).map(|()| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for Writer<'_, '_> {
    fn far_side(&self) -> Option<HandleRef<'_>> {
        Some(self.stream.as_ref()?.kernel()?.0)
    }

    /// In a larger pipe, writer and reader wait less for each other. But a long pipeline would
    /// copy enough to fill every one of them, before it learnt that its reader has gone.
    fn expect_much(&self) {
        const FEW_STAGES: usize = 8;
        let threads = self.lender.shell.borrow().run.threads.load(Ordering::Relaxed);
        if let Some(pipe) = self.far_side().filter(|_| threads < FEW_STAGES) {
            crate::sys::stream::grow_pipe(pipe, 1 << 20);
        }
    }

    fn is_dropped(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.is_null())
    }

    /// A write to a collector's pipe must go through the shell, which may have to start its reader.
    fn descriptor(&self) -> Option<HandleRef<'_>> {
        Some(self.stream.as_ref().filter(|stream| stream.collector().is_none())?.kernel()?.0)
    }
}
