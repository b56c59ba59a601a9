//! Reaching a remote: credentials, SSH, failures and signals.

use rustix::process::Signal;

use super::{App, CACHE, MANIFEST};
use crate::support::{Running, Terminal, wait_until};

#[test]
fn a_token_goes_to_its_own_host_and_is_not_stored() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.require(&[("a", "1")]);
    app.sandbox.write("../home/.gitconfig", "[credential]\nhelper = store\n");
    let tidy = |variables: &[(&str, &str)]| {
        let mut command = app.command("tidy");
        command.envs(variables.iter().copied());
        Running::start(command).close_stdin().finish()
    };
    app.server.state().demands = Some("someone:else".into());
    app.refuses("sync", &["~a~: git failed", "could not read Username"]);
    assert_eq!(tidy(&[("GITHUB_TOKEN", "secret"), ("GITLAB_TOKEN", "secret")]).status, 1);
    assert!(app.server.state().logins.is_empty());
    let refused = tidy(&[("GIT_TOKEN", "secret")]).err();
    assert!(
        refused.contains("did not accept GIT_TOKEN") && !refused.contains("secret"),
        "{refused}"
    );
    for (user, token, host) in [
        ("git", "GIT_TOKEN", ("", "")),
        ("x-access-token", "GITHUB_TOKEN", ("GITHUB_SERVER_URL", "https://127.0.0.1")),
        ("gitlab-ci-token", "GITLAB_TOKEN", ("CI_SERVER_HOST", "127.0.0.1")),
    ] {
        app.server.state().demands = Some(format!("{user}:s$cr 't"));
        let variables = [(token, "s$cr 't"), host];
        tidy(&variables[..if host.0.is_empty() { 1 } else { 2 }]).shows(&["nothing to tidy"]);
    }
    assert!(!app.sandbox.home().join(".git-credentials").exists());

    app.server.state().demands = Some("me:mine".into());
    app.sandbox
        .write("../home/.git-credentials", format!("https://me:mine@{}\n", app.server.address));
    tidy(&[("GIT_TOKEN", "stale")]).shows(&["nothing to tidy"]);
}

#[test]
fn a_host_that_only_a_dependency_names_gets_no_token() {
    let (Some(mut app), Some(other)) = (App::new(), App::new()) else { return };
    other.release("b", "1");
    other.server.state().demands = Some("git:secret".into());
    app.server.host.write(format!("a.git/{MANIFEST}"), other.requiring("a", &[("b", "1")]));
    app.tag("a", "1");
    app.require(&[("a", "1")]);
    app.sandbox = app.sandbox.env("GIT_TOKEN", "secret").env("GIT_SSL_NO_VERIFY", "1");
    app.refuses("tidy", &["could not read Username"]);
    assert!(other.server.state().logins.is_empty());
}

#[test]
fn on_a_terminal_git_may_ask() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.forget_cache();
    app.server.state().demands = Some("me:typed".into());
    for (answer, status) in [("\x03", -2), ("typed\n", 0)] {
        let terminal = Terminal::start(app.command("sync"));
        terminal.wait_for("Username for");
        terminal.type_keys("me\n");
        terminal.wait_for("Password for");
        terminal.type_keys(answer);
        let (found, text) = terminal.finish();
        assert_eq!(found, status, "{text}");
    }
}

#[test]
fn words_that_are_no_address_or_version_never_reach_git() {
    let Some(app) = App::new() else { return };
    for (words, why) in [
        ("-- --version 1", "must start with"),
        ("ext::true 1", "must start with"),
        ("ssh://-V/a 1", "does not name a host"),
        ("git@directory/a 1", "does not name a host"),
        ("~../a~ 1", "`..`"),
        ("~a~ v1.0.0", "no `v`"),
        ("~a~ 1 --alias 1", "the alias"),
        ("~a~ 1 --path ../a", "`..`"),
    ] {
        app.refuses(&format!("add {words}"), &[why]);
    }
    assert_eq!(app.server.state().requests, 0);
    app.release("a", "v1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.sandbox.write(super::LOCK, app.sandbox.read(super::LOCK).replace("\"v1\"", "\"v*\""));
    app.refuses("sync", &["is no version"]);
}

