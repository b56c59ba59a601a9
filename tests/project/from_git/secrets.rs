//! A password or a token that is written into a URL.

use super::{App, LOCK, MANIFEST};

const SECRET: &str = "hunter2";

fn with_login(app: &App, text: &str, login: &str) -> String {
    let address = &app.server.address;
    text.replace(&format!("//{address}"), &format!("//{login}@{address}"))
}

/// The files and the names that hold it, in the module and at home.
fn holders(app: &App) -> String {
    app.sandbox.sh(&format!("grep -rl {SECRET} . ~; find . ~ -name '*{SECRET}*'")).out()
}

#[test]
fn it_serves_the_fetch_and_goes_nowhere_else() {
    for (login, sent) in [
        ("me:hunter2%2F'", "me:hunter2/'"),
        ("ghp_hunter2hunter2hunter2", "ghp_hunter2hunter2hunter2:"),
        ("hunter2:x-oauth-basic", "hunter2:x-oauth-basic"),
    ] {
        let Some(mut app) = App::new() else { return };
        // Git writes each command line there.
        let trace = app.sandbox.home().join("trace");
        app.sandbox = app.sandbox.env("GIT_TRACE", trace);
        app.sandbox.write("../home/.gitconfig", "[credential]\nhelper = store\n");
        app.release("a", "1");
        let add = format!("add {} 1", with_login(&app, &app.url("a"), login));
        app.refuses(&add, &["holds a password"]);
        let mut outcomes = vec![app.module(&add)];
        app.sandbox.write(MANIFEST, with_login(&app, &app.requiring("app", &[("a", "1")]), login));
        app.server.state().demands = Some("me:other".into());
        app.refuses("sync", &["Authentication failed", "token in the URL"]);
        outcomes.push(app.module("sync"));
        app.server.state().demands = Some(sent.into());
        for words in ["sync", "update", "deps", "list", "vendor"] {
            outcomes.push(app.module(words));
            assert_eq!(outcomes[outcomes.len() - 1].status, 0, "{outcomes:?}");
        }
        app.sandbox.cmd("a").prints("1\n");
        let bundle = app.sandbox.run(["bundle", "-o", "kit"]);
        bundle.fails(1, &["would be published", "invowkmod.cue:4:"]);
        outcomes.push(bundle);
        assert!(!format!("{outcomes:?}").contains(SECRET), "{outcomes:?}");
        assert_eq!(holders(&app), "./invowkmod.cue\n");
    }
}

#[test]
fn a_lock_file_that_has_it_loads_and_loses_it() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    let clean = app.sandbox.read(LOCK);
    app.sandbox.write(LOCK, with_login(&app, &clean, "me:hunter2"));
    app.sandbox.cmd("a").prints("1\n");
    app.sandbox.sh("mkdir ~/app.invowkmod; cp *.cue ~/app.invowkmod").prints("");
    let archive = app.module("archive ../home/app.invowkmod");
    archive.fails(1, &["would be published", LOCK]);
    assert!(!archive.err().contains(SECRET), "{archive:?}");
    app.module("vendor").shows(&["Lock file updated"]);
    assert_eq!(app.sandbox.read(LOCK), clean);
}

#[test]
fn a_dependencys_own_is_neither_used_nor_copied() {
    let Some(app) = App::new() else { return };
    app.release("b", "1");
    let requiring = with_login(&app, &app.requiring("a", &[("b", "1")]), "me:hunter2");
    app.server.host.write(format!("a.git/{MANIFEST}"), requiring);
    app.tag("a", "1");
    app.require(&[("a", "1")]);
    app.module("tidy").shows(&["Added 1"]);
    app.module("sync").shows(&["Lock file updated"]);
    app.sandbox.cmd("b").prints("1\n");
    assert_eq!(app.sandbox.sh(&format!("grep -rl {SECRET} .")).out(), "");
}

#[test]
fn a_users_name_stays_as_invowk_expects() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    let url = with_login(&app, &app.url("a"), "team");
    app.module(&format!("add {url} 1")).shows(&["resolved"]);
    assert!(app.sandbox.read(LOCK).contains(&format!("\"{url}\": {{")));
}

#[test]
fn it_is_hidden_where_the_url_is_mistyped_or_misplaced() {
    let Some(app) = App::new() else { return };
    let hides = |words: &str| {
        let outcome = app.module(words);
        assert!(outcome.status == 1 && !outcome.err().contains(SECRET), "{outcome:?}");
    };
    for url in ["https://me:hunter2@h/x", "me:hunter2@h/x.git", "https:/me:hunter2@h/x"] {
        for words in ["vendor URL", "add URL 1", "remove URL", "update URL"] {
            hides(&words.replace("URL", url));
        }
    }
    let requiring = app.requiring("app", &[("a", "1")]);
    app.sandbox.write(MANIFEST, requiring.replace("https://", "me:hunter2@"));
    hides("sync");
    assert!(!app.sandbox.run(["validate"]).err().contains(SECRET));

    app.release("a", "1");
    app.sandbox.write(MANIFEST, with_login(&app, &requiring, "me:hunter2"));
    let url = with_login(&app, &app.url("a"), "me:hunter2");
    app.module(&format!("update {url}")).shows(&["a@1"]);
    app.module(&format!("remove {url}")).prints("Removed a@1\n");
}
