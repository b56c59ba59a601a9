//! `dd`.

mod settings;

use super::report::{Explain, failure};
use crate::shell::files::Open;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Errno, Flags, Follow, Kind, Status};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::stream;
use crate::utilities::input::Source;
use crate::utilities::output::Sink;
use crate::utilities::{Job, Result};
use settings::Settings;
use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

const MAX_BLOCK: u64 = 2 << 30;
/// Smaller blocks of a file that nobody else reads are taken from a buffer.
const SMALL_BLOCK: u64 = 16 << 10;
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// Whole and partial blocks.
#[derive(Default)]
struct Records {
    whole: u64,
    partial: u64,
}

struct Transfer<'t, 'a> {
    settings: &'t Settings<'a>,
    source: Source<'a>,
    reads_ahead: bool,
    /// A device may care where each write ends.
    writes_each_block: bool,
    /// The output, where it is to be written through to the disk.
    synced: Option<File>,
    read: Records,
    written: Records,
    bytes: u64,
    started: Instant,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("")?;
    let settings = Settings::parse(&args.operands)?;
    if settings.input_block > MAX_BLOCK {
        return Err(Stop::Unsupported("block of more than 2 GiB".into()));
    }
    // Reading on past a fault is a matter of damaged disks, which the host's program knows best.
    if settings.has("conv", "noerror") && job.can_defer_to_host() {
        return Err(Stop::Unsupported("operand conv=noerror".into()));
    }
    if would_overwrite_stream(job, &settings) {
        return Err(Stop::Unsupported("operand of=STREAM, where that is a file with data".into()));
    }
    let input = settings.input.unwrap_or(b"/dev/stdin");
    // To `dd`, `-` is a file.
    let source = job.open(if input == b"-" { b"./-" } else { input }).cannot("open", input)?;
    let reads_ahead = settings.input_block <= SMALL_BLOCK
        && (source.regular().is_some() || matches!(input, b"/dev/zero" | b"/dev/urandom"))
        && job.files.descriptor_behind(input).is_none();
    let output = open_output(job, &settings)?;
    let status = output.as_ref().map(Status::of).transpose()?;
    let kind = status.filter(|status| !status.is_null_device()).map(|status| status.kind);
    let syncs = ["fsync", "fdatasync"].iter().any(|word| settings.has("conv", word));
    let syncs_each = ["sync", "dsync"].iter().any(|word| settings.has("oflag", word));
    let mut transfer = Transfer {
        settings: &settings,
        source,
        reads_ahead,
        writes_each_block: syncs_each || matches!(kind, Some(Kind::CharacterDevice | Kind::Socket)),
        synced: output.filter(|_| syncs || syncs_each),
        read: Records::default(),
        written: Records::default(),
        bytes: 0,
        started: Instant::now(),
    };
    transfer.copy(job, input)?;
    job.out.flush()?;
    let name = settings.output.unwrap_or(b"standard output");
    // Only a disk is asked to catch up, as the others refuse.
    if let (Some(file), Some(Kind::RegularFile | Kind::BlockDevice)) = (&transfer.synced, kind) {
        file.sync_all().cannot("sync", name)?;
    }
    if let Some(sink) = job.out.redirect(None)? {
        fs::close(sink.file).cannot("close", name)?;
    }
    transfer.summarize(job)
}

/// GNU's opens `/dev/stdout` anew, at the file's start, while we share the shell's position.
fn would_overwrite_stream(job: &Job<'_>, settings: &Settings<'_>) -> bool {
    let appends = settings.has("oflag", "append") && settings.has("conv", "notrunc");
    let stream = settings.output.filter(|path| job.files.descriptor_behind(path).is_some());
    let opened = stream.and_then(|path| job.open_file(path, Open::Append).ok());
    !appends && opened.is_some_and(|it| it.kind == Kind::RegularFile && it.size > 0)
}

