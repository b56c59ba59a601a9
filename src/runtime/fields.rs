//! `${NAME}` in a command's `workdir`, `image` and `volumes`.

use super::ExecutionContext;
use super::environment::{expand::has_references, expand_field};
use crate::error::{Error, Result};
use crate::project::{Step, names};

impl ExecutionContext {
    pub(crate) fn has_unexpanded_fields(&self) -> bool {
        self.expandable_fields().any(has_references)
            || !self.runtime.container.unexpanded_volumes.is_empty()
    }

    pub(crate) fn expandable_fields(&self) -> impl Iterator<Item = &str> {
        let container = &self.runtime.container;
        let workdir = self.written_workdir().filter(|_| self.workdir.is_none());
        let volumes = container.unexpanded_volumes.iter().map(String::as_str);
        workdir.into_iter().chain(container.image.as_deref()).chain(volumes)
    }

    /// Puts the values in place, so that a runtime sees only those.
    pub(crate) fn expand_fields(&mut self) -> Result<()> {
        if !self.has_unexpanded_fields() {
            return Ok(());
        }
        // These are paths of the host, wherever the script runs.
        let mut host = self.clone();
        host.layout = None;
        if let Some(text) = self.written_workdir().filter(|_| self.workdir.is_none()) {
            host.workdir = Some(self.invowkfile.directory.clone());
            let workdir = expand_field(&host, text).map_err(|error| self.at_workdir(error))?;
            self.workdir = Some(workdir.into());
            host.workdir.clone_from(&self.workdir);
        }
        let text_of = |text: &str| {
            let value = expand_field(&host, text)?.into_string();
            value.map_err(|_| Error::new(format!("`{text}` does not expand to UTF-8")))
        };
        if let Some(text) = &host.runtime.container.image {
            let checked = |image: String| match self.env_cache.stands_in(image.as_ref()) {
                false if !names::is_image(&image) => {
                    Err(Error::new(format!("`{text}` gives `{image}`, which is no image's name")))
                }
                _ => Ok(image),
            };
            let image = text_of(text).and_then(checked);
            self.runtime.container.image =
                Some(image.map_err(|error| self.at_entry("image", error))?);
        }
        for text in std::mem::take(&mut self.runtime.container.unexpanded_volumes) {
            let expanded = text_of(&text).map_err(|error| self.at_entry("volumes", error))?;
            if !self.env_cache.stands_in(expanded.as_ref()) {
                let volume = expanded.parse().map_err(|error| self.at_entry("volumes", error))?;
                self.runtime.container.volumes.push(volume);
            }
        }
        Ok(())
    }

    fn at_workdir(&self, error: Error) -> Error {
        let way = [Step::Field("workdir")];
        match (&self.implementation.workdir, &self.command.workdir) {
            (Some(_), _) => self.at_implementation(&way, error),
            (None, Some(_)) => self.at_command(&way, error),
            (None, None) => self.invowkfile.at_root(&way, error),
        }
    }

    fn at_entry(&self, field: &str, error: Error) -> Error {
        let entries = &self.implementation.runtimes;
        let position = entries.iter().position(|entry| entry.name == self.runtime.name);
        let way = [Step::Field("runtimes"), Step::Item(position.unwrap_or(0)), Step::Field(field)];
        self.at_implementation(&way, error)
    }
}
