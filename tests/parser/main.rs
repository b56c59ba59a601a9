//! A second opinion on the shell's parser: conch-parser must find the same trees in real scripts.
//!
//! Both trees are reduced to an outline of their commands, with the number of words, assignments
//! and redirections in each. The parser is private, so its sources are compiled in.

#[allow(dead_code, unused_imports)]
#[path = "../../src/shell"]
mod shell {
    pub mod characters;
    pub mod pattern;
    pub mod syntax;
}

#[allow(dead_code, unsafe_code)]
#[path = "../../src/sys"]
mod sys {
    pub mod bits;
}

mod ours;
#[path = "../support/mod.rs"]
mod support;
#[path = "../shell/system_scripts.rs"]
mod system_scripts;
mod theirs;

const SAMPLE: &str = r#"
f() { a=1 b=2 c "$d" `e` >f 2>&1 || ! g | h; } <i
for j in k "l m"; do while n; do (o) & done; done
if p; then q; elif r; then :; else cat <<END; fi
$(s)
END
case $t in u|v) w;; (*) ;; esac
"#;

/// conch-parser takes these for a comment, or for the end of an assignment.
fn is_misread(script: &str) -> bool {
    script.contains("=#") || script.lines().any(|line| line.contains('=') && line.ends_with('\\'))
}

#[test]
fn both_parsers_find_the_same_commands() {
    assert_eq!(Some(ours::outline(SAMPLE)), theirs::outline(SAMPLE));
    let mut compared = 0;
    for path in system_scripts::all() {
        let Some(script) = std::fs::read_to_string(&path).ok().filter(|script| !is_misread(script))
        else {
            continue;
        };
        if let Some(expected) = theirs::outline(&script) {
            assert_eq!(ours::outline(&script), expected, "{}", path.display());
            compared += 1;
        }
    }
    if compared < 10 {
        support::skip::<()>(&format!("only {compared} of the system's scripts could be compared"));
    }
}
