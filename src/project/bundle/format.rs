//! A bundle's bytes: the runner, each file deflated, each image as a gzipped tar, the index as JSON,
//! and a trailer with the index's length and digest.

use crate::error::{Context, Error, Result};
use crate::hex::hex;
use crate::project::{Include, paths};
use crate::sys::fs::Status;
use ring::digest::{self, SHA256, SHA256_OUTPUT_LEN};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const MAGIC: &[u8; 8] = b"ivkbndl1";
const TRAILER_LENGTH: usize = 8 + SHA256_OUTPUT_LEN + MAGIC.len();
pub const INDEX_LIMIT: u64 = 256 << 20;

/// A range of the bundle's file.
#[derive(Clone, Default)]
pub struct Part {
    pub offset: u64,
    pub length: u64,
    pub digest: String,
}

#[derive(Default)]
pub struct Index {
    /// The digest is that of the unpacked runner.
    pub runner: Part,
    /// The runner and the files, as they are stored.
    pub body: Part,
    /// A directory comes before what it holds.
    pub entries: Vec<Entry>,
    pub includes: Vec<Include>,
    pub images: Vec<Image>,
}

pub struct Entry {
    pub path: String,
    pub content: Content,
}

pub enum Content {
    Directory,
    Link(String),
    /// The digest is that of the unpacked file.
    File {
        part: Part,
        size: u64,
        is_executable: bool,
    },
}

pub struct Image {
    /// As the invowkfile has it.
    pub name: String,
    pub id: String,
    /// The settings that it stands for.
    pub keys: Vec<String>,
    pub part: Part,
}

impl Part {
    fn encode(&self) -> Value {
        json!([self.offset, self.length, self.digest])
    }

    fn decode(value: &Value) -> Option<Self> {
        Some(Self {
            offset: value[0].as_u64()?,
            length: value[1].as_u64()?,
            digest: text(&value[2])?,
        })
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn list<T>(value: &Value, decode: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    value.as_array()?.iter().map(decode).collect()
}

impl Index {
    pub fn encode(&self) -> Vec<u8> {
        let entries = self.entries.iter().map(|Entry { path, content }| match content {
            Content::Directory => json!({"path": path}),
            Content::Link(target) => json!({"path": path, "link": target}),
            Content::File { part, size, is_executable } => {
                json!({"path": path, "part": part.encode(), "size": size, "executable": is_executable})
            }
        });
        let includes = self.includes.iter().map(|it| json!([it.path.to_str(), it.alias]));
        let images = self.images.iter().map(
            |it| json!({"name": it.name, "id": it.id, "keys": it.keys, "part": it.part.encode()}),
        );
        let index = json!({
            "runner": self.runner.encode(),
            "body": self.body.encode(),
            "entries": Value::from_iter(entries),
            "includes": Value::from_iter(includes),
            "images": Value::from_iter(images),
        });
        index.to_string().into()
    }

    pub fn decode(json: &[u8]) -> Option<Self> {
        let index: Value = serde_json::from_slice(json).ok()?;
        let entry = |it: &Value| {
            let content = match (text(&it["link"]), it.get("part")) {
                (Some(target), _) => Content::Link(target),
                (None, None) => Content::Directory,
                (None, Some(part)) => Content::File {
                    part: Part::decode(part)?,
                    size: it["size"].as_u64()?,
                    is_executable: it["executable"].as_bool()?,
                },
            };
            let path = text(&it["path"])?;
            let is_inside = paths::clean(path.as_ref()) == Path::new(&path)
                && Path::new(&path).is_relative()
                && !path.starts_with("..");
            is_inside.then_some(Entry { path, content })
        };
        let include =
            |it: &Value| Some(Include { path: text(&it[0])?.into(), alias: text(&it[1]) });
        let image = |it: &Value| {
            Some(Image {
                name: text(&it["name"])?,
                id: text(&it["id"])?,
                keys: list(&it["keys"], text)?,
                part: Part::decode(&it["part"])?,
            })
        };
        Some(Self {
            runner: Part::decode(&index["runner"])?,
            body: Part::decode(&index["body"])?,
            entries: list(&index["entries"], entry)?,
            includes: list(&index["includes"], include)?,
            images: list(&index["images"], image)?,
        })
    }
}

pub fn trailer(index: &[u8]) -> Vec<u8> {
    let length = (index.len() as u64).to_le_bytes();
    [&length, digest::digest(&SHA256, index).as_ref(), MAGIC].concat()
}

/// The trailer and its offset, if the file ends in one.
fn read_trailer(mut file: &File) -> Option<([u8; TRAILER_LENGTH], u64)> {
    let mut trailer = [0; TRAILER_LENGTH];
    let offset = file.seek(SeekFrom::End(-(TRAILER_LENGTH as i64))).ok()?;
    file.read_exact(&mut trailer).ok()?;
    trailer.ends_with(MAGIC).then_some((trailer, offset))
}

pub fn damaged(path: &Path, what: &str) -> Error {
    Error::new(format!(
        "the bundle {} is damaged: {what} does not match its digest",
        path.display()
    ))
    .hint("copy it again from where it was made")
}

/// A bundle's file, whose index has been checked.
pub struct Bundle {
    pub(super) path: PathBuf,
    file: File,
    pub index: Index,
    /// Of the index, and so of everything.
    pub digest: String,
}

impl Bundle {
    /// Whether a regular file ends as a bundle does.
    pub fn is_one(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| read_trailer(&file).is_some())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let reading = || format!("cannot read {}", path.display());
        let file = match std::fs::metadata(path).context(reading)?.is_file() {
            true => Some(File::open(path).context(reading)?),
            false => None,
        };
        let Some(((end, offset), file)) = file.as_ref().and_then(read_trailer).zip(file) else {
            let message =
                format!("{} is no bundle, or is damaged: its end is missing", path.display());
            return Err(Error::new(message).hint("a bundle must be neither cut nor stripped"));
        };
        let length = end.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let mut bundle = Self {
            path: path.into(),
            file,
            index: Index::default(),
            digest: hex(&end[8..8 + SHA256_OUTPUT_LEN]),
        };
        let mut json = Vec::new();
        if length <= offset.min(INDEX_LIMIT) {
            let part = Part { offset: offset - length, length, ..Part::default() };
            bundle.read(&part).and_then(|mut it| it.read_to_end(&mut json)).context(reading)?;
        }
        let index = (trailer(&json) == end).then(|| Index::decode(&json)).flatten();
        bundle.index = index.ok_or_else(|| damaged(path, "its index"))?;
        Ok(bundle)
    }

    /// One part at a time can be read.
    pub fn read(&self, part: &Part) -> io::Result<impl io::BufRead + use<'_>> {
        (&self.file).seek(SeekFrom::Start(part.offset))?;
        Ok(BufReader::with_capacity(128 << 10, (&self.file).take(part.length)))
    }

