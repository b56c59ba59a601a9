//! Random rules and trees, with git itself as the judge.

use super::GitIgnore;
use fastrand::Rng;
use std::fs;
use std::path::Path;
use std::process::Command;

fn git(directory: &Path, words: &[&str]) -> String {
    let output = Command::new("git").current_dir(directory).args(words).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn rules(rng: &mut Rng) -> String {
    let names =
        ["a", "b", "*", "**", "*.o", "x.?", "[xy].c", "\\#n", "{x,y}.c", ".", "[!a]", "A", "*.O"];
    let mut text = String::new();
    for _ in 0..rng.usize(..5) {
        let path: Vec<_> = (0..rng.usize(1..3)).map(|_| rng.choice(names).unwrap()).collect();
        text += rng.choice(["", "", "", "!", "/", "!/", "#"]).unwrap();
        text += &path.join("/");
        text += rng.choice(["\n", "\n", "/\n", "  \n", "\r\n"]).unwrap();
    }
    text
}

#[test]
fn it_ignores_what_git_does() {
    let directories = ["", "a/", "b/", "a/a/", "a/b/", "b/a/b/"];
    let files: Vec<_> = directories
        .iter()
        .flat_map(|directory| {
            ["x.o", "x.c", "y.c", "#n", "Z.O"].map(|name| format!("{directory}{name}"))
        })
        .collect();
    for (version, format, ignores_case) in
        [("2", "sha1", "false"), ("4", "sha1", "true"), ("4", "sha256", "false")]
    {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        files.iter().for_each(|file| write(&root.join(file), ""));
        git(root, &["init", "-q", "--object-format", format]);
        git(root, &["config", "core.excludesFile", ".git/mine"]);
        git(root, &["config", "core.ignoreCase", ignores_case]);
        git(root, &["add", "a/b/Z.O", "a/b/x.o", "a/b/y.c", "y.c"]);
        git(root, &["add", "--intent-to-add", "b/x.c"]);
        git(root, &["update-index", "--index-version", version]);
        for seed in 0..60 {
            let mut rng = Rng::with_seed(seed);
            for name in [".gitignore", "a/.gitignore", ".git/info/exclude", ".git/mine"] {
                write(&root.join(name), &rules(&mut rng));
            }
            let listed = git(root, &["ls-files", "--cached", "--others", "--exclude-standard"]);
            let mut ours = GitIgnore::new(root);
            for file in &files {
                let is_ignored = !listed.lines().any(|line| line == file);
                assert_eq!(
                    ours.ignores(&root.join(file), false),
                    is_ignored,
                    "seed {seed}: {file}"
                );
                let is_reached = !ours.ignores(root.join(file).parent().unwrap(), true);
                assert!(is_reached || is_ignored, "seed {seed}: the directory of {file}");
            }
        }
    }
}

#[test]
fn a_project_that_the_repository_ignores_keeps_its_own_rules() {
    let root = tempfile::tempdir().unwrap();
    git(root.path(), &["init", "-q"]);
    let project = root.path().join("project");
    write(&root.path().join(".gitignore"), "*\n");
    write(&project.join(".gitignore"), "\u{feff}out/\n");
    let mut ours = GitIgnore::new(&project);
    assert!(!ours.ignores(&project.join("main.c"), false));
    assert!(ours.ignores(&project.join("out/main.o"), false));
    assert!(ours.ignores(&project.join("lib/.git"), true));
}
