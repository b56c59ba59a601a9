//! `module archive` and `module import`.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::support::{self, Running, Sandbox};
use crate::{GLOBAL_MODULES, manifest, saying, write_module};

/// The manifest of `m`, then these entries.
fn zip_of(entries: &[(&str, &str)]) -> ZipWriter<Cursor<Vec<u8>>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in
        [("m.invowkmod/invowkmod.cue", manifest("m").as_str())].iter().chain(entries)
    {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip
}

fn bytes(zip: ZipWriter<Cursor<Vec<u8>>>) -> Vec<u8> {
    zip.finish().unwrap().into_inner()
}

fn listing(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(directory)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_archive_installs_for_every_project_with_its_modes() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "src", "m", r#"cmds: [{name: "x", script: "./bin/tool"}]"#);
    sandbox.write_executable("src/m.invowkmod/bin/tool", "#!/bin/sh\necho tool");
    sandbox.run(["module", "archive", "src/m.invowkmod"]).shows(&["m.invowkmod.zip"]);
    sandbox.run(["module", "import", "m.invowkmod.zip"]).shows(&["imported"]);
    sandbox.run(["cmd", "x"]).prints("tool\n");
    assert_eq!(listing(&sandbox, GLOBAL_MODULES), ["m.invowkmod"]);
}

#[test]
fn an_archive_leaves_out_history_and_itself_and_is_reproducible() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", &saying("x", "x"));
    sandbox.write("m.invowkmod/.git/HEAD", "").write("m.invowkmod/.hidden", "");
    let pack = || {
        sandbox
            .run(["module", "archive", "m.invowkmod", "-o", "m.invowkmod/out.zip"])
            .shows(&["Size:"]);
        fs::read(sandbox.path("m.invowkmod/out.zip")).unwrap()
    };
    let first = pack();
    assert_eq!(first, pack());
    let zip = ZipArchive::new(Cursor::new(first)).unwrap();
    let names: Vec<_> =
        zip.file_names().map(|name| name.unwrap().replace("m.invowkmod", "")).collect();
    assert_eq!(names, ["/", "/.hidden", "/invowkfile.cue", "/invowkmod.cue"]);
}

#[test]
fn an_invalid_module_leaves_the_old_archive() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", "cmds: 1");
    sandbox
        .write("m.invowkmod.zip", "old")
        .run(["module", "archive", "m.invowkmod"])
        .fails(1, &["invowkfile.cue:1:7"]);
    assert_eq!(sandbox.read("m.invowkmod.zip"), "old");
}

#[test]
fn an_import_replaces_a_module_only_when_asked() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", &saying("x", "old"));
    sandbox.write("m.invowkmod/stale", "");
    let entries = [
        ("README", ""),
        ("./m.invowkmod\\invowkfile.cue", &saying("x", "new")),
        ("n.invowkmod/a", ""),
    ];
    sandbox.write("../m.zip", bytes(zip_of(&entries)));
    sandbox.run(["module", "import", "../m.zip", "-p", "."]).fails(1, &["already exists"]);
    sandbox.run(["module", "import", "../m.zip", "-p", ".", "--overwrite"]).shows(&["imported"]);
    sandbox.run(["cmd", "x"]).prints("new\n");
    assert_eq!(listing(&sandbox, "."), ["m.invowkmod"]);
    assert_eq!(listing(&sandbox, "m.invowkmod"), ["invowkfile.cue", "invowkmod.cue"]);
}

/// Changes the size that the archive's last entry claims to have.
fn claiming(mut zip: Vec<u8>, size: u32) -> Vec<u8> {
    for (signature, offset) in [(b"PK\x03\x04", 22), (b"PK\x01\x02", 24)] {
        let at = memchr::memmem::rfind(&zip, signature).unwrap() + offset;
        zip[at..at + 4].copy_from_slice(&size.to_le_bytes());
    }
    zip
}

