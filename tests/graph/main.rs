//! `needs`, freshness, `finally` and watch.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code)]
#[path = "../container/engines.rs"]
mod engines;

mod cache;
mod finally;
mod fresh;
mod inputs;
mod mixed;
mod needs;
mod output;
mod property;
mod random;
mod rechecks;
mod services;
mod shared_cache;
mod stdin;
mod styles;
mod uses;
mod watch;

use serde_json::{Value, json};

impl support::Outcome {
    /// A graph ended with this command's code and this on stdout, and said no more than that.
    #[track_caller]
    fn failed_in(&self, name: &str, status: i32, stdout: &str) {
        let stderr = format!("error: command `{name}` failed with exit code {status}\n");
        assert_eq!(*self, Self { status, stdout: stdout.into(), stderr: stderr.into() });
    }
}

/// A command that logs its name to `log` and then runs the script.
fn logging(name: &str, needs: &[&str], script: &str) -> Value {
    let runtime = support::HOST_RUNTIMES[name.len() % 2];
    json!({"name": name, "needs": needs, "script": format!("echo {name} >>log; {script}"), "runtimes": [{"name": runtime}]})
}
