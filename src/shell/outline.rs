//! The words of a script's commands, as far as its text shows them. Any text has an outline, so
//! this serves for guesses about a script of any shell, where the parser would refuse some.

/// A larger file is taken for data.
pub const LONGEST_SCRIPT: u64 = 1 << 20;

/// These come before a command's name.
const LEADING: [&str; 11] =
    ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "exec", "command"];

/// The most texts that one word is taken to stand for.
const MOST_VALUES: usize = 256;

/// A script may leave out the commands between one of these and one of those.
const OPENERS: [&str; 6] = ["if", "case", "for", "while", "until", "{"];
const CLOSERS: [&str; 4] = ["fi", "esac", "done", "}"];

/// Nothing is expanded. Quotes are gone, and a wildcard that they held has a backslash.
#[derive(Clone, Default)]
pub struct Command {
    pub words: Vec<String>,
    /// Its output is the next command's input.
    pub is_piped: bool,
    /// Something before it may keep it from running.
    pub is_conditional: bool,
    /// It comes after `&&` or `||`.
    pub is_chained: bool,
    /// Its status or its output is what the script goes by.
    pub is_consulted: bool,
    /// It is from a file that the script starts. Only a reader of such files sets this.
    pub has_other_shell: bool,
    /// It is the `NAME()` of a function.
    pub is_definition: bool,
    /// A `)` ends it, as one ends the patterns of a `case`.
    pub closes: bool,
    /// A `;;` comes after it.
    pub ends_branch: bool,
    /// How many blocks are open at its end.
    pub blocks: usize,
    /// How many parentheses it stands in.
    pub depth: usize,
    /// The fewest that were open since the command before it.
    pub least_depth: usize,
}

impl Command {
    pub fn name(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// As the program gets them, if they have nothing to expand.
    pub fn arguments(&self) -> impl Iterator<Item = String> {
        self.words
            .iter()
            .skip(1)
            .take_while(|word| !word.contains('>'))
            .map(|word| word.replace('\\', ""))
    }

    /// The words after the name that are neither options nor part of a redirection.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        let words = self.words.iter().skip(1).map(String::as_str);
        words
            .take_while(|word| !word.contains(['<', '>']) || word.contains(' '))
            .filter(|word| !word.starts_with('-'))
    }

    fn here_document_end(&self) -> Option<&str> {
        let index =
            self.words.iter().position(|it| it.starts_with("<<") && !it.starts_with("<<<"))?;
        self.target(index, self.words[index].trim_start_matches(['<', '-']))
    }

    /// The file of `<`.
    pub fn input(&self) -> Option<&str> {
        let is_it = |word: &String| word.starts_with('<') && !word.starts_with("<<");
        let index = self.words.iter().position(is_it)?;
        self.target(index, &self.words[index][1..])
    }

    /// Of the redirection in this word: what is `joined` to its operator, else the next word.
    fn target<'a>(&'a self, index: usize, joined: &'a str) -> Option<&'a str> {
        Some(joined).filter(|it| !it.is_empty()).or_else(|| Some(self.words.get(index + 1)?))
    }

    /// The files of `>>` and of `tee -a`.
    pub fn appended(&self) -> impl Iterator<Item = &str> {
        let words = self.words.iter().enumerate();
        let redirected =
            words.filter_map(|(index, word)| self.target(index, word.split_once(">>")?.1));
        let appends = |word: &String| matches!(&**word, "-a" | "--append");
        let tees = self.name() == "tee" && self.words.iter().any(appends);
        redirected.chain(self.operands().filter(move |_| tees))
    }
}

/// Where in a script's structure the text has got to.
#[derive(Default)]
struct Place {
    blocks: usize,
    /// After `&&` or `||`, each at this depth.
    chain: Option<usize>,
    /// The script may have ended, or the text is a here-document's.
    is_lost: bool,
    is_in_condition: bool,
    depth: usize,
    least_depth: usize,
}

