//! Runs one script many times and captures its output, through the library or through `sh -c`.
//!
//! usage: bench-library native|virtual|spawn COUNT SCRIPT

use ivk::project::{Command, Config, Implementation, Platform, RuntimeConfig, Script};
use ivk::runtime::{ExecutionContext, Registry, RuntimeChoice};
use std::io::Write;
use std::sync::Arc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [way, count, script] = &words[..] else {
        return Err("expected a way, a count and a script".into());
    };
    let mut implementation = Implementation::default();
    implementation.script = Script::inline(script);
    implementation.runtimes = vec![RuntimeConfig::named(way)];
    implementation.platforms = vec![Platform::default()];
    let mut command = Command::default();
    command.implementations = vec![implementation];
    let command = Arc::new(command);
    let file = Arc::new(ivk::project::Invowkfile::load("invowkfile.cue")?);
    let (registry, mut output) = (Registry::standard(&Config::default()), Vec::new());
    for _ in 0..count.parse()? {
        output = if way == "spawn" {
            std::process::Command::new("/bin/sh").args(["-c", script]).output()?.stdout
        } else {
            let context =
                ExecutionContext::for_command(&file, Arc::clone(&command), RuntimeChoice::Default)?;
            registry.execute_capture(&context)?.stdout
        };
    }
    Ok(std::io::stdout().write_all(&output)?)
}
