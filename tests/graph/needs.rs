//! The order of a graph, and what a failure or a signal does to it.

use crate::logging;
use crate::support::{Sandbox, is_alive};
use rustix::process::Signal;
use serde_json::{Value, json};

fn diamond(fetch_needs: &[&str]) -> Sandbox {
    Sandbox::with_commands(json!([
        logging("pack", &["js", "css"], ""),
        logging("js", &["fetch"], ""),
        logging("css", &["fetch", "fetch"], ""),
        logging("fetch", fetch_needs, "sleep 0.1; echo fetched >>log"),
    ]))
}

#[test]
fn a_shared_need_runs_once_and_first() {
    let sandbox = diamond(&[]);
    sandbox.cmd("pack --ivk-jobs 1").prints("");
    assert_eq!(sandbox.read("log"), "fetch\nfetched\njs\ncss\npack\n");
    sandbox.write("log", "").cmd("pack --ivk-jobs 4").prints("");
    assert_eq!(
        sandbox.read("log").replace("css\njs", "js\ncss"),
        "fetch\nfetched\njs\ncss\npack\n"
    );
    sandbox.write("log", "").cmd("pack --ivk-no-needs").prints("");
    assert_eq!(sandbox.read("log"), "pack\n");
    sandbox
        .cmd("pack --ivk-dry-run")
        .shows(&["1. fetch: run, as it has no sources", "4. pack: run"]);
}

#[test]
fn a_bad_graph_runs_nothing() {
    let mut wants_input = logging("fetch", &[], "");
    wants_input["args"] = json!([{"name": "url", "description": "d", "required": true}]);
    for (sandbox, phrase) in [
        (diamond(&["pack"]), "pack -> js -> fetch -> pack"),
        (diamond(&["pakc"]), "did you mean `pack`"),
        (
            Sandbox::with_commands(json!([
                logging("pack", &["js", "fetch"], ""),
                logging("js", &[], ""),
                wants_input
            ])),
            "requires argument `url`",
        ),
    ] {
        sandbox.cmd("pack").fails(1, &[phrase, "invowkfile.cue:1:"]);
        let validated = sandbox.run(["validate"]);
        assert!(
            validated.status == 1 && (validated.out() + &validated.err()).contains(phrase),
            "{validated:?}"
        );
        assert!(!sandbox.path("log").exists());
    }
}

#[test]
fn needs_run_together_up_to_the_limit() {
    // Each waits for two others, so only three at a time can finish.
    let meet =
        |name: &str| logging(name, &[], "until [ $(wc -l <log) -ge 3 ]; do sleep 0.01; done");
    let all = json!({"name": "all", "needs": ["a", "bb", "c"]});
    Sandbox::with_commands(json!([all, meet("a"), meet("bb"), meet("c")]))
        .cmd("all --ivk-jobs 3")
        .prints("");
    let exclusive = |name: &str| logging(name, &[], "mkdir held && sleep 0.05 && rmdir held");
    Sandbox::with_commands(json!([all, exclusive("a"), exclusive("bb"), exclusive("c")]))
        .cmd("all --ivk-jobs 1")
        .prints("");
}

#[test]
fn a_deep_failure_gives_its_code() {
    for (script, status) in [("exit 23", 23), ("kill -KILL $$", 137)] {
        let sandbox = Sandbox::with_commands(json!([
            logging("a", &["b"], ""),
            logging("b", &["c"], ""),
            logging("c", &[], script)
        ]));
        sandbox.cmd("a").failed_in("c", status, "");
        assert_eq!(sandbox.read("log"), "c\n");
    }
}

fn beside_a_sleeper(script: &str) -> Sandbox {
    Sandbox::with_commands(json!([
        logging("top", &["other", "sleeper"], ""),
        logging("other", &[], &format!("until [ -s pid ]; do sleep 0.01; done; {script}")),
        logging("sleeper", &[], "setsid /bin/sh -c 'echo $$ >pid; exec sleep 99' & wait"),
    ]))
}

#[test]
fn the_first_failure_ends_the_other_trees() {
    let sandbox = beside_a_sleeper("exit 4");
    let outcome = sandbox.cmd("top --ivk-jobs 2 --ivk-json");
    let summary: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    let states: Vec<_> =
        summary["commands"].as_array().unwrap().iter().map(|each| each["status"].clone()).collect();
    assert_eq!((outcome.status, json!(states)), (4, json!(["failed", "stopped", "not started"])));
    assert!(!is_alive(&sandbox.wait_for_line("pid")) && !sandbox.read("log").contains("top"));
}

#[test]
fn term_ends_every_running_tree() {
    let sandbox = beside_a_sleeper("sleep 99");
    let running = sandbox.start(["cmd", "top", "--ivk-jobs", "2"]);
    let pid = sandbox.wait_for_line("pid");
    running.signal(Signal::TERM);
    running.finish().exits(143, "");
    assert!(!is_alive(&pid) && !sandbox.read("log").contains("top"));
}

#[test]
fn a_need_that_answers_ctrl_c_with_success_starts_nothing_more() {
    let sandbox = Sandbox::with_commands(json!([
        logging("a", &["bb"], ""),
        logging("bb", &[], "trap 'exit 0' INT; echo ready; sleep 99")
    ]));
    let running = sandbox.start(["cmd", "a"]);
    running.wait_for_stdout("ready");
    running.signal(Signal::INT);
    running.finish().exits(-2, "ready\n");
    assert_eq!(sandbox.read("log"), "bb\n");
}

#[test]
fn needs_get_the_callers_variables_but_not_its_arguments() {
    let show = "echo \"$INVOWK_CMD_NAME $V $*\"";
    let sandbox =
        Sandbox::with_commands(json!([logging("a", &["b"], show), logging("b", &[], show)]));
    sandbox.cmd("a p -E V=1").prints("b 1 \na 1 p\n");
}

#[test]
fn a_chain_may_be_ten_thousand_deep() {
    let link = |n: usize| json!({"name": format!("c{n}"), "needs": [format!("c{}", n + 1)], "script": "true", "runtimes": [{"name": "virtual"}]});
    let chain = (0..10_000).map(link).chain([json!({"name": "c10000", "script": "echo bottom"})]);
    Sandbox::with_commands(chain.collect()).cmd("c0").prints("bottom\n");
}

#[test]
fn the_outputs_of_an_indirect_need_are_inputs() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "lib", "sources": ["lib.src"], "outputs": ["lib.out"], "script": "head -n1 lib.src >lib.out"},
        {"name": "mid", "needs": ["lib"], "sources": ["same"], "outputs": ["mid.out"], "script": ": >mid.out"},
        {"name": "app", "needs": ["mid"], "cache": true, "sources": ["same"], "outputs": ["app.out"],
            "script": "cp lib.out app.out; cat lib.out >>log"},
    ]));
    sandbox.write("same", "");
    for source in ["1\n", "2\n", "2\nunused\n", "1\n"] {
        sandbox.write("lib.src", source).cmd("app").shows(&[]);
        assert_eq!(sandbox.read("app.out"), source[..2]);
    }
    assert_eq!(sandbox.read("log"), "1\n2\n");
}
