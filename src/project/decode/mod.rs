//! From CUE values to the typed model, with every rule of the format.
//!
//! There is one decoder and it runs in two ways. A bad file must run nothing, so each start
//! checks every command, keeping no string and no list: that allocates nothing. The few commands
//! that are then asked for are decoded again, this time to keep.

mod call;
mod command;
mod config;
mod container;
mod depends_on;
mod parameter;
mod reader;
mod runtime;
mod script;
mod service;
mod values;

pub(super) use config::COLOR_SCHEMES;
pub(super) use reader::{Reader, not_blank};
