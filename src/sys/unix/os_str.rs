//! Words, variables and paths as bytes, and back.

pub use std::os::unix::ffi::{OsStrExt, OsStringExt};
