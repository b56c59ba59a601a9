//! What a containerfile uses: other images, files of the context, and BuildKit.
//!
//! The engine does the building. Where this reading is in doubt, it takes the file to use more.

use std::collections::BTreeMap;

type Variables = BTreeMap<String, String>;

#[derive(Debug, Default, PartialEq)]
pub struct Containerfile {
    /// Those that it starts from, copies from or mounts, less its own stages.
    pub images: Vec<String>,
    /// Globs for what it takes from the context.
    pub sources: Vec<String>,
    /// The first thing in it that Docker's classic builder lacks.
    pub buildkit_feature: Option<String>,
    /// It has a `syntax` directive, which the classic builder passes over.
    pub names_syntax: bool,
    /// An instruction of a stage, other than `RUN`, names one of the given arguments.
    pub expands_build_args: bool,
}

impl Containerfile {
    pub fn parse(text: &str, build_args: &Variables) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let directives = directives(text);
        let mut reader = Reader { build_args, file: Self::default(), scope: Scope::default() };
        if let Some(syntax) = directives.get("syntax") {
            reader.file.names_syntax = true;
            if !syntax.contains("docker/dockerfile") || syntax.contains("labs") {
                reader.needs_buildkit(format!("# syntax={syntax}"));
            }
        }
        let escape = if directives.get("escape") == Some(&"`") { '`' } else { '\\' };
        let mut lines = text.lines();
        while let Some(instruction) = next_instruction(&mut lines, escape) {
            let (mut keyword, mut rest) = first_word(&instruction);
            if keyword.eq_ignore_ascii_case("ONBUILD") {
                (keyword, rest) = first_word(rest);
            }
            reader.instruction(&keyword.to_uppercase(), rest, &mut lines);
        }
        reader.file
    }
}

/// What a name after `FROM` or `--from` can refer to.
#[derive(Default)]
struct Scope {
    /// The arguments before the first stage.
    arguments: Variables,
    stages: Vec<String>,
}

struct Reader<'a> {
    build_args: &'a Variables,
    file: Containerfile,
    scope: Scope,
}

impl Reader<'_> {
    fn instruction(&mut self, keyword: &str, text: &str, lines: &mut std::str::Lines) {
        let (flags, rest) = split_flags(text);
        let words = words(rest);
        if keyword != "RUN" && has_pattern_expansion(rest) {
            self.needs_buildkit(format!("{keyword} {rest}"));
        }
        if !["RUN", "FROM"].contains(&keyword) && !self.scope.stages.is_empty() {
            let forms = text.split('$').skip(1).map(|form| form.trim_start_matches('{'));
            let mut names = forms.filter_map(|form| form.split(|c| !is_name_character(c)).next());
            self.file.expands_build_args |= names.any(|name| self.build_args.contains_key(name));
        }
        match keyword {
            "ARG" => words.iter().for_each(|word| self.argument(word)),
            "FROM" => self.stage(&flags, &words),
            "RUN" | "COPY" | "ADD" => {
                flags.iter().for_each(|flag| self.flag(keyword, flag));
                if skip_here_documents(&words, lines) {
                    self.needs_buildkit(format!("{keyword} <<"));
                }
                if keyword != "RUN" && !flags.iter().any(|flag| flag.starts_with("--from=")) {
                    self.copy(keyword, rest, &words);
                }
            }
            _ => {}
        }
    }

    fn argument(&mut self, word: &str) {
        if is_platform_argument(word) {
            self.needs_buildkit(format!("ARG {word}"));
        }
        if self.scope.stages.is_empty() {
            let (name, default) = word.split_once('=').unwrap_or((word, ""));
            let given = self.build_args.get(name).cloned();
            let value = given.unwrap_or_else(|| expand(default, &self.scope.arguments));
            self.scope.arguments.insert(name.into(), value);
        }
    }

    fn stage(&mut self, flags: &[&str], words: &[&str]) {
        for word in flags.iter().chain(words) {
            if word.split(|c: char| !is_name_character(c)).any(is_platform_argument) {
                self.needs_buildkit(format!("FROM {word}"));
            }
        }
        self.image(words.first().unwrap_or(&""));
        self.scope.stages.push(words.get(2).unwrap_or(&"").to_lowercase());
    }

    fn image(&mut self, word: &str) {
        let name = expand(word, &self.scope.arguments);
        let is_stage = self.scope.stages.contains(&name.to_lowercase())
            || name.bytes().all(|byte| byte.is_ascii_digit());
        if !is_stage && name != "scratch" && !self.file.images.contains(&name) {
            self.file.images.push(name);
        }
    }

    fn flag(&mut self, keyword: &str, flag: &str) {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        match name {
            "--from" => return self.image(value),
            "--chown" => return,
            "--mount" => self.mount(&value.replace(['"', '\''], "")),
            _ => {}
        }
        self.needs_buildkit(format!("{keyword} {name}"));
    }

    fn mount(&mut self, options: &str) {
        let option = |name: &str| {
            let mut pairs = options.split(',').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        };
        match option("from") {
            Some(image) => self.image(image),
            None if option("type").is_none_or(|kind| kind.eq_ignore_ascii_case("bind")) => {
                self.source(option("source").or(option("src")).unwrap_or("."));
            }
            None => {}
        }
    }

    fn copy(&mut self, keyword: &str, text: &str, words: &[&str]) {
        let listed = serde_json::from_str::<Vec<String>>(text);
        let mut paths = listed.unwrap_or_else(|_| words.iter().map(|&word| word.into()).collect());
        paths.pop();
        for path in paths.iter().filter(|path| !path.starts_with("<<")) {
            if keyword == "ADD" && is_git_repository(path) {
                self.needs_buildkit(format!("ADD {path}"));
            } else if keyword != "ADD" || !path.contains("://") {
                self.source(path);
            }
        }
    }

    /// A variable may come from the base image, so it stands for anything.
    fn source(&mut self, path: &str) {
        let path = path.replace(['"', '\''], "");
        let glob = match path.find(['$', '\\', '`']) {
            Some(unknown) => format!("{}*", &path[..unknown]),
            None => path,
        };
        let glob = crate::sys::fs::clean(format!("/{glob}").as_bytes());
        self.file.sources.push(String::from_utf8_lossy(&glob).into());
    }

    fn needs_buildkit(&mut self, feature: String) {
        self.file.buildkit_feature.get_or_insert(feature);
    }
}

