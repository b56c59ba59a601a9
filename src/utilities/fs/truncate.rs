//! `truncate`.

use super::report::{Explain, failure, is};
use crate::shell::utility::Stop;
use crate::sys::fs::{Errno, Flags, Follow, Status};
use crate::utilities::options::{invalid, show, size, usage};
use crate::utilities::{Job, Result};

/// The mark before the number, such as `+`, and the number.
#[derive(Clone, Copy)]
struct Resize(Option<u8>, u64);

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("s|size= r|reference= c|no-create")?;
    let resize = match (args.value("s").map(Resize::parse).transpose()?, args.has("r")) {
        (None, false) => return Err(usage("needs --size or --reference")),
        (Some(Resize(None, _)), true) => return Err(usage("--reference needs a relative --size")),
        (resize, _) => resize.unwrap_or(Resize(Some(b'+'), 0)),
    };
    args.expect_operands(1, usize::MAX)?;
    let reference =
        args.value("r").map(|path| job.files.status(path, Follow::Yes).cannot("stat", path));
    let reference = reference.transpose()?;
    if reference.is_some_and(|status| !status.is_file()) {
        return Err(Stop::Unsupported("reference that is not a regular file".into()));
    }
    let flags = Flags::WRONLY | Flags::NONBLOCK;
    job.each_operand(&args.operands, |job, path| {
        let opened = job.files.locate(path, Follow::Yes).and_then(|place| match args.has("c") {
            true => place.open(flags, Follow::Yes),
            false => place.create(flags, 0o666, &job.files.umask),
        });
        let file = match opened {
            Err(error) if args.has("c") && is(&error, Errno::NOENT) => return Ok(()),
            opened => opened.cannot("open", path)?,
        };
        let old = reference.map_or_else(|| Status::of(&file), Ok).cannot("stat", path)?;
        let too_large = || failure(format!("{}: the size is too large", show(path)));
        file.set_len(resize.apply(old.size).ok_or_else(too_large)?).cannot("truncate", path)
    })
}

impl Resize {
    fn parse(typed: &[u8]) -> Result<Self> {
        let mut rest = typed.trim_ascii_start();
        let mark = rest.first().copied().filter(|mark| b"+-<>/%".contains(mark));
        rest = rest[usize::from(mark.is_some())..].trim_ascii_start();
        // Unlike most, it takes `g` and `t` too, and no `b`.
        let spelled: Vec<_> = rest
            .iter()
            .map(|&byte| if b"gt".contains(&byte) { byte.to_ascii_uppercase() } else { byte })
            .collect();
        let is_valid = |&amount: &u64| {
            i64::try_from(amount).is_ok()
                && !rest.ends_with(b"b")
                && (amount > 0 || !matches!(mark, Some(b'/' | b'%')))
        };
        let amount = size(&spelled).filter(is_valid).ok_or_else(|| invalid("size", typed))?;
        Ok(Self(mark, amount))
    }

    fn apply(self, old: u64) -> Option<u64> {
        let Self(mark, amount) = self;
        let new = match mark {
            Some(b'+') => old + amount,
            Some(b'-') => old.saturating_sub(amount),
            Some(b'<') => old.min(amount),
            Some(b'>') => old.max(amount),
            Some(b'/') => old - old % amount,
            Some(_) => old.next_multiple_of(amount),
            None => amount,
        };
        i64::try_from(new).is_ok().then_some(new)
    }
}
