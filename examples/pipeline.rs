//! Runs a command with its needs, checks and clean-up: `cargo run --example pipeline`.

use ivk::project::{Config, Project};
use ivk::run::{Event, Request, Runner};
use ivk::runtime::{Cancel, Registry};

fn main() -> ivk::Result<()> {
    ivk::serve_as_ivk();

    let config = Config::default();
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello");
    let project = Project::discover(directory.as_ref(), &config)?;
    let registry = Registry::standard(&config);

    let mut runner = Runner::new(&project, &registry);
    runner.on_event = &|event| {
        if let Event::Ended(step, report) = event {
            println!("{}: {}", step.label(), report.state().name());
        }
    };
    let plan = runner.plan("hello", &Request::default())?;
    let summary = runner.run(&plan, &Cancel::new())?;
    println!("exit {}", summary.status);
    Ok(())
}