/// The `# name=value` lines at the very top.
fn directives(text: &str) -> BTreeMap<String, &str> {
    let lines = text.lines().skip_while(|line| line.starts_with("#!"));
    let pairs = lines.map_while(|line| line.trim().strip_prefix('#')?.split_once('='));
    pairs.map(|(name, value)| (name.trim().to_lowercase(), value.trim())).collect()
}

/// With its continued lines joined, and the comments between them dropped.
fn next_instruction(lines: &mut std::str::Lines, escape: char) -> Option<String> {
    let mut instruction = String::new();
    for line in lines.filter(|line| !matches!(line.trim_start().chars().next(), None | Some('#'))) {
        match line.trim_end().strip_suffix(escape) {
            Some(start) => instruction += start,
            None => return Some(instruction + line),
        }
    }
    Some(instruction).filter(|instruction| !instruction.is_empty())
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let mut quote = None;
    let is_end = |c: char| {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            _ => {}
        }
        quote.is_none() && c.is_whitespace()
    };
    text.split_once(is_end).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// They keep their quotes.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !text.is_empty() {
        let (word, rest) = first_word(text);
        words.push(word);
        text = rest;
    }
    words
}

fn split_flags(mut text: &str) -> (Vec<&str>, &str) {
    let mut flags = Vec::new();
    while text.starts_with("--") {
        let (flag, rest) = first_word(text);
        flags.push(flag);
        text = rest;
    }
    (flags, text)
}

/// Says whether there were any. A `<<` that no line closes is a shift, as in `$((1 << 2))`.
fn skip_here_documents(words: &[&str], lines: &mut std::str::Lines) -> bool {
    let mut found = false;
    for (index, word) in words.iter().enumerate() {
        let Some((_, opener)) = word.split_once("<<") else { continue };
        let name = match opener.trim_start_matches('-') {
            "" => words.get(index + 1).unwrap_or(&""),
            name => name,
        };
        let name = name.replace(['"', '\''], "");
        let mut body = lines.clone();
        if !name.is_empty() && body.any(|line| line.trim_start_matches('\t') == name) {
            *lines = body;
            found = true;
        }
    }
    found
}

