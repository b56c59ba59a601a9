//! Finds the host program that a word stands for.

use super::Files;
use crate::sys::fs::{self, Access, Errno, Follow, Place};
use std::io;

/// Searched when `PATH` is unset, and by `command -p`.
pub const DEFAULT_PATH: &[u8] = crate::sys::process::DEFAULT_PATH.as_bytes();

#[derive(Debug)]
pub enum Lookup {
    /// The path to execute. A relative one starts at the shell's directory.
    Found(Vec<u8>),
    /// Status 127.
    NotFound,
    /// Status 126: the policy denies it, or it cannot be executed.
    Refused(io::Error),
}

impl Files {
    /// `path` is the shell's `PATH`. A policy searches its own instead.
    pub fn find_program(&self, word: &[u8], path: Option<&[u8]>) -> Lookup {
        let mut outcome = Lookup::NotFound;
        for candidate in self.candidates(word, path) {
            match self.examine(word, candidate) {
                Lookup::NotFound => {}
                Lookup::Refused(error) if error.raw_os_error().is_some() => {
                    outcome = Lookup::Refused(error);
                }
                decided => return decided,
            }
        }
        outcome
    }

    /// Every program of this name that may run, in the order of the search.
    pub fn all_programs(&self, word: &[u8], path: Option<&[u8]>) -> Vec<Vec<u8>> {
        let candidates = self.candidates(word, path).into_iter();
        candidates.filter_map(|candidate| self.examine(word, candidate).found()).collect()
    }

    /// The program that wins over the utility `name`: one that the search finds outside the
    /// system's directories. It costs a system call for each such directory, so keep the answer.
    pub fn overriding_program(&self, name: &[u8], path: Option<&[u8]>) -> Option<Vec<u8>> {
        let is_own = |program: &Vec<u8>| {
            let directory = fs::trim_slashes(fs::parent(program));
            !DEFAULT_PATH.split(|&byte| byte == b':').any(|system| system == directory)
        };
        // Windows has a `find` and a `sort` of another kind, and no system's directory for ours.
        if cfg!(windows) || self.policy().is_some_and(|policy| policy.programs.is_empty()) {
            return None;
        }
        let mut own = self.candidates(name, path).into_iter().filter(is_own);
        own.find_map(|candidate| self.examine(name, candidate).found())?;
        let program = self.find_program(name, path).found().filter(is_own)?;
        (!self.is_ivk(&program)).then_some(program)
    }

    /// The program that takes over what the utility `name` lacks. A link to ivk lacks it too.
    pub fn host_program(&self, name: &[u8], path: Option<&[u8]>) -> Option<Vec<u8>> {
        let first = self.find_program(name, path).found()?;
        if !self.is_linked_program && !self.is_ivk(&first) {
            return Some(first);
        }
        let mut programs = self.all_programs(name, path).into_iter();
        // Links to two ivks would hand a call back and forth, so a link only looks beyond itself.
        let ours = programs.as_slice().iter().position(|program| self.is_ivk(program));
        let passed = ours.filter(|_| self.is_linked_program).unwrap_or(0);
        programs.by_ref().skip(passed).find(|program| !self.is_ivk(program))
    }

    fn is_ivk(&self, program: &[u8]) -> bool {
        let status = Place::new(self.directory_descriptor(), program).status(Follow::Yes);
        status.is_ok_and(|status| crate::sys::is_own_binary(&status))
    }

    /// Whether a utility that needs admission, such as `curl`, may run.
    pub fn admits_utility(&self, name: &[u8]) -> bool {
        self.policy().is_none_or(|policy| policy.admits_utility(name))
    }

    fn candidates(&self, word: &[u8], path: Option<&[u8]>) -> Vec<Vec<u8>> {
        if word.is_empty() {
            return Vec::new();
        }
        if fs::has_separator(word) {
            return self.expand(word).into_iter().map(Vec::from).collect();
        }
        match self.policy() {
            Some(policy) => policy.search.iter().map(|within| fs::join(within, word)).collect(),
            None => fs::split_search_path(path.unwrap_or(DEFAULT_PATH))
                .map(|within| fs::join(if within.is_empty() { b"." } else { within }, word))
                .collect(),
        }
    }

    fn examine(&self, word: &[u8], program: Vec<u8>) -> Lookup {
        let searched = !fs::has_separator(word);
        let program =
            Place::new(self.directory_descriptor(), &program).program_name().unwrap_or(program);
        let place = Place::new(self.directory_descriptor(), &program);
        let refusal = match place.status(Follow::Yes) {
            Ok(status) if status.is_file() && place.allows(Access::EXEC_OK) => None,
            Ok(status) if status.is_directory() && searched => return Lookup::NotFound,
            Ok(status) if status.is_directory() => Some(Errno::ISDIR.into()),
            Ok(_) => Some(Errno::ACCESS.into()),
            Err(error) if searched || error.kind() != io::ErrorKind::PermissionDenied => {
                return Lookup::NotFound;
            }
            Err(error) => Some(error),
        };
        match (refusal, self.policy()) {
            (Some(error), _) => Lookup::Refused(error),
            (None, None) => Lookup::Found(program),
            (None, Some(policy)) => policy
                .admit_program(word, program, self.directory())
                .map_or_else(Lookup::Refused, Lookup::Found),
        }
    }
}

/// Where our programs pass for files. No machine has the last, so no policy refuses a file there.
pub const STAND_IN_DIRECTORIES: [&[u8]; 3] = [b"/usr/bin/", b"/bin/", b"/usr/lib/ivk/built-in/"];

/// A path that runs the program of this name: where scripts expect it, if that may run.
pub fn usual_path(files: &Files, name: &[u8]) -> Option<Vec<u8>> {
    let mut paths = STAND_IN_DIRECTORIES.iter().map(|directory| [directory, name].concat());
    paths.find(|path| !matches!(files.find_program(path, None), Lookup::Refused(_)))
}

impl Lookup {
    pub fn found(self) -> Option<Vec<u8>> {
        match self {
            Self::Found(program) => Some(program),
            Self::NotFound | Self::Refused(_) => None,
        }
    }
}
