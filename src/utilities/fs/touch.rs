//! `touch`.

use super::report::{Explain, is};
use crate::sys::fs::{self, Errno, Flags, Follow, Time};
use crate::utilities::options::{Arguments, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("a m c|no-create h|no-dereference f d|date= t= r|reference=")?;
    let follow = if args.has("h") { Follow::No } else { Follow::Yes };
    let (accessed, modified) = times(job, &args, follow)?;
    let accessed = if args.has("m") && !args.has("a") { Time::KEEP } else { accessed };
    let modified = if args.has("a") && !args.has("m") { Time::KEEP } else { modified };
    args.expect_operands(1, usize::MAX)?;
    job.each_operand(&args.operands, |job, path| {
        if path == b"-" {
            let output = job.shell.descriptor(1);
            return output
                .and_then(|file| fs::set_times(file, accessed, modified))
                .cannot("touch", path);
        }
        let touched = job.files.locate(path, follow).and_then(|place| {
            match place.set_times(accessed, modified, follow) {
                Err(error)
                    if is(&error, Errno::NOENT) && !args.has("c") && follow == Follow::Yes =>
                {
                    let file =
                        place.create(Flags::WRONLY | Flags::NONBLOCK, 0o666, &job.files.umask)?;
                    let is_now = |time| time == Time::NOW || time == Time::KEEP;
                    if is_now(accessed) && is_now(modified) {
                        Ok(())
                    } else {
                        fs::set_times(file, accessed, modified)
                    }
                }
                touched => touched,
            }
        });
        match touched {
            Err(error) if is(&error, Errno::NOENT) && args.has("c") => Ok(()),
            touched => touched.cannot("touch", path),
        }
    })
}

fn times(job: &Job<'_>, args: &Arguments<'_>, follow: Follow) -> Result<(Time, Time)> {
    let clock = Clock::new(job, false);
    if let Some(stamp) = args.value("t") {
        if args.has("d") || args.has("r") {
            return Err(usage("cannot specify times from more than one source"));
        }
        return clock.parse_stamp(stamp).map(|time| (time, time));
    }
    let reference = args.value("r").map(|path| job.files.status(path, follow).cannot("stat", path));
    match (args.value("d"), reference.transpose()?) {
        (Some(date), Some(old)) => {
            Ok((clock.parse(date, old.accessed)?, clock.parse(date, old.modified)?))
        }
        (Some(date), None) => clock.parse(date, Time::now()).map(|time| (time, time)),
        (None, Some(old)) => Ok((old.accessed, old.modified)),
        (None, None) => Ok((Time::NOW, Time::NOW)),
    }
}
