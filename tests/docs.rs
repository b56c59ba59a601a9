//! The manual's examples and links.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use support::{Running, Sandbox};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([root.join("README.md")])
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// A `console` block runs beside the last invowkfile above it, and must print what it shows.
#[test]
fn invowkfiles_are_valid_and_transcripts_are_true() {
    let (mut files, mut lines) = (0, 0);
    for (path, page) in pages() {
        let sandbox = Sandbox::new();
        for (language, text) in blocks(&page) {
            if language == "cue" {
                let is_invowkfile = text.lines().any(|line| line.starts_with("cmds:"));
                let outcome = match is_invowkfile {
                    true => sandbox.write("invowkfile.cue", text).cmd(""),
                    false => sandbox.write("other.cue", text).run(["export", "other.cue"]),
                };
                assert_eq!(outcome.status, 0, "{}:\n{text}{}", path.display(), outcome.err());
                files += 1;
            }
            for exchange in
                format!("\n{text}").split("\n$ ").skip(1).filter(|_| language == "console")
            {
                let (line, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let outcome =
                    Running::start(sandbox.ivk(["sh", "-c", &format!("{{ {line}; }} 2>&1")]))
                        .close_stdin()
                        .finish();
                assert_eq!(
                    outcome.out().trim_end(),
                    shown.trim_end(),
                    "{}: {line}",
                    path.display()
                );
                lines += 1;
            }
        }
    }
    assert!(files > 10 && lines > 0);
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
    };
    for (path, page) in pages() {
        let prose = page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2));
        let links = prose
            .flat_map(|text| text.split("](").skip(1))
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(
                target.exists() && (section.is_empty() || has_section()),
                "{}: {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_example_projects_load_and_run() {
    let in_example = |name: &str, words: &[&str]| {
        let sandbox = Sandbox::new();
        let mut command = sandbox.ivk(words);
        command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name));
        Running::start(command).finish()
    };
    in_example("hello", &["cmd", "hello", "-s", "you"])
        .prints("HELLO, YOU, FROM THE VIRTUAL RUNTIME\n");
    in_example("ivk", &["cmd", "ci", "--ivk-dry-run"]).shows(&["build: run", "test: run", "6. ci"]);
}

#[test]
fn the_example_monorepo_builds_serves_and_passes_its_tests() {
    let Some(_) = support::program("python3").and(support::program("curl")) else { return };
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/monorepo");
    let sandbox = Sandbox::new().env("PORT", port.to_string()).env("EXAMPLE", example);
    sandbox.sh(r#"cp -R "$EXAMPLE/." ."#).prints("");
    sandbox.run(["check"]).shows(&["core passed", "<h1>hello world</h1>"]);
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
    sandbox.run(["release"]).shows(&["core passed"]);
    sandbox.sh("tar xzOf apps/site/site-*.tgz ./index.html").shows(&["<h1>hello world</h1>"]);
}