/// Makes it the job's output, at the place to write. Gives a second handle, if it has any.
fn open_output(job: &mut Job<'_>, settings: &Settings<'_>) -> Result<Option<File>> {
    let offset = settings.seek.bytes(settings.output_block);
    let Some(path) = settings.output else {
        let name = b"standard output";
        let handle = job.out.descriptor();
        if settings.has("oflag", "append") {
            return Err(Stop::Unsupported("operand oflag=append without of".into()));
        } else if offset > 0 && !job.out.is_dropped() {
            let moved = handle.ok_or(Errno::INVAL.into()).and_then(|it| advance(it, offset));
            moved.cannot("seek in", name)?;
        }
        return Ok(handle.map(|it| it.try_clone_to_owned()).transpose()?.map(File::from));
    };
    let sink = open_file(job, path, settings).cannot("open", path)?;
    let file = sink.file.try_clone()?;
    let is_ours = job.files.descriptor_behind(path).is_none();
    if is_ours && !settings.has("conv", "notrunc") && Status::of(&file)?.is_file() {
        // As GNU's does, a seek of less than one block keeps nothing.
        let kept = if offset < settings.output_block { 0 } else { offset };
        file.set_len(kept).cannot("truncate", path)?;
    }
    if offset > 0 {
        stream::seek_to(file.as_handle(), offset).cannot("seek in", path)?;
    }
    job.out.redirect(Some(sink))?;
    Ok(Some(file))
}

/// Leaves what the file holds.
fn open_file<'a>(job: &Job<'a>, path: &[u8], settings: &Settings<'_>) -> io::Result<Sink<'a>> {
    let status = job.status_of(path, Follow::Yes);
    let is_exclusive = settings.has("conv", "excl");
    if status.is_ok_and(|status| !status.is_file()) && !is_exclusive {
        return job.create(path, false);
    } else if job.files.descriptor_behind(path).is_some() {
        return Ok(Sink::new(job.open_file(path, Open::Append)?.file, job.shell));
    }
    let mut flags = Flags::WRONLY;
    if settings.has("oflag", "append") {
        flags |= Flags::APPEND;
    }
    if is_exclusive {
        flags |= Flags::EXCL;
    }
    let place = job.files.locate(path, Follow::Yes)?;
    let file = match settings.has("conv", "nocreat") {
        true => place.open(flags, Follow::Yes)?,
        false => place.create(flags, 0o666, &job.files.umask)?,
    };
    Ok(Sink::new(file, job.shell))
}

fn advance(file: HandleRef<'_>, distance: u64) -> io::Result<()> {
    stream::seek_to(file, stream::position(file)?.saturating_add(distance))
}

impl Records {
    fn add(&mut self, length: usize, block: u64) {
        if length as u64 == block { self.whole += 1 } else { self.partial += 1 }
    }
}

impl Transfer<'_, '_> {
    fn copy(&mut self, job: &mut Job<'_>, input: &[u8]) -> Result {
        let settings = self.settings;
        let block_size = settings.input_block;
        let mut block = vec![0; block_size as usize];
        let skipped = self.skip(job, &mut block);
        if !job.require(input, skipped)? && settings.status != b"none" {
            job.note(format_args!("{}: cannot skip that far", input.escape_ascii()))?;
        }
        let pads = settings.has("conv", "sync");
        let fills = settings.has("iflag", "fullblock");
        let case = ["lcase", "ucase"].into_iter().find(|word| settings.has("conv", word));
        // A partial read uses up a whole block of the count.
        let mut left = settings.count.map(|count| count.bytes(block_size));
        let mut next_report = (settings.status == b"progress").then_some(PROGRESS_EVERY);
        while let wanted @ 1.. = left.unwrap_or(u64::MAX).min(block_size) {
            let read = self.read_block(job, &mut block[..wanted as usize], fills);
            let mut length @ 1.. = job.require(input, read)? else { break };
            left = left.map(|left| left - wanted);
            self.read.add(length, block_size);
            if pads {
                block[length..].fill(0);
                length = block.len();
            }
            match case {
                Some("lcase") => block[..length].make_ascii_lowercase(),
                Some(_) => block[..length].make_ascii_uppercase(),
                None => {}
            }
            self.write_block(job, &block[..length])?;
            if let Some(due) = next_report.as_mut().filter(|due| self.started.elapsed() >= **due) {
                *due += PROGRESS_EVERY;
                job.stderr.write_all(format!("\r{} ", self.rate()).as_bytes())?;
            }
        }
        if next_report.is_some_and(|due| due > PROGRESS_EVERY) {
            job.stderr.write_all(b"\n")?;
        }
        Ok(())
    }

