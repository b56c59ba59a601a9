//! Changes that a [`Place`](super::Place) refuses on behalf of whoever handed it out.

use std::io;

/// A protection that refuses one of these also refuses those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refuse {
    /// Removing or renaming a file. Another may still take its place, as editors have it do.
    Unlinking,
    /// Renaming from or to the name, and making or removing a link there.
    Redirecting,
    Removing,
    Writing,
}

#[derive(Clone, Copy, Debug)]
pub struct Protection {
    pub refuses: Refuse,
    pub message: &'static str,
}

impl Protection {
    pub fn check(self, change: Refuse) -> io::Result<()> {
        if change <= self.refuses {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, self.message));
        }
        Ok(())
    }
}
