//! What one success left, as it is kept under its key.

use crate::record::{Reader, Writer};
use crate::run::inputs::{Digest, Sha256};
use crate::run::stdin::Supply;

/// Names the layout too, so that another one reads as a damaged entry.
const MAGIC: &[u8] = b"ivk cache 2\n";
/// Protobuf's tag for `stdout_raw` in Bazel's `ActionResult`. Build-cache servers check that what
/// goes under `/ac/` is such a message, so an entry travels as that one field.
const FIELD_TAG: u8 = 5 << 3 | 2;
pub const LARGEST_ENTRY: u64 = 256 << 20;

/// Bytes that are kept under their SHA-256.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Blob {
    pub digest: Digest,
    pub size: u64,
}

/// A file's bytes. Small files share a blob, which saves a read or a request for each.
#[derive(Clone, Copy)]
pub struct Extent {
    /// An index into the entry's blobs.
    pub blob: usize,
    pub offset: u64,
    pub data: Blob,
}

pub enum Content {
    Directory,
    Link(Vec<u8>),
    File(Extent),
}

pub struct Item {
    /// From the invowkfile's directory.
    pub path: Vec<u8>,
    pub mode: u32,
    pub content: Content,
}

#[derive(Default)]
pub struct Entry {
    pub blobs: Vec<Blob>,
    pub items: Vec<Item>,
    /// The blob with what the command printed, if it did.
    pub transcript: Option<usize>,
    /// What stdin had for the script, which took none of it.
    pub left_unread: Supply,
}

impl Entry {
    pub fn size(&self) -> u64 {
        self.blobs.iter().fold(0, |sum, blob| sum.saturating_add(blob.size))
    }

    pub fn encode(&self, key: &Digest) -> Vec<u8> {
        let mut out = Writer(MAGIC.into());
        out.fixed(key).each(&self.blobs, write_blob);
        out.number(self.transcript.map_or(-1, |index| index as i64));
        out.each(&self.items, |out, item| {
            out.text(&item.path).number(item.mode);
            match &item.content {
                Content::Directory => out.fixed(b"d"),
                Content::Link(target) => out.fixed(b"l").text(target),
                Content::File(Extent { blob, offset, data }) => {
                    write_blob(out.fixed(b"f").number(*blob as i64).number(*offset as i64), data)
                }
            }
        });
        out.fixed(&[self.left_unread as u8]);
        out.fixed(&Sha256::of_bytes(&out.0));
        as_field(&out.0)
    }

    /// `None` for anything but a whole entry for this key. Its paths are still to be checked.
    pub fn decode(bytes: &[u8], key: &Digest) -> Option<Self> {
        let (body, sum) = field(bytes)?.split_last_chunk()?;
        let mut fields = Reader(body.strip_prefix(MAGIC)?.strip_prefix(key)?);
        if Sha256::of_bytes(body) != *sum {
            return None;
        }
        let blobs = fields.each(read_blob)?;
        let transcript = usize::try_from(fields.number()?).ok();
        let items = fields.each(|fields| {
            let path = fields.text()?.into();
            let mode = u32::try_from(fields.number()?).ok().filter(|mode| mode & !0o1777 == 0)?;
            let content = match &fields.fixed()? {
                b"d" => Content::Directory,
                b"l" => Content::Link(fields.text()?.into()),
                b"f" => Content::File(read_extent(fields, &blobs)?),
                _ => return None,
            };
            Some(Item { path, mode, content })
        })?;
        transcript.is_none_or(|index| index < blobs.len()).then_some(Self {
            blobs,
            items,
            transcript,
            left_unread: Supply::from_byte(u8::from_le_bytes(fields.fixed()?))?,
        })
    }
}

fn write_blob<'w>(out: &'w mut Writer, blob: &Blob) -> &'w mut Writer {
    out.fixed(&blob.digest).number(blob.size as i64)
}

fn read_blob(fields: &mut Reader<'_>) -> Option<Blob> {
    Some(Blob { digest: fields.fixed()?, size: fields.number()?.try_into().ok()? })
}

fn read_extent(fields: &mut Reader<'_>, blobs: &[Blob]) -> Option<Extent> {
    let extent = Extent {
        blob: fields.number()?.try_into().ok()?,
        offset: fields.number()?.try_into().ok()?,
        data: read_blob(fields)?,
    };
    (extent.offset.checked_add(extent.data.size)? <= blobs.get(extent.blob)?.size).then_some(extent)
}

fn as_field(bytes: &[u8]) -> Vec<u8> {
    let mut message = vec![FIELD_TAG];
    let mut length = bytes.len();
    while length >= 0x80 {
        message.push(length as u8 | 0x80);
        length >>= 7;
    }
    message.push(length as u8);
    message.extend(bytes);
    message
}

/// A server may add fields of its own after ours.
fn field(message: &[u8]) -> Option<&[u8]> {
    let rest = message.strip_prefix(&[FIELD_TAG])?;
    let last = rest.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    let (length, rest) = rest.split_at(last + 1);
    rest.get(..length.iter().rfold(0, |sum, &byte| sum << 7 | usize::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_damage_or_another_key_reads_as_no_entry() {
        let data = Blob { digest: [7; 32], size: 300 };
        let file = Content::File(Extent { blob: 0, offset: 0, data });
        let items = vec![Item { path: b"out/a".into(), mode: 0o644, content: file }];
        let whole = Entry { blobs: vec![data], items, ..Entry::default() }.encode(&[1; 32]);
        assert_eq!(Entry::decode(&[&whole[..], b"more"].concat(), &[1; 32]).unwrap().size(), 300);
        assert!(Entry::decode(&whole, &[2; 32]).is_none());
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            assert!(Entry::decode(&damaged, &[1; 32]).is_none());
            assert!(Entry::decode(&whole[..at], &[1; 32]).is_none());
        }
    }
}
