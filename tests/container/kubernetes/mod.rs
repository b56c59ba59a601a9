//! What only a cluster has. The tests of every engine run there too.

mod credentials;
mod failures;
mod images;
mod pods;

use crate::case::Case;
use crate::engines;
use crate::support::{self, Running};
use std::process::Command;

fn case(settings: &str) -> Option<Case> {
    Some(Case::new(engines::kubernetes()?, settings))
}

#[test]
fn the_committed_loaders_are_what_their_sources_assemble_to() {
    let Some(_) = support::program("llvm-mc") else { return };
    let mut check = Command::new(engines::script("assemble-loaders"));
    check.arg("--check");
    Running::start(check).finish().prints("");
}
