//! `sort`.
//!
//! The keys of a line are encoded once, as bytes that sort as the keys should (`key`). So one
//! sort of byte strings serves every option (`part`, `batch`). What does not fit in memory is written in
//! sorted runs and merged (`merge`).

mod batch;
mod encode;
mod key;
mod merge;
mod part;

use super::rewrite::Rewrite;
use crate::sys::fs::{Access, Follow};
use crate::utilities::input::Blocks;
use crate::utilities::options::{Arguments, invalid, show, take_number, usage};
use crate::utilities::output::Printer;
use crate::utilities::parallel::MAX_THREADS;
use crate::utilities::{Job, Result};
use batch::Batch;
use key::Order;
use merge::{Cursor, Runs};

const SYNTAX: &str = "n|numeric-sort r|reverse u|unique k|key= t|field-separator= f|ignore-case \
    V|version-sort h|human-numeric-sort g|general-numeric-sort M|month-sort s|stable \
    b|ignore-leading-blanks d|dictionary-order i|ignore-nonprinting o|output= z|zero-terminated \
    m|merge c C check=? sort= S|buffer-size= T|temporary-directory= parallel=";

const DEFAULT_MEMORY: usize = 256 << 20;
/// Offsets in a part have 32 bits.
const MAX_MEMORY: usize = 1 << 30;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let order = Order::new(&args)?;
    order.locale_categories().try_for_each(|category| job.require_c_locale(category))?;
    if let Some(option) = args.last_of(&["c", "C", "check"]) {
        args.expect_operands(0, 1)?;
        let is_silent = match args.value(option).unwrap_or_default() {
            _ if args.has("o") => return Err(usage("options '-co' are incompatible")),
            b"" | b"diagnose-first" => option == "C",
            b"quiet" | b"silent" => true,
            other => return Err(invalid("argument for --check", other)),
        };
        return check(job, &order, args.inputs()[0], is_silent);
    }
    let mut runs = Runs::new(&order, args.value("T"));
    if args.has("m") {
        // The output may be one of the inputs, which must then be read to its end first.
        let cursors = runs.open_sorted(job, args.inputs(), args.has("o"))?;
        return with_output(job, &args, |out| merge::merge(cursors, &order, out));
    }
    let mut batch = read(job, &args, &order, &mut runs)?;
    if runs.is_empty() {
        return with_output(job, &args, |out| Ok(batch.write_sorted(out)?));
    }
    runs.add(job, |out| Ok(batch.write_sorted(out)?))?;
    drop(batch);
    let cursors = runs.open(job)?;
    with_output(job, &args, |out| merge::merge(cursors, &order, out))
}

/// Gives the lines that were not spilled to `runs`.
fn read<'s, 'a: 's>(
    job: &mut Job<'a>,
    args: &Arguments<'_>,
    order: &'s Order,
    runs: &mut Runs<'_>,
) -> Result<Batch<'s>> {
    let memory = args.value("S").map_or(Ok(DEFAULT_MEMORY), memory)?;
    let threads =
        args.size("parallel", "number of threads")?.map_or(MAX_THREADS, |count| count as usize);
    let mut batch = Batch::new(order, threads, job.shell);
    for &path in args.inputs() {
        let mut source = job.require(path, job.open(path))?;
        let mut blocks = Blocks::new(&mut source, order.end);
        loop {
            let next = blocks.next(&mut job.out);
            let Some(block) = job.require(path, next)? else { break };
            job.require(path, batch.add(block))?;
            if batch.memory >= memory {
                runs.add(job, |out| Ok(batch.write_sorted(out)?))?;
            }
        }
    }
    Ok(batch)
}

/// The value of `-S`, whose unit is KiB unless it names another.
fn memory(typed: &[u8]) -> Result<usize> {
    let mut unit = typed;
    let bytes = take_number(&mut unit).and_then(|count| match unit {
        b"" => Some(count.saturating_mul(1024)),
        b"b" => Some(count),
        b"%" => Some((crate::sys::machine::memory() / 100).saturating_mul(count)),
        _ => crate::utilities::options::size(&typed.to_ascii_uppercase()),
    });
    Ok((bytes.ok_or_else(|| invalid("-S argument", typed))? as usize).min(MAX_MEMORY))
}

/// An input that is also the output keeps its lines until the sorted ones are all written.
fn with_output(
    job: &mut Job<'_>,
    args: &Arguments<'_>,
    write: impl FnOnce(&mut Printer<'_>) -> Result,
) -> Result {
    // A new file could not stand in for a link, or in a directory that is closed to us.
    if let Some(path) = args.value("o").filter(|path| args.operands.contains(path))
        && let Ok(place) = job.files.locate(path, Follow::No)
        && let Ok(status) = place.status(Follow::No)
        && status.is_file()
        && status.links == 1
        && place.allows(Access::WRITE_OK)
        && let Ok(mut rewrite) = Rewrite::begin(job, path, &place)
    {
        rewrite.keeps_attributes = true;
        write(&mut job.out)?;
        let committed = rewrite.commit(&mut job.out, &status, || Ok(()));
        return job.require(path, committed);
    }
    job.redirect(args.value("o"))?;
    write(&mut job.out)
}

fn check(job: &mut Job<'_>, order: &Order, path: &[u8], is_silent: bool) -> Result {
    let mut cursor = Cursor::new(job.require(path, job.open(path))?, order);
    let mut previous = key::Line::default();
    for number in 1u64.. {
        let advanced = cursor.advance(order, &mut job.out);
        if !job.require(path, advanced)? {
            break;
        }
        let comparison = order.compare(&previous, &cursor.line);
        if number > 1 && (comparison.is_gt() || comparison.is_eq() && order.is_unique) {
            job.status = 1;
            return if is_silent {
                Ok(())
            } else {
                job.note(format_args!(
                    "{}:{number}: disorder: {}",
                    show(path),
                    show(&cursor.line.text)
                ))
            };
        }
        std::mem::swap(&mut previous, &mut cursor.line);
    }
    Ok(())
}
