//! Writes results to stdout, and renders errors and warnings on stderr.

use crate::error::{Context, Error, Problem, Result};
use crate::sys::relay::Sink;
use crate::sys::signal::Signal;
use crate::tui::{ColorScheme, Palette, Role};
use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

static SCHEME: OnceLock<ColorScheme> = OnceLock::new();

/// Errors before the configuration has loaded use the default.
pub fn set_scheme(scheme: ColorScheme) {
    let _ = SCHEME.set(scheme);
}

pub fn stdout_palette() -> Palette {
    Palette::of(io::stdout(), SCHEME.get().copied().unwrap_or_default())
}

pub fn stderr_palette() -> Palette {
    Palette::of(io::stderr(), SCHEME.get().copied().unwrap_or_default())
}

/// Writes to stdout. With no reader left, ivk ends quietly, as any filter does.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    print_with(|out| out.write_all(text.as_ref()))
}

/// The same for text that is made as it is written.
pub fn print_with(write: impl FnOnce(&mut Sink<'_>) -> io::Result<()>) -> Result<()> {
    match write(&mut Sink::new(&io::stdout())) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            std::process::exit(Signal::PIPE.status().into())
        }
        written => written.context(|| "cannot write to stdout"),
    }
}

/// Writes to stderr, where a failure has nowhere to be reported.
pub fn eprint(text: impl AsRef<[u8]>) {
    let _ = Sink::new(&io::stderr()).write_all(text.as_ref());
}

/// The same, unless the reader takes longer than this.
pub fn eprint_within(text: String, timeout: Duration) {
    if text.is_empty() {
        return;
    }
    let (done, waiting) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        eprint(text);
        done.send(())
    });
    let _ = waiting.recv_timeout(timeout);
}

pub fn warn(message: impl Display) {
    eprint(format!("{} {message}\n", stderr_palette().paint(Role::Warning, "warning:")));
}

pub fn report(error: &Error) {
    eprint(render(error, Role::Error, stderr_palette()));
}

/// Each problem with its place, source line and hint. `role` is `Error` or `Warning`.
pub fn render(error: &Error, role: Role, palette: Palette) -> String {
    let mut text = String::new();
    for problem in error.problems() {
        let _ = render_problem(&mut text, problem, role, palette);
    }
    text
}

fn render_problem(
    out: &mut String,
    problem: &Problem,
    role: Role,
    palette: Palette,
) -> std::fmt::Result {
    let label = if matches!(role, Role::Warning) { "warning:" } else { "error:" };
    write!(out, "{} ", palette.paint(role, label))?;
    if let Some(place) = &problem.location {
        let mut place = place.clone();
        if let Some(near) =
            std::env::current_dir().ok().and_then(|here| place.path.strip_prefix(here).ok())
        {
            place.path = near.into();
        }
        writeln!(out, "{}: {}", palette.paint(Role::Name, &place), problem.message)?;
        let number = place.line.to_string();
        let gutter =
            |number: &str, width: usize| palette.paint(Role::Muted, format!(" {number:>width$} |"));
        writeln!(out, "{} {}", gutter(&number, number.len()), place.excerpt)?;
        writeln!(out, "{} {}{}", gutter("", number.len()), place.indent, palette.paint(role, '^'))?;
    } else {
        writeln!(out, "{}", problem.message)?;
    }
    problem
        .hint
        .iter()
        .try_for_each(|hint| writeln!(out, "  {} {hint}", palette.paint(Role::Accent, "hint:")))
}
