//! A `depends_on` block.

use super::Reader;
use super::values::PATH_LIMIT;
use crate::cue::Field;
use crate::project::{
    Capability, CustomCheck, DependsOn, EnvVarCheck, FileCheck, Script, ScriptBody, names,
};

const KINDS: [&str; 6] =
    ["tools", "cmds", "filepaths", "capabilities", "env_vars", "custom_checks"];
const CHECK_FIELDS: [&str; 5] =
    ["name", "script", "check_script", "expected_code", "expected_output"];

impl<'a> Reader<'a> {
    pub fn depends_on(&mut self, of: Field<'a>) -> DependsOn {
        let mut all = DependsOn::default();
        for field in self.fields(of) {
            match field.name {
                "tools" => {
                    all.tools =
                        self.entries(field, |reader, item| reader.owned_name(item, &names::TOOL))
                }
                "cmds" => all.cmds = self.entries(field, Self::reference),
                "filepaths" => all.filepaths = self.list(field, Self::file_check),
                "capabilities" => {
                    all.capabilities =
                        self.entries(field, |reader, item| reader.choice(item, &Capability::NAMES));
                }
                "env_vars" => all.env_vars = self.entries(field, Self::env_var_check),
                "custom_checks" => all.custom_checks = self.list(field, Self::custom_entry),
                _ => self.unknown(field, &KINDS),
            }
        }
        all
    }

    fn entries<T>(&mut self, of: Field<'a>, read: fn(&mut Self, Field<'a>) -> T) -> Vec<Vec<T>> {
        self.list(of, |reader, entry| reader.alternatives(entry, read))
    }

    fn alternatives<T>(&mut self, entry: Field<'a>, read: fn(&mut Self, Field<'a>) -> T) -> Vec<T> {
        let found =
            self.only_field(entry, "alternatives", |reader, list| reader.filled_list(list, read));
        self.required(entry, "alternatives", found)
    }

    fn file_check(&mut self, of: Field<'a>) -> FileCheck {
        let mut check = FileCheck::default();
        let mut alternatives = None;
        for field in self.fields(of) {
            match field.name {
                "alternatives" => alternatives = Some(self.filled_list(field, Self::any_path)),
                "readable" => check.readable = self.bool(field),
                "writable" => check.writable = self.bool(field),
                "executable" => check.executable = self.bool(field),
                _ => self.unknown(field, &["alternatives", "readable", "writable", "executable"]),
            }
        }
        check.alternatives = self.required(of, "alternatives", alternatives);
        check
    }

    fn any_path(&mut self, field: Field<'a>) -> String {
        let path = self.checked(field, PATH_LIMIT, |path| match path {
            "" => Err("must not be empty"),
            _ if path.contains('\0') => Err("must not contain a NUL byte"),
            _ => Ok(()),
        });
        self.own(path)
    }

    fn env_var_check(&mut self, of: Field<'a>) -> EnvVarCheck {
        let mut name = None;
        let mut validation = None;
        for field in self.fields(of) {
            match field.name {
                "name" => name = Some(self.owned_name(field, &names::VARIABLE)),
                "validation" => validation = self.owned_pattern(field),
                _ => self.unknown(field, &["name", "validation"]),
            }
        }
        EnvVarCheck { name: self.required(of, "name", name), validation }
    }

    fn custom_entry(&mut self, of: Field<'a>) -> Vec<CustomCheck> {
        if of.value.get("alternatives").is_some() {
            return self.alternatives(of, Self::custom_check);
        }
        let check = self.custom_check(of);
        self.alone(check)
    }

    fn custom_check(&mut self, of: Field<'a>) -> CustomCheck {
        let mut check = CustomCheck::default();
        let mut name = None;
        let mut script = None;
        for field in self.fields(of) {
            match field.name {
                "name" => name = Some(self.text(field, 256)),
                "script" | "check_script" if script.is_some() => {
                    self.refuse(
                        of,
                        format_args!("entry must have `script` or `check_script`, not both"),
                    );
                }
                "script" => script = Some(self.script(field, ScriptBody::Inline)),
                "check_script" => {
                    script = Some(Script::inline(self.text(field, usize::MAX)));
                    check.uses_host_shell = true;
                }
                "expected_code" => check.expected_code = self.natural(field, 255) as u8,
                "expected_output" => check.expected_output = self.owned_pattern(field),
                _ => self.unknown(field, &CHECK_FIELDS),
            }
        }
        check.name = self.required(of, "name", name);
        check.script = self.required(of, "script", script);
        check
    }
}
