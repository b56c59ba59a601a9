//! The user's directories, any of which may be unknown.

use std::env::var_os;
use std::path::PathBuf;

fn absolute(variable: &str) -> Option<PathBuf> {
    var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn xdg(variable: &str, under_home: &str) -> Option<PathBuf> {
    absolute(variable).or_else(|| Some(home()?.join(under_home)))
}

/// One kind of directory, by each system's custom.
fn customary(on_linux: (&str, &str), in_library: &str, on_windows: &str) -> Option<PathBuf> {
    match std::env::consts::OS {
        "macos" => Some(home()?.join("Library").join(in_library)),
        "windows" => absolute(on_windows),
        _ => xdg(on_linux.0, on_linux.1),
    }
}

pub fn home() -> Option<PathBuf> {
    absolute("USERPROFILE").filter(|_| cfg!(windows)).or_else(|| absolute("HOME"))
}

/// Where git and Podman have their settings, on every system.
pub fn xdg_config() -> Option<PathBuf> {
    xdg("XDG_CONFIG_HOME", ".config")
}

pub fn config() -> Option<PathBuf> {
    customary(("XDG_CONFIG_HOME", ".config"), "Application Support", "APPDATA")
}

pub fn data() -> Option<PathBuf> {
    customary(("XDG_DATA_HOME", ".local/share"), "Application Support", "LOCALAPPDATA")
}

pub fn cache() -> Option<PathBuf> {
    customary(("XDG_CACHE_HOME", ".cache"), "Caches", "LOCALAPPDATA")
}

pub fn state() -> Option<PathBuf> {
    customary(("XDG_STATE_HOME", ".local/state"), "Logs", "LOCALAPPDATA")
}

pub fn runtime() -> Option<PathBuf> {
    absolute("XDG_RUNTIME_DIR")
}

pub fn temp() -> PathBuf {
    absolute("TMPDIR")
        .unwrap_or_else(|| if cfg!(windows) { std::env::temp_dir() } else { "/tmp".into() })
}
