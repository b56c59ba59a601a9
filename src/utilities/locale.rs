//! What the call's `LC_ALL`, `LC_*` and `LANG` ask for, as far as it changes an answer.

use super::options::show;
use super::{Job, Result};
use crate::shell::utility::Stop;
use crate::sys::fs::Follow;

impl<'a> Job<'a> {
    fn locale(&self, category: &str) -> &'a [u8] {
        let named = |name| self.shell.variable(name).filter(|value| !value.is_empty());
        ["LC_ALL", category, "LANG"].into_iter().find_map(named).unwrap_or(b"C")
    }

    /// Whether characters are UTF-8 rather than bytes. Any other encoding is handed over.
    pub fn is_utf8(&self) -> Result<bool> {
        let name = self.locale("LC_CTYPE");
        let encoding = name.split(|byte| b".@".contains(byte)).nth(1).unwrap_or(name);
        if encoding.eq_ignore_ascii_case(b"UTF-8") || encoding.eq_ignore_ascii_case(b"utf8") {
            return Ok(true);
        }
        self.require_c_locale("LC_CTYPE").map(|()| false)
    }

    /// Hands the call over unless a category, such as `LC_COLLATE`, follows the rules of C.
    pub fn require_c_locale(&self, category: &str) -> Result {
        let name = self.locale(category);
        if matches!(name, b"C" | b"POSIX" | [b'C', b'.', ..]) || !self.has_locale(name) {
            return Ok(());
        }
        Err(Stop::Unsupported(format!("{category} of locale {} (set LC_ALL=C)", show(name))))
    }

    /// Hands the call over unless fractions are written with a point.
    pub fn require_decimal_point(&self) -> Result {
        match self.locale("LC_NUMERIC").get(..5) {
            Some(b"en_US" | b"en_GB") => Ok(()),
            _ => self.require_c_locale("LC_NUMERIC"),
        }
    }

    pub fn has_posix_messages(&self) -> bool {
        matches!(self.locale("LC_MESSAGES"), b"C" | b"POSIX")
    }

    pub fn has_posix_times(&self) -> bool {
        matches!(self.locale("LC_TIME"), b"C" | b"POSIX")
    }

    /// A locale whose data is absent, or outside the policy's roots, is C to any program.
    fn has_locale(&self, name: &[u8]) -> bool {
        let language = name.split(|&byte| byte == b'.').next().unwrap_or(name);
        let exists = |parts: &[&[u8]]| self.files.status(&parts.concat(), Follow::Yes).is_ok();
        let directory = b"/usr/lib/locale/";
        self.shell.variable("LOCPATH").is_some()
            || exists(&[directory, b"locale-archive"])
            || exists(&[directory, language, b".utf8"])
            || exists(&[directory, name])
    }
}
