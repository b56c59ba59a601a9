//! The built-in utilities, through `ivk sh`.

#[path = "../support/mod.rs"]
mod support;

mod compare;

mod awk;
mod awk_effects;
mod bytes;
mod corners;
mod diff;
mod filters;
mod grep;
mod sed;
mod sort;
mod streams;

mod archives;
mod attributes;
mod changing;
mod disks;
mod formats;
mod looking;
mod machine;
mod network;
mod nothing_lost;
mod processes;
mod server;
mod supervising;
mod trees;
