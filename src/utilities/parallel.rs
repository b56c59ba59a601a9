//! Spreads work over the cores, and takes its results in order on the utility's own thread.
//!
//! Only that thread touches the shell's streams.

use super::input::{Blocks, Source, Span, in_step};
use super::output::Printer;
use std::io::{self, BufRead};
use std::ops::{ControlFlow, Range};

const PIECE: usize = 192 << 10;
/// What is read beyond a piece, in the hope that its last line ends there.
const OVERRUN: usize = 1024;
pub const MAX_THREADS: usize = 8;

/// As [`super::ordered::ordered`], on no more threads than there are cores.
pub fn ordered<T: Default + Send, E>(
    count: usize,
    most_threads: usize,
    work: impl FnMut(usize, &mut T) + Clone + Send,
    finish: impl FnMut(usize, &mut T) -> Result<ControlFlow<()>, E>,
) -> Result<(), E> {
    super::ordered::ordered(count, most_threads.min(crate::sys::machine::cores()), work, finish)
}

/// Whether to go on, or else how many bytes at the end of the block to leave unread.
pub type Flow = ControlFlow<usize>;
pub const GO_ON: io::Result<Flow> = Ok(ControlFlow::Continue(()));

/// What is done to each block. Each thread has its own copy.
pub trait Worker: Clone + Send {
    type Output: Default + Send;

    /// `output` still holds what an earlier block left in it.
    fn work(&mut self, block: &[u8], output: &mut Self::Output) -> io::Result<()>;
}

/// A worker that keeps nothing from one block to the next.
pub struct Stateless<'w, T>(pub &'w (dyn Fn(&[u8], &mut T) + Sync));

impl<T> Clone for Stateless<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T: Default + Send> Worker for Stateless<'_, T> {
    type Output = T;

    fn work(&mut self, block: &[u8], output: &mut T) -> io::Result<()> {
        self.0(block, output);
        Ok(())
    }
}

type Finish<'f, 'o, T> = &'f mut dyn FnMut(&[u8], &mut T, &mut Printer<'o>) -> io::Result<Flow>;

/// Passes each block of a source to `worker`, on any thread, and then to `finish`, in order.
/// Blocks are whole lines if `end` names the byte that ends one.
pub fn scan<'o, W: Worker>(
    source: &mut Source<'_>,
    out: &mut Printer<'o>,
    end: Option<u8>,
    worker: &mut W,
    finish: Finish<'_, 'o, W::Output>,
) -> io::Result<()> {
    if let Some(span) = source.large_span() {
        let mut worker = worker.clone();
        let work = move |index: usize, piece: &mut Piece<W::Output>| {
            let read = piece.read(span, span.start + (index * PIECE) as u64, end);
            piece.failure = read
                .and_then(|()| worker.work(&piece.buffer[piece.block.clone()], &mut piece.result))
                .err();
        };
        let mut reached = span.start;
        let mut stopped = false;
        ordered(
            (span.stop - span.start).div_ceil(PIECE as u64) as usize,
            MAX_THREADS,
            work,
            |_, piece| {
                source.shell.check_signals()?;
                piece.failure.take().map_or(Ok(()), Err)?;
                let block = &piece.buffer[piece.block.clone()];
                let unread = if block.is_empty() {
                    None
                } else {
                    finish(block, &mut piece.result, out)?.break_value()
                };
                reached += (block.len() - unread.unwrap_or(0)) as u64;
                stopped = unread.is_some();
                out.drain().map(|()| {
                    if stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                })
            },
        )?;
        span.seek(reached)?;
        if stopped {
            return Ok(());
        }
    }
    let mut result = W::Output::default();
    each_block(source, out, end, &mut |block, out| {
        worker.work(block, &mut result)?;
        finish(block, &mut result, out)
    })
}

/// Passes each block to `work` on this thread.
pub fn each_block<'o>(
    source: &mut Source<'_>,
    out: &mut Printer<'o>,
    end: Option<u8>,
    work: &mut dyn FnMut(&[u8], &mut Printer<'o>) -> io::Result<Flow>,
) -> io::Result<()> {
    let Some(end) = end else {
        while let chunk @ [_, ..] = source.fill(out)? {
            let length = chunk.len();
            let unread = work(chunk, out)?.break_value();
            source.consume(length - unread.unwrap_or(0));
            out.drain()?;
            if unread.is_some() {
                break;
            }
        }
        return Ok(());
    };
    let mut blocks = Blocks::new(source, end);
    while let Some(block) = blocks.next(out)? {
        if let ControlFlow::Break(unread) = work(block, out)? {
            blocks.give_back(unread);
            break;
        }
    }
    Ok(())
}

/// Prints what `work` makes of each block, which must not hang on any other.
pub fn filter(
    source: &mut Source<'_>,
    out: &mut Printer<'_>,
    end: Option<u8>,
    work: &(dyn Fn(&[u8], &mut Vec<u8>) + Sync),
) -> io::Result<()> {
    let work = |block: &[u8], made: &mut Vec<u8>| {
        made.clear();
        work(block, made);
    };
    scan(source, out, end, &mut Stateless(&work), &mut |_, made, out| out.put(made).and(GO_ON))
}

#[derive(Default)]
struct Piece<T> {
    buffer: Vec<u8>,
    block: Range<usize>,
    result: T,
    failure: Option<io::Error>,
}

impl<T> Piece<T> {
    /// Reads the bytes of the piece at `start`, or else the lines that begin in it.
    fn read(&mut self, span: Span<'_>, start: u64, end: Option<u8>) -> io::Result<()> {
        // The byte before says whether a line begins right at the start.
        let before = usize::from(end.is_some() && start > span.start);
        let offset = start - before as u64;
        self.buffer.resize(self.buffer.len().max(PIECE + OVERRUN + 128), 0);
        let origin = in_step(&self.buffer, offset);
        let read = |buffer: &mut Vec<u8>, at: usize, more: usize| {
            buffer.try_reserve((at + more).saturating_sub(buffer.len()))?;
            buffer.resize(buffer.len().max(at + more), 0);
            io::Result::Ok(
                at + span.read_at(&mut buffer[at..at + more], offset + (at - origin) as u64)?,
            )
        };
        let mut filled = read(&mut self.buffer, origin, PIECE + end.map_or(0, |_| OVERRUN))?;
        self.block = origin..filled;
        let Some(end) = end else { return Ok(()) };
        let mut searched = filled.min(origin + before + PIECE - 1);
        if before > 0 {
            let Some(at) = memchr::memchr(end, &self.buffer[origin..searched]) else {
                self.block = 0..0;
                return Ok(());
            };
            self.block.start += at + 1;
        }
        self.block.end = loop {
            if let Some(at) = memchr::memchr(end, &self.buffer[searched..filled]) {
                break searched + at + 1;
            }
            searched = filled;
            filled = read(&mut self.buffer, filled, PIECE)?;
            if filled == searched {
                break filled;
            }
        };
        Ok(())
    }
}
