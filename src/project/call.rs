//! An entry of `needs` or `steps`.

use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// A command, and the inputs to run it with. Their `${NAME}` is not expanded yet.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    /// `name`, `@source name`, `@* name` for every sub-project that has it, or `@^ name` for those
    /// that this one uses.
    pub cmd: String,
    /// Its positionals.
    pub args: Vec<String>,
    /// Its flags, by their long names.
    pub flags: Vec<(String, String)>,
}

impl Call {
    pub(crate) fn has_inputs(&self) -> bool {
        !self.args.is_empty() || !self.flags.is_empty()
    }

    /// The inputs as a command line would have them, each after a space.
    pub(crate) fn inputs(&self) -> String {
        let flags = self.flags.iter().map(|(name, value)| format!(" --{name}={value}"));
        flags.chain(self.args.iter().map(|arg| format!(" {arg}"))).collect()
    }
}

impl From<&str> for Call {
    fn from(cmd: &str) -> Self {
        Self { cmd: cmd.into(), ..Self::default() }
    }
}

impl Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.cmd, self.inputs())
    }
}

/// As an invowkfile would have it: a string, unless it has inputs.
impl Serialize for Call {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.has_inputs() {
            return serializer.serialize_str(&self.cmd);
        }
        let flags: BTreeMap<_, _> = self.flags.iter().cloned().collect();
        serde_json::json!({"cmd": self.cmd, "args": self.args, "flags": flags})
            .serialize(serializer)
    }
}