#[test]
fn a_failed_import_leaves_what_was_there() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", &saying("x", "old"));
    let with = |name, text| bytes(zip_of(&[(name, text)]));
    let outside = sandbox.path("escaped").display().to_string();
    let filler = "a".repeat(100_000);
    for (zip, phrase) in [
        (b"not a zip".to_vec(), "not a valid ZIP"),
        (bytes(ZipWriter::new(Cursor::new(Vec::new()))), "no valid module found"),
        (with("m.invowkmod/../../escaped", ""), "invalid path in ZIP"),
        (with(&outside, ""), "invalid path in ZIP"),
        (with("m.invowkmod/invowkfile.cue", "cmds: 1"), "takes a list"),
        (with("m.invowkmod/n.invowkmod/a", ""), "nested modules"),
        (claiming(with("m.invowkmod/big", &filler), 1 << 30), "limit of 256 MiB"),
        (claiming(with("m.invowkmod/big", &filler), 10), "cannot unpack m.invowkmod/big"),
    ] {
        sandbox.write("../m.zip", zip);
        sandbox.run(["module", "import", "../m.zip", "-p", ".", "--overwrite"]).fails(1, &[phrase]);
        assert_eq!(listing(&sandbox, "."), ["m.invowkmod"]);
        sandbox.run(["cmd", "x"]).prints("old\n");
    }
}

#[test]
fn a_link_in_an_archive_becomes_a_plain_file() {
    let sandbox = Sandbox::new();
    let mut zip = zip_of(&[]);
    zip.add_symlink("m.invowkmod/link", "../elsewhere", SimpleFileOptions::default()).unwrap();
    sandbox
        .write("m.zip", bytes(zip))
        .run(["module", "import", "m.zip", "-p", "."])
        .shows(&["imported"]);
    let found = sandbox.path("m.invowkmod/link").symlink_metadata().unwrap();
    assert!(found.is_file() && found.permissions().mode() & 0o111 == 0);
    assert_eq!(sandbox.read("m.invowkmod/link"), "../elsewhere");
}

#[test]
fn a_download_needs_https_and_a_trusted_certificate() {
    let Some(openssl) = support::program("openssl") else { return };
    let sandbox = Sandbox::new();
    sandbox
        .write("m.zip", bytes(zip_of(&[("m.invowkmod/invowkfile.cue", &saying("x", "fetched"))])));
    let start = |words: &str| {
        let mut command = sandbox.command(&openssl);
        command.args(words.split_whitespace());
        Running::start(command)
    };
    let made = start(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
    );
    assert_eq!(made.close_stdin().finish().status, 0);
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = start(&format!("s_server -WWW -cert cert -key key -accept {address}"));
    server.wait_for_stdout("ACCEPT");
    let import = |sandbox: &Sandbox, scheme| {
        sandbox.run(["module", "import", &format!("{scheme}://{address}/m.zip")])
    };
    import(&sandbox, "http").fails(1, &["HTTPS"]);
    import(&sandbox, "https").fails(1, &["certificate"]);
    let certificate = sandbox.path("cert");
    let sandbox = sandbox.env("SSL_CERT_FILE", certificate);
    import(&sandbox, "https").shows(&["imported"]);
    sandbox.run(["cmd", "x"]).prints("fetched\n");
}

#[test]
fn private_and_ignored_files_are_left_out_and_named() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", r#"cmds: [{name: "x", script: file: "bin/x.sh"}]"#);
    for name in ["bin/x.sh", "key", ".env", "build/out"] {
        sandbox.write(format!("m.invowkmod/{name}"), "true");
    }
    sandbox.write("m.invowkmod/.gitignore", "build/\n");
    let pack = || sandbox.run(["module", "archive", "m.invowkmod"]);
    let files = || {
        let zip =
            ZipArchive::new(fs::File::open(sandbox.path("m.invowkmod.zip")).unwrap()).unwrap();
        let names = zip.file_names().map(|name| name.unwrap().replace("m.invowkmod/", ""));
        names.collect::<Vec<_>>().join(" ")
    };
    sandbox.sh("cd m.invowkmod; chmod 600 key .env").prints("");
    pack().shows(&["Left out: .env (others", "Left out: key", "Left out: build (git ignores it)"]);
    assert_eq!(files(), " .gitignore bin/ bin/x.sh invowkfile.cue invowkmod.cue");
    // As under umask 077.
    sandbox.sh("rm m.invowkmod/key; chmod -R go= m.invowkmod").prints("");
    pack().shows(&["Left out: .env"]);
    assert_eq!(files(), " .gitignore bin/ bin/x.sh invowkfile.cue invowkmod.cue");
    sandbox.write("m.invowkmod/.gitignore", "bin\n");
    pack().fails(1, &["bin: the module needs it, but git ignores it"]);
}

