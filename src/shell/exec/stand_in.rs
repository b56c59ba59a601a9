//! Utilities pass for files: `/usr/bin/NAME` and `/bin/NAME` are ours where the machine lacks them.

use super::program::{External, Launch};
use crate::shell::files::{Lookup, STAND_IN_DIRECTORIES, absent, usual_path};
use crate::shell::state::{Flow, Shell};
use crate::shell::utility::{Program, Utility};
use crate::sys::fs::{Follow, Status};
use crate::sys::os_str::OsStringExt;
use crate::sys::{self, fs};

/// Runs a built-in that is also a program, such as `echo`.
const BUILTIN_AS_PROGRAM: Utility = Utility {
    run: |call| {
        let words = [&[call.name], call.args].concat();
        Ok(call.shell.run(&Program { words: &words, ..Program::default() })?)
    },
    needs_admission: false,
};

impl Shell {
    /// What runs in place of a program of this name that the machine lacks.
    pub fn substitute_for(&self, name: &[u8]) -> Option<External> {
        let files = &self.state.files;
        let provided = self.provided_as(name);
        if matches!(name, b"sh" | b"bash") && files.policy().is_none() {
            return Some(External::Program(sys::own_binary().ok()?.into_os_string().into_vec()));
        }
        if provided.builtin.is_some_and(|builtin| builtin.is_program) {
            return Some(External::Utility(BUILTIN_AS_PROGRAM));
        }
        let is_admitted = |it: &Utility| !it.needs_admission || files.admits_utility(name);
        provided.utility.filter(is_admitted).map(External::Utility)
    }

    /// What runs in place of this file, if it is missing.
    pub fn stand_in(&self, path: &[u8]) -> Option<External> {
        let name =
            STAND_IN_DIRECTORIES.iter().find_map(|directory| path.strip_prefix(*directory))?;
        let substitute = self.substitute_for(name)?;
        matches!(self.files().find_program(path, None), Lookup::NotFound).then_some(substitute)
    }

    /// A path that runs one of our programs, for a script that wants a file.
    pub fn path_for(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.substitute_for(name).and_then(|_| usual_path(self.files(), name))
    }

    /// What `test` sees of a program or a device that we stand in for.
    pub fn stand_in_status(&self, path: &[u8]) -> Option<Status> {
        if absent::is_absent_device(path) {
            return absent::absent_device_status().ok();
        }
        if self.files().absent_executable(path).is_none() {
            self.stand_in(path)?;
        }
        let root = fs::status("/".as_ref(), Follow::Yes).ok()?;
        Some(Status { kind: fs::Kind::RegularFile, mode: 0o555, size: 1, inode: 0, ..root })
    }

    /// For a process that was started under the name of a utility or a built-in.
    pub fn run_as_program(&mut self, words: &[&[u8]]) -> Flow {
        let provided = self.provided_as(words[0]);
        match provided.builtin {
            Some(builtin) => self.run_builtin(builtin, words, false),
            None => {
                let found = provided.utility.map_or(External::Missing, External::Utility);
                self.run_found(found, words, &mut Launch::Replace)
            }
        }
    }
}
