//! The embedded POSIX shell. It uses std and `sys` only, and knows nothing of invowkfiles.

mod builtins;
pub mod characters;
mod exec;
mod expand;
pub mod files;
mod invocation;
mod io;
pub mod line;
pub mod outline;
pub mod pattern;
pub mod policy;
mod startup;
mod state;
mod syntax;
pub mod utility;

pub use builtins::format::Directive;
pub(crate) use builtins::is_builtin;
#[cfg(feature = "lua")]
pub use exec::CommandOutcome;
pub use exec::{record_script, resume};
pub use invocation::{
    Invocation, is_program, parse_options, program_names, run_as_program, run_as_sh,
};
pub use state::OnLingering;
pub use state::computed::bash_banner;
pub use state::options::Options;
pub(crate) use syntax::name_length;
pub use syntax::shebang;
pub use syntax::{Reads, check, reads_arguments, saved};
