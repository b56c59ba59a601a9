//! A caller's readers and writers that fail or stall, and output that comes late.

use crate::pipeline::{discover, run};
use crate::support::{Sandbox, in_each_runtime};
use crate::{Shared, context, standard};
use ivk::ErrorKind;
use ivk::run::Runner;
use ivk::runtime::{Input, IoContext, Output};
use serde_json::json;
use std::io::{self, Read, Write};
use std::sync::mpsc;

/// Answers every call with what the function gives.
struct Faulty<F>(F);

impl<F: FnMut() -> io::Result<usize>> Read for Faulty<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0()
    }
}

impl<F: FnMut() -> io::Result<usize>> Write for Faulty<F> {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        self.0()
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn input_that_is_cut_short_is_an_error() {
    let faults: [(fn() -> _, _); 2] =
        [(|| Err(io::Error::other("upload broke")), "upload broke"), (|| panic!(), "panicked")];
    in_each_runtime(|runtime| {
        for (fault, words) in faults {
            let sandbox = Sandbox::with_script(runtime, "cat", json!({}));
            let mut context = context(&sandbox);
            context.io.stdin = Input::reader(b"half\n".chain(Faulty(fault)));
            let error = standard().execute(&context).unwrap_err();
            assert!(error.kind() == ErrorKind::Io && error.to_string().contains(words), "{error}");
        }
    });
}

#[test]
fn what_a_job_prints_just_after_its_script_is_kept_and_a_daemon_lives_on() {
    let script = "{ sleep 0.1; echo late; until [ -e go ]; do sleep 0.05; done; echo lost; echo >lived; } & echo up";
    in_each_runtime(|runtime| {
        for is_captured in [true, false] {
            let sandbox = Sandbox::with_script(runtime, script, json!({}));
            let mut context = context(&sandbox);
            let written = Shared::default();
            if !is_captured {
                context.io.stdout = Output::writer(written.clone());
            }
            let captured = standard().execute(&context).unwrap().stdout;
            assert_eq!([captured, written.0.lock().unwrap().clone()].concat(), b"up\nlate\n");
            sandbox.write("go", "").wait_for_line("lived");
        }
    });
}

#[test]
fn a_stalled_writer_holds_up_neither_a_timeout_nor_the_clean_up() {
    let fields = json!({"timeout": "200ms", "finally": "seq 99999 && echo >tidied"});
    let sandbox = Sandbox::with_script("virtual", "yes", fields);
    let project = discover(&sandbox);
    let registry = standard();
    let mut runner = Runner::new(&project, &registry);
    let (_release, stall) = mpsc::channel::<()>();
    runner.io = IoContext::capture();
    runner.io.stdout =
        Output::writer(Faulty(move || stall.recv().map_err(io::Error::other).map(|()| 0)));
    assert_eq!(run(&runner, "x").status, 124);
    assert_eq!(sandbox.read("tidied"), "\n");
}

#[test]
fn a_writer_that_panics_fails_a_graph() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "a", "script": "echo a"},
        {"name": "b", "script": "echo b"},
        {"name": "both", "needs": ["a", "b"]},
    ]));
    let project = discover(&sandbox);
    let registry = standard();
    let mut runner = Runner::new(&project, &registry);
    runner.jobs = Some(2);
    runner.io.stdout = Output::writer(Faulty(|| panic!()));
    let summary = run(&runner, "both");
    assert_eq!(summary.status, 1);
    assert!(summary.lost_output.unwrap().to_string().contains("the writer panicked"));
}
