//! `ivk cmd`: naming, inputs, the environment, the host runtimes and their supervision.

#[path = "../support/mod.rs"]
mod support;

mod asking;
mod bare;
mod bundles;
mod environment;
mod fields;
mod inputs;
mod naming;
mod native;
mod pages;
mod projects;
mod scripts;
mod signals;
mod steps;
mod variables;
mod words;