impl Place {
    fn pass_word(&mut self, word: &str, is_first: bool) {
        self.is_lost |=
            word.contains("<<") || is_first && matches!(word, "exit" | "return" | "exec");
        if is_first {
            self.blocks += usize::from(OPENERS.contains(&word));
            self.blocks = self.blocks.saturating_sub(CLOSERS.contains(&word).into());
            self.is_in_condition |= matches!(word, "if" | "elif" | "while" | "until");
        }
    }

    fn pass_separator(&mut self, letter: char, is_doubled: bool) {
        self.depth =
            (self.depth + usize::from(letter == '(')).saturating_sub((letter == ')').into());
        self.least_depth = self.least_depth.min(self.depth);
        self.chain = self.chain.or(is_doubled.then_some(self.depth));
    }

    /// `ending` is the separator after it.
    fn mark(&mut self, command: Command, ending: char) -> Command {
        let command = Command {
            is_conditional: self.is_lost || self.blocks > 0 || self.chain.is_some(),
            is_consulted: std::mem::take(&mut self.is_in_condition)
                || self.depth > 0
                || ending == '`',
            is_chained: self.chain.is_some(),
            closes: ending == ')',
            blocks: self.blocks,
            depth: self.depth,
            least_depth: std::mem::replace(&mut self.least_depth, self.depth),
            ..command
        };
        self.chain.take_if(|depth| *depth >= self.depth && ";\n".contains(ending));
        command
    }
}

/// A letter from between quotes, as a word holds it.
pub fn quoted(letter: char) -> impl Iterator<Item = char> {
    "*?[".contains(letter).then_some('\\').into_iter().chain([letter])
}

/// An outline keeps a variable in its word, and a substitution not.
pub fn with_pwd_as_variable(script: &[u8]) -> String {
    let spellings = ["$(pwd)", "$(pwd -P)", "`pwd`"];
    let text = String::from_utf8_lossy(script).into_owned();
    spellings.iter().fold(text, |text, spelling| text.replace(spelling, "${PWD}"))
}

pub fn commands(script: &[u8]) -> Vec<Command> {
    let text = String::from_utf8_lossy(script);
    let mut letters = text.chars().chain(['\n']).peekable();
    let mut commands: Vec<Command> = Vec::new();
    let mut command = Command::default();
    let mut word = String::new();
    let mut place = Place::default();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => {
                word.extend(letters.next().filter(|&it| it != '\n').into_iter().flat_map(quoted))
            }
            '\'' | '"' => {
                word.extend(letters.by_ref().take_while(|&it| it != letter).flat_map(quoted))
            }
            '#' if word.is_empty() => while letters.next_if(|&it| it != '\n').is_some() {},
            '&' if word.ends_with('>') => word.push(letter),
            ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '`' => {
                let word = std::mem::take(&mut word);
                place.pass_word(&word, command.words.is_empty());
                if !(word.is_empty() || command.words.is_empty() && LEADING.contains(&&*word)) {
                    command.words.push(word);
                }
                let is_doubled = "&|".contains(letter) && letters.next_if_eq(&letter).is_some();
                if !" \t\r".contains(letter) && !command.words.is_empty() {
                    command.is_piped = letter == '|' && !is_doubled;
                    command.is_definition = letter == '(' && letters.peek() == Some(&')');
                    place.is_in_condition |= letter == '|' && is_doubled;
                    // One that goes into a file may be run later.
                    let is_saved = |word: &String| word.contains('>') && !word.contains(">&");
                    let is_shown = letter == '\n'
                        && command.name() == "cat"
                        && !command.words.iter().any(is_saved);
                    if let Some(end) = command.here_document_end().filter(|_| is_shown) {
                        pass_lines_until(end, &mut letters);
                    }
                    commands.push(place.mark(std::mem::take(&mut command), letter));
                }
                if let Some(last) = commands.last_mut() {
                    last.ends_branch |= letter == ';' && letters.peek() == Some(&';');
                }
                place.pass_separator(letter, is_doubled);
            }
            _ => word.push(letter),
        }
    }
    // After a quote that is never closed.
    command.words.extend(Some(word).filter(|word| !word.is_empty()));
    commands.extend(Some(command).filter(|command| !command.words.is_empty()));
    commands
}

