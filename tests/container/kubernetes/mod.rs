//! What only a cluster has. The tests of every engine run there too.

mod credentials;
mod failures;
mod pods;

use crate::case::Case;
use crate::engines;

fn case(settings: &str) -> Option<Case> {
    Some(Case::new(engines::kubernetes()?, settings))
}
