//! Decides who gives a run's files to the caller: the helper if it is root, and otherwise we.
//!
//! We look for them from outside, and if we may not change what we find, root is asked to from
//! inside.

use super::connection::{ANSWER_TIMEOUT, Connection};
use super::{mounts, plain};
use crate::agent::message::{self, Fingerprint, Hello, Request};
use crate::agent::ownership::{Handover, Owner, Remainder};
use crate::agent::places;
use crate::engine::{Client, Engine, Exec};
use crate::runtime::{ExecutionContext, IoContext};
use crate::sys::os_str::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

pub struct Reclaim {
    engine: Arc<Engine>,
    container: String,
    workspace: PathBuf,
    handover: Handover,
    inside: Inside,
    /// For the warnings.
    io: IoContext,
}

/// What root in the container can do for us.
enum Inside {
    /// Run our helper, with the users as the container knows them.
    Helper { caller: Owner, script_user: u32 },
    /// Run the image's `chown` with this word.
    Chown(String),
    /// The caller has no id there.
    Nothing,
}

/// Puts the duty into the request, or gives what is to be done after the run.
pub fn arrange(
    request: &mut Request,
    connection: &Connection,
    context: &ExecutionContext,
    engine: &Arc<Engine>,
) -> Option<Reclaim> {
    let workspace = context.invowkfile.workspace();
    let caller = Owner::caller();
    let outside = Fingerprint::of(workspace).unwrap_or_default().owner;
    let inside = match &connection.hello {
        Some(hello) => match Owner::caller_inside(outside, hello.workspace.owner) {
            Some(caller) if hello.user == caller.user => return None,
            Some(caller) if hello.user == 0 => {
                request.owner = Some(caller);
                request.excluded = mounts::volumes_in_workspace(context);
                return None;
            }
            Some(caller) => Inside::Helper { caller, script_user: hello.user },
            None => Inside::Nothing,
        },
        None if outside.user == caller.user => Inside::Chown("$(stat -c %u:%g .)".into()),
        None => Inside::Chown(format!("{}:{}", caller.user, caller.group)),
    };
    let script_user = connection.hello.as_ref().map_or(0, |hello: &Hello| hello.outer_user);
    let excluded = mounts::volumes_in_workspace(context);
    Some(Reclaim {
        engine: Arc::clone(engine),
        container: connection.container.clone(),
        workspace: workspace.clone(),
        handover: Handover::begin(workspace, caller, script_user, excluded),
        inside,
        io: context.io.clone(),
    })
}

impl Reclaim {
    pub fn run(mut self) {
        let mut left = self.handover.chown_new_files(&self.workspace);
        if left != Remainder::default()
            && let Ok(client) = self.engine.client(None)
        {
            left = self.ask_root(&client.unstoppable(ANSWER_TIMEOUT), left);
        }
        self.io.note(&left.warnings());
    }

    fn ask_root(&mut self, client: &Client, mut left: Remainder) -> Remainder {
        if matches!(self.inside, Inside::Chown(_)) && !left.doubtful.is_empty() {
            self.handover.script_user = self.ask_for_user(client).unwrap_or(0);
            left = self.handover.chown_new_files(&self.workspace);
        }
        let mut tried = Vec::new();
        // A directory that was closed to us shows what it holds only once it is ours.
        while left.refused != tried && !left.refused.is_empty() {
            if let Some((command, input)) = self.command(&left.refused) {
                let exec = Exec { command, as_root: true, ..Exec::default() };
                let _ = plain::run(client, &self.container, &exec, &input);
            }
            tried = left.refused;
            left = self.handover.chown_new_files(&self.workspace);
        }
        left
    }

    /// Without a helper it takes an exec, and root is the usual answer.
    fn ask_for_user(&self, client: &Client) -> Option<u32> {
        let exec = Exec { command: plain::shell("id -u"), ..Exec::default() };
        plain::run(client, &self.container, &exec, b"").ok()?.trim().parse().ok()
    }

    fn command(&self, paths: &[PathBuf]) -> Option<(Vec<String>, Vec<u8>)> {
        match &self.inside {
            &Inside::Helper { caller, script_user } => {
                let handover = Handover { owner: caller, script_user, ..self.handover.clone() };
                Some((places::role("container-reclaim", &[]), message::encode_handover(&handover)))
            }
            Inside::Chown(owner) => {
                let script = format!("cd {} && xargs -0 chown -h -- {owner}", places::WORKSPACE);
                let names: Vec<_> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
                Some((plain::shell(&script), names.join(&0)))
            }
            Inside::Nothing => None,
        }
    }
}
