//! What a script gets done by calling `ivk` counts among its inputs, since skipping it skips that.

use super::record::Calls;
use super::{Doubt, Freshness, output_states, states};
use crate::run::inputs::{self, Files, Look, Sha256};
use crate::runtime::ExecutionContext;
use crate::runtime::environment::expand::has_references;
use std::sync::Arc;

impl Freshness<'_> {
    pub(super) fn digest_of_calls(&self, caller: &ExecutionContext) -> Result<Calls, Doubt> {
        let callees = inputs::callees(self.runner.project, caller);
        let mut scripts = callees.iter().chain([caller]);
        if scripts.any(|script| inputs::may_call_elsewhere(self.runner.project, script)) {
            return Err("it may call ivk in another project".into());
        }
        // They are here too, since this is read anew after a run and for a recheck.
        let used = self.digest_of_used(&caller.invowkfile, &caller.command)?;
        if callees.is_empty() {
            return Ok(Calls { inputs: used.unwrap_or_default(), ..Calls::default() });
        }
        if let Some(callee) = callees.iter().find(|callee| depends_on_its_call(callee, caller)) {
            let name = callee.invowkfile.qualified(&callee.command.name);
            return Err(format!("it calls `{name}`, whose variables are known only then"));
        }
        let files: Result<Vec<_>, _> = callees.iter().chain([caller]).map(Files::of).collect();
        let files = files.map_err(|error| error.to_string())?;
        let is_source =
            |look: &Look| look.is_file() && !files.iter().any(|it| it.outputs.covers(&look.path));
        let stop = self.stop_on_signal();
        let root = inputs::bytes(caller.invowkfile.workspace());
        let (mut read, mut made) = (Vec::from_iter(used), Vec::new());
        for (callee, files) in callees.iter().zip(&files) {
            let sources =
                states(&files.scan_sources(&self.scanner, &stop), &is_source, &[], &stop)?;
            let outputs = output_states(&files.scan_outputs(&self.scanner, &stop), &[], &stop)?;
            read.push(self.definition(callee)?);
            read.extend(self.digest_of_used(&callee.invowkfile, &callee.command)?);
            read.push(inputs::portable_digest(&sources, root));
            made.push(inputs::portable_digest(&outputs, root));
        }
        Ok(Calls { inputs: Sha256::of(read), outputs: Sha256::of(made) })
    }
}

/// Whether the call's flags or variables may decide its files, or a script that the caller does not
/// run decides a variable.
fn depends_on_its_call(callee: &ExecutionContext, caller: &ExecutionContext) -> bool {
    let command = &callee.command;
    let shared_levels = usize::from(Arc::ptr_eq(&callee.invowkfile, &caller.invowkfile));
    callee.declared_workdir().is_some_and(|workdir| has_references(&workdir.to_string_lossy()))
        || command.sources.iter().chain(&command.outputs).any(|glob| has_references(glob))
        || callee.env_levels()[shared_levels..].iter().any(|level| !level.scripts.is_empty())
}
