//! The utilities that download.

pub mod curl;
mod destination;
mod progress;
mod settings;
mod transfer;
pub mod wget;
mod wgetrc;
