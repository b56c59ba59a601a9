//! What ivk draws: colours, prompts, and the server and client that carry a prompt from a script
//! to the ivk that holds the terminal.

mod client;
mod connection;
mod keys;
mod local;
mod palette;
mod protocol;
pub mod render;
mod screen;
mod server;
mod session;
mod spinner;
mod style;
pub mod text;
mod widgets;

pub use crate::choices::ColorScheme;
pub use client::Client;
pub use local::{ask, ask_to_filter};
pub use palette::{Palette, Role};
pub use protocol::{Answer, Options};
pub use server::PromptServer;
pub use spinner::{SPINNER_NAMES, Spinner};
pub use widgets::Items;

/// Holds the prompt server's URL.
pub const ADDRESS_VARIABLE: &str = "INVOWK_TUI_ADDR";
/// Holds the secret that the prompt server asks for.
pub const TOKEN_VARIABLE: &str = "INVOWK_TUI_TOKEN";
/// In a container, holds the path of a unix socket that reaches the prompt server.
pub const SOCKET_VARIABLE: &str = "IVK_TUI_SOCKET";