#[test]
fn a_failed_transfer_changes_nothing() {
    let Some(app) = App::new() else { return };
    app.release("a", "1.0");
    app.require(&[("a", "^1")]);
    app.module("vendor").shows(&["Vendored"]);
    app.release("a", "1.1");
    app.release("b", "1");
    app.refuses("add ~missing~ 1", &["not found"]);
    app.server.state().cuts_packs = true;
    for words in ["update", "vendor --update", "add ~b~ 1"] {
        app.refuses(words, &["git failed"]);
    }
    assert!(!app.sandbox.path(app.cached("a/1.1")).exists());
    app.server.state().is_down = true;
    app.refuses("update", &["git failed"]);
    app.module("sync").shows(&["up to date"]);
    let mut without_git = app.command("update");
    without_git.env("PATH", "/nowhere");
    Running::start(without_git).finish().fails(1, &["`git` is not installed"]);
}

#[test]
fn fetches_run_side_by_side_and_a_signal_ends_them_all() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.release("b", "1");
    app.require(&[("a", "1"), ("b", "1")]);
    let before = app.snapshot();
    app.server.state().waits_for = usize::MAX;
    for (signal, status, requests) in [(Signal::TERM, 143, 2), (Signal::INT, -2, 4)] {
        let running = Running::start(app.command("vendor"));
        wait_until("both requests", || app.server.state().requests == requests);
        running.signal(signal);
        let outcome = running.finish();
        assert!(outcome.status == status && outcome.err().contains("interrupted"), "{outcome:?}");
        assert_eq!(app.snapshot(), before);
    }
    app.server.state().waits_for = 0;
}

#[test]
fn what_a_killed_run_leaves_is_cleared_but_not_what_another_is_using() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.require(&[("a", "1")]);
    app.server.state().waits_for = usize::MAX;
    let leftovers = || app.sandbox.sh(&format!("find . {CACHE} -name '.ivk-*' | wc -l")).out();
    let running = Running::start(app.command("sync"));
    wait_until("the request", || app.server.state().requests == 1);
    app.sandbox.write("../home/other/invowkmod.cue", crate::manifest("other"));
    app.module("vendor ../home/other").shows(&["No dependencies"]);
    assert_eq!(leftovers(), "1\n");
    running.signal(Signal::KILL);
    assert_eq!(running.finish().status, -9);
    app.sandbox.write("invowk_modules/.ivk-vendor-0123456789ab/a.invowkmod/half", "");
    assert_eq!(leftovers(), "2\n");
    app.server.state().waits_for = 0;
    app.module("sync").shows(&["Lock file updated"]);
    assert_eq!(leftovers(), "0\n");
}

#[test]
fn ssh_follows_the_users_settings() {
    let Some(app) = App::new() else { return };
    let Some((_sshd, client)) = app.server.start_sshd() else { return };
    app.release("a", "1");
    app.release("b", "1");
    let settings = app.sandbox.write("../home/ssh", client).home().join("ssh");
    let repositories = app.server.host.dir().display().to_string();
    let config = format!(
        "[core]\nsshCommand = ssh -F {settings:?}\n[url \"forge:{repositories}/\"]\ninsteadOf = git@forge:team/\n"
    );
    app.sandbox.write("../home/.gitconfig", config);
    app.module(&format!("add ssh://forge{repositories}/a.git 1")).shows(&["modules/ssh/forge/"]);
    app.module("add git@forge:team/b.git 1").shows(&["modules/forge/team/b/1/b.invowkmod"]);
    app.sandbox.cmd("a").prints("1\n");
    app.sandbox.cmd("b").prints("1\n");
    app.server.host.write("known", "");
    app.refuses("update", &["Host key verification failed"]);
}
