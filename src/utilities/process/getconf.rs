//! `getconf`, for the values that do not belong to a C library.

use crate::shell::utility::Stop;
use crate::sys::process::Resource;
use crate::sys::{machine, resources};
use crate::utilities::options::show;
use crate::utilities::{Job, Result};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("")?;
    args.expect_operands(1, 2)?;
    let name = args.operands[0];
    let value = (args.operands.len() == 1).then(|| value(job, name)).flatten();
    let value = value.ok_or_else(|| Stop::Unsupported(format!("variable {}", show(name))))?;
    Ok(job.out.line(value.as_bytes(), b'\n')?)
}

fn value(job: &Job<'_>, name: &[u8]) -> Option<String> {
    let is_linux = cfg!(target_os = "linux");
    let number: i128 = match name {
        b"_NPROCESSORS_ONLN" | b"NPROCESSORS_ONLN" => machine::online_cores() as i128,
        b"_NPROCESSORS_CONF" | b"NPROCESSORS_CONF" => machine::installed_cores() as i128,
        b"PAGESIZE" | b"PAGE_SIZE" => machine::page_size() as i128,
        b"_PHYS_PAGES" => i128::from(machine::memory()) / machine::page_size() as i128,
        b"OPEN_MAX" => resources::limit(Resource::Nofile).current?.into(),
        b"CHAR_BIT" => 8,
        b"WORD_BIT" => 32,
        b"INT_MAX" => i32::MAX.into(),
        b"INT_MIN" => i32::MIN.into(),
        b"UINT_MAX" => u32::MAX.into(),
        b"CLK_TCK" if is_linux => 100,
        // The rest tell of the host's programs, which may be of another width than ours.
        _ if job.can_defer_to_host() => return None,
        b"LONG_BIT" => usize::BITS.into(),
        b"ULONG_MAX" => usize::MAX as i128,
        b"ARG_MAX" if is_linux => {
            let stack = resources::limit(Resource::Stack).current.unwrap_or(u64::MAX);
            (stack / 4).clamp(128 << 10, 6 << 20).into()
        }
        b"PATH" | b"CS_PATH" => return Some("/bin:/usr/bin".into()),
        _ => return None,
    };
    Some(number.to_string())
}
