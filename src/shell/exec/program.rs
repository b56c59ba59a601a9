//! Finds and starts what is neither a function nor a built-in.

use crate::shell::files::Lookup;
use crate::shell::policy::program_denied;
use crate::shell::state::names::TextMap;
use crate::shell::state::options::Options;
use crate::shell::state::signals::InterruptedBy;
use crate::shell::state::variables::PATH;
use crate::shell::state::{Flow, Shell, show};
use crate::shell::syntax::shebang;
use crate::shell::syntax::tree::Mode;
use crate::shell::utility::Utility;
use crate::sys::fs::{Access, Errno};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::sys::process::{Child, Spawn};
use crate::sys::supervise::Tree;
use crate::sys::{self, describe};
use std::ffi::OsStr;
use std::io;
use std::time::Duration;

/// What becomes of a host program once it is found.
pub enum Launch {
    Wait,
    /// It is started and put here.
    Leave(Option<Child>),
    /// The shell has nothing left to do, so its process may become the program.
    Replace,
}

pub enum External {
    Utility(Utility),
    Program(Vec<u8>),
    Missing,
    Refused(io::Error),
}

/// Where names have been found since `PATH` was last set.
#[derive(Clone, Default)]
pub struct Programs {
    path_changes: u64,
    /// `None` for a utility that no program wins over.
    pub found: TextMap<Vec<u8>, Option<Vec<u8>>>,
    /// The host's programs that `command -v` has named for utilities.
    pub behind_utilities: TextMap<Vec<u8>, Vec<u8>>,
}

impl Shell {
    /// `path` is searched in place of `PATH`.
    pub fn find_external(
        &mut self,
        words: &[&[u8]],
        utility: Option<Utility>,
        path: Option<&[u8]>,
    ) -> External {
        let name = words[0];
        if matches!(name, b"ivk" | b"invowk") {
            let admitted =
                words.get(1) == Some(&&b"tui"[..]) || self.state.files.admits_utility(name);
            match sys::own_binary() {
                Ok(binary) if admitted => {
                    return External::Program(binary.into_os_string().into_vec());
                }
                Ok(_) => return self.listed_program(name, path),
                Err(_) => {}
            }
        }
        let found = if path.is_some() || sys::fs::has_separator(name) {
            self.search(name, utility, path)
        } else {
            self.search_once(name, utility)
        };
        match found {
            External::Utility(utility)
                if utility.needs_admission && !self.state.files.admits_utility(name) =>
            {
                self.listed_program(name, path)
            }
            // A machine with no shell of its own still has this one.
            External::Missing if matches!(name, b"sh" | b"bash") => {
                self.substitute_for(name).unwrap_or(External::Missing)
            }
            External::Missing => self.stand_in(name).unwrap_or(External::Missing),
            found => found,
        }
    }

    /// In place of a utility that is not admitted: the host's program, if its path is listed.
    fn listed_program(&self, name: &[u8], path: Option<&[u8]>) -> External {
        match self.search(name, None, path) {
            program @ External::Program(_) => program,
            _ => External::Refused(program_denied(name)),
        }
    }

    /// The remembered places, which are forgotten when `PATH` changes.
    pub fn programs(&mut self) -> &mut Programs {
        if self.programs.path_changes != self.variables.path_changes {
            self.programs =
                Programs { path_changes: self.variables.path_changes, ..Programs::default() };
        }
        &mut self.programs
    }

    fn search_once(&mut self, name: &[u8], utility: Option<Utility>) -> External {
        match (self.programs().found.get(name), utility) {
            (Some(Some(program)), _) => return External::Program(program.clone()),
            (Some(None), Some(utility)) => return External::Utility(utility),
            _ => {}
        }
        let found = self.search(name, utility, None);
        let place = match &found {
            External::Program(program) => Some(program.clone()),
            External::Utility(_) => None,
            _ => return found,
        };
        self.programs.found.insert(name.to_vec(), place);
        found
    }

    pub fn search(&self, name: &[u8], utility: Option<Utility>, path: Option<&[u8]>) -> External {
        let variable = self.text(PATH);
        let path = path.or(variable.as_deref());
        if let Some(utility) = utility {
            return self
                .files()
                .overriding_program(name, path)
                .map_or(External::Utility(utility), External::Program);
        }
        match self.files().find_program(name, path) {
            Lookup::Found(program) => External::Program(program),
            Lookup::NotFound => External::Missing,
            Lookup::Refused(error) => External::Refused(error),
        }
    }

    #[inline(never)]
    pub fn run_external(
        &mut self,
        words: &[&[u8]],
        utility: Option<Utility>,
        path: Option<&[u8]>,
        launch: &mut Launch,
    ) -> Flow {
        let found = self.find_external(words, utility, path);
        self.run_found(found, words, launch)
    }

    pub fn run_found(&mut self, found: External, words: &[&[u8]], launch: &mut Launch) -> Flow {
        self.settle_output()?;
        let (status, reason) = match found {
            External::Utility(utility) => return self.run_utility(utility, words, launch),
            External::Program(program) => match self.launch_program(&program, words, launch) {
                Ok(()) => return Ok(()),
                // It has gone from where it was remembered.
                Err(error)
                    if error.kind() == io::ErrorKind::NotFound
                        && self.programs.found.remove(words[0]).is_some() =>
                {
                    let found = self.search(words[0], self.provided_as(words[0]).utility, None);
                    return self.run_found(found, words, launch);
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    (127, "its interpreter was not found".into())
                }
                Err(error) if is_shortage(&error) => {
                    return self.cannot_start(show(words[0]), &error);
                }
                Err(error) => (126, describe(&error)),
            },
            External::Missing if self.state.options.has(Options::BASH) => (
                127,
                if sys::fs::has_separator(words[0]) {
                    "No such file or directory"
                } else {
                    "command not found"
                }
                .into(),
            ),
            External::Missing => (127, "not found".into()),
            External::Refused(error) => (126, describe(&error)),
        };
        self.warn(format_args!("{}: {reason}", show(words[0])));
        self.status = status;
        Ok(())
    }

