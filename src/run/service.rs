//! Runs a service's script, and meanwhile tries its check until that holds.

use crate::error::{Context, Error, Result};
use crate::project::{ReadyCheck, Service};
use crate::runtime::{
    Cancel, ExecutionContext, ExecutionResult, IoContext, Isolation, Registry, is_listening,
};
use crate::sys::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Builder, scope};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// Bytes that are quoted of what a failed check printed.
const QUOTED_OUTPUT: usize = 500;

/// Watches one service, from its start to its end.
pub struct Monitor<'a> {
    name: String,
    service: &'a Service,
    on_ready: &'a (dyn Fn() + Sync),
    /// Stops the whole run.
    run: &'a Cancel,
    is_ready: AtomicBool,
    fault: Mutex<Option<Error>>,
}

impl<'a> Monitor<'a> {
    pub fn new(
        name: String,
        service: &'a Service,
        on_ready: &'a (dyn Fn() + Sync),
        run: &'a Cancel,
    ) -> Self {
        Self { name, service, on_ready, run, is_ready: false.into(), fault: Mutex::default() }
    }

    /// Why the service failed, if it did.
    pub fn into_fault(self) -> Option<Error> {
        lock(&self.fault).take()
    }

    /// The result is a success only if the service was stopped as planned.
    pub fn run(
        &self,
        registry: &Registry,
        context: &ExecutionContext,
        execute: impl FnOnce() -> Result<ExecutionResult>,
    ) -> Result<ExecutionResult> {
        self.check_port_is_free(context)?;
        let mut checking = context.clone();
        checking.io = IoContext::capture();
        checking.cancel = Cancel::new();
        let mut result = scope(|scope| {
            let watch = || match self.wait_until_ready(registry, checking.clone()) {
                _ if checking.cancel.is_cancelled() || context.cancel.is_cancelled() => {}
                Ok(()) => {
                    self.is_ready.store(true, Ordering::SeqCst);
                    (self.on_ready)();
                }
                Err(error) => {
                    *lock(&self.fault) = Some(error);
                    context.cancel.cancel();
                }
            };
            let builder = Builder::new().stack_size(super::STACK_SIZE);
            builder.spawn_scoped(scope, watch).context(|| "cannot start a thread")?;
            let result = execute();
            checking.cancel.cancel();
            result
        })?;
        let mut fault = lock(&self.fault);
        result.exit_code = if fault.is_some() {
            1
        } else if result.timed_out {
            result.exit_code
        } else if let Some(signal) = self.run.stopped_by() {
            signal.status()
        } else if let Some(signal) = context.cancel.stopped_by() {
            if self.is_ready.load(Ordering::SeqCst) { 0 } else { signal.status() }
        } else {
            *fault = Some(self.ended_early(result.exit_code));
            result.exit_code.max(1)
        };
        Ok(result)
    }

    /// Otherwise the dependants would talk to whatever holds it.
    fn check_port_is_free(&self, context: &ExecutionContext) -> Result<()> {
        match self.service.ready {
            ReadyCheck::Port(port)
                if context.isolation != Isolation::Isolated && is_listening(port) =>
            {
                Err(Error::new(format!("service `{}`: port {port} is already in use", self.name)))
            }
            _ => Ok(()),
        }
    }

    fn wait_until_ready(&self, registry: &Registry, mut context: ExecutionContext) -> Result<()> {
        let runtime = registry.get_for_context(&context)?;
        while !runtime.has_started(&context) && !context.cancel.is_cancelled() {
            context.cancel.wait(Some(Instant::now() + SHORTEST_PAUSE)).context(|| "cannot wait")?;
        }
        let started = Instant::now();
        context.deadline = started.checked_add(self.service.timeout.length);
        let mut last_failure = ExecutionResult::default();
        while context.cut_short().is_none() {
            let tried = Instant::now();
            let answer = runtime.is_ready(&context, &self.service.ready)?;
            if answer.success() {
                return Ok(());
            }
            if !answer.timed_out {
                last_failure = answer;
            }
            // A check that costs much is tried less often, so that it leaves the service a core.
            let pause = (4 * tried.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            context.cancel.wait(Some(Instant::now() + pause)).context(|| "cannot wait")?;
        }
        Err(self.never_ready(&last_failure))
    }

    fn never_ready(&self, last: &ExecutionResult) -> Error {
        let why = match &self.service.ready {
            ReadyCheck::Port(port) => format!("nothing listens on port {port}"),
            ReadyCheck::Script(_) if last.success() => "its `ready` script did not end".into(),
            ReadyCheck::Script(_) => {
                let printed = [&last.stdout[..], &last.stderr].concat();
                let printed = String::from_utf8_lossy(printed.trim_ascii());
                let printed = &printed[..printed.floor_char_boundary(QUOTED_OUTPUT)];
                let colon = if printed.is_empty() { "" } else { ": " };
                format!("its `ready` script ends with {}{colon}{printed}", last.exit_code)
            }
        };
        let Self { name, service: Service { timeout, .. }, .. } = self;
        Error::new(format!("service `{name}` is not ready after {timeout}: {why}"))
    }

    fn ended_early(&self, code: u8) -> Error {
        let is_ready = self.is_ready.load(Ordering::SeqCst);
        let when = if is_ready { "while it was needed" } else { "before it was ready" };
        let error =
            Error::new(format!("service `{}` ended with exit code {code} {when}", self.name));
        if code == 0 { error.hint("a service must stay in the foreground") } else { error }
    }
}
