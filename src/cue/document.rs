//! The result of evaluating a file, and a cursor for reading it.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::limits::FILE_SIZE;
use super::tape::{Index, Node, Tag, Tape};
use super::{FieldOrder, syntax};
use crate::error::{Context, Error, Result};

/// A CUE file's concrete value, with the text that it came from.
pub struct Document {
    path: PathBuf,
    source: String,
    tape: Tape,
    root: Index,
}

/// Finds a value of a document again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(Index);

/// One value of a document.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document,
    index: Index,
}

/// The types of concrete values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Float,
    String,
    Bytes,
    List,
    Struct,
}

/// A regular field: hidden fields, definitions and optional fields are not part of the result.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    /// Where the source gives the label.
    pub offset: usize,
    pub value: Value<'a>,
}

impl Document {
    /// Reads and evaluates a file.
    pub fn read(path: impl Into<PathBuf>) -> Result<Self> {
        Self::read_in(FieldOrder::Evaluation, path.into())
    }

    /// The same, with the fields in the order of `cue export`.
    pub fn read_for_export(path: impl Into<PathBuf>) -> Result<Self> {
        Self::read_in(FieldOrder::Export, path.into())
    }

    fn read_in(order: FieldOrder, path: PathBuf) -> Result<Self> {
        let read = || {
            let file = File::open(&path)?;
            let most = FILE_SIZE as u64 + 1;
            let mut source = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
            file.take(most).read_to_end(&mut source).map(|_| source)
        };
        let source = read().context(|| format!("cannot read {}", path.display()))?;
        Self::new(order, path, source)
    }

    /// Evaluates a text. The path only names it in errors.
    pub fn evaluate(path: impl Into<PathBuf>, source: impl Into<Vec<u8>>) -> Result<Self> {
        Self::new(FieldOrder::Evaluation, path.into(), source.into())
    }

    fn new(order: FieldOrder, path: PathBuf, source: Vec<u8>) -> Result<Self> {
        let source = decode(&path, source)?;
        match super::evaluate(&source, order) {
            Ok((tape, root)) => Ok(Self { path, source, tape, root }),
            Err(refusal) => Err(refusal.error.at(&path, &source, refusal.offset)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text as it was given, with any byte order mark: offsets count from its start.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn root(&self) -> Value<'_> {
        self.at(self.root)
    }

    #[inline]
    pub fn value(&self, id: Id) -> Value<'_> {
        Value { document: self, index: id.0 }
    }

    /// An error that points at an offset of the source.
    pub fn error(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.path, &self.source, offset)
    }

    #[inline]
    fn at(&self, index: Index) -> Value<'_> {
        let node = self.tape.node(index);
        Value { document: self, index: if node.tag == Tag::Link { node.size } else { index } }
    }

    #[inline]
    fn text(&self, node: Node) -> &str {
        self.tape.text(node, &self.source)
    }
}

fn decode(path: &Path, source: Vec<u8>) -> Result<String> {
    if source.len() > FILE_SIZE {
        let message = format!("the file is over the size limit of {} MiB", FILE_SIZE >> 20);
        return Err(Error::new(message).at(path, "", 0));
    }
    if matches!(source[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, ..] | [0, _, 0, ..]) {
        return Err(Error::new("the file is UTF-16").hint("save it as UTF-8").at(path, "", 0));
    }
    // One comment would swallow the rest of such a file.
    if !source.contains(&b'\n')
        && let Some(offset) = memchr::memchr(b'\r', source.trim_ascii_end())
    {
        let error = Error::new("the lines of this file end in a carriage return alone");
        return Err(error.hint("save it with LF or CRLF line ends").at(path, &source, offset));
    }
    String::from_utf8(source).map_err(|invalid| {
        let error = Error::new("the file is not valid UTF-8").hint("save it as UTF-8");
        error.at(path, invalid.as_bytes(), invalid.utf8_error().valid_up_to())
    })
}

impl fmt::Debug for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Document").field("path", &self.path).finish_non_exhaustive()
    }
}

impl<'a> Value<'a> {
    #[inline]
    fn node(self) -> Node {
        self.document.tape.node(self.index)
    }

    pub fn document(self) -> &'a Document {
        self.document
    }

    pub fn id(self) -> Id {
        Id(self.index)
    }

    /// Where the source gives this value, or the expression that computes it.
    pub fn offset(self) -> usize {
        self.node().offset()
    }

    /// The source text of the expression that starts at `offset`: for plain data, the value's own.
    pub fn span(self) -> Range<usize> {
        self.offset()..syntax::end_of_value(&self.document.source, self.offset())
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self.node().tag {
            Tag::Null | Tag::Link => Kind::Null,
            Tag::False | Tag::True => Kind::Bool,
            Tag::Digits | Tag::Int => Kind::Int,
            Tag::Float => Kind::Float,
            Tag::Name | Tag::Quoted | Tag::Text => Kind::String,
            Tag::Bytes => Kind::Bytes,
            Tag::List => Kind::List,
            Tag::Struct => Kind::Struct,
        }
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        let node = self.node();
        matches!(node.tag, Tag::Quoted | Tag::Text).then(|| self.document.text(node))
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.node().tag == Tag::True)
    }

    /// An integer, if it fits.
    pub fn as_i64(self) -> Option<i64> {
        (self.kind() == Kind::Int).then(|| self.document.text(self.node()).parse().ok())?
    }

    /// The text of a scalar, without quotes. That of bytes is Base64.
    pub fn text(self) -> &'a str {
        match self.node().tag {
            Tag::False => "false",
            Tag::True => "true",
            Tag::Null | Tag::List | Tag::Struct | Tag::Link => "null",
            _ => self.document.text(self.node()),
        }
    }

    /// The items of a list, and none for any other value.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Value<'a>> {
        self.members(Tag::List, 0).map(move |item| self.document.at(item))
    }

    /// The fields of a struct in order, and none for any other value. No name occurs twice.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        let document = self.document;
        self.members(Tag::Struct, 1).map(move |index| {
            let label = document.tape.node(index);
            let value = document.at(index + 1);
            Field { name: document.text(label), offset: label.offset(), value }
        })
    }

    /// The value of a struct's field.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        self.fields().find(|field| field.name == name).map(|field| field.value)
    }

    #[inline]
    fn members(self, container: Tag, lead: u32) -> impl Iterator<Item = Index> + 'a {
        let node = self.node();
        let size = if node.tag == container { node.size } else { 0 };
        self.document.tape.members(self.index + 1, self.index + 1 + size, lead)
    }
}

impl Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::List => "list",
            Self::Struct => "struct",
        })
    }
}
