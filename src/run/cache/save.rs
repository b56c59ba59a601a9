//! Makes an entry of the outputs that a run has left.

use super::entry::{Blob, Content, Entry, Extent, Item};
use super::local::Local;
use super::{Cache, Job};
use crate::run::inputs::{self, Look, Sha256, stamp_of};
use crate::sys::fs::{self, Flags, Follow, Place, Status};
use std::collections::{HashMap, HashSet};
use std::io::{self, Read};

/// A file up to this size shares a blob with others.
const LARGEST_PACKED: u64 = 64 << 10;
const PACK_SIZE: usize = 4 << 20;

struct Packer<'a> {
    job: &'a Job<'a>,
    local: &'a Local,
    entry: Entry,
    /// The blob that is being filled, and its index.
    pack: Option<(usize, Vec<u8>)>,
}

/// Adds the blobs to the local cache. `before` is the outputs before the run, links followed.
pub fn save(job: &Job<'_>, cache: &Cache, before: &[Look], transcript: &[u8]) -> io::Result<Entry> {
    let local = &cache.local;
    let scan = cache.own_outputs(job, std::iter::empty())?;
    if let Some(glob) = scan.unmatched.first() {
        return Err(io::Error::other(format!("output `{glob}` is missing")));
    }
    let looks = inputs::in_order(scan.looks.iter().filter(|look| look.is_covered));
    let statuses = || looks.iter().filter_map(|look| look.status);
    if statuses().filter(Status::is_file).map(|status| status.size).sum::<u64>() > local.limit {
        return Err(io::Error::other("its outputs exceed the cache's size limit"));
    }
    if let Some(link) =
        link_written_through(job, before, &statuses().map(|it| it.identity()).collect())
    {
        return Err(job.refusal(&link, "is a link to what the script wrote elsewhere"));
    }
    let mut packer = Packer { job, local, entry: Entry::default(), pack: None };
    looks.iter().try_for_each(|look| packer.add(look))?;
    packer.close_pack()?;
    let mut entry = packer.entry;
    if !transcript.is_empty() {
        entry.transcript = Some(entry.blobs.len());
        entry.blobs.push(local.add_blob(transcript, transcript.len() as u64, &job.stop)?);
    }
    Ok(entry)
}

impl Packer<'_> {
    fn add(&mut self, look: &Look) -> io::Result<()> {
        let job = self.job;
        let Some(status) = look.status else { return Ok(()) };
        let content = if status.is_symlink() {
            Content::Link(look.link.clone())
        } else if status.is_directory() {
            self.refuse_repository(&look.path)?;
            Content::Directory
        } else if !status.is_file() {
            return Err(job.refusal(&look.path, "is a special file"));
        } else if status.mode & 0o6000 != 0 {
            return Err(job.refusal(&look.path, "sets a user or group id"));
        } else {
            Content::File(self.add_file(&look.path, &status)?)
        };
        let path = inputs::relative(&look.path, job.root()).into();
        self.entry.items.push(Item { path, mode: status.mode & 0o1777, content });
        Ok(())
    }

    /// Globs pass over `.git`, so a checkout that the script made would come back without it.
    fn refuse_repository(&self, directory: &[u8]) -> io::Result<()> {
        let job = self.job;
        let git = fs::join(directory, b".git");
        let is_left_behind = Place::absolute(&git).status(Follow::No).is_ok()
            && !fs::is_within(job.root(), directory)
            && !job.files.outputs.mentions(&git);
        if is_left_behind {
            Err(job.refusal(&git, "is neither named in `outputs` nor excluded"))
        } else {
            Ok(())
        }
    }

    fn add_file(&mut self, path: &[u8], status: &Status) -> io::Result<Extent> {
        let mut file = Place::absolute(path).open(Flags::RDONLY | Flags::NONBLOCK, Follow::No)?;
        let blobs = &mut self.entry.blobs;
        let extent = if status.size > LARGEST_PACKED {
            let data = self.local.add_blob(&file, status.size, &self.job.stop)?;
            blobs.push(data);
            Extent { blob: blobs.len() - 1, offset: 0, data }
        } else {
            let (index, pack) = self.pack.get_or_insert_with(|| {
                blobs.push(Blob { digest: Default::default(), size: 0 });
                (blobs.len() - 1, Vec::new())
            });
            let offset = pack.len();
            pack.resize(offset + status.size as usize, 0);
            file.read_exact(&mut pack[offset..])?;
            let data = Blob { digest: Sha256::of_bytes(&pack[offset..]), size: status.size };
            Extent { blob: *index, offset: offset as u64, data }
        };
        if stamp_of(&Status::of(&file)?) != stamp_of(status) {
            return Err(self.job.refusal(path, "is still being written"));
        }
        if self.pack.as_ref().is_some_and(|(_, pack)| pack.len() >= PACK_SIZE) {
            self.close_pack()?;
        }
        Ok(extent)
    }

    fn close_pack(&mut self) -> io::Result<()> {
        if let Some((index, pack)) = self.pack.take() {
            self.entry.blobs[index] =
                self.local.add_blob(&pack[..], pack.len() as u64, &self.job.stop)?;
        }
        Ok(())
    }
}

/// A link that was there before the run, behind which a file has changed that is not `stored`.
fn link_written_through(
    job: &Job<'_>,
    before: &[Look],
    stored: &HashSet<(u64, u64)>,
) -> Option<Vec<u8>> {
    let is_link = |look: &&Look| look.is_covered && !look.link.is_empty();
    before.iter().find(is_link)?;
    let before: HashMap<_, _> = before.iter().map(|look| (&look.path, look)).collect();
    let after = job.files.scan_outputs(job.scanner, &job.stop).looks;
    let was_written = |look: &&Look| {
        let old = before.get(&look.path).and_then(|old| old.status);
        look.status.is_some_and(|new| {
            new.is_file()
                && !stored.contains(&new.identity())
                && old.is_none_or(|old| stamp_of(&old) != stamp_of(&new))
        })
    };
    let is_as_before =
        |link: &&Look| before.get(&link.path).is_some_and(|old| old.link == link.link);
    let old_links: Vec<_> = after.iter().filter(is_link).filter(is_as_before).collect();
    let link_above =
        |file: &Look| old_links.iter().find(|link| fs::is_within(&file.path, &link.path));
    after.iter().filter(was_written).find_map(link_above).map(|link| link.path.clone())
}
