//! `chmod`.

use super::describe::{permissions, quoted};
use super::report::{Explain, Report, failure};
use super::walk::{Links, Node, Visitor, Walk};
use crate::shell::files::ModeChange;
use crate::sys::fs::{Errno, Follow, Kind};
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};

const SYNTAX: &str = "R|recursive v|verbose c|changes f|silent|quiet reference=";

struct Chmod {
    change: ModeChange,
    umask: u32,
    recursive: bool,
    /// The last of `-v` and `-c`.
    tells: Option<&'static str>,
    silent: bool,
    /// The mode looked like an option, as `-w` does, so its user may not expect the umask.
    warns_of_umask: bool,
}

pub fn parse_mode(text: &[u8]) -> Result<ModeChange> {
    ModeChange::parse(text).ok_or_else(|| usage(format!("invalid mode '{}'", show(text))))
}

pub fn run(job: &mut Job<'_>) -> Result {
    job.syntax.set(SYNTAX);
    let mut words = job.args.to_vec();
    let is_mode =
        |word: &&[u8]| matches!(word, [b'-', next, ..] if b"rwxXstugoa,+=01234567".contains(next));
    let dashed = words
        .iter()
        .take_while(|word| **word != b"--")
        .position(is_mode)
        .map(|at| words.remove(at));
    let mut args = Arguments::parse(&words, SYNTAX)?;
    let change = match (args.value("reference"), dashed) {
        (Some(path), _) => {
            let status = job.files.status(path, Follow::Yes).cannot("stat", path)?;
            parse_mode(format!("{:05o}", status.mode).as_bytes())?
        }
        (None, Some(text)) => parse_mode(text)?,
        (None, None) => args
            .expect_operands(2, usize::MAX)
            .and_then(|()| parse_mode(args.operands.remove(0)))?,
    };
    args.expect_operands(1, usize::MAX)?;
    let chmod = Chmod {
        umask: if change.needs_umask() { job.files.umask.get() } else { 0 },
        change,
        recursive: args.has("R"),
        tells: args.last_of(&["v", "c"]),
        silent: args.has("f"),
        warns_of_umask: dashed.is_some(),
    };
    job.each_operand(&args.operands, |job, path| {
        match Node::operand(job.files, path, Links::Operands).cannot("access", path) {
            Ok(root) => Walk::default().run_shared(job, &root, &(), &chmod, chmod.silent),
            Err(error) => Report::Direct(job).excuse(error, chmod.silent),
        }
    })
}

impl Chmod {
    fn change(&self, node: &Node<'_>, report: &mut Report<'_, '_>) -> Result {
        let name = || quoted(node.path);
        match (node.kind, node.depth, self.tells) {
            (Kind::Symlink, 0, _) => return Err(Errno::NOENT.into()).cannot("follow", node.path),
            (Kind::Symlink, _, Some("v")) => {
                return report.print(&[
                    b"neither symbolic link ",
                    &name(),
                    b" nor referent has been changed\n",
                ]);
            }
            (Kind::Symlink, ..) => return Ok(()),
            _ => {}
        }
        let old = node.status()?.mode;
        let new = self.change.apply(old, node.is_directory(), self.umask);
        node.place.set_mode(new).cannot("change the mode of", node.path)?;
        let spell = |mode| format!("{mode:04o} ({})", permissions(mode));
        let told = match self.tells {
            Some(_) if new != old => format!(" changed from {} to {}\n", spell(old), spell(new)),
            Some("v") => format!(" retained as {}\n", spell(old)),
            _ => String::new(),
        };
        if !told.is_empty() {
            report.print(&[b"mode of ", &name(), told.as_bytes()])?;
        }
        let expected = self.change.apply(old, node.is_directory(), 0);
        if self.warns_of_umask && new & !expected != 0 {
            let path = show(node.path);
            let new = permissions(new);
            let expected = permissions(expected);
            return Err(failure(format!("{path}: new permissions are {new}, not {expected}")));
        }
        Ok(())
    }
}

impl Visitor for Chmod {
    type Inside = ();

    fn visit(&self, node: &Node<'_>, _: &(), report: &mut Report<'_, '_>) -> Result<Option<()>> {
        self.change(node, report).or_else(|error| report.excuse(error, self.silent))?;
        Ok(self.recursive.then_some(()))
    }
}
