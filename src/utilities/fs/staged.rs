//! A new file that takes its name only when it is whole.

use crate::sys::fs::{self, Flags, Place, Umask};
use crate::sys::signal;
use crate::sys::supervise::STOPPING;
use std::fs::File;
use std::io;

/// The name that a file has until then. Unless it is committed, the file goes when this does.
pub struct Staged<'p> {
    temporary: Option<Place<'p>>,
    target: &'p Place<'p>,
}

impl<'p> Staged<'p> {
    /// Creates a file with mode 600 beside `target`.
    pub fn create(target: &'p Place<'p>) -> io::Result<(Self, File)> {
        let temporary = target.sibling(&temporary_name()?);
        let file = temporary.create(Flags::WRONLY | Flags::EXCL, 0o600, &Umask::default())?;
        Ok((Self { temporary: Some(temporary), target }, file))
    }

    pub fn commit(mut self, file: File) -> io::Result<()> {
        fs::close(file)?;
        self.temporary.iter().try_for_each(|temporary| temporary.rename(self.target))?;
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        let _ = self.temporary.as_ref().map(Place::remove_file);
    }
}

/// From now on a signal lets the utility remove the file before it ends the shell.
pub fn temporary_name() -> io::Result<Vec<u8>> {
    if crate::sys::owns_process() {
        signal::catch_unless_routed(STOPPING);
    }
    Ok(format!(".ivk-{}", crate::sys::temp::random_hex::<8>()?).into())
}

/// Has `make` create a link in place of whatever is at `target`, with no moment between the two.
pub fn replace_with_link(
    target: &Place<'_>,
    make: impl Fn(&Place<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = target.sibling(&temporary_name()?);
    make(&temporary)?;
    let renamed = temporary.rename(target);
    // Renaming one hard link over another of the same file succeeds and leaves both.
    let _ = temporary.remove_file();
    renamed
}
