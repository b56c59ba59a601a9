//! All that one run of a script needs, and its way to a new process of our binary.

use super::limits::Limits;
use super::status::Rules;
use crate::error::{Context, Error, Result};
use crate::record::{Reader, Writer};
use crate::runtime::{Environment, PreparedCommand};
use crate::shell::files::Files;
use crate::shell::policy::Policy;
use crate::sys::os_str::OsStrExt;
use crate::sys::{self, stream};
use std::ffi::OsStr;
use std::io::Read;

/// The word after `ivk internal`.
pub const ROLE: &str = "lua";
/// The job goes through this descriptor: a command line would show the script to every user.
const CARRIER: u32 = 3;

pub struct Job {
    pub script: Vec<u8>,
    pub arguments: Vec<Vec<u8>>,
    /// Where `require` looks.
    pub base: Vec<u8>,
    pub limits: Limits,
    pub rules: Rules,
    pub utilities: bool,
    pub environment: Environment,
    pub files: Files,
}

impl Job {
    pub fn prepare(self) -> Result<PreparedCommand> {
        let mut record = Writer::default();
        record.text(&self.script).list(&self.arguments).text(&self.base);
        record.number(self.limits.instructions).number(self.limits.bytes);
        let Rules { is_strict, has_status, is_condition } = self.rules;
        record.number(is_strict).number(has_status).number(is_condition).number(self.utilities);
        record.text(self.files.directory());
        record.text(&self.files.policy().map(Policy::to_bytes).unwrap_or_default());
        let cannot = || "cannot start Lua";
        let binary = sys::own_binary().context(cannot)?;
        let mut command = PreparedCommand::new(binary, ["ivk", "internal", ROLE]);
        command.descriptors.push((CARRIER as i32, stream::holding(&record.0).context(cannot)?));
        command.directory = Some(OsStr::from_bytes(self.files.directory()).into());
        command.env = self.environment;
        Ok(command)
    }

    fn from_record(record: &[u8]) -> Option<Self> {
        let mut fields = Reader(record);
        Some(Self {
            script: fields.text()?.into(),
            arguments: fields.list()?,
            base: fields.text()?.into(),
            limits: Limits { instructions: fields.number()?, bytes: fields.number()? },
            rules: Rules {
                is_strict: fields.number()? != 0,
                has_status: fields.number()? != 0,
                is_condition: fields.number()? != 0,
            },
            utilities: fields.number()? != 0,
            environment: sys::process::own_variables().collect(),
            files: Files::current(Some(fields.text()?), Some(Policy::from_bytes(fields.text()?)?)),
        })
    }

    /// In the process that [`Self::prepare`] describes.
    pub fn receive() -> Result<Self> {
        let missing = || Error::new("the Lua script did not arrive");
        let mut inherited = stream::adopt_inherited(CARRIER);
        let (_, carrier) =
            inherited.pop_if(|(number, _)| *number == CARRIER).ok_or_else(missing)?;
        // The standard streams stay open.
        std::mem::forget(inherited);
        let mut record = Vec::new();
        std::fs::File::from(carrier)
            .read_to_end(&mut record)
            .context(|| "cannot read the script")?;
        Self::from_record(&record).ok_or_else(missing)
    }
}
