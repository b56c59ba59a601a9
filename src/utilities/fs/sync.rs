//! `sync`.

use super::report::Explain;
use crate::shell::files::Open;
use crate::utilities::options::usage;
use crate::utilities::{Job, Result};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("d|data f|file-system")?;
    if args.has("d") && (args.has("f") || args.operands.is_empty()) {
        return Err(usage("--data needs a file, and excludes --file-system"));
    }
    job.shell.will_block();
    job.each_operand(&args.operands, |job, path| {
        let opened = job.open_file(path, Open::Read).cannot("open", path)?;
        let synced = if args.has("d") { opened.file.sync_data() } else { opened.file.sync_all() };
        synced.cannot("sync", path)
    })?;
    if args.operands.is_empty() || args.has("f") {
        crate::sys::fs::sync_volumes()?;
    }
    Ok(())
}
