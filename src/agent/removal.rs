//! A call of `rm` or `find` in a copied workspace. The project may hold files that the container
//! never got, so ivk is told what the script asked for, and not only what became of it.

use super::files::Entry;
use crate::record::{Reader, Writer};

/// The programs whose calls are noted. Each has a stand-in among `places::BINARIES`.
pub const WATCHED: [&str; 2] = ["rm", "find"];

/// The whole of a stand-in. The kernel adds its path, which is then the name of the role.
pub const STAND_IN: &str = "#!/invowk/bin/invowk internal\n";

#[derive(Clone, Default)]
pub struct Removal {
    /// An operand, from the workspace and with no link on its way. It is empty for the workspace.
    /// A glob that matches only directories keeps its last slash.
    pub path: Vec<u8>,
    pub is_recursive: bool,
    /// Nothing was there, so it may be a glob that the shell found no match for.
    pub was_absent: bool,
    /// The expression of `find`, which may or may not remove what it finds.
    pub search: Option<Vec<Vec<u8>>>,
}

impl Removal {
    /// As a listing holds it.
    pub fn to_entry(&self) -> Entry {
        let mut out = Writer::default();
        out.number(self.is_recursive).number(self.was_absent);
        out.each(self.search.as_slice(), |out, words| out.list(words));
        Entry { target: out.0, ..Entry::gone(&self.path) }
    }

    pub fn from_entry(entry: Entry) -> Option<Self> {
        let mut fields = Reader(&entry.target);
        Some(Self {
            is_recursive: fields.number()? != 0,
            was_absent: fields.number()? != 0,
            search: fields.each(Reader::list)?.pop(),
            path: entry.path,
        })
    }
}

/// Whether this word of `find` comes after its paths.
pub fn begins_expression(word: &[u8]) -> bool {
    matches!(word, [b'-', ..] | b"(" | b"!")
}

pub fn is_glob_for_directories(word: &[u8]) -> bool {
    word.ends_with(b"/") && crate::sys::fs::base_name(word).contains(&b'*')
}

/// Whether this option of `rm` lets it enter directories.
pub fn is_recursive_option(word: &[u8]) -> bool {
    match word {
        [b'-', b'-', name @ ..] => name == b"recursive",
        [b'-', letters @ ..] => letters.contains(&b'r') || letters.contains(&b'R'),
        _ => false,
    }
}
