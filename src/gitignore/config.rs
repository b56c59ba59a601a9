//! Git's configuration, as git-config(1) describes it: its files in order, and what they include.

use super::read;
use crate::shell::pattern::PathGlob;
use crate::sys::dirs;
use std::env;
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::str::Chars;

/// Git's own limit, which also ends a cycle.
const INCLUDE_DEPTH: usize = 10;

/// A name, with its section and key in lower case, and a value.
type Setting = (String, String);

pub struct Config {
    git_directory: PathBuf,
    /// What `hasconfig:remote.*.url` asks about.
    remote_urls: Vec<String>,
    settings: Vec<Setting>,
}

impl Config {
    /// What holds in a repository. `common` is the directory that its worktrees share.
    pub fn read(git_directory: &Path, common: &Path) -> Self {
        let own = [common.join("config"), git_directory.join("config.worktree")];
        let files: Vec<_> = outer_files().into_iter().chain(own).collect();
        let mut config = Self {
            git_directory: git_directory.into(),
            remote_urls: Vec::new(),
            settings: Vec::new(),
        };
        config.add_files(&files);
        if config.settings.iter().any(|(name, _)| name.starts_with("includeif.hasconfig:")) {
            let is_url =
                |(name, _): &Setting| name.starts_with("remote.") && name.ends_with(".url");
            config.remote_urls = config.settings.drain(..).filter(is_url).map(|it| it.1).collect();
            config.add_files(&files);
        }
        config.settings.extend(from_variables());
        config
    }

    /// The last value of a name that is given in lower case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// A name with no value is on.
    pub fn is_on(&self, name: &str) -> bool {
        let is_off = |value: &str| matches!(&*value.to_lowercase(), "0" | "false" | "no" | "off");
        self.get(name).is_some_and(|value| !is_off(value))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        expand_home(self.get(name)?)
    }

    fn add_files(&mut self, files: &[PathBuf]) {
        files.iter().for_each(|file| self.add_file(file, 0));
    }

    fn add_file(&mut self, file: &Path, depth: usize) {
        let directory = file.parent().unwrap_or(file);
        for (name, value) in parse(&String::from_utf8_lossy(&read(file))) {
            let condition = name.strip_prefix("includeif.").and_then(|it| it.strip_suffix(".path"));
            let includes = name == "include.path"
                || condition.is_some_and(|condition| self.holds(condition, directory));
            let included = expand_home(&value).filter(|_| includes && depth < INCLUDE_DEPTH);
            self.settings.push((name, value));
            if let Some(included) = included {
                self.add_file(&directory.join(included), depth + 1);
            }
        }
    }

    /// `directory` is that of the file with the condition.
    fn holds(&self, condition: &str, directory: &Path) -> bool {
        match condition.split_once(':') {
            Some(("gitdir", pattern)) => self.is_in(pattern, directory, str::to_owned),
            Some(("gitdir/i", pattern)) => self.is_in(pattern, directory, str::to_lowercase),
            Some(("onbranch", pattern)) => {
                let head = read(&self.git_directory.join("HEAD"));
                let head = String::from_utf8_lossy(&head);
                let branch = head.trim().strip_prefix("ref: refs/heads/");
                branch.is_some_and(|branch| matches(pattern, branch))
            }
            Some(("hasconfig", rest)) => rest
                .strip_prefix("remote.*.url:")
                .is_some_and(|pattern| self.remote_urls.iter().any(|url| matches(pattern, url))),
            _ => false,
        }
    }

