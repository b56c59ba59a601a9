//! A `script` in each of its spellings.

use super::Reader;
use super::reader::one_line;
use super::values::PATH_LIMIT;
use crate::cue::{Field, Kind};
use crate::error::Error;
use crate::project::{Script, ScriptBody, paths};

const SCRIPT_LIMIT: usize = 10 << 20;

impl<'a> Reader<'a> {
    /// A string, which becomes the body that `from_string` makes, or a struct.
    #[inline]
    pub(super) fn script(
        &mut self,
        of: Field<'a>,
        from_string: fn(String) -> ScriptBody,
    ) -> Script {
        match of.value.kind() {
            Kind::Struct => self.script_struct(of),
            Kind::String => {
                Script { body: from_string(self.text(of, SCRIPT_LIMIT)), interpreter: None }
            }
            _ => {
                self.mistyped(of, "a string, or a struct with `content` or `file`");
                Script::default()
            }
        }
    }

    fn script_struct(&mut self, of: Field<'a>) -> Script {
        let mut body = None;
        let mut interpreter = None;
        for field in self.fields(of) {
            match field.name {
                "content" | "file" if body.is_some() => {
                    self.refuse(of, format_args!("must have `content` or `file`, not both"));
                }
                "content" => body = Some(ScriptBody::Inline(self.text(field, SCRIPT_LIMIT))),
                "file" => body = Some(ScriptBody::File(self.script_file(field))),
                "interpreter" => interpreter = self.interpreter(field),
                _ => self.unknown(field, &["content", "file", "interpreter"]),
            }
        }
        Script { body: self.required(of, "content", body), interpreter }
    }

    fn script_file(&mut self, field: Field<'a>) -> String {
        if !self.in_module {
            let error = Error::new("a script `file` requires a module invowkfile").hint(
                "outside a module, run the file from the script: `content: \"./build.sh\"`, \
                    or in Lua `require(\"build\")`",
            );
            self.report(field.offset, error);
        }
        let name = self.checked(field, PATH_LIMIT, |name| paths::check_contained(name.trim()));
        self.own(name.trim())
    }

    pub(super) fn interpreter(&mut self, field: Field<'a>) -> Option<String> {
        let words = self.checked(field, 1024, check_interpreter).trim();
        (words != "auto").then(|| self.own(words))
    }
}

fn check_interpreter(words: &str) -> Result<(), &'static str> {
    one_line(words)?;
    if words.contains([';', '&', '`', '$', '(', ')', '{', '}', '<', '>', '|', '\0']) {
        return Err("must be a program and its arguments, without shell syntax");
    }
    let is_launcher = |word| matches!(word, "env" | "/bin/env" | "/usr/bin/env" | "-S");
    if words.split_whitespace().all(is_launcher) { Err("names no program") } else { Ok(()) }
}
