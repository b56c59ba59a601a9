//! `flags` and `args`.

use super::Reader;
use super::command::DESCRIPTION_LIMIT;
use crate::cue::Field;
use crate::error::Error;
use crate::project::{Arg, Flag, ValueType, names};

const RESERVED_PREFIXES: [&str; 3] = ["ivk-", "invowk-", "i-"];

/// What flags and arguments have in common, and the one field in which they differ.
#[derive(Default)]
struct Parameter<'a> {
    name: &'a str,
    description: String,
    kind: ValueType,
    required: bool,
    default_value: Option<String>,
    validation: Option<String>,
    choices: Vec<String>,
    particular: Option<Field<'a>>,
}

impl<'a> Reader<'a> {
    pub(super) fn flags(&mut self, of: Field<'a>) -> Vec<Flag> {
        let mut shorts = 0_u128;
        let flags = self.list(of, |reader, item| {
            let flag = reader.parameter(item, "short", &ValueType::NAMES);
            let name = flag.name;
            if matches!(name, "help" | "version")
                || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            {
                let error = Error::new(format!("the flag name `{name}` is reserved"))
                    .hint("ivk keeps `help`, `version` and names that start with `ivk-`, `invowk-` or `i-`");
                reader.report(item.value.offset(), error);
            }
            let short = flag.particular.and_then(|field| reader.short(field, &mut shorts));
            Flag {
                name: reader.own(name),
                description: flag.description,
                short,
                kind: flag.kind,
                required: flag.required,
                default_value: flag.default_value,
                validation: flag.validation,
                choices: flag.choices,
            }
        });
        self.report_repeated_names("flag");
        flags
    }

    fn short(&mut self, field: Field<'a>, taken: &mut u128) -> Option<char> {
        let &[letter @ (b'a'..=b'z' | b'A'..=b'Z')] = self.string(field, usize::MAX)?.as_bytes()
        else {
            self.refuse(field, format_args!("must be one letter"));
            return None;
        };
        let short = char::from(letter);
        if short == 'h' {
            let error = Error::new("the short alias `h` is reserved").hint("`-h` asks for help");
            self.report(field.value.offset(), error);
        } else if *taken & 1 << letter != 0 {
            self.report(
                field.value.offset(),
                Error::new(format!("duplicate short alias `{short}`")),
            );
        }
        *taken |= 1 << letter;
        Some(short)
    }

    pub(super) fn args(&mut self, of: Field<'a>) -> Vec<Arg> {
        self.saw_args = true;
        let mut after_optional = false;
        let mut after_variadic = false;
        let args = self.list(of, |reader, item| {
            let arg = reader.parameter(item, "variadic", &ValueType::NAMES[..3]);
            let name = arg.name;
            let variadic = arg.particular.is_some_and(|field| reader.bool(field));
            if after_variadic || arg.required && after_optional {
                let rule = match after_variadic {
                    true => "only the last argument can be variadic",
                    false => "required arguments must come before optional ones",
                };
                reader.report(
                    item.value.offset(),
                    Error::new(format!("argument `{name}` is out of place: {rule}")),
                );
            }
            after_optional |= !arg.required;
            after_variadic = variadic;
            Arg {
                name: reader.own(name),
                description: arg.description,
                kind: arg.kind,
                required: arg.required,
                default_value: arg.default_value,
                validation: arg.validation,
                choices: arg.choices,
                variadic,
            }
        });
        self.report_repeated_names("argument");
        args
    }

    fn parameter(
        &mut self,
        of: Field<'a>,
        particular: &str,
        types: &[(&str, ValueType)],
    ) -> Parameter<'a> {
        let mut parameter = Parameter::default();
        let mut name = None;
        let mut default = None;
        let mut validation = None;
        let mut choices = None;
        for field in self.fields(of) {
            match field.name {
                "name" => name = Some(self.name(field, &names::PARAMETER)),
                "description" => parameter.description = self.line(field, DESCRIPTION_LIMIT),
                "choices" => choices = Some(field),
                "type" => parameter.kind = self.choice(field, types),
                "required" => parameter.required = self.bool(field),
                "default_value" => default = Some(field),
                "validation" => validation = self.pattern(field),
                other if other == particular => parameter.particular = Some(field),
                _ => self.unknown(
                    field,
                    &[
                        "name",
                        "description",
                        "type",
                        "required",
                        "default_value",
                        "validation",
                        "choices",
                        particular,
                    ],
                ),
            }
        }
        self.names.extend(name.map(|name| (name, of.value.offset())));
        parameter.name = self.required(of, "name", name);
        if let Some(list) = choices {
            parameter.choices = self.choices(list, parameter.kind, validation, default);
        }
        parameter.validation = validation.map(|pattern| self.own(pattern));
        parameter.default_value =
            default.and_then(|field| self.default_value(field, &parameter, validation));
        parameter
    }

    fn choices(
        &mut self,
        of: Field<'a>,
        kind: ValueType,
        validation: Option<&'a str>,
        default: Option<Field<'a>>,
    ) -> Vec<String> {
        if kind == ValueType::Bool {
            self.refuse(of, format_args!("cannot go with the type bool"));
        }
        if let Some(default) = default
            && let Some(value) = default.value.as_str().filter(|value| !value.is_empty())
            && !of.value.items().any(|choice| choice.text() == value)
        {
            let error =
                Error::new(format!("`default_value` {value:?} is not one of the `choices`"));
            let choices = of.value.items().map(|choice| choice.text());
            self.report(default.value.offset(), error.suggest(value, choices));
        }
        self.filled_list(of, |reader, item| {
            let choice = reader.scalar(item);
            let untried = validation.filter(|&pattern| reader.is_untried(pattern, Some(choice)));
            if let Err(why) = kind.check(choice.as_bytes(), untried) {
                reader.refuse(item, format_args!("entry {choice:?} {why}"));
            }
            reader.own(choice)
        })
    }

    fn default_value(
        &mut self,
        field: Field<'a>,
        parameter: &Parameter<'a>,
        validation: Option<&'a str>,
    ) -> Option<String> {
        let value = self.string(field, 4096).filter(|value| !value.is_empty())?;
        let name = parameter.name;
        if parameter.required {
            let message = format!("`{name}` cannot be both required and have a default_value");
            self.report(field.offset, Error::new(message));
        }
        let untried = validation.filter(|&pattern| self.is_untried(pattern, Some(value)));
        if let Err(why) = parameter.kind.check(value.as_bytes(), untried) {
            self.refuse(field, format_args!("{value:?} of `{name}` {why}"));
        }
        Some(self.own(value))
    }

    /// Two names are the same if they would set the same variable.
    fn report_repeated_names(&mut self, what: &str) {
        fn folded(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().map(|byte| if byte == b'-' { b'_' } else { byte.to_ascii_uppercase() })
        }
        let mut names = std::mem::take(&mut self.names);
        names.sort_unstable_by(|a, b| folded(a.0).cmp(folded(b.0)).then(a.1.cmp(&b.1)));
        for (&(first, _), &(second, offset)) in names.iter().zip(names.iter().skip(1)) {
            if first == second {
                self.report(offset, Error::new(format!("duplicate {what} name `{second}`")));
            } else if folded(first).eq(folded(second)) {
                let message =
                    format!("{what}s `{first}` and `{second}` would set the same variable");
                self.report(offset, Error::new(message));
            }
        }
        names.clear();
        self.names = names;
    }
}