/// Takes `$NAME`, `${NAME}`, `${NAME:-word}` and `${NAME:+word}`, and drops quotes.
fn expand(word: &str, variables: &Variables) -> String {
    let mut text = word.replace(['"', '\''], "");
    let mut end = text.len();
    // From the right, so that a default is expanded before the form that holds it.
    while let Some(start) = text[..end].rfind('$') {
        let after = &text[start + 1..];
        let braced = after.strip_prefix('{').and_then(|rest| Some(rest.split_once('}')?.0));
        let form = braced.unwrap_or(after);
        let (name, modifier) =
            form.split_at(form.find(|c| !is_name_character(c)).unwrap_or(form.len()));
        let value = variables.get(name).map_or("", String::as_str);
        let operator = braced.and(modifier.trim_start_matches(':').split_at_checked(1));
        let replacement = match operator {
            Some(("-", default)) if value.is_empty() => default,
            Some(("+", other)) if !value.is_empty() => other,
            _ => value,
        };
        let length = braced.map_or(name.len(), |form| form.len() + 2);
        text = [&text[..start], replacement, &after[length..]].concat();
        end = start;
    }
    text
}

/// `${NAME#pattern}` and its kin.
fn has_pattern_expansion(text: &str) -> bool {
    let mut forms = text.split("${").skip(1);
    forms.any(|form| form.trim_start_matches(is_name_character).starts_with(['#', '%', '/']))
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The classic builder would download the repository's web page.
fn is_git_repository(source: &str) -> bool {
    let address = source.split(['#', '?']).next().unwrap_or_default();
    match address.split_once("://") {
        Some(("git" | "ssh", _)) => true,
        Some(_) => address.ends_with(".git"),
        None => address.split_once(':').is_some_and(|(host, _)| host.contains('@')),
    }
}

/// The classic builder leaves these empty.
fn is_platform_argument(name: &str) -> bool {
    let part = name.strip_prefix("BUILD").or_else(|| name.strip_prefix("TARGET"));
    matches!(part, Some("PLATFORM" | "OS" | "ARCH" | "VARIANT"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Containerfile {
        Containerfile::parse(text, &[("GIVEN".into(), "mine".into())].into())
    }

    #[test]
    fn images_are_expanded_and_stages_are_not_images() {
        let file = parse(
            "ARG HOST=\"r.test\" GIVEN=x\nARG NONE\nfrom $HOST/${GIVEN}:${NONE:-${GIVEN:+1}} as One\n\
             ARG HOST=late\nFROM one\nFROM scratch\nCOPY --from=0 a b\nCOPY --from=$HOST/tools a b\n\
             RUN --mount=from=mounted,target=/m true",
        );
        assert_eq!(file.images, ["r.test/mine:1", "r.test/tools", "mounted"]);
        assert!(file.sources.is_empty());
    }

    #[test]
    fn sources_are_found_in_every_form() {
        let file = parse(
            "\u{feff}FROM x\r\nCOPY --chown=1 ./a \\\r\n# note\r\n  ../b/*.c /to/\r\n\
             ADD [\"c d\", \"/\"]\nADD https://h.test/f /\nONBUILD COPY e/$V/f /\n\
             RUN --mount=type=bind,source=g,target=/g --mount=type=cache,target=/c true\n\
             RUN <<-'END'\nCOPY not this\n\tEND\nCOPY <<END h /\nFROM text\nEND",
        );
        assert_eq!(file.sources, ["/a", "/b/*.c", "/c d", "/e/*", "/g", "/h"]);
        assert_eq!(file.images, ["x"]);
        assert_eq!(parse("# escape=`\nFROM x\nCOPY a `\n b /").sources, ["/a", "/b"]);
    }

    #[test]
    fn only_what_the_classic_builder_lacks_needs_buildkit() {
        let needs = |text: &str| parse(text).buildkit_feature.is_some();
        for text in [
            "ADD https://h.test/a.git#v1 /",
            "ADD git@h.test:a/b /",
            "RUN cat << EOF\nx\nEOF",
            "RUN cat 3<<1\nx\n1",
            "COPY --chmod=1 a b",
            "ENV A=${B%.*}",
            "# syntax=r.test/frontend\nFROM x",
        ] {
            assert!(needs(text), "{text}");
        }
        for text in ["RUN echo $((1 << 2)) ${A%b}", "ADD https://h.test/a.git/f /", "COPY a@b /"] {
            assert!(!needs(text), "{text}");
        }
    }
}
