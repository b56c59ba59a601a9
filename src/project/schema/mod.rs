//! The invowkfile's format as data, from which a CUE schema and a JSON Schema are written.
//!
//! It has each field with its type. Rules between fields are the decoder's alone.

mod cue;
mod format;
mod json;

use super::names::Shape;

pub use cue::write as as_cue;
pub use json::write as as_json;

struct Definition {
    name: &'static str,
    fields: &'static [&'static [Field]],
}

struct Field {
    name: &'static str,
    is_required: bool,
    kind: Type,
    about: &'static str,
}

#[derive(Clone, Copy)]
enum Type {
    Text,
    Name(&'static Shape),
    /// A regular expression that RE2 and ECMAScript read alike.
    Matching(&'static str),
    Words(&'static [&'static str]),
    Bool,
    Number,
    Whole {
        least: i64,
        most: i64,
    },
    List(&'static Type),
    /// With at least one item.
    FilledList(&'static Type),
    Map(&'static Shape, &'static Type),
    Struct(&'static str),
    AnyOf(&'static [Type]),
}

impl Definition {
    fn fields(&self) -> impl Iterator<Item = &'static Field> {
        self.fields.iter().copied().flatten()
    }
}
