//! A run's summary as JSON. Captured output is encoded as it is written, never held twice.

use super::failure::error_of;
use crate::error::{Context, Error};
use crate::run::{Outcome, Plan, Report, State, Step, Summary};
use crate::runtime::ExecutionResult;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;
use std::cell::Cell;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Without `has_output` the streams went elsewhere, and their keys are left out.
pub fn write(out: impl Write, plan: &Plan, summary: &Summary, has_output: bool) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    serde_json::to_writer_pretty(&mut out, &Run { plan, summary, has_output })?;
    out.write_all(b"\n")?;
    out.flush()
}

/// The file of `--ivk-report`. It is emptied at once, so that no earlier run's report stands.
pub struct ReportFile<'a> {
    path: &'a Path,
    file: File,
    is_written: Cell<bool>,
}

impl<'a> ReportFile<'a> {
    pub fn create(path: &'a Path) -> crate::Result<Self> {
        let file = File::create(path).context(|| Self::cannot_write(path))?;
        Ok(Self { path, file, is_written: Cell::new(false) })
    }

    pub fn write(&self, plan: &Plan, summary: &Summary) -> crate::Result<()> {
        self.is_written.set(true);
        write(&self.file, plan, summary, false).context(|| Self::cannot_write(self.path))
    }

    /// For a run that could not begin. A report that is already there stays.
    pub fn write_refusal(&self, error: &Error) {
        if self.is_written.replace(true) {
            return;
        }
        let status = State::Failed.name();
        let report =
            json!({"status": status, "exit_code": 1, "error": error.to_string(), "commands": []});
        let _ = writeln!(&self.file, "{report:#}");
    }

    fn cannot_write(path: &Path) -> String {
        format!("cannot write the report {}", path.display())
    }
}

struct Run<'a> {
    plan: &'a Plan,
    summary: &'a Summary,
    has_output: bool,
}

#[derive(Clone, Copy)]
struct Command<'a> {
    step: &'a Step,
    report: &'a Report,
    has_output: bool,
}

impl Serialize for Run<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { plan, summary, has_output } = *self;
        let steps =
            plan.steps.iter().zip(&summary.reports).filter(|(step, _)| !step.is_condition());
        let commands: Vec<_> =
            steps.map(|(step, report)| Command { step, report, has_output }).collect();
        let root = commands[commands.len() - 1];
        let decisive = summary.first_failure.map_or(root, |index| commands[index]);
        let error = decisive.error().or(summary.lost_output.as_ref().map(ToString::to_string));
        let mut object = serializer.serialize_map(None)?;
        root.add_identity(&mut object)?;
        object.serialize_entry("status", summary.state().name())?;
        object.serialize_entry("exit_code", &summary.status)?;
        object.serialize_entry("timed_out", &decisive.report.timed_out())?;
        object.serialize_entry("error", &error)?;
        object.serialize_entry("seconds", &summary.duration.as_secs_f64())?;
        root.add_output(&mut object)?;
        object.serialize_entry("commands", &commands)?;
        object.end()
    }
}

impl Serialize for Command<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        self.add_identity(&mut object)?;
        object.serialize_entry("status", self.report.state().name())?;
        object.serialize_entry("exit_code", &self.report.exit_code())?;
        object.serialize_entry("timed_out", &self.report.timed_out())?;
        object.serialize_entry("error", &self.error())?;
        object.serialize_entry("seconds", &self.report.duration.as_secs_f64())?;
        self.add_output(&mut object)?;
        object.end()
    }
}

impl Command<'_> {
    fn result(&self) -> Option<&ExecutionResult> {
        match &self.report.outcome {
            Outcome::Ran(result) | Outcome::Restored(result) => Some(result),
            _ => None,
        }
    }

    fn error(&self) -> Option<String> {
        error_of(self.step, self.report).map(|error| error.to_string())
    }

    fn add_identity<M: SerializeMap>(&self, object: &mut M) -> Result<(), M::Error> {
        let runtime = self.step.context.as_ref().map(|context| &context.runtime.name);
        object.serialize_entry("name", &self.step.command.name)?;
        object.serialize_entry("label", &self.step.label())?;
        object.serialize_entry("source", &self.step.invowkfile.source)?;
        object.serialize_entry("runtime", &runtime)
    }

    fn add_output<M: SerializeMap>(&self, object: &mut M) -> Result<(), M::Error> {
        if !self.has_output {
            return Ok(());
        }
        let stdout = self.result().map_or(&[][..], |result| &result.stdout);
        let stderr = self.result().map_or(&[][..], |result| &result.stderr);
        for (key, exact_key, bytes) in
            [("stdout", "stdout_base64", stdout), ("stderr", "stderr_base64", stderr)]
        {
            object.serialize_entry(key, &Streamed(Lossy(bytes)))?;
            if str::from_utf8(bytes).is_err() {
                let exact = Base64Display::new(bytes, &BASE64_STANDARD);
                object.serialize_entry(exact_key, &Streamed(exact))?;
            }
        }
        Ok(())
    }
}

/// A string that is encoded piece by piece.
struct Streamed<T>(T);

impl<T: Display> Serialize for Streamed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// As `String::from_utf8_lossy`, without the copy.
struct Lossy<'a>(&'a [u8]);

impl Display for Lossy<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            out.write_str(chunk.valid())?;
            if !chunk.invalid().is_empty() {
                out.write_str("\u{fffd}")?;
            }
        }
        Ok(())
    }
}
