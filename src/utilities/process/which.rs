//! `which`. A utility that the host lacks is shown by a path that runs it.

use crate::shell::files::usual_path;
use crate::utilities::{Job, Result};

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("+ a|all s")?;
    job.status = args.operands.is_empty().into();
    for &name in &args.operands {
        let mut found = job.files.all_programs(name, job.shell.variable("PATH"));
        let is_utility = || {
            let utility = crate::utilities::find(name);
            match name {
                b"sh" | b"bash" => job.files.policy().is_none(),
                _ if utility.is_some_and(|it| it.needs_admission) => job.files.admits_utility(name),
                _ => crate::shell::is_program(name, crate::utilities::userland()),
            }
        };
        if found.is_empty() && is_utility() {
            found.push(usual_path(job.files, name).unwrap_or(name.to_vec()));
        }
        job.status |= u8::from(found.is_empty());
        for path in
            found.iter().take(if args.has("a") { usize::MAX } else { 1 }).filter(|_| !args.has("s"))
        {
            job.out.line(path, b'\n')?;
        }
    }
    Ok(())
}
