//! `module add`, `remove`, `sync`, `update`, `tidy` and `vendor`.

mod commands;
mod integrity;
mod loading;
mod releases;
mod secrets;
mod server;
mod transport;

use std::sync::Arc;

use crate::support::{Outcome, Running, Sandbox};
use crate::{manifest, saying};
use server::Server;

const MANIFEST: &str = "invowkmod.cue";
const LOCK: &str = "invowkmod.lock.cue";
const CACHE: &str = "../home/.invowk/modules";

/// The module `app`, and a server for its dependencies.
struct App {
    sandbox: Sandbox,
    server: Arc<Server>,
}

impl App {
    fn new() -> Option<Self> {
        let server = Server::start()?;
        let sandbox = Sandbox::with_invowkfile(saying("own", "own"));
        let sandbox = sandbox.env("GIT_SSL_CAINFO", server.certificate());
        sandbox.write(MANIFEST, manifest("app"));
        Some(Self { sandbox, server })
    }

    fn url(&self, repository: &str) -> String {
        format!("https://{}/{repository}.git", self.server.address)
    }

    /// `~name~` stands for the URL of that repository.
    fn expand(&self, text: &str) -> String {
        let piece = |(index, piece): (usize, &str)| match index % 2 {
            0 => piece.to_owned(),
            _ => self.url(piece),
        };
        text.split('~').enumerate().map(piece).collect()
    }

    /// Writes a module into a repository. Its one command has its name, and prints `words`.
    fn author(&self, repository: &str, path: &str, id: &str, words: &str) {
        let directory = format!("{repository}.git/{path}");
        self.server.host.write(format!("{directory}/{MANIFEST}"), manifest(id));
        self.server.host.write(format!("{directory}/invowkfile.cue"), saying(id, words));
    }

    /// Commits all under an annotated tag, and gives the commit.
    fn tag(&self, repository: &str, tag: &str) -> String {
        self.server.shell(&format!(
            "cd {repository}.git; git init -q; git add -A; git commit -q --allow-empty -m {tag}
            git tag -f -a -m {tag} {tag} >/dev/null; git rev-parse HEAD"
        ))
    }

    /// A repository that is one module, whose command prints the tag.
    fn release(&self, id: &str, tag: &str) -> String {
        self.author(id, "", id, tag);
        self.tag(id, tag)
    }

    fn requiring(&self, id: &str, entries: &[(&str, &str)]) -> String {
        let entry = |(repository, version): &(&str, &str)| {
            format!("\t{{git_url: \"{}\", version: \"{version}\"}},\n", self.url(repository))
        };
        format!("{}requires: [\n{}]\n", manifest(id), entries.iter().map(entry).collect::<String>())
    }

    fn require(&self, entries: &[(&str, &str)]) {
        self.sandbox.write(MANIFEST, self.requiring("app", entries));
    }

    fn command(&self, words: &str) -> std::process::Command {
        self.sandbox.ivk(self.expand(&format!("module {words}")).split(' '))
    }

    fn module(&self, words: &str) -> Outcome {
        Running::start(self.command(words)).close_stdin().finish()
    }

    fn cached(&self, rest: &str) -> String {
        format!("{CACHE}/{}/{rest}", self.server.address.replace(':', "/"))
    }

    fn forget_cache(&self) {
        std::fs::remove_dir_all(self.sandbox.path(CACHE)).unwrap();
    }

    /// Every name in the module and every file's content, and any leftover in the cache.
    fn snapshot(&self) -> String {
        let script =
            format!("find . | sort; find . -type f | sort | xargs cat; ls -d {CACHE}/.ivk*");
        self.sandbox.sh(&script).out()
    }

    #[track_caller]
    fn refuses(&self, words: &str, phrases: &[&str]) {
        let before = self.snapshot();
        let outcome = self.module(words);
        let says_why = phrases.iter().all(|phrase| outcome.err().contains(&self.expand(phrase)));
        assert!(outcome.status == 1 && says_why, "{words}: expected {phrases:?}, got {outcome:?}");
        assert_eq!(self.snapshot(), before, "{words}");
    }
}
