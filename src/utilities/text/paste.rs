//! `paste`.

use crate::utilities::input::{Blocks, LineReader, lines};
use crate::utilities::options::usage;
use crate::utilities::{Job, Result};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("d|delimiters= s|serial z|zero-terminated")?;
    let delimiters = delimiters(args.value("d").unwrap_or(b"\t"))?;
    let end = args.line_end();
    if !args.has("s") {
        return side_by_side(job, args.inputs(), &delimiters, end);
    }
    job.each_input(args.inputs(), |job, _, source| {
        let mut between = [&None].into_iter().chain(delimiters.iter().cycle());
        let mut blocks = Blocks::new(source, end);
        while let Some(block) = blocks.next(&mut job.out)? {
            for (line, delimiter) in lines(block, end).zip(&mut between) {
                job.out.buffer.extend(*delimiter);
                job.out.put(line)?;
            }
        }
        job.out.put(&[end])
    })
}

/// `\0`, or an empty list, means that nothing stands between.
fn delimiters(list: &[u8]) -> Result<Vec<Option<u8>>> {
    let mut bytes = list.iter().copied();
    let mut delimiters = Vec::new();
    while let Some(byte) = bytes.next() {
        delimiters.push(match (byte == b'\\').then(|| bytes.next()) {
            None => Some(byte),
            Some(Some(b'0')) => None,
            Some(Some(letter)) => {
                super::control(letter).filter(|_| letter != b'a').or(Some(letter))
            }
            Some(None) => return Err(usage("delimiter list ends with an unescaped backslash")),
        });
    }
    delimiters.resize(delimiters.len().max(1), None);
    Ok(delimiters)
}

fn side_by_side(job: &mut Job<'_>, paths: &[&[u8]], delimiters: &[Option<u8>], end: u8) -> Result {
    let mut readers = Vec::new();
    let mut columns = Vec::new();
    let mut stdin = None;
    for &path in paths {
        // Every `-` takes its turn at the one standard input.
        let reader = if path == b"-" { *stdin.get_or_insert(readers.len()) } else { readers.len() };
        if reader == readers.len() {
            readers.push(LineReader::new(job.require(path, job.open(path))?, end));
        }
        columns.push((path, reader));
    }
    let mut row = Vec::new();
    loop {
        let mut has_line = false;
        row.clear();
        for (index, &(path, reader)) in columns.iter().enumerate() {
            row.extend(
                index.checked_sub(1).and_then(|before| delimiters[before % delimiters.len()]),
            );
            let read = readers[reader].read(&mut row, &mut job.out);
            has_line |= job.require(path, read)?.is_some();
        }
        if !has_line {
            return Ok(());
        }
        job.out.line(&row, end)?;
    }
}