    pub(super) fn status(&self) -> io::Result<Status> {
        Status::of(&self.file)
    }

    pub fn check_body(&self) -> Result<()> {
        self.check(&self.index.body, "the runner or a file")
    }

    pub fn check_image(&self, image: &Image) -> Result<()> {
        self.check(&image.part, &format!("the image {}", image.name))
    }

    pub fn check_images(&self) -> Result<()> {
        self.index.images.iter().try_for_each(|image| self.check_image(image))
    }

    fn check(&self, part: &Part, what: &str) -> Result<()> {
        let found = self.read(part).and_then(digest_of);
        match found.context(|| format!("cannot read {}", self.path.display()))? == part.digest {
            true => Ok(()),
            false => Err(damaged(&self.path, what)),
        }
    }
}

pub fn digest_of(mut source: impl Read) -> io::Result<String> {
    let mut sink = Hashing::new(io::sink());
    io::copy(&mut source, &mut sink)?;
    Ok(sink.end_part().digest)
}

/// Measures and hashes what passes through it.
pub struct Hashing<W> {
    pub inner: W,
    pub written: u64,
    start: u64,
    hash: digest::Context,
}

impl<W> Hashing<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, written: 0, start: 0, hash: digest::Context::new(&SHA256) }
    }

    /// All that has been written since the last call.
    pub fn end_part(&mut self) -> Part {
        let hash = std::mem::replace(&mut self.hash, digest::Context::new(&SHA256));
        let offset = std::mem::replace(&mut self.start, self.written);
        Part { offset, length: self.written - offset, digest: hex(hash.finish().as_ref()) }
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.inner.write(bytes)?;
        self.hash.update(&bytes[..length]);
        self.written += length as u64;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
