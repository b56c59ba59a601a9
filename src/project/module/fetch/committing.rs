//! What a vendored module's own git files would do to it in a commit. They are under its hash, and
//! they win over those of the directories above.

use crate::gitignore::GitIgnore;
use crate::project::module::tree::{self, History};
use std::path::Path;

/// Each says why a clone would not load this copy, and what to do about it.
pub fn obstacles(copy: &Path) -> Vec<String> {
    let Ok(copy) = copy.canonicalize() else { return Vec::new() };
    let mut git = GitIgnore::new(copy.ancestors().nth(2).unwrap_or(&copy));
    if git.ignores(&copy, true) {
        return Vec::new();
    }
    let files = tree::files(&copy, History::Excluded).unwrap_or_default();
    let files: Vec<_> = files.iter().map(|name| copy.join(name)).collect();
    let ignored = files.iter().find(|file| git.ignores(file, false)).map(|file| {
        let (file, copy) = (file.display(), copy.display());
        format!("git ignores {file}, and no clone loads without it; run `git add -f {copy}`")
    });
    let converting = files.iter().find(|file| asks_for_crlf(file)).map(|file| {
        format!(
            "{} has git change line ends; each clone may need `ivk module vendor` before it loads",
            file.display()
        )
    });
    ignored.into_iter().chain(converting).collect()
}

fn asks_for_crlf(file: &Path) -> bool {
    file.ends_with(".gitattributes")
        && crate::sys::read_file_within(file, 1 << 20)
            .is_ok_and(|text| memchr::memmem::find(&text, b"eol=crlf").is_some())
}
