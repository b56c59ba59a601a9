//! Carries a script's policy into the `ivk tui` that it starts, which can read files and run
//! programs and must not become a way around the policy.

use super::Files;
use crate::hex::hex;
use crate::shell::policy::Policy;
use std::io;

const VARIABLE: &str = "IVK_TUI_POLICY";

impl Files {
    /// Puts the policy into a child's environment, in place of anything that the script put there.
    pub fn export_policy(&self, environment: &mut Vec<(Vec<u8>, Vec<u8>)>) {
        if let Some(policy) = self.policy() {
            environment.retain(|(name, _)| name != VARIABLE.as_bytes());
            environment.insert(0, (VARIABLE.into(), hex(&policy.to_bytes()).into()));
        }
    }

    /// The process's directory, under the policy that was exported, if one was.
    pub fn with_exported_policy() -> io::Result<Self> {
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let value = std::env::var_os(VARIABLE);
        let policy = value.as_ref().map(|digits| {
            let bytes: Option<Vec<_>> = digits.as_encoded_bytes().chunks(2).map(byte).collect();
            let policy = bytes.and_then(|bytes| Policy::from_bytes(&bytes));
            policy.ok_or_else(|| io::Error::other(format!("{VARIABLE} is malformed")))
        });
        Ok(Self::current(None, policy.transpose()?))
    }
}