#[test]
fn an_archive_replaces_only_an_earlier_one() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", &saying("x", "x"));
    sandbox.write("notes", "mine").write("empty", "");
    sandbox.write("m.invowkmod/data.zip", bytes(ZipWriter::new(Cursor::new(Vec::new()))));
    sandbox.sh("ln -s m.invowkmod/data.zip link.zip").prints("");
    let pack = |output| sandbox.run(["module", "archive", "m.invowkmod", "-o", output]);
    for (output, why) in [
        ("m.invowkmod/invowkfile.cue", "the module's own files"),
        ("m.invowkmod/data.zip", "the module's own files"),
        ("link.zip", "the module's own files"),
        ("notes", "not a ZIP file"),
    ] {
        let before = fs::read(sandbox.path(output)).unwrap();
        pack(output).fails(1, &[why]);
        assert_eq!(fs::read(sandbox.path(output)).unwrap(), before);
    }
    pack("empty").shows(&["archived"]);
    pack("empty").shows(&["archived"]);
}

#[test]
fn dotenv_files_and_those_of_other_tools_are_left_out_or_named() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", &format!("env: files: [\"needed\"]\n{}", saying("x", "x")));
    let left_out = [".env", "prod.env", ".invowkfile.cue.swp", "notes~"];
    for name in left_out.iter().chain(&["needed", ".hg/hgrc"]) {
        sandbox.write(format!("m.invowkmod/{name}"), "A=1");
    }
    let outcome = sandbox.run(["module", "archive", "m.invowkmod"]);
    outcome.shows(&["Left out: .hg (", "Packed a dotenv file: needed"]);
    left_out.iter().for_each(|name| outcome.shows(&[&format!("Left out: {name} (")]));
    sandbox.run(["module", "import", "m.invowkmod.zip", "-p", "into"]).shows(&["imported"]);
    assert_eq!(
        listing(&sandbox, "into/m.invowkmod"),
        ["invowkfile.cue", "invowkmod.cue", "needed"]
    );
}

#[test]
fn what_an_included_git_config_ignores_is_left_out() {
    let Some(git) = support::program("git") else { return };
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", &saying("x", "x"));
    sandbox.write("m.invowkmod/a.pem", "").write("../home/my ignores", "*.pem\n");
    sandbox.write("../home/inner", "[Core] ExcludesFile = \"~/my \"ign\\\nores ; comment\n");
    sandbox.sh("git init -q -b main; git remote add origin https://example.com/a/b").prints("");
    for (section, applies) in [
        ("include", true),
        (r#"includeIf "gitdir:work/""#, true),
        (r#"includeIf "gitdir:/**/work/.git""#, true),
        (r#"includeIf "gitdir/i:WORK/""#, true),
        (r#"includeIf "gitdir:WORK/""#, false),
        (r#"includeIf "gitdir:~/""#, false),
        (r#"includeIf "onbranch:ma*""#, true),
        (r#"includeIf "onbranch:other""#, false),
        (r#"includeIf "hasconfig:remote.*.url:https://example.com/**""#, true),
        (r#"includeIf "hasconfig:remote.*.url:https://example.org/**""#, false),
    ] {
        sandbox.write("../home/.gitconfig", format!("[{section}]\n\tpath = inner\n"));
        let mut judge = sandbox.command(&git);
        judge.args(["check-ignore", "m.invowkmod/a.pem"]);
        assert_eq!(Running::start(judge).finish().status == 0, applies, "{section}");
        let outcome = sandbox.run(["module", "archive", "m.invowkmod"]);
        assert_eq!(outcome.out().contains("a.pem (git ignores it)"), applies, "{section}");
    }
}

#[test]
fn directories_that_an_archive_only_implies_count_towards_its_limit() {
    let sandbox = Sandbox::new();
    let names: Vec<_> =
        (0..101).map(|n| format!("m.invowkmod/{n}/{}f", "d/".repeat(500))).collect();
    let entries: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    sandbox.write("m.zip", bytes(zip_of(&entries)));
    sandbox.run(["module", "import", "m.zip", "-p", "into"]).fails(1, &["limit of 50000 entries"]);
    assert!(!sandbox.path("into").exists());
}

#[test]
fn no_message_shows_the_password_of_a_url() {
    let sandbox = Sandbox::new();
    let requires = r#"requires: [{git_url: "http://me:hunter2@h/r", version: "1"}]"#;
    sandbox.write("m.invowkmod/invowkmod.cue", manifest("m") + requires);
    for words in [
        &["module", "import", "http://me:hunter2@127.0.0.1:1/m.zip"][..],
        &["module", "import", "https://me:hunter2@127.0.0.1:1/m.zip"],
        &["validate"],
    ] {
        let outcome = sandbox.run(words);
        outcome.fails(1, &["me:*******@"]);
        assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
    }
}