    /// Says whether the input was that long.
    fn skip(&mut self, job: &mut Job<'_>, block: &mut [u8]) -> io::Result<bool> {
        let mut left = self.settings.skip.bytes(self.settings.input_block);
        if left == 0 {
            return Ok(true);
        }
        if let Some((file, size)) = self.source.regular() {
            advance(file, left)?;
            return Ok(stream::position(file)? <= size || size == 0);
        } else if self.source.descriptor().is_some_and(|file| advance(file, left).is_ok()) {
            return Ok(true);
        }
        let fills = self.settings.has("iflag", "fullblock");
        while let wanted @ 1.. = left.min(block.len() as u64) {
            if self.read_block(job, &mut block[..wanted as usize], fills)? == 0 {
                return Ok(false);
            }
            left -= wanted;
        }
        Ok(true)
    }

    #[inline]
    fn read_block(
        &mut self,
        job: &mut Job<'_>,
        block: &mut [u8],
        fills: bool,
    ) -> io::Result<usize> {
        let mut length = 0;
        while length < block.len() {
            let count = match self.reads_ahead {
                true => io::Read::read(&mut self.source, &mut block[length..])?,
                false => self.source.read_no_further(&mut block[length..], &mut job.out)?,
            };
            length += count;
            if count == 0 || !(fills || self.reads_ahead) {
                break;
            }
        }
        Ok(length)
    }

    #[inline]
    fn write_block(&mut self, job: &mut Job<'_>, block: &[u8]) -> Result {
        job.out.put(block)?;
        if self.writes_each_block {
            job.out.flush()?;
        }
        self.bytes += block.len() as u64;
        self.written.add(block.len(), self.settings.output_block);
        Ok(())
    }

    fn summarize(mut self, job: &mut Job<'_>) -> Result {
        let Settings { output_block, status, reblocks, .. } = *self.settings;
        if reblocks {
            let partial = u64::from(!self.bytes.is_multiple_of(output_block));
            self.written = Records { whole: self.bytes / output_block, partial };
        }
        let mut text = String::new();
        for (records, way) in [(&self.read, "in"), (&self.written, "out")] {
            text += &format!("{}+{} records {way}\n", records.whole, records.partial);
        }
        match status {
            b"none" => return Ok(()),
            b"noxfer" => {}
            _ => text += &format!("{}\n", self.rate()),
        }
        job.stderr.write_all(text.as_bytes()).map_err(|_| failure("cannot write the counts"))
    }

    fn rate(&self) -> String {
        let seconds = self.started.elapsed().as_secs_f64();
        let decimal = |bytes| rounded(bytes, 1000.0, ["kB", "MB", "GB", "TB"]);
        let bytes = self.bytes as f64;
        let amount = match self.bytes {
            1 => "1 byte".into(),
            count @ ..1000 => format!("{count} bytes"),
            count @ ..1024 => format!("{count} bytes ({})", decimal(bytes)),
            count => {
                let binary = rounded(bytes, 1024.0, ["KiB", "MiB", "GiB", "TiB"]);
                format!("{count} bytes ({}, {binary})", decimal(bytes))
            }
        };
        format!("{amount} copied, {seconds:.6} s, {}/s", decimal(bytes / seconds.max(1e-9)))
    }
}

fn rounded(bytes: f64, base: f64, units: [&str; 4]) -> String {
    let power = (1..4).find(|&power| bytes / base.powi(power) < base - 0.5).unwrap_or(4);
    let number = bytes / base.powi(power);
    format!("{number:.*} {}", usize::from(number < 9.95), units[power as usize - 1])
}
