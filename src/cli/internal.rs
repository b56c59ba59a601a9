//! `ivk internal ROLE`: the processes that ivk starts for itself. They are no public interface.

use super::arguments::Arguments;
use super::table::{Action, Subcommand};
use crate::error::{Error, Result};
use crate::run::depends;

pub const SUBCOMMAND: Subcommand = Subcommand::new("internal", "", Action::Raw(run));

fn run(arguments: &Arguments) -> Result<u8> {
    let (role, rest) =
        arguments.operands.split_first().ok_or_else(|| Error::new("no internal role named"))?;
    match role.to_str().unwrap_or_default() {
        "label" => crate::run::label_stdin(rest),
        "subshell" => super::sh::subshell(rest),
        "probe" => depends::probe(rest),
        "check-cmd" => {
            let name = rest.join(" ".as_ref());
            let here = super::absolute(".")?;
            let config = super::load_config(arguments)?;
            depends::check_command(&here, &config, &name.to_string_lossy()).map(|()| 0)
        }
        name => match crate::runtime::helper_role(name) {
            Some(act) => act(rest),
            None => Err(Error::new(format!("unknown internal role `{}`", role.display()))),
        },
    }
}
