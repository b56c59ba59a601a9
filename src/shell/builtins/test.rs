//! `test` and `[`, and the primaries that `[[ ]]` shares with them.

use super::{Outcome, Words, misused, number};
use crate::shell::characters::same;
use crate::shell::files::{Reached, descriptor_named};
use crate::shell::policy::is_refusal;
use crate::shell::state::options::Options;
use crate::shell::state::value::integer;
use crate::shell::state::{Flow, Shell, Unwind, show};
use crate::shell::syntax::tree::{Comparison, is_unary_test};
use crate::shell::syntax::words::Name;
use crate::shell::syntax::{MAX_NESTING, Parser};
use crate::sys::fs::{Access, Follow, Kind, Status};
use crate::sys::resources::{effective_group, effective_user};

pub fn bracket(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let [operands @ .., b"]"] = words else { return misused("missing `]`") };
    test(shell, operands)
}

pub fn test(shell: &mut Shell, words: Words<'_>) -> Outcome {
    Ok((!by_count(shell, words)?).into())
}

/// POSIX settles up to four arguments by their number, whatever they look like.
fn by_count(shell: &mut Shell, words: Words<'_>) -> Outcome<bool> {
    match *words {
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [left, operator, right] if is_binary(operator) => binary(shell, left, operator, right),
        [left, b"-a", right] => Ok(!left.is_empty() && !right.is_empty()),
        [left, b"-o", right] => Ok(!left.is_empty() || !right.is_empty()),
        [b"!", ..] if words.len() <= 4 => by_count(shell, &words[1..]).map(|holds| !holds),
        [operator, operand] if is_unary_test(operator) => {
            Ok(shell.unary_test(operator[1], operand)?)
        }
        [b"(", _, b")"] | [b"(", _, _, b")"] => by_count(shell, &words[1..words.len() - 1]),
        _ => {
            let mut reader = Reader { shell, rest: words, depth: 0 };
            let holds = reader.any()?;
            reader
                .rest
                .first()
                .map_or(Ok(holds), |word| misused(format!("unexpected `{}`", show(word))))
        }
    }
}

fn is_binary(operator: &[u8]) -> bool {
    matches!(operator, b"=" | b"==" | b"!=" | b"<" | b">" | b"-nt" | b"-ot" | b"-ef")
        || Comparison::named(operator).is_some()
}

fn binary(shell: &mut Shell, left: &[u8], operator: &[u8], right: &[u8]) -> Outcome<bool> {
    match Comparison::named(operator) {
        Some(comparison) => Ok(comparison.holds(number(left)?, number(right)?)),
        None => Ok(shell.binary_test(left, operator, right)?),
    }
}

struct Reader<'a, 'b> {
    shell: &'a mut Shell,
    rest: Words<'b>,
    depth: usize,
}

impl Reader<'_, '_> {
    fn eat(&mut self, word: &[u8]) -> bool {
        self.rest.first() == Some(&word) && self.rest.split_off_first().is_some()
    }

    fn any(&mut self) -> Outcome<bool> {
        let mut holds = self.all()?;
        while self.eat(b"-o") {
            holds |= self.all()?;
        }
        Ok(holds)
    }

    fn all(&mut self) -> Outcome<bool> {
        let mut holds = self.negated()?;
        while self.eat(b"-a") {
            holds &= self.negated()?;
        }
        Ok(holds)
    }

    fn negated(&mut self) -> Outcome<bool> {
        let mut negated = false;
        while self.rest.len() > 1 && self.eat(b"!") {
            negated = !negated;
        }
        Ok(self.primary()? != negated)
    }

    fn primary(&mut self) -> Outcome<bool> {
        let (holds, length) = match *self.rest {
            [] => return misused("an operand is missing"),
            [b"(", _, ..] => return self.group(),
            [left, operator, right, ..] if is_binary(operator) => {
                (binary(self.shell, left, operator, right)?, 3)
            }
            [operator, operand, ..] if is_unary_test(operator) => {
                (self.shell.unary_test(operator[1], operand)?, 2)
            }
            [word, ..] => (!word.is_empty(), 1),
        };
        self.rest = &self.rest[length..];
        Ok(holds)
    }

    fn group(&mut self) -> Outcome<bool> {
        self.eat(b"(");
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return misused(format!("nesting exceeds the limit of {MAX_NESTING} levels"));
        }
        let holds = self.any()?;
        self.depth -= 1;
        if self.eat(b")") { Ok(holds) } else { misused("missing `)`") }
    }
}