    fn is_in(&self, pattern: &str, directory: &Path, fold: fn(&str) -> String) -> bool {
        let pattern = match pattern.strip_prefix("./") {
            Some(rest) => directory.join(rest),
            // An absolute pattern replaces the `**`.
            None => Path::new("**").join(expand_home(pattern).unwrap_or_else(|| pattern.into())),
        };
        let text =
            |path: &Path| fold(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        let spellings = [Some(self.git_directory.clone()), self.git_directory.canonicalize().ok()];
        spellings.iter().flatten().any(|path| matches(&text(&pattern), &text(path)))
    }
}

/// A final slash stands for all that is beneath.
fn matches(pattern: &str, text: &str) -> bool {
    let end = if pattern.ends_with('/') { "**" } else { "" };
    let tidy = |text: &str| text.trim_start_matches('/').replace("//", "/");
    let glob = PathGlob::without_braces((tidy(pattern) + end).as_bytes());
    glob.matches(tidy(text).as_bytes())
}

fn expand_home(path: &str) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(in_home) => Some(dirs::home()?.join(in_home)),
        None => Some(path.into()),
    }
}

/// The system's file, then the user's.
fn outer_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    let is_off = |value: String| matches!(value.as_str(), "" | "0" | "false" | "no" | "off");
    if env::var("GIT_CONFIG_NOSYSTEM").ok().is_none_or(is_off) {
        files.push(env::var_os("GIT_CONFIG_SYSTEM").map_or("/etc/gitconfig".into(), PathBuf::from));
    }
    match env::var_os("GIT_CONFIG_GLOBAL") {
        Some(chosen) => files.push(chosen.into()),
        None => {
            files.extend(dirs::xdg_config().map(|config| config.join("git/config")));
            files.extend(dirs::home().map(|home| home.join(".gitconfig")));
        }
    }
    files
}

fn from_variables() -> impl Iterator<Item = Setting> {
    let count = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
    (0..count.unwrap_or(0_usize)).map_while(|index| {
        let name = env::var(format!("GIT_CONFIG_KEY_{index}")).ok()?;
        Some((name.to_lowercase(), env::var(format!("GIT_CONFIG_VALUE_{index}")).ok()?))
    })
}

fn parse(text: &str) -> Vec<Setting> {
    let text = text.replace("\r\n", "\n");
    let mut rest = text.chars().peekable();
    let mut section = String::new();
    let mut settings = Vec::new();
    while let Some(first) = rest.next() {
        match first {
            '[' => section = section_name(&mut rest),
            '#' | ';' => _ = rest.find(|&c| c == '\n'),
            _ if first.is_ascii_alphabetic() => {
                let mut key = String::from(first);
                while let Some(c) = rest.next_if(|&c| c.is_ascii_alphanumeric() || c == '-') {
                    key.push(c);
                }
                let value = value(&mut rest);
                settings.push((format!("{section}.{}", key.to_lowercase()), value));
            }
            _ => {}
        }
    }
    settings
}

/// After its `[`. A quoted subsection keeps its case.
fn section_name(rest: &mut Peekable<Chars<'_>>) -> String {
    let mut name = String::new();
    let mut is_quoted = false;
    while let Some(c) = rest.next() {
        match c {
            '"' if is_quoted => is_quoted = false,
            '"' => {
                is_quoted = true;
                name.push('.');
            }
            '\\' if is_quoted => name.extend(rest.next()),
            _ if is_quoted => name.push(c),
            ']' => break,
            ' ' | '\t' => {}
            _ => name.push(c.to_ascii_lowercase()),
        }
    }
    name
}

/// After its key, to the end of the line.
fn value(rest: &mut Peekable<Chars<'_>>) -> String {
    let is_blank = |c: &char| matches!(c, ' ' | '\t');
    while rest.next_if(is_blank).is_some() {}
    rest.next_if_eq(&'=');
    while rest.next_if(is_blank).is_some() {}
    let mut value = String::new();
    let mut without_final_blanks = 0;
    let mut is_quoted = false;
    while let Some(c) = rest.next_if(|&c| c != '\n' && (is_quoted || !matches!(c, '#' | ';'))) {
        match c {
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(rest.next().and_then(|escaped| match escaped {
                '\n' => None,
                'n' => Some('\n'),
                't' => Some('\t'),
                other => Some(other),
            })),
            _ => value.push(c),
        }
        if is_quoted || !is_blank(&c) {
            without_final_blanks = value.len();
        }
    }
    value.truncate(without_final_blanks);
    value
}
