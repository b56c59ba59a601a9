//! `mkfifo`.

use super::chmod::parse_mode;
use super::report::Explain;
use crate::sys::fs::Kind;
use crate::utilities::options::usage;
use crate::utilities::{Job, Result};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("m|mode=")?;
    args.expect_operands(1, usize::MAX)?;
    let umask = &job.files.umask;
    let (mode, umask) = match args.value("m") {
        Some(text) => (parse_mode(text)?.apply(0o666, false, umask.get()), umask.cleared()),
        None => (0o666, umask.clone()),
    };
    if mode > 0o777 {
        return Err(usage("the mode may hold only permissions"));
    }
    job.each_operand(&args.operands, |job, path| {
        let place = job.files.locate_name(path);
        let made = place.and_then(|place| place.make_special(Kind::Fifo, 0, mode, &umask));
        made.cannot("create the fifo", path)
    })
}
