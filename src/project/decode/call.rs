//! References to commands: alone, or with inputs in `needs` and `steps`.

use super::Reader;
use crate::cue::{Field, Kind};
use crate::project::{Call, names};

const INPUT_LIMIT: usize = 32768;

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, of: Field<'a>) -> Call {
        let mut call = Call::default();
        if of.value.kind() != Kind::Struct {
            call.cmd = self.reference(of);
            return call;
        }
        let mut cmd = None;
        for field in self.fields(of) {
            match field.name {
                "cmd" => cmd = Some(self.reference(field)),
                "args" => call.args = self.list(field, Self::input),
                "flags" => {
                    for flag in self.fields(field) {
                        self.require_shape(flag.name, flag.offset, "flags", &names::PARAMETER);
                        let pair = (self.own(flag.name), self.input(flag));
                        self.keep(&mut call.flags, pair);
                    }
                }
                _ => self.unknown(field, &["cmd", "args", "flags"]),
            }
        }
        call.cmd = self.required(of, "cmd", cmd);
        call
    }

    fn input(&mut self, field: Field<'a>) -> String {
        let text = self.scalar(field);
        self.own(text)
    }

    /// A value for a flag or an argument. A number or a boolean stands for its text.
    pub(super) fn scalar(&mut self, field: Field<'a>) -> &'a str {
        match (field.value.kind(), field.value.as_bool()) {
            (_, Some(true)) => "true",
            (_, Some(false)) => "false",
            (Kind::Int | Kind::Float, _) => field.value.text(),
            _ => self.checked(field, INPUT_LIMIT, |text| {
                if text.contains('\0') { Err("must not contain a NUL byte") } else { Ok(()) }
            }),
        }
    }

    pub fn reference(&mut self, field: Field<'a>) -> String {
        let reference = self.checked(field, 514, |reference| {
            let is_valid = match reference.strip_prefix('@').map(|rest| rest.split_once(' ')) {
                Some(Some((source, name))) => !source.is_empty() && names::COMMAND.fits(name),
                Some(None) => false,
                None => names::COMMAND.fits(reference),
            };
            if is_valid { Ok(()) } else { Err("must be a command's name, or `@source name`") }
        });
        self.own(reference)
    }
}
