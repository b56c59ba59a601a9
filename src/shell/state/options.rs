//! The switches of `set` and `shopt`.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Options(pub u64);

impl Default for Options {
    fn default() -> Self {
        Self::BRACEEXPAND
            | Self::EXPAND_ALIASES
            | Self::GLOBSKIPDOTS
            | Self::INHERIT_ERREXIT
            | Self::PATSUB_REPLACEMENT
            | Self::SOURCEPATH
            | Self::COMMENTS
    }
}

impl std::ops::BitOr for Options {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A name, the letter if there is one, and the switch.
pub type Row = (&'static str, Option<u8>, Options);

impl Options {
    pub const ALLEXPORT: Self = Self(1);
    pub const BRACEEXPAND: Self = Self(1 << 1);
    pub const ERREXIT: Self = Self(1 << 2);
    pub const ERRTRACE: Self = Self(1 << 3);
    pub const NOCLOBBER: Self = Self(1 << 4);
    pub const NOEXEC: Self = Self(1 << 5);
    pub const NOGLOB: Self = Self(1 << 6);
    pub const NOUNSET: Self = Self(1 << 7);
    pub const PHYSICAL: Self = Self(1 << 8);
    pub const PIPEFAIL: Self = Self(1 << 9);
    pub const VERBOSE: Self = Self(1 << 10);
    pub const XTRACE: Self = Self(1 << 11);
    pub const MONITOR: Self = Self(1 << 12);
    pub const FUNCTRACE: Self = Self(1 << 13);
    pub const DOTGLOB: Self = Self(1 << 14);
    pub const EXPAND_ALIASES: Self = Self(1 << 15);
    pub const EXTGLOB: Self = Self(1 << 16);
    pub const FAILGLOB: Self = Self(1 << 17);
    pub const GLOBSKIPDOTS: Self = Self(1 << 18);
    pub const GLOBSTAR: Self = Self(1 << 19);
    pub const NOCASEGLOB: Self = Self(1 << 20);
    pub const NOCASEMATCH: Self = Self(1 << 21);
    pub const NULLGLOB: Self = Self(1 << 22);
    pub const PATSUB_REPLACEMENT: Self = Self(1 << 23);
    pub const XPG_ECHO: Self = Self(1 << 24);
    pub const LASTPIPE: Self = Self(1 << 25);
    pub const INTERACTIVE: Self = Self(1 << 26);
    pub const FROM_ARGUMENT: Self = Self(1 << 27);
    pub const FROM_STDIN: Self = Self(1 << 28);
    /// The script was written for bash, whose rules hold where shells differ.
    pub const BASH: Self = Self(1 << 29);
    /// The script uses `BASH_COMMAND` or the `DEBUG` trap, which cost something for each command.
    pub const ANNOUNCES: Self = Self(1 << 30);
    /// The same for `$_`.
    pub const LAST_ARGUMENT: Self = Self(1 << 31);
    const HASHALL: Self = Self(1 << 33);
    pub const POSIX: Self = Self(1 << 39);
    pub const INHERIT_ERREXIT: Self = Self(1 << 41);
    pub const SOURCEPATH: Self = Self(1 << 42);
    pub const EXECFAIL: Self = Self(1 << 43);
    pub const SHIFT_VERBOSE: Self = Self(1 << 44);
    const COMMENTS: Self = Self(1 << 45);
    pub const LOGIN: Self = Self(1 << 60);
    pub const PRIVILEGED: Self = Self(1 << 63);
    /// Either needs something done before each command.
    pub const OBSERVED: Self = Self(Self::XTRACE.0 | Self::ANNOUNCES.0);

    /// Those with no constant concern line editing, or ask for what this shell always does.
    pub const SET: [Row; 25] = [
        ("allexport", Some(b'a'), Self::ALLEXPORT),
        ("braceexpand", Some(b'B'), Self::BRACEEXPAND),
        ("emacs", None, Self(1 << 32)),
        ("errexit", Some(b'e'), Self::ERREXIT),
        ("errtrace", Some(b'E'), Self::ERRTRACE),
        ("functrace", Some(b'T'), Self::FUNCTRACE),
        ("hashall", Some(b'h'), Self::HASHALL),
        ("histexpand", Some(b'H'), Self(1 << 34)),
        ("history", None, Self(1 << 35)),
        ("ignoreeof", None, Self(1 << 36)),
        ("interactive-comments", None, Self::COMMENTS),
        ("monitor", Some(b'm'), Self::MONITOR),
        ("noclobber", Some(b'C'), Self::NOCLOBBER),
        ("noexec", Some(b'n'), Self::NOEXEC),
        ("noglob", Some(b'f'), Self::NOGLOB),
        ("nolog", None, Self(1 << 37)),
        ("notify", Some(b'b'), Self(1 << 38)),
        ("nounset", Some(b'u'), Self::NOUNSET),
        ("physical", Some(b'P'), Self::PHYSICAL),
        ("pipefail", None, Self::PIPEFAIL),
        ("posix", None, Self::POSIX),
        ("privileged", Some(b'p'), Self::PRIVILEGED),
        ("verbose", Some(b'v'), Self::VERBOSE),
        ("vi", None, Self(1 << 40)),
        ("xtrace", Some(b'x'), Self::XTRACE),
    ];

    /// The same holds here: those with no constant concern only a session with line editing.
    pub const SHOPT: [Row; 34] = [
        ("autocd", None, Self(1 << 46)),
        ("cdspell", None, Self(1 << 47)),
        ("checkhash", None, Self(1 << 48)),
        ("checkjobs", None, Self(1 << 49)),
        ("checkwinsize", None, Self(1 << 50)),
        ("cmdhist", None, Self(1 << 51)),
        ("direxpand", None, Self(1 << 52)),
        ("dirspell", None, Self(1 << 53)),
        ("dotglob", None, Self::DOTGLOB),
        ("execfail", None, Self::EXECFAIL),
        ("expand_aliases", None, Self::EXPAND_ALIASES),
        ("extglob", None, Self::EXTGLOB),
        ("failglob", None, Self::FAILGLOB),
        ("globskipdots", None, Self::GLOBSKIPDOTS),
        ("globstar", None, Self::GLOBSTAR),
        ("histappend", None, Self(1 << 54)),
        ("histreedit", None, Self(1 << 55)),
        ("histverify", None, Self(1 << 56)),
        ("hostcomplete", None, Self(1 << 57)),
        ("huponexit", None, Self(1 << 58)),
        ("inherit_errexit", None, Self::INHERIT_ERREXIT),
        ("interactive_comments", None, Self::COMMENTS),
        ("lastpipe", None, Self::LASTPIPE),
        ("lithist", None, Self(1 << 59)),
        ("login_shell", None, Self::LOGIN),
        ("no_empty_cmd_completion", None, Self(1 << 61)),
        ("nocaseglob", None, Self::NOCASEGLOB),
        ("nocasematch", None, Self::NOCASEMATCH),
        ("nullglob", None, Self::NULLGLOB),
        ("patsub_replacement", None, Self::PATSUB_REPLACEMENT),
        ("progcomp", None, Self(1 << 62)),
        ("shift_verbose", None, Self::SHIFT_VERBOSE),
        ("sourcepath", None, Self::SOURCEPATH),
        ("xpg_echo", None, Self::XPG_ECHO),
    ];

    #[inline]
    pub fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }

    pub fn set(&mut self, changed: Self, on: bool) {
        self.0 = if on { self.0 | changed.0 } else { self.0 & !changed.0 };
    }

    pub fn named(rows: &[Row], name: &[u8]) -> Option<Self> {
        rows.iter().find(|row| row.0.as_bytes() == name).map(|row| row.2)
    }

    pub fn lettered(letter: u8) -> Option<Self> {
        Self::SET.iter().find(|row| row.1 == Some(letter)).map(|row| row.2)
    }

    /// `$-`
    pub fn letters(self) -> Vec<u8> {
        let modes =
            [(b'i', Self::INTERACTIVE), (b'c', Self::FROM_ARGUMENT), (b's', Self::FROM_STDIN)];
        let switches = Self::SET.iter().filter_map(|row| Some((row.1?, row.2)));
        let is_shown =
            |option| self.has(option) && (option != Self::BRACEEXPAND || self.has(Self::BASH));
        let shown = switches.filter(|(_, option)| is_shown(*option));
        let mut letters: Vec<_> = shown.map(|(letter, _)| letter).collect();
        letters.sort_unstable_by_key(|letter| (letter.is_ascii_uppercase(), *letter));
        letters.extend(modes.iter().filter(|(_, mode)| self.has(*mode)).map(|(letter, _)| letter));
        letters
    }

    /// `SHELLOPTS` or `BASHOPTS`
    pub fn names(self, rows: &[Row]) -> String {
        let on: Vec<_> = rows.iter().filter(|row| self.has(row.2)).map(|row| row.0).collect();
        on.join(":")
    }

    /// Takes the options of `set` from `saved`, as a function that ran `local -` does on return.
    pub fn restore_set(&mut self, saved: Self) {
        Self::SET.iter().for_each(|row| self.set(row.2, saved.has(row.2)));
    }

    pub fn adopt_bash_rules(&mut self) {
        self.set(Self::BASH | Self::HASHALL, true);
        self.set(Self::EXPAND_ALIASES | Self::INHERIT_ERREXIT, false);
    }

    /// Whether bash's rules hold even where they break POSIX's, as they do until `set -o posix`.
    #[inline]
    pub fn follow_bash(self) -> bool {
        self.has(Self::BASH) && !self.has(Self::POSIX)
    }
}