impl Shell {
    pub fn unary_test(&mut self, letter: u8, operand: &[u8]) -> Flow<bool> {
        match letter {
            b'n' | b'z' | b't' | b'o' | b'v' | b'R' => {}
            b'h' | b'L' => self.check_testable(operand, Follow::No)?,
            _ => self.check_testable(operand, Follow::Yes)?,
        }
        let allows = |access| {
            descriptor_named(operand).map_or_else(
                || self.files().allows(operand, access) || self.stand_in_allows(operand, access),
                |_| self.status_of(operand).is_some(),
            )
        };
        Ok(match letter {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            b'r' => allows(Access::READ_OK),
            b'w' => allows(Access::WRITE_OK),
            b'x' => allows(Access::EXEC_OK),
            b'h' | b'L' => {
                self.files().status(operand, Follow::No).is_ok_and(|status| status.is_symlink())
                    || self.files().absent_executable(operand).is_some()
            }
            b't' => {
                let number = integer(operand).and_then(|number| u32::try_from(number).ok());
                number.is_some_and(|number| {
                    self.state.descriptors.get(number).is_ok_and(|stream| stream.is_terminal())
                })
            }
            b'o' => Options::named(&Options::SET, operand)
                .is_some_and(|option| self.state.options.has(option)),
            b'v' => return self.is_set(operand),
            b'R' => self.variables.find(operand).is_some_and(|slot| self.resolve(slot) != slot),
            _ => self.status_of(operand).is_some_and(|status| has_property(&status, letter)),
        })
    }

    /// The operators that do not compare numbers.
    pub fn binary_test(&mut self, left: &[u8], operator: &[u8], right: &[u8]) -> Flow<bool> {
        if operator.starts_with(b"-") {
            self.check_testable(left, Follow::Yes)?;
            self.check_testable(right, Follow::Yes)?;
        }
        let time = |path| {
            self.status_of(path)
                .map(|status| (status.modified.seconds, status.modified.nanoseconds))
        };
        let identity = |path| self.status_of(path).map(|status| status.identity());
        Ok(match operator {
            b"!=" => !same(left, right),
            b"<" => left < right,
            b">" => left > right,
            b"-nt" => time(left) > time(right),
            b"-ot" => time(left) < time(right),
            b"-ef" => identity(left).is_some_and(|left| Some(left) == identity(right)),
            _ => same(left, right),
        })
    }

    /// Of a file that the policy hides, neither answer would be true, so the test is an error.
    fn check_testable(&mut self, path: &[u8], follow: Follow) -> Flow {
        if self.files().policy().is_none()
            || descriptor_named(path).is_some()
            || self.stand_in_status(path).is_some()
        {
            return Ok(());
        }
        match self.files().status(path, follow) {
            Err(error) if is_refusal(&error) => {
                self.warn(format_args!("test: {error}"));
                self.status = 2;
                Err(Unwind::Error)
            }
            _ => Ok(()),
        }
    }

    fn stand_in_allows(&self, path: &[u8], access: Access) -> bool {
        let denied =
            |status: Status| if status.is_file() { Access::WRITE_OK } else { Access::EXEC_OK };
        self.stand_in_status(path).is_some_and(|status| access != denied(status))
    }

    fn status_of(&self, path: &[u8]) -> Option<Status> {
        let Ok(reached) = self.files().status_or_descriptor(path) else {
            return self.stand_in_status(path);
        };
        match reached {
            Reached::Descriptor(number) => {
                Status::of(self.share(self.state.descriptors.get(number).ok()?).ok()?).ok()
            }
            Reached::File(status) => Some(status),
        }
    }

    fn is_set(&mut self, name: &[u8]) -> Flow<bool> {
        Ok(match Parser::reference(name, self) {
            Some(Name::Variable(slot)) => self.text(slot).is_some(),
            Some(Name::Element(slot, subscript)) => self
                .key(slot, &subscript)?
                .is_some_and(|key| self.element_text(slot, &key).is_some()),
            Some(Name::Positional(number)) => number <= self.arguments.len(),
            Some(Name::List { list, .. }) => self.count(&list) > 0,
            Some(Name::Special(letter)) => letter == b'0',
            None => false,
        })
    }
}

fn has_property(status: &Status, letter: u8) -> bool {
    match letter {
        b'b' => status.kind == Kind::BlockDevice,
        b'c' => status.kind == Kind::CharacterDevice,
        b'd' => status.is_directory(),
        b'f' => status.is_file(),
        b'p' => status.kind == Kind::Fifo,
        b'S' => status.kind == Kind::Socket,
        b's' => status.size > 0,
        b'u' => status.mode & 0o4000 != 0,
        b'g' => status.mode & 0o2000 != 0,
        b'k' => status.mode & 0o1000 != 0,
        b'O' => status.owner == effective_user(),
        b'G' => status.group == effective_group(),
        b'N' => {
            (status.modified.seconds, status.modified.nanoseconds)
                > (status.accessed.seconds, status.accessed.nanoseconds)
        }
        _ => true,
    }
}
