//! The choices that the configuration holds and a lower module acts on: engine and colours.

use crate::error::{Error, Result};
use std::fmt;

/// The make of a container engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EngineKind {
    /// Docker, or anything else that speaks its API.
    Docker,
    /// Podman, through its Docker-compatible API.
    Podman,
}

impl fmt::Display for EngineKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        })
    }
}

/// What `container_engine`, `IVK_ENGINE` or `--ivk-engine` says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum EngineChoice {
    /// An engine of this kind, or failing that one of the other.
    Prefer(EngineKind),
    /// An engine of this kind.
    Only(EngineKind),
    /// The Docker or Podman at this `unix://`, `npipe://`, `tcp://` or `ssh://` address.
    At(String),
    /// The cluster of the kubeconfig, or the one that ivk runs in.
    Kubernetes,
}

impl EngineChoice {
    /// The words that are no address.
    pub(crate) const NAMES: [&str; 3] = ["podman", "docker", "kubernetes"];

    /// A name or an address. The address is checked when it is used.
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "docker" => Some(Self::Only(EngineKind::Docker)),
            "podman" => Some(Self::Only(EngineKind::Podman)),
            "kubernetes" => Some(Self::Kubernetes),
            _ => {
                let (scheme, rest) = text.split_once("://")?;
                let is_address = ["unix", "npipe", "tcp", "ssh"].contains(&scheme);
                (is_address && !rest.is_empty()).then(|| Self::At(text.into()))
            }
        }
    }

    /// As the config means it, where a kind is only a preference.
    pub(crate) fn parse_preference(text: &str) -> Option<Self> {
        Some(match Self::parse(text)? {
            Self::Only(kind) => Self::Prefer(kind),
            other => other,
        })
    }

    /// As [`Self::parse`], with an error that names the flag or variable.
    pub(crate) fn named_by(setting: &str, text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            let message =
                format!("invalid value `{text}` for {setting}: it takes {}", Self::accepted());
            Error::new(message).suggest(text, Self::NAMES)
        })
    }

    /// Completes "it takes".
    pub(crate) fn accepted() -> String {
        format!("{}, or an address such as ssh://HOST or tcp://HOST:PORT", Self::NAMES.join(", "))
    }
}

impl fmt::Display for EngineChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prefer(kind) | Self::Only(kind) => kind.fmt(out),
            Self::At(address) => out.write_str(address),
            Self::Kubernetes => out.write_str("kubernetes"),
        }
    }
}

/// The terminal's background, as `ui.color_scheme` gives it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ColorScheme {
    /// Follow `COLORFGBG` where the terminal sets it, else take the background for dark.
    #[default]
    Auto,
    /// Light text on a dark background.
    Dark,
    /// Dark text on a light background.
    Light,
}

impl ColorScheme {
    /// The scheme of this name: `auto`, `dark` or `light`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "auto" => Some(Self::Auto),
            "dark" => Some(Self::Dark),
            "light" => Some(Self::Light),
            _ => None,
        }
    }
}
