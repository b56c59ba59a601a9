//! Answers for the host. They see the caller's own environment, not the script's.

use crate::sys::fs::{Access, Follow, check_access, status};
use crate::sys::handle::AsHandle;
use crate::sys::os_str::OsStrExt;
use crate::sys::process::find_program_from;
use crate::sys::terminal::is_terminal;
use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::net::IpAddr;
use std::time::Instant;

use super::probe::{self, PROBE_TIME};
use super::{Answer, Fault, Question};
use crate::cue::re2;
use crate::error::{Context, Error, Result};
use crate::project::{Capability, CustomCheck, FileCheck, Project, Script};
use crate::runtime::environment::expand_field;
use crate::runtime::interruptible::interruptible;
use crate::runtime::script::{Interpreter, LoadedScript};
use crate::runtime::{ExecutionContext, HostShell, Input, Output, Registry};
use crate::sys::process::find_host_program;
use crate::sys::{self, network};

pub struct Host<'a> {
    pub context: &'a ExecutionContext,
    pub project: Option<&'a Project>,
    pub registry: &'a Registry,
}

impl Host<'_> {
    pub fn answer(&self, question: Question<'_>) -> Result<Answer> {
        let answer = match question {
            Question::Variable(check) => match env::var_os(&check.name) {
                Some(value) => mismatch(check.validation.as_deref(), value.as_bytes(), String::new),
                None => Some(Fault::Absent),
            },
            Question::Tool(name) => (!self.has_tool(name)).then_some(Fault::Absent),
            Question::File(path, check) => self.file(path, check),
            Question::Capability(capability) => self.capability(capability)?,
            Question::Command(reference) => self.command(reference),
            Question::Custom(check) => self.custom(check),
        };
        let is_late = self.context.deadline.is_some_and(|deadline| deadline <= Instant::now());
        if is_late || self.context.cancel.is_cancelled() {
            return Err(Error::new("the dependency checks were stopped"));
        }
        Ok(answer)
    }

    /// In our own `PATH`, or in the one that the command declares for a script on the host.
    fn has_tool(&self, name: &str) -> bool {
        let context = self.context;
        let in_declared =
            |path: OsString| find_program_from(&context.effective_workdir(), name, &path).is_some();
        find_host_program(name).is_some()
            || context.layout.is_none() && expand_field(context, "${PATH}").is_ok_and(in_declared)
    }

    fn file(&self, path: &str, check: &FileCheck) -> Answer {
        let path = self.context.invowkfile.directory.join(path);
        let found = match status(&path, Follow::Yes) {
            Ok(found) => found,
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Some(Fault::Absent);
            }
            Err(error) => return Some(Fault::Other(sys::describe(&error))),
        };
        // Asking leaves no trace, where opening could block on a pipe or wake a watcher.
        let to_write = if found.is_directory() {
            Access::WRITE_OK | Access::EXEC_OK
        } else {
            Access::WRITE_OK
        };
        let lacking = [
            ("read", check.readable && check_access(&path, Access::READ_OK).is_err()),
            ("write", check.writable && check_access(&path, to_write).is_err()),
            ("execute", check.executable && found.mode & 0o111 == 0),
        ];
        let lacking: Vec<_> =
            lacking.iter().filter(|(_, lacks)| *lacks).map(|(name, _)| *name).collect();
        (!lacking.is_empty()).then(|| Fault::Denied(lacking.join(", ")))
    }

    fn command(&self, reference: &str) -> Answer {
        let file = &self.context.invowkfile;
        let Some(project) = self.project else {
            return file.index_of(reference).is_none().then_some(Fault::Absent);
        };
        project.resolve(file, reference).err().map(|error| Fault::Other(error.to_string()))
    }

    pub fn has_terminal(&self) -> bool {
        let reads = match &self.context.io.stdin {
            Input::Inherit => io::stdin().is_terminal(),
            Input::Descriptor(descriptor) => is_terminal(descriptor.as_handle()),
            _ => false,
        };
        reads
            && match &self.context.io.stdout {
                Output::Inherit => io::stdout().is_terminal(),
                Output::Descriptor(descriptor) => is_terminal(descriptor.as_handle()),
                _ => false,
            }
    }

    fn capability(&self, capability: Capability) -> Result<Answer> {
        let why = match capability {
            Capability::Tty => {
                (!self.has_terminal()).then(|| "stdin and stdout are not both terminals".into())
            }
            Capability::LocalAreaNetwork => {
                let is_routable = |address: &IpAddr| match address {
                    IpAddr::V4(address) => !address.is_link_local(),
                    IpAddr::V6(address) => !address.is_unicast_link_local(),
                };
                let addresses = network::addresses().unwrap_or_default();
                (!addresses.iter().any(is_routable))
                    .then(|| "no interface has a network address".into())
            }
            Capability::Containers => {
                let answers = |engine: &&str| {
                    let mut run = self
                        .context
                        .side_run(Script::inline(format!("{engine} version")), HostShell::Embedded);
                    run.deadline = Some(self.probe_deadline());
                    find_host_program(engine).is_some()
                        && self.registry.execute_capture(&run).is_ok_and(|result| result.success())
                };
                (!["podman", "docker"].iter().any(answers))
                    .then(|| "neither podman nor docker answers".into())
            }
            Capability::Internet => self.internet().context(|| "cannot probe the internet")?,
        };
        Ok(why.map(|why: String| Fault::Other(format!("not available: {why}"))))
    }

    fn probe_deadline(&self) -> Instant {
        let limit = Instant::now() + PROBE_TIME;
        self.context.deadline.map_or(limit, |deadline| deadline.min(limit))
    }

    fn internet(&self) -> io::Result<Option<String>> {
        let reach = || probe::reach(&probe::internet_url());
        match interruptible(&self.context.cancel, Some(self.probe_deadline()), reach) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                Ok(Some("the probe timed out".into()))
            }
            reached => reached.map(Result::err),
        }
    }

    fn custom(&self, check: &CustomCheck) -> Answer {
        let result =
            match self.custom_run(check).and_then(|run| self.registry.execute_capture(&run)) {
                Ok(result) => result,
                Err(error) => return Some(Fault::Other(error.to_string())),
            };
        let output = [result.stdout, result.stderr].concat();
        if result.exit_code != check.expected_code {
            return Some(Fault::Exited(result.exit_code, String::from_utf8_lossy(&output).into()));
        }
        mismatch(check.expected_output.as_deref(), output.trim_ascii(), || {
            String::from_utf8_lossy(&output).into()
        })
    }

    fn custom_run(&self, check: &CustomCheck) -> Result<ExecutionContext> {
        let script = &check.script;
        let loaded =
            LoadedScript::load(script, script.interpreter.as_deref(), &self.context.invowkfile)?;
        if check.uses_host_shell {
            // `sh` takes a `#!` line for a comment; after a blank line, so do the runtimes.
            let script = Script::inline(format!("\n{}", String::from_utf8_lossy(&loaded.text)));
            return Ok(self.context.side_run(
                script,
                if find_host_program("sh").is_some() {
                    HostShell::System
                } else {
                    HostShell::Embedded
                },
            ));
        }
        let is_shell = loaded.interpreter().is_none_or(Interpreter::is_posix_shell);
        Ok(self.context.side_run(
            script.clone(),
            if is_shell { HostShell::Embedded } else { HostShell::System },
        ))
    }
}

fn mismatch(pattern: Option<&str>, text: &[u8], shown: impl FnOnce() -> String) -> Answer {
    match re2::is_match(pattern?, text) {
        Ok(true) => None,
        Ok(false) => Some(Fault::Mismatch(shown())),
        Err(why) => Some(Fault::Other(format!("its pattern cannot be used: {why}"))),
    }
}
