//! The few colours that ivk uses, by meaning, and whether a stream gets any.

use crate::choices::ColorScheme;
use crate::sys::handle::AsHandle;
use crate::sys::terminal::is_terminal;
use std::env;
use std::fmt::Display;

use super::style::{Attribute, Color, Painted, Style};

/// What a piece of text is, which decides how it looks.
#[derive(Debug, Clone, Copy)]
pub enum Role {
    Error,
    Warning,
    Success,
    Heading,
    /// A command, flag or path that the user can type.
    Name,
    /// What has the focus.
    Accent,
    Muted,
}

/// Styles for one output stream.
#[derive(Debug, Clone, Copy)]
pub struct Palette {
    colored: bool,
    light: bool,
}

impl Palette {
    pub const PLAIN: Self = Self { colored: false, light: false };

    /// Colours for a terminal, unless the user has switched them off; else plain text.
    pub fn of(stream: impl AsHandle, scheme: ColorScheme) -> Self {
        let forced = env::var_os("CLICOLOR_FORCE").is_some_and(|v| !v.is_empty() && v != "0");
        let capable =
            || is_terminal(stream.as_handle()) && env::var_os("TERM").is_none_or(|t| t != "dumb");
        if forced || capable() { Self::unless_declined(scheme) } else { Self::PLAIN }
    }

    /// Colours for any stream, unless `NO_COLOR` is set.
    pub fn unless_declined(scheme: ColorScheme) -> Self {
        let colored = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { colored, light: is_light(scheme) }
    }

    pub fn is_colored(self) -> bool {
        self.colored
    }

    pub fn paint<T: Display>(self, role: Role, text: T) -> Painted<T> {
        self.style(role).paint(text)
    }

    /// Text on a background a little off the terminal's own: a button, a piece of code.
    pub(super) fn surface(self) -> Style {
        let (text, background) = if self.light { (236, 254) } else { (252, 237) };
        let color = |index| self.colored.then_some(Color::Indexed(index));
        Style::colored(color(text), color(background))
    }

    pub(super) fn style(self, role: Role) -> Style {
        if !self.colored {
            return Style::PLAIN;
        }
        let (on_dark, on_light) = match role {
            Role::Error => (203, 160),
            Role::Warning => (214, 130),
            Role::Success => (42, 28),
            Role::Heading => (105, 56),
            Role::Name => (39, 25),
            Role::Accent => (212, 162),
            Role::Muted => (244, 242),
        };
        let color = Color::Indexed(if self.light { on_light } else { on_dark });
        let style = Style::colored(Some(color), None);
        match role {
            Role::Error | Role::Warning | Role::Heading => style.with(Attribute::Bold),
            _ => style,
        }
    }
}

/// Asking the terminal itself would cost a round trip, and swallow keys typed ahead.
fn is_light(scheme: ColorScheme) -> bool {
    let reported = |colors: String| matches!(colors.rsplit(';').next(), Some("7" | "15"));
    match scheme {
        ColorScheme::Auto => env::var("COLORFGBG").is_ok_and(reported),
        ColorScheme::Dark => false,
        ColorScheme::Light => true,
    }
}
