//! The format as CUE definitions.

use super::format::{DEFINITIONS, ROOT};
use super::{Definition, Type};
use crate::cue::quote;
use std::fmt::Write;

const HEAD: &str = "\
// The format of invowkfile.cue. Check a file with `cue vet -c schema.cue invowkfile.cue`.
// `ivk validate` also finds unknown fields at the top, and checks the rules between fields.

";

pub fn write() -> String {
    let mut out = String::from(HEAD);
    // To embed the definition here would not close the structs of another file.
    for field in DEFINITIONS.iter().filter(|it| it.name == ROOT).flat_map(Definition::fields) {
        let _ = writeln!(out, "{}?: {}", field.name, expression(field.kind));
    }
    DEFINITIONS.iter().for_each(|definition| write_definition(&mut out, definition));
    out
}

/// The prefix keeps ours apart from the definitions of the file that is checked.
fn reference(name: &str) -> String {
    if name == ROOT { format!("#{name}") } else { format!("#Ivk{name}") }
}

fn write_definition(out: &mut String, definition: &Definition) {
    let _ = writeln!(out, "\n{}: {{", reference(definition.name));
    for field in definition.fields() {
        let mark = if field.is_required { '!' } else { '?' };
        let _ = writeln!(out, "\t// {}", field.about);
        let _ = writeln!(out, "\t{}{mark}: {}", field.name, expression(field.kind));
    }
    *out += "}\n";
}

fn expression(kind: Type) -> String {
    match kind {
        Type::Text => "string".into(),
        Type::Name(shape) => format!("string & =~{}", quote(&shape.pattern())),
        Type::Matching(pattern) => format!("string & =~{}", quote(pattern)),
        Type::Words(words) => words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" | "),
        Type::Bool => "bool".into(),
        Type::Number => "number".into(),
        Type::Whole { least, most } => format!("int & >={least} & <={most}"),
        Type::List(&item) => format!("[...{}]", expression(item)),
        Type::FilledList(&item) => format!("[_, ...] & [...{}]", expression(item)),
        Type::Map(key, &value) => {
            format!("{{[=~{}]: {}}}", quote(&key.pattern()), expression(value))
        }
        Type::Struct(name) => reference(name),
        Type::AnyOf(kinds) => kinds.iter().copied().map(expression).collect::<Vec<_>>().join(" | "),
    }
}
