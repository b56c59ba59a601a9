//! Users and groups that only a name service knows, such as LDAP. A static binary cannot ask it,
//! so the call goes to the host's program before it has any effect.

use super::fs::describe::quoted;
use super::options::{number, show, usage};
use super::{Job, Result};
use crate::shell::utility::Stop;
use crate::sys::users::{self, Accounts};

impl Job<'_> {
    /// The end of a call that needs a name which the files lack.
    pub fn unknown_account(&self, message: String) -> Stop {
        if self.can_defer_to_host() { needs_name_service() } else { usage(message) }
    }

    /// The id that a typed name or number stands for.
    pub fn account_id(&self, accounts: &Accounts, word: &[u8]) -> Result<u32> {
        let unknown = || self.unknown_account(format!("unknown name '{}'", show(word)));
        accounts.id_of(word).ok_or_else(unknown)
    }

    /// For a call that shows the names of owners whom it has yet to meet.
    pub fn defer_to_name_service(&self) -> Result {
        if self.has_name_service() && self.can_defer_to_host() {
            return Err(needs_name_service());
        }
        Ok(())
    }

    /// For a call that acts on an id's having no name. It is refused rather than guessed.
    pub fn require_all_accounts(&self) -> Result {
        if self.can_defer_to_host() || self.has_name_service() {
            return Err(needs_name_service());
        }
        Ok(())
    }

    /// For a call that cannot be handed over: the host's `getent` looks up one name.
    pub fn ask_name_service(&mut self, database: &str, name: &[u8]) -> Result<Option<u32>> {
        if !self.has_name_service() {
            return Ok(None);
        }
        let getent = self.files.find_program(b"getent", self.shell.variable("PATH")).found();
        let ask = |getent: Vec<u8>| {
            let words = [&getent, &b"--"[..], database.as_bytes(), name];
            self.output_of(&words.map(quoted).join(&b' '))
        };
        match getent.map(ask).transpose()? {
            Some((0, entry)) => Ok(entry.split(|&byte| byte == b':').nth(2).and_then(number)),
            Some((2, _)) => Ok(None),
            _ => Err(usage(format!(
                "cannot look up '{}' without the host's getent; use --numeric-owner or --no-same-owner",
                show(name)
            ))),
        }
    }

    /// A preloaded library, such as nss_wrapper, can be one.
    fn has_name_service(&self) -> bool {
        self.shell.variable("LD_PRELOAD").is_some_and(|list| !list.is_empty())
            || users::has_name_service()
    }
}

pub fn needs_name_service() -> Stop {
    Stop::Unsupported("name service".into())
}
