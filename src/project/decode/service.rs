//! A command's `service`.

use super::Reader;
use crate::cue::{Field, Kind, Value};
use crate::error::Error;
use crate::project::{ReadyCheck, ScriptBody, Service, TimeSpan};
use std::time::Duration;

const FIELDS: [&str; 3] = ["ready", "port", "timeout"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

impl<'a> Reader<'a> {
    pub(super) fn service(&mut self, command: Field<'a>, of: Field<'a>) -> Option<Service> {
        let mut checks = Vec::new();
        let mut timeout = None;
        let mut has_unknown_field = false;
        for field in self.fields(of) {
            match field.name {
                "ready" => checks.push(ReadyCheck::Script(self.script(field, ScriptBody::Inline))),
                "port" => checks.push(ReadyCheck::Port(self.port_number(field))),
                "timeout" => timeout = Some(self.duration(field)),
                _ => {
                    has_unknown_field = true;
                    self.unknown(field, &FIELDS);
                }
            }
        }
        if checks.len() != 1 && !has_unknown_field && of.value.kind() == Kind::Struct {
            let error = Error::new("`service` needs exactly one of `ready` and `port`");
            self.report(of.value.offset(), error.hint("`ready: \"true\"` waits for nothing"));
        }
        self.refuse_results(command);
        let usual = || TimeSpan { length: DEFAULT_TIMEOUT, text: self.own("60s") };
        let service = Service { ready: checks.pop()?, timeout: timeout.unwrap_or_else(usual) };
        self.keeps().then_some(service)
    }

    fn port_number(&mut self, field: Field<'a>) -> u16 {
        let port = field.value.as_i64().and_then(|number| u16::try_from(number).ok());
        port.filter(|&port| port > 0).unwrap_or_else(|| {
            self.refuse(field, format_args!("must be a whole number from 1 to 65535"));
            1
        })
    }

    /// A service never succeeds, so it leaves nothing to keep.
    fn refuse_results(&mut self, command: Field<'a>) {
        for field in command.value.fields() {
            let is_set = match field.name {
                "outputs" => field.value.items().next().is_some(),
                "cache" => field.value.as_bool() == Some(true),
                _ => false,
            };
            if is_set {
                let error = Error::new(format!("a service cannot have `{}`", field.name));
                self.report(field.offset, error.hint("it runs every time, and does not end"));
            }
        }
    }

    /// Whether this command or implementation may leave its script to an image's entrypoint.
    pub(super) fn may_run_entrypoint(&self, holder: Value<'a>) -> bool {
        let is_container = |entry: Value<'_>| {
            entry.get("name").and_then(|name| name.as_str()) == Some("container")
        };
        self.command.is_some_and(|command| command.get("service").is_some())
            && holder.get("runtimes").is_some_and(|list| list.items().all(is_container))
    }
}
