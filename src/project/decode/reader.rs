//! Reads values of the expected types, and collects what is wrong with them.
//!
//! A reading never fails: it notes the fault and gives a stand-in, so that one pass finds all.

use std::collections::BTreeSet;
use std::fmt::Arguments;

use crate::cue::{Document, Field, Kind, Value};
use crate::error::{Error, Result, nearest};
use crate::project::names::Shape;

/// Faults that are reported for one file.
const FAULT_LIMIT: usize = 50;

pub struct Reader<'a> {
    document: &'a Document,
    /// Whether strings and lists are copied out, or only checked.
    keeps: bool,
    errors: Vec<Error>,
    /// A value that many commands share is reported once.
    reported: BTreeSet<(usize, String)>,
    /// The command being read, which messages name.
    pub(super) command: Option<Value<'a>>,
    /// The name of the command that was read last.
    pub last_name: Option<Value<'a>>,
    /// Its `aliases`, until they are taken.
    pub last_aliases: Option<Value<'a>>,
    /// How far a path may climb: the file's depth below the root of its projects.
    pub depth: usize,
    /// Whether any command has `args`.
    pub saw_args: bool,
    /// Whether `script: {file: …}` is permitted.
    pub(super) in_module: bool,
    /// Regular expressions that were tried, alone or on a value. `None` trusts them all.
    tried_patterns: Option<BTreeSet<(&'a str, Option<&'a str>)>>,
    /// Scratch space for finding repeated names, with their offsets.
    pub(super) names: Vec<(&'a str, usize)>,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self {
            document,
            keeps: true,
            errors: Vec::new(),
            reported: BTreeSet::new(),
            command: None,
            last_name: None,
            last_aliases: None,
            depth: 0,
            saw_args: false,
            in_module: false,
            tried_patterns: Some(BTreeSet::new()),
            names: Vec::new(),
        }
    }

    /// For values that were checked before: regular expressions are not looked at again.
    pub fn trusting(document: &'a Document) -> Self {
        Self { in_module: true, tried_patterns: None, ..Self::new(document) }
    }

    pub fn in_module(self, in_module: bool) -> Self {
        Self { in_module, ..self }
    }

    /// The whole file, as the parent of its top-level fields.
    pub fn root(&self) -> Field<'a> {
        Field { name: "", offset: 0, value: self.document.root() }
    }

    /// Reads only for the faults: the strings and lists of the result are left empty.
    pub fn checking(&mut self, read: impl FnOnce(&mut Self)) {
        let kept = std::mem::replace(&mut self.keeps, false);
        read(self);
        self.keeps = kept;
    }

    pub fn finish(self) -> Result<()> {
        let notice = self
            .has_given_up()
            .then(|| Error::new(format!("stopped at the limit of {FAULT_LIMIT} faults")));
        Error::all(self.errors.into_iter().chain(notice))
    }

    /// Whether this is the first time that the pattern comes up with this value.
    pub(super) fn is_untried(&mut self, pattern: &'a str, value: Option<&'a str>) -> bool {
        self.tried_patterns.as_mut().is_some_and(|tried| tried.insert((pattern, value)))
    }

    fn has_given_up(&self) -> bool {
        self.errors.len() >= FAULT_LIMIT
    }

    /// Notes a fault at an offset of the source.
    #[cold]
    pub fn report(&mut self, offset: usize, error: Error) {
        if self.has_given_up() || !self.reported.insert((offset, error.to_string())) {
            return;
        }
        let error = match self.command.and_then(|command| command.get("name")?.as_str()) {
            Some(name) => error.prefixed(format_args!("command `{}`: ", shortened(name))),
            None => error,
        };
        self.errors.push(error.at(self.document.path(), self.document.source(), offset));
    }

    /// Notes that a field's value is wrong. `why` continues a sentence that the name begins.
    #[cold]
    pub fn refuse(&mut self, field: Field<'a>, why: Arguments<'_>) {
        let message = match field.name {
            "" => format!("the file {why}"),
            name => format!("`{}` {why}", shortened(name)),
        };
        self.report(field.value.offset(), Error::new(message));
    }

    #[cold]
    pub fn unknown(&mut self, field: Field<'a>, known: &[&str]) {
        if self.has_given_up() {
            return;
        }
        let error = Error::new(format!("unknown field `{}`", shortened(field.name)));
        let error = error.hint(format!("the fields here are {}", known.join(", ")));
        self.report(field.offset, error.suggest(field.name, known.iter().copied()));
    }

    /// Notes a missing field, unless the cause was reported: no struct, or a misspelling.
    #[cold]
    pub fn missing(&mut self, parent: Field<'a>, name: &str) {
        let is_misspelt = parent.value.fields().any(|field| nearest(field.name, [name]).is_some());
        if self.errors.is_empty() || parent.value.kind() == Kind::Struct && !is_misspelt {
            let place = if parent.name.is_empty() { "the file" } else { parent.name };
            let error = Error::new(format!("missing required field `{name}` in {place}"));
            self.report(parent.value.offset(), error);
        }
    }

    /// The value of a required field.
    #[inline]
    pub fn required<T: Default>(&mut self, parent: Field<'a>, name: &str, found: Option<T>) -> T {
        if found.is_none() {
            self.missing(parent, name);
        }
        found.unwrap_or_default()
    }

    #[cold]
    pub fn mistyped(&mut self, field: Field<'a>, expected: &str) {
        self.refuse(field, format_args!("takes {expected}, found {}", field.value.kind()));
    }

    pub(super) fn keeps(&self) -> bool {
        self.keeps
    }

    #[inline]
    pub fn own(&self, text: &str) -> String {
        if self.keeps { text.into() } else { String::new() }
    }

    /// Adds to a list of the result, unless the item was only to be checked.
    #[inline(always)]
    pub fn keep<T>(&self, list: &mut Vec<T>, item: T) {
        if self.keeps {
            list.push(item);
        }
    }

    /// A list of the result that has one item.
    #[inline(always)]
    pub fn alone<T>(&self, item: T) -> Vec<T> {
        let mut list = Vec::with_capacity(usize::from(self.keeps));
        self.keep(&mut list, item);
        list
    }

    #[inline]
    pub fn fields(&mut self, of: Field<'a>) -> impl Iterator<Item = Field<'a>> + use<'a> {
        if of.value.kind() != Kind::Struct {
            self.mistyped(of, "a struct");
        }
        of.value.fields()
    }

    /// Reads a struct that has only one possible field.
    pub fn only_field<T>(
        &mut self,
        of: Field<'a>,
        name: &str,
        mut read: impl FnMut(&mut Self, Field<'a>) -> T,
    ) -> Option<T> {
        let mut found = None;
        for field in self.fields(of) {
            if field.name == name {
                found = Some(read(self, field));
            } else {
                self.unknown(field, &[name]);
            }
        }
        found
    }

    /// Reads each item of a list, as a field that has the list's name.
    #[inline]
    pub fn list<T>(
        &mut self,
        of: Field<'a>,
        mut read: impl FnMut(&mut Self, Field<'a>) -> T,
    ) -> Vec<T> {
        if of.value.kind() != Kind::List {
            self.mistyped(of, "a list");
        }
        // A first push would make room for four, and these items are large.
        let mut list = Vec::with_capacity(if self.keeps { of.value.items().count() } else { 0 });
        for value in of.value.items() {
            if self.has_given_up() {
                break;
            }
            let item = read(self, Field { value, ..of });
            self.keep(&mut list, item);
        }
        list
    }

    #[inline]
    pub fn filled_list<T>(
        &mut self,
        of: Field<'a>,
        read: impl FnMut(&mut Self, Field<'a>) -> T,
    ) -> Vec<T> {
        if of.value.items().next().is_none() && of.value.kind() == Kind::List {
            self.refuse(of, format_args!("must have at least one entry"));
        }
        self.list(of, read)
    }

    pub fn bool(&mut self, field: Field<'a>) -> bool {
        field.value.as_bool().unwrap_or_else(|| {
            self.mistyped(field, "true or false");
            false
        })
    }

    pub fn natural(&mut self, field: Field<'a>, most: i64) -> i64 {
        let number = field.value.as_i64().filter(|number| (0..=most).contains(number));
        number.unwrap_or_else(|| {
            self.refuse(field, format_args!("must be a whole number from 0 to {most}"));
            0
        })
    }

    /// A string of at most `limit` characters. `None` follows a fault.
    #[inline]
    pub fn string(&mut self, field: Field<'a>, limit: usize) -> Option<&'a str> {
        let Some(text) = field.value.as_str() else {
            self.mistyped(field, "a string");
            return None;
        };
        if text.len() > limit && text.chars().nth(limit).is_some() {
            self.refuse(field, format_args!("is over the limit of {limit} characters"));
            return None;
        }
        Some(text)
    }

    /// A string that passes a check, whose error continues a sentence about the value.
    #[inline]
    pub fn checked(
        &mut self,
        field: Field<'a>,
        limit: usize,
        check: impl FnOnce(&str) -> Result<(), &'static str>,
    ) -> &'a str {
        let Some(text) = self.string(field, limit) else { return "" };
        if let Err(why) = check(text) {
            self.refuse(field, format_args!("value {:?} {why}", shortened(text)));
        }
        text
    }

    /// A string with a character that is not blank.
    #[inline]
    pub fn text(&mut self, field: Field<'a>, limit: usize) -> String {
        let text = self.checked(field, limit, not_blank);
        self.own(text)
    }

    /// Text on one line.
    #[inline]
    pub fn line(&mut self, field: Field<'a>, limit: usize) -> String {
        let text = self.checked(field, limit, one_line);
        self.own(text.trim_ascii())
    }

    /// Text, where the empty string stands for none.
    pub fn optional_text(&mut self, field: Field<'a>, limit: usize) -> Option<String> {
        (field.value.as_str() != Some("")).then(|| self.text(field, limit))
    }

    #[inline]
    pub fn name(&mut self, field: Field<'a>, shape: &Shape) -> &'a str {
        match field.value.as_str() {
            Some(name) => self.require_shape(name, field.value.offset(), field.name, shape),
            None => self.mistyped(field, "a string"),
        }
        field.value.as_str().unwrap_or_default()
    }

    pub fn owned_name(&mut self, field: Field<'a>, shape: &Shape) -> String {
        let name = self.name(field, shape);
        self.own(name)
    }

    #[inline]
    pub fn require_shape(&mut self, name: &str, offset: usize, role: &str, shape: &Shape) {
        if !shape.fits(name) {
            self.misshapen(name, offset, role, shape);
        }
    }

    #[cold]
    fn misshapen(&mut self, name: &str, offset: usize, role: &str, shape: &Shape) {
        let error = Error::new(format!("{:?} is not valid in `{role}`", shortened(name)));
        self.report(offset, error.hint(format!("use {}", shape.rule)));
    }

    /// One of a few words. The first stands in for a wrong one.
    #[inline(always)]
    pub fn choice<T: Copy>(&mut self, field: Field<'a>, choices: &[(&str, T)]) -> T {
        let word = field.value.as_str();
        if let Some(&(_, chosen)) = choices.iter().find(|(name, _)| Some(*name) == word) {
            return chosen;
        }
        self.not_one_of(field, choices.iter().map(|choice| choice.0).collect());
        choices[0].1
    }

    #[cold]
    fn not_one_of(&mut self, field: Field<'a>, known: Vec<&str>) {
        let Some(word) = self.string(field, usize::MAX) else { return };
        let name = field.name;
        let list = known.join(", ");
        let message = format!("`{name}` must be one of {list}, not {:?}", shortened(word));
        self.report(field.value.offset(), Error::new(message).suggest(word, known));
    }
}

/// As much of a user's text as a message can take.
fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(300)]
}

#[inline]
pub fn not_blank(text: &str) -> Result<(), &'static str> {
    if text.bytes().all(|byte| byte.is_ascii_whitespace()) {
        Err("must not be blank")
    } else {
        Ok(())
    }
}

#[inline]
pub fn one_line(text: &str) -> Result<(), &'static str> {
    not_blank(text)?;
    if text.trim_ascii().contains('\n') { Err("must be one line") } else { Ok(()) }
}
