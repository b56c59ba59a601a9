//! The utilities that download, or ask about hosts.

pub mod curl;
mod destination;
pub mod getent;
pub mod hosts;
pub mod nc;
mod progress;
mod settings;
mod transfer;
pub mod wget;
mod wgetrc;