    fn launch_program(
        &mut self,
        program: &[u8],
        words: &[&[u8]],
        launch: &mut Launch,
    ) -> io::Result<()> {
        let replaces = matches!(launch, Launch::Replace) && self.may_become(program);
        if replaces {
            // The program would not know this child.
            self.witness = None;
        }
        let spawn = Spawn::new(
            OsStr::from_bytes(program),
            words.iter().map(|word| OsStr::from_bytes(word)),
        );
        let mut environment: Vec<_> = self.environment().collect();
        let mut policy = Vec::new();
        if matches!(words[0], b"ivk" | b"invowk") {
            self.state.files.export_policy(&mut policy);
        }
        for (name, value) in &policy {
            // The loader of a dynamic build would run any code for the script.
            environment.retain(|(other, _)| other != name && !other.starts_with(b"LD_"));
            environment.push((name, value.into()));
        }
        let spawn = spawn.env(
            environment
                .iter()
                .map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))),
        );
        let started = self.inheriting(spawn).and_then(|spawn| {
            if replaces { Err(spawn.replace_process()) } else { self.start(&spawn) }
        });
        let mut child = started.or_else(|error| match Errno::from_io_error(&error) {
            Some(errno @ (Errno::NOEXEC | Errno::NOENT)) => {
                self.start_script(program, &words[1..], errno)
            }
            _ => Err(error),
        })?;
        self.status = 0;
        match launch {
            Launch::Leave(place) => *place = Some(child),
            _ => self.status = self.wait_for_program(&mut child),
        }
        Ok(())
    }

    /// A failed `exec` leaves the descriptors rearranged, so the kernel must be sure to take it.
    fn may_become(&self, program: &[u8]) -> bool {
        if !self.is_the_process() || !self.substitutions.is_empty() {
            return false;
        }
        let mut start = [0; 256];
        let _ =
            self.open(program, Mode::Read).and_then(|file| self.read_through(&file, &mut start));
        let text = start.split(|&byte| byte == 0).next().unwrap_or_default();
        shebang::words(text).next().map_or(start.starts_with(b"\x7FELF"), |path| {
            self.files().allows(path, Access::EXEC_OK)
        })
    }

    /// Gives a process the shell's descriptors, directory, umask, limits and ignored signals.
    pub(super) fn inheriting<'a>(&'a self, mut spawn: Spawn<'a>) -> io::Result<Spawn<'a>> {
        let files = self.files();
        spawn = (0..3).fold(spawn, |spawn, number| spawn.descriptor(number, None));
        for (number, stream) in self.state.descriptors.iter() {
            spawn = spawn.descriptor(*number as i32, Some(self.share(stream)?));
        }
        if let Some(directory) = files.directory_descriptor() {
            spawn = spawn.open_directory(directory);
        }
        if let Some(umask) = files.umask.own() {
            spawn = spawn.umask(umask);
        }
        let limits = self.state.definitions.limits.iter();
        Ok(limits
            .fold(spawn, |spawn, &(resource, limit)| spawn.limit(resource, limit))
            .ignoring(self.state.ignored_signals())
            .tied_to_us())
    }

    /// A child that another thread is starting has a copy of all our descriptors for a moment, and
    /// meanwhile a program that we have just written counts as busy.
    pub(super) fn start(&self, spawn: &Spawn<'_>) -> io::Result<Child> {
        const LONGEST_PAUSE: Duration = Duration::from_millis(512);
        let mut pause = Duration::from_micros(250);
        loop {
            match self.run.tree.as_ref().map_or_else(|| spawn.start(), |tree| tree.start(spawn)) {
                Err(error)
                    if error.kind() == io::ErrorKind::ExecutableFileBusy
                        && pause <= LONGEST_PAUSE => {}
                started => return started,
            }
            self.sleep(pause, InterruptedBy::Fatal)?;
            pause *= 2;
        }
    }

    pub(super) fn wait_for_program(&mut self, child: &mut Child) -> u8 {
        let ended = child
            .descriptor()
            .and_then(|ended| self.wait_readable(ended, InterruptedBy::FatalButInt));
        self.jobs.reap();
        self.run.tree.iter().for_each(Tree::tidy);
        match ended {
            Err(error) if crate::shell::state::signals::is_interruption(&error) => {
                self.interrupted_status()
            }
            // With no descriptor to spare, it can only be waited for blindly.
            _ => child.wait().map_or(1, sys::process::Exit::status),
        }
    }

    /// The status of a command that a signal has ended.
    pub fn interrupted_status(&self) -> u8 {
        self.interruption(InterruptedBy::FatalOrTrapped).map_or(1, sys::signal::Signal::status)
    }
}

/// Whether the system lacks processes, memory or descriptors, whatever the program.
fn is_shortage(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::AGAIN | Errno::NOMEM | Errno::MFILE | Errno::NFILE)
    )
}
