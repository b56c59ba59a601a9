//! The fields of a `container` entry that Docker's own options stand behind.

use super::Reader;
use crate::cue::Field;
use crate::error::Error;
use crate::project::{ContainerConfig, cache, names};

const NAME_LIMIT: usize = 256;
const VALUE_LIMIT: usize = 32 << 10;

impl<'a> Reader<'a> {
    pub(super) fn docker_option(&mut self, field: Field<'a>, container: &mut ContainerConfig) {
        let (setting, check): (_, fn(&str) -> _) = match field.name {
            "user" => (&mut container.user, check_user),
            "network" => (&mut container.network, check_network),
            "platform" => (&mut container.platform, check_platform),
            "target" => (&mut container.target, check_stage),
            "cpu" => return container.cpu = self.cpu(field),
            "memory" => return container.memory = self.memory(field),
            _ => return self.build_args(field, container),
        };
        let text = self.checked(field, NAME_LIMIT, check);
        *setting = Some(self.own(text));
    }

    /// A number of processors, or as Kubernetes writes thousandths: `500m`.
    fn cpu(&mut self, field: Field<'a>) -> Option<u64> {
        let text = field.value.text();
        let (number, scale) = text.strip_suffix('m').map_or((text, 1000.0), |number| (number, 1.0));
        let thousandths = number.parse::<f64>().ok().map(|number| (number * scale).round());
        let thousandths = thousandths.filter(|it| (10.0..=4_096_000.0).contains(it));
        if thousandths.is_none() {
            self.refuse(
                field,
                format_args!(
                    "must be a number of processors from 0.01 to 4096, such as 2 or \"500m\""
                ),
            );
        }
        thousandths.map(|it| it as u64)
    }

    /// Docker starts no container with less.
    fn memory(&mut self, field: Field<'a>) -> Option<u64> {
        let size = cache::parse_size(self.string(field, NAME_LIMIT)?).ok();
        let size = size.filter(|size| (6 << 20..1 << 50).contains(size));
        if size.is_none() {
            self.refuse(
                field,
                format_args!("must be a size of at least 6 MiB, such as \"512Mi\" or \"2GB\""),
            );
        }
        size
    }

    fn build_args(&mut self, of: Field<'a>, container: &mut ContainerConfig) {
        for field in self.fields(of) {
            self.require_shape(field.name, field.offset, "build_args", &names::VARIABLE);
            let value = self.string(field, VALUE_LIMIT).unwrap_or_default();
            if self.keeps() {
                container.build_args.insert(field.name.into(), value.into());
            }
        }
    }

    /// Refuses the fields that the others leave without effect.
    pub(super) fn check_docker_options(&mut self, entry: Field<'a>) {
        for name in ["build_args", "target"] {
            if let Some(value) =
                entry.value.get(name).filter(|_| entry.value.get("image").is_some())
            {
                let error = Error::new(format!("`{name}` has no effect without `containerfile`"));
                self.report(value.offset(), error);
            }
        }
        if let Some(network) = entry.value.get("network")
            && !ContainerConfig::is_own_network(network.text())
            && let Some(ports) = entry.value.get("ports").filter(|it| it.items().next().is_some())
        {
            let message = format!("`ports` has no effect on the network `{}`", network.text());
            self.report(ports.offset(), Error::new(message));
        }
    }
}

fn is_word(text: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    !text.is_empty() && !text.starts_with(['-', '.']) && text.chars().all(fits)
}

fn check_user(text: &str) -> Result<(), &'static str> {
    let fits = text.splitn(2, ':').all(is_word);
    fits.then_some(()).ok_or("must be `caller`, or USER or USER:GROUP by name or number")
}

fn check_network(text: &str) -> Result<(), &'static str> {
    let fits = is_word(text.strip_prefix("container:").unwrap_or(text));
    fits.then_some(()).ok_or("must be a network's name, `host`, `none` or `container:NAME`")
}

fn check_platform(text: &str) -> Result<(), &'static str> {
    let fits = text.strip_prefix("linux/").is_some_and(|rest| rest.splitn(2, '/').all(is_word));
    fits.then_some(()).ok_or("must be linux/ARCHITECTURE, such as linux/arm64 or linux/arm/v7")
}

fn check_stage(text: &str) -> Result<(), &'static str> {
    is_word(text).then_some(()).ok_or("must be the name of a stage")
}
