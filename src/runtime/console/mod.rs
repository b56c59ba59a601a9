//! `-i`: a command on a terminal of its own, with a server that draws its prompts on ours.

mod relay;
mod screen;

use crate::error::{Context, Result};
use crate::runtime::{
    ExecutionContext, ExecutionResult, Input, IoContext, Output, PreparedCommand, Registry,
    TuiContext, get_interactive_runtime,
};
use crate::sys;
use crate::sys::Flag;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::process::{Exit, Group, Spawn};
use crate::sys::pty::Pty;
use crate::sys::signal::{self, Disposition, Signal};
use crate::sys::supervise::Supervisor;
use crate::sys::terminal::is_terminal;
use crate::sys::terminal::{self, Size};
use crate::tui::{Palette, PromptServer};
use relay::Console;
use std::io;
use std::thread;

/// Runs the command as interactively as its streams allow.
///
/// It gets a PTY only if both stdin and stdout are terminals, so that a pipe or a file still gets
/// exactly the command's bytes. Any one terminal is enough for prompts. With none it runs plainly.
pub fn execute(
    registry: &Registry,
    context: &ExecutionContext,
    palette: Palette,
) -> Result<ExecutionResult> {
    let runtime = registry.ready_for(context)?;
    let [stdin, stdout, stderr] = terminals(&context.io);
    let wants_pty = stdin && stdout;
    let prompts_only = (!wants_pty && (stdin || stdout || stderr)).then(terminal::open);
    let prompts_only = prompts_only.and_then(Result::ok);
    if !wants_pty && prompts_only.is_none() {
        return runtime.execute(context);
    }
    let Some(interactive) = get_interactive_runtime(runtime) else {
        context.warn(format!("runtime `{}` is not interactive; running plainly", runtime.name()));
        return runtime.execute(context);
    };
    let mut prompts = PromptServer::start(palette)?;
    let mut context = context.clone();
    context.tui = TuiContext { url: prompts.url().into(), token: prompts.token().into() };
    context.deadline = context.effective_deadline();
    let mut command = match interactive.prepare_interactive(&context) {
        Ok(command) => command,
        Err(error) => return context.cut_short().ok_or(error),
    };
    if let Some(listener) = command.prompt_listener.take() {
        prompts.also_listen(listener)?;
    }
    context.io.with_descriptors(|streams @ [keyboard, screen, errors]| match &prompts_only {
        Some(terminal) => {
            let console = Console::new(&command, [terminal.as_handle(); 2], Some(&prompts));
            supervise(&command.spawn().streams(streams), &context, &console)
        }
        None => {
            let console = Console::new(&command, [keyboard, screen], Some(&prompts));
            on_pty(&command, &context, console, (!stderr).then_some(errors))
        }
    })
}

/// Which of stdin, stdout and stderr are terminals.
fn terminals(streams: &IoContext) -> [bool; 3] {
    [
        matches!(streams.stdin, Input::Inherit) && is_terminal(crate::sys::stream::stdin()),
        matches!(streams.stdout, Output::Inherit) && is_terminal(crate::sys::stream::stdout()),
        matches!(streams.stderr, Output::Inherit) && is_terminal(crate::sys::stream::stderr()),
    ]
}

impl PreparedCommand {
    /// Runs it on a new pseudo-terminal, under the context's timeout and cancellation.
    ///
    /// The context's stdin is typed in, and all that the terminal shows goes to its stdout. Where
    /// stdin is itself a terminal, that is raw meanwhile. The size is stdout's, or 80 by 24.
    pub fn run_on_pty(self, context: &ExecutionContext) -> Result<ExecutionResult> {
        context.io.with_descriptors(|[keyboard, screen, _]| {
            on_pty(&self, context, Console::new(&self, [keyboard, screen], None), None)
        })
    }
}

/// `errors` is the command's stderr, if that is to stay apart from the terminal.
fn on_pty(
    command: &PreparedCommand,
    context: &ExecutionContext,
    mut console: Console,
    errors: Option<HandleRef>,
) -> Result<ExecutionResult> {
    let pty = match is_terminal(console.keyboard) {
        true => Pty::like(console.keyboard),
        false => Pty::open(Size::of(console.screen)),
    };
    // We keep the command's end open too, so that the terminal outlasts a script that closes it.
    let Pty { master, slave } = pty.context(|| "cannot open a pseudo-terminal")?;
    let streams = [slave.as_handle(), slave.as_handle(), errors.unwrap_or(slave.as_handle())];
    console.master = Some(master);
    supervise(&command.spawn().streams(streams).group(Group::OnTerminal), context, &console)
}

/// The console has a thread of its own, so that a screen which takes no more output cannot hold
/// off a timeout or a signal.
fn supervise(
    spawn: &Spawn,
    context: &ExecutionContext,
    console: &Console,
) -> Result<ExecutionResult> {
    let mut supervisor = context.supervisor();
    if let Some(signal) = supervisor.early_stop() {
        return Ok(ExecutionResult::exited(signal.status()));
    }
    let _resizes = Resizes::catch();
    console.follow_size();
    let _raw = console.take_keyboard().context(|| "cannot take over the terminal")?;
    let exit = thread::scope(|scope| {
        let (over, _running) = Flag::guarded()?;
        thread::Builder::new().spawn_scoped(scope, move || console.serve(over.as_handle()))?;
        run(spawn, &mut supervisor, console)
    });
    if console.was_force_quit() {
        return Ok(ExecutionResult::exited(Signal::INT.status()));
    }
    let exit = exit.context(|| format!("cannot run `{}` on a terminal", context.command.name))?;
    Ok(ExecutionResult::of(exit, supervisor.ended()))
}

fn run(spawn: &Spawn, supervisor: &mut Supervisor, console: &Console) -> io::Result<Exit> {
    let tree = &console.tree;
    let mut child = tree.start(spawn)?;
    // If this fails, so does `wait_for`, which then ends the tree.
    let _ = child.descriptor().and_then(|ended| {
        supervisor.wait(&[ended], |signal| match signal {
            Signal::WINCH => console.follow_size(),
            _ => crate::sys::supervise::deliver(signal, tree, &child),
        })
    });
    supervisor.wait_for(tree, &mut child)
}

/// While this lives, a resize of the window reaches the run as WINCH. A library's caller keeps
/// its own handlers.
struct Resizes;

impl Resizes {
    fn catch() -> Option<Self> {
        (sys::owns_process() && signal::route(Signal::WINCH, Disposition::Catch)).then(|| Self)
    }
}

impl Drop for Resizes {
    fn drop(&mut self) {
        signal::route(Signal::WINCH, Disposition::Default);
    }
}
