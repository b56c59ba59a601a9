//! A skip leaves what a run would, and a watch wakes exactly when a command has become stale:
//! seeded sequences of edits, links, variables, overlaps, kills, branches and clones, on generated
//! graphs in which some commands are cached.

use crate::support::{HOST_RUNTIMES, Running, Sandbox, binary, wait_until};
use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Writes its output in two parts, and can be held before and after it reads its inputs.
const SCRIPT: &str = r#"
    hold() { if [ -e ~/$1 ]; then echo "at $1"; while [ -e ~/$1 ]; do sleep 0.01; done; fi; }
    rm -rf out@; mkdir out@; echo head >out@/all
    hold before@
    for file in in@/* in@/*/* NEEDS; do
        case $file in *.tmp) continue; esac
        if [ -f "$file" ]; then echo "$file"; cksum <"$file"; fi
    done >>out@/all
    echo "$V@" >>out@/all
    if [ -f in@/a ]; then cp in@/a "out@/part-$(cat in@/a)"; fi
    hold after@
"#;

struct World {
    sandbox: Sandbox,
    rng: Rng,
    count: usize,
    /// The copy of the project that is in use.
    project: PathBuf,
    variables: BTreeMap<String, String>,
    history: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..5);
        let mut commands = Vec::new();
        for index in 0..count {
            let needs: Vec<_> = (0..index).filter(|_| rng.bool()).collect();
            let read: Vec<_> = needs.iter().map(|need| format!("out{need}/all")).collect();
            let glob = rng.choice(["in@", "in@/**", "in@/*", "i[n]@"]).unwrap();
            let with_index = |text: &str| text.replace('@', &index.to_string());
            commands.push(json!({"name": with_index("group@"), "needs": [with_index("n@")]}));
            let kind = rng.choice(["n", "group"]).unwrap();
            commands.push(json!({
                "name": with_index("n@"),
                "needs": needs.iter().map(|need| format!("{kind}{need}")).collect::<Value>(),
                "sources": [with_index(glob), "!**/*.tmp"],
                "cache": rng.bool(),
                "outputs": [with_index("out@")],
                "script": with_index(SCRIPT).replace("NEEDS", &read.join(" ")),
                "runtimes": [{"name": rng.choice(HOST_RUNTIMES)}],
            }));
        }
        let all: Value = (0..count).map(|index| format!("n{index}")).collect();
        commands.push(json!({"name": "all", "needs": all, "watch": {"patterns": ["none"], "debounce": "10ms"}}));
        let sandbox = Sandbox::with_commands(commands.into());
        for index in 0..count {
            sandbox.write(format!("in{index}/a"), "0").write(format!("in{index}/kept"), "");
        }
        sandbox.write("lib1/a", "1").write("lib2/a", "2");
        let project = sandbox.dir();
        Self {
            sandbox,
            rng,
            count,
            project,
            variables: BTreeMap::new(),
            history: vec![format!("seed {seed}")],
        }
    }

    fn command(&self, program: impl AsRef<Path>, words: &[&str]) -> Command {
        let mut command = self.sandbox.command(program.as_ref());
        command.args(words).current_dir(&self.project).envs(&self.variables);
        command
    }

    fn start(&self, words: &[&str]) -> Running {
        Running::without_input(self.command(binary(), &[&["cmd"], words].concat()))
    }

    #[track_caller]
    fn succeed(&self, running: Running) -> String {
        let outcome = running.finish();
        assert_eq!(outcome.status, 0, "{outcome:?}\n{:#?}", self.history);
        outcome.out()
    }

    fn any_index(&mut self) -> usize {
        self.rng.usize(..self.count)
    }

    fn any_source(&mut self) -> PathBuf {
        let index = self.any_index();
        let name = self.rng.choice(["a", "a", "b", "sub/a", "c.tmp"]).unwrap();
        self.project.join(format!("in{index}/{name}"))
    }

    /// Few contents and names, so that earlier states often come back. A step may fail, as when
    /// it renames what is not there.
    fn edit(&mut self) {
        let file = self.any_source();
        let other = self.any_source();
        let text = self.rng.u8(..3).to_string();
        let library = self.rng.choice(["lib1", "lib2"]).unwrap();
        let index = self.any_index();
        let sub = self.project.join(format!("in{index}/sub"));
        let output = self.project.join(format!("out{index}"));
        let kind = self.rng.u8(..11);
        self.history.push(format!("edit {kind}: {file:?} {other:?} {text} {library} {index}"));
        let _ = match kind {
            0..=2 => {
                fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text))
            }
            3 => fs::metadata(&file).and_then(|status| {
                fs::write(&file, text)?;
                fs::File::open(&file)?.set_modified(status.modified()?)
            }),
            4 => fs::remove_file(file),
            5 => fs::rename(file, other),
            6 => {
                let _ = fs::remove_dir_all(&sub);
                symlink(format!("../{library}"), sub)
            }
            7 => fs::write(self.project.join(library).join("a"), text),
            8 => fs::read(&file).and_then(|same| fs::write(file, same)),
            9 => fs::write(output.join(self.rng.choice(["all", "extra"]).unwrap()), text),
            _ => fs::remove_dir_all(output),
        };
    }

    /// Makes a command stale, and runs the graph until that command is held before its reading.
    fn start_and_hold(&mut self, index: usize) -> Running {
        fs::write(self.project.join(format!("in{index}/kept")), self.rng.u64(..).to_string())
            .unwrap();
        for hold in ["before", "after"] {
            self.sandbox.write(self.sandbox.home().join(format!("{hold}{index}")), "");
        }
        let running = self.start(&["all"]);
        running.wait_for_stdout(&format!("at before{index}"));
        running
    }

    fn release(&self, hold: &str, index: usize) {
        fs::remove_file(self.sandbox.home().join(format!("{hold}{index}"))).unwrap();
    }

    fn act(&mut self) {
        let index = self.any_index();
        let kind = self.rng.u8(..13);
        self.history.push(format!("act {kind} on n{index}"));
        match kind {
            0 => _ = self.variables.insert(format!("V{index}"), self.rng.u8(..2).to_string()),
            1 => _ = self.succeed(self.start(&[&format!("n{index}")])),
            2 => {
                // Long enough for the files' times to be believed.
                self.succeed(self.start(&["all"]));
                std::thread::sleep(Duration::from_millis(30));
                self.succeed(self.start(&["all"]));
            }
            3 => {
                let running = self.start_and_hold(index);
                let file = self.project.join(format!("in{index}/kept"));
                let original = fs::read(&file).unwrap();
                fs::write(&file, "for a moment").unwrap();
                self.release("before", index);
                running.wait_for_stdout(&format!("at after{index}"));
                fs::write(&file, original).unwrap();
                self.release("after", index);
                self.succeed(running);
            }
            4 => {
                let first = self.start_and_hold(index);
                if self.rng.bool() {
                    fs::write(self.project.join(format!("in{index}/kept")), "meanwhile").unwrap();
                }
                let second = self.start(&[&format!("n{index}")]);
                second.wait_for_stderr("waiting for another run");
                ["before", "after"].iter().for_each(|hold| self.release(hold, index));
                [first, second].into_iter().for_each(|running| _ = self.succeed(running));
            }
            5 => {
                let running = self.start_and_hold(index);
                running.signal(Signal::KILL);
                // The streams end only once the script has.
                assert_eq!(running.finish().status, -9);
                ["before", "after"].iter().for_each(|hold| self.release(hold, index));
            }
            6 | 7 => {
                let branch = self.rng.u8(..2);
                self.switch_to(branch);
            }
            8 => {
                self.project = self.copy_to(&format!("clone{}", self.history.len()));
                self.shell("rm -rf out*");
            }
            _ => self.edit(),
        }
    }

    /// Replaces every source with a new file, as a checkout does, and leaves the outputs. A branch
    /// starts from the present.
    fn switch_to(&self, branch: u8) {
        self.shell(&format!(
            r#"b="$HOME/branch{branch}"; [ -d "$b" ] || {{ mkdir "$b"; cp -a in[0-9] lib? "$b"; }}
            rm -rf in[0-9] lib?; cp -RP "$b"/* ."#
        ));
    }

    fn shell(&self, script: &str) {
        self.succeed(Running::start(self.command("sh", &["-ec", script])));
    }

    fn outputs(&self, project: &Path) -> BTreeMap<PathBuf, String> {
        let files = (0..self.count)
            .flat_map(|index| fs::read_dir(project.join(format!("out{index}"))).unwrap());
        let read = |path: PathBuf| {
            (path.strip_prefix(project).unwrap().into(), fs::read_to_string(path).unwrap())
        };
        files.map(|entry| read(entry.unwrap().path())).collect()
    }

    fn copy_to(&self, name: &str) -> PathBuf {
        let copy = self.sandbox.tmp().join(name);
        let _ = fs::remove_dir_all(&copy);
        self.succeed(Running::start(self.command("cp", &["-a", ".", copy.to_str().unwrap()])));
        copy
    }

    /// The forced run has a copy and a cache of its own, so that it mends nothing here.
    fn compare_with_a_forced_run(&self) {
        let copy = self.copy_to("forced");
        let mut forced = self.command(binary(), &["cmd", "all", "--ivk-force"]);
        forced.current_dir(&copy).env("XDG_CACHE_HOME", self.sandbox.tmp().join("cache"));
        self.succeed(Running::start(forced));
        assert_eq!(self.outputs(&self.project), self.outputs(&copy), "{:#?}", self.history);
    }

    fn is_stale(&self) -> bool {
        let forecast = self.succeed(self.start(&["all", "--ivk-dry-run"]));
        forecast.contains(": run,") || forecast.contains(": restore,")
    }
}

fn for_seeds(count: u64, play: impl Fn(World) + Sync) {
    let count = std::env::var("IVK_TEST_SEEDS").map_or(count, |text| text.parse().unwrap());
    std::thread::scope(|scope| {
        for first in 0..2 {
            let play = &play;
            scope.spawn(move || (first..count).step_by(2).for_each(|seed| play(World::new(seed))));
        }
    });
}

#[test]
fn a_run_leaves_the_same_files_as_a_forced_one() {
    let restores = AtomicUsize::new(0);
    for_seeds(8, |mut world| {
        world.switch_to(0);
        for _ in 0..8 {
            (0..world.rng.usize(1..4)).for_each(|_| world.act());
            let report = world.succeed(world.start(&["all", "--ivk-json"]));
            restores.fetch_add(report.matches(r#""restored""#).count(), Ordering::Relaxed);
            world.compare_with_a_forced_run();
            assert!(!world.is_stale(), "it would run again: {:#?}", world.history);
        }
    });
    assert!(restores.into_inner() > 0);
}

#[test]
fn a_watch_wakes_exactly_when_a_command_is_stale() {
    for_seeds(4, |mut world| {
        let program = binary();
        let words = ["-c", r#"exec "$0" cmd all -W >in0/../log 2>&1"#, program.to_str().unwrap()];
        world.sandbox.write("log", "");
        let watch = Running::start(world.command("sh", &words));
        let mut expected = 1;
        for _ in 0..20 {
            let runs = || world.sandbox.read("log").matches("Watching for changes").count();
            wait_until(&format!("run {expected}: {:#?}", world.history), || runs() >= expected);
            // A run that should not come has this long to show itself.
            std::thread::sleep(Duration::from_millis(60));
            assert_eq!(runs(), expected, "{:#?}\n{}", world.history, world.sandbox.read("log"));
            watch.signal(Signal::STOP);
            (0..world.rng.usize(1..3)).for_each(|_| world.edit());
            expected += usize::from(world.is_stale());
            watch.signal(Signal::CONT);
        }
        wait_until("the last run", || !world.is_stale());
        world.compare_with_a_forced_run();
    });
}