fn pass_lines_until(end: &str, letters: &mut impl Iterator<Item = char>) {
    let mut line = String::new();
    for letter in letters {
        if letter != '\n' {
            line.push(letter);
        } else if std::mem::take(&mut line).trim() == end {
            return;
        }
    }
}

/// What a word may stand for, by the script's assignments and loops and by what `outer` knows of a
/// name. Nothing, if it holds a variable that neither has.
pub fn values(
    word: &str,
    commands: &[Command],
    outer: &dyn Fn(&str) -> Option<String>,
) -> Vec<String> {
    let mut values = Vec::new();
    let mut pending = vec![word.to_owned()];
    for _ in 0..MOST_VALUES {
        let Some(text) = pending.pop() else { break };
        let Some((before, rest)) = text.split_once('$') else {
            values.push(text);
            continue;
        };
        let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let (inner, after) = match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some(braced) => braced,
            None => rest.split_at(rest.find(|it| !is_name(it)).unwrap_or(rest.len())),
        };
        let name = inner.split(|it| !is_name(it)).next().unwrap_or_default();
        let default = inner.split_once(":-").map(|(_, default)| default.to_owned());
        let given = commands.iter().flat_map(|command| given_to(name, command));
        let all = given.map(String::from).chain(outer(name).or(default));
        for value in all {
            // Only quotes keep it whole.
            let pieces = value.split_whitespace().filter(|piece| *piece != value);
            pending.extend(pieces.chain([&*value]).map(|it| format!("{before}{it}{after}")));
        }
    }
    values
}

/// The values that this command gives a variable.
pub fn given_to<'a>(name: &str, command: &'a Command) -> Vec<&'a str> {
    let words = command.words.iter().map(String::as_str);
    match &command.words[..] {
        [keyword, variable, ..] if keyword == "for" && variable == name => words.skip(3).collect(),
        _ => {
            let by_default = |word: &'a str| {
                word.strip_prefix("${")?.strip_prefix(name)?.strip_prefix(":=")?.strip_suffix('}')
            };
            let assigned = |word: &'a str| word.strip_prefix(name)?.strip_prefix('=');
            words.filter_map(|word| assigned(word).or_else(|| by_default(word))).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_comments_and_keywords_are_no_words() {
        let found = commands(b"if [ -d 'a b' ]; then rm \\\n x 2>&1 | wc || y; fi # rm z");
        let shown: Vec<_> = found.iter().map(|it| (it.words.join(","), it.is_piped)).collect();
        let expected = [
            ("[,-d,a b,]", false),
            ("rm,x,2>&1", true),
            ("wc", false),
            ("y", false),
            ("fi", false),
        ];
        assert_eq!(shown, expected.map(|(words, is_piped)| (words.to_owned(), is_piped)));
    }

    #[test]
    fn a_here_document_has_commands_only_if_it_is_saved() {
        let names = |text: &str| {
            commands(text.as_bytes()).iter().map(Command::name).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names("cat >&2 <<END\nrm x\nEND\nls"), "cat ls");
        assert_eq!(names("cat >run.sh <<END\nrm x\nEND\nls"), "cat rm END ls");
    }

    #[test]
    fn appends_are_told_from_other_writes() {
        let script = commands(b"a >>one; b>> two 2>other; c | tee -a three; d | tee other");
        let appended: Vec<_> = script.iter().flat_map(Command::appended).collect();
        assert_eq!(appended, ["one", "two", "three"]);
    }

    #[test]
    fn a_word_stands_for_each_value_that_the_script_gives() {
        let script = commands(b"top=$ROOT/out; self=$self; for it in a b; do :; done");
        let outer = |name: &str| (name == "ROOT").then(|| "r".to_owned());
        assert_eq!(values("${top}/$it.o", &script, &outer), ["r/out/b.o", "r/out/a.o"]);
        assert!(values("$unknown/x", &script, &outer).is_empty());
        assert!(values("$self", &script, &outer).is_empty());
    }
}
