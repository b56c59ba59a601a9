//! `ivk module`: making, listing, packing and installing modules.

mod dependencies;

use std::fs::{self, File};
use std::io::Cursor;
use std::time::Duration;

use super::arguments::Arguments;
use super::table::{Action, Flag, Subcommand, Takes};
use super::{absolute, load_config, output};
use crate::cue::quote;
use crate::error::{Context, Error, Result};
use crate::project::module::{self, MANIFEST, Module, SUFFIX, archive};
use crate::project::{INVOWKFILE, Origin, Project};
use crate::sys::temp::Temporary;
use crate::tui::Role;
use crate::web::{Client, Request};

pub const SUBCOMMAND: Subcommand = Subcommand::new(
    "module",
    "Create, share and fetch modules",
    Action::Group(&[
        Subcommand::new("create", "Create a module", Action::Run(create))
            .operands(Takes::Text("NAME"))
            .flags(&[
                Flag::new("path", Takes::Directory("DIR"), "Create it in this directory")
                    .short('p'),
                Flag::switch("scripts", "Add a directory for script files"),
                Flag::new("module-id", Takes::Text("ID"), "Use this id instead of NAME").short('g'),
                Flag::new("description", Takes::Text("TEXT"), "Describe the module").short('d'),
            ]),
        Subcommand::new("list", "List the modules that are found from here", Action::Run(list)),
        Subcommand::new("archive", "Pack a module into a ZIP file", Action::Run(pack))
            .operands(Takes::Directory("MODULE"))
            .flags(&[Flag::new("output", Takes::File("FILE"), "Write this file").short('o')]),
        Subcommand::new(
            "import",
            "Install a module from a ZIP file or an HTTPS URL",
            Action::Run(import),
        )
        .operands(Takes::File("SOURCE"))
        .flags(&[
            Flag::new("path", Takes::Directory("DIR"), "Install it here, not for every project")
                .short('p'),
            Flag::switch("overwrite", "Replace a module of the same name"),
        ]),
        dependencies::ADD,
        dependencies::REMOVE,
        dependencies::SYNC,
        dependencies::UPDATE,
        dependencies::TIDY,
        dependencies::VENDOR,
        dependencies::DEPS,
    ]),
)
.alias("mod");

fn create(arguments: &Arguments) -> Result<u8> {
    let name = arguments.operands[0].to_string_lossy();
    let id = arguments.text("module-id").unwrap_or_else(|| name.to_string());
    module::check_id(&name).and(module::check_id(&id))?;
    let parent = absolute(arguments.value("path").unwrap_or(".".as_ref()))?;
    let directory = parent.join(format!("{id}{SUFFIX}"));
    if directory.symlink_metadata().is_ok() {
        return Err(Error::new(format!("{} already exists", directory.display())));
    }
    let description =
        arguments.text("description").unwrap_or_else(|| format!("Commands from {name} module"));
    let manifest = format!(
        "module:      \"{id}\"\nversion:     \"1.0.0\"\ndescription: {}\n",
        quote(&description)
    );
    let commands = include_str!("../templates/module.cue").replace("NAME", &name);
    let mut files = vec![(MANIFEST, manifest), (INVOWKFILE, commands)];
    files.extend(arguments.is_on("scripts").then(|| ("scripts/.gitkeep", String::new())));

    let creating = || format!("cannot create {}", directory.display());
    let aside = fs::create_dir_all(&parent)
        .and_then(|()| Temporary::directory_in(&parent, ".ivk-create-"))
        .context(creating)?;
    let made = aside.path().join(format!("{id}{SUFFIX}"));
    for (name, text) in files {
        let path = made.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&made))
            .and_then(|()| fs::write(&path, text))
            .context(creating)?;
    }
    Module::load(&made)?;
    fs::rename(&made, &directory).context(creating)?;
    output::print(format!("Module created successfully: {id}\nPath: {}\n", directory.display()))
        .map(|()| 0)
}

fn list(arguments: &Arguments) -> Result<u8> {
    let project = Project::survey(&absolute(".")?, &load_config(arguments)?);
    super::warn_if_hiding(&project, SUBCOMMAND.name);
    for error in
        project.faults().iter().chain(project.diagnostics().iter().map(|skipped| &skipped.error))
    {
        output::eprint(output::render(error, Role::Warning, output::stderr_palette()));
    }
    let palette = output::stdout_palette();
    let mut text = match project.members().len() {
        0 => "No modules found\n".into(),
        count => format!("Found {count} module(s)\n"),
    };
    for member in project.members() {
        let Module { manifest, directory, has_invowkfile, .. } = &member.module;
        let origin = match member.origin {
            Origin::Local => "local",
            Origin::Included => "included",
            Origin::Provisioned => "provisioned",
            Origin::Global => "global",
            Origin::Vendored => "vendored",
            Origin::Cached => "cached",
        };
        let alias = if member.source_id == manifest.id {
            String::new()
        } else {
            format!(", as {}", member.source_id)
        };
        let library = if *has_invowkfile { "" } else { ", library" };
        let id = palette.paint(Role::Name, &manifest.id);
        let version = &manifest.version;
        text +=
            &format!("  {id} {version} ({origin}{alias}{library})\n    {}\n", directory.display());
    }
    output::print(text).map(|()| 0)
}

fn pack(arguments: &Arguments) -> Result<u8> {
    let module = Module::load(&absolute(&arguments.operands[0])?)?;
    module.check_commands()?;
    let name = format!("{}{SUFFIX}.zip", module.manifest.id);
    let mut file = absolute(arguments.value("output").unwrap_or(name.as_ref()))?;
    if file.is_dir() {
        file.push(name);
    }
    let archive::Packed { size, left_out, dotenv } = archive::pack(&module, &file)?;
    let mut text =
        format!("Module archived successfully\nOutput: {}\nSize: {size} bytes\n", file.display());
    for (path, reason) in left_out {
        text += &format!("Left out: {} ({reason})\n", path.display());
    }
    for path in dotenv {
        text += &format!("Packed a dotenv file: {}\n", path.display());
    }
    output::print(text).map(|()| 0)
}

fn import(arguments: &Arguments) -> Result<u8> {
    let homeless = || {
        Error::new("there is no home directory to install into")
            .hint("name a directory with --path")
    };
    let parent = arguments
        .value("path")
        .map_or_else(|| module::global_directory().ok_or_else(homeless), absolute)?;
    let source = &arguments.operands[0];
    let overwrite = arguments.is_on("overwrite");
    let module = match source.to_str().filter(|source| source.contains("://")) {
        Some(url) => archive::install(Cursor::new(download(url)?), &parent, overwrite)?,
        None => {
            let file =
                File::open(source).context(|| format!("cannot read {}", source.display()))?;
            archive::install(file, &parent, overwrite)?
        }
    };
    let id = &module.manifest.id;
    let path = module.directory.display();
    output::print(format!("Module imported successfully: {id}\nPath: {path}\n")).map(|()| 0)
}

fn download(url: &str) -> Result<Vec<u8>> {
    let failed = |why: String| Error::new(format!("cannot download {url}: {why}"));
    if !url.starts_with("https://") {
        return Err(failed("a module is code, so it must come over HTTPS".into()));
    }
    let mut client = Client::new(&|name| std::env::var(name).ok());
    let timeout = Some(Duration::from_secs(60));
    client.https_only = true;
    client.connect_timeout = timeout;
    client.idle_timeout = timeout;
    let response = client.send(Request::get(url));
    let response = response.map_err(|error| failed(error.to_string()))?;
    if !(200..300).contains(&response.head.status) {
        return Err(failed(format!(
            "the server answered {} {}",
            response.head.status, response.head.reason
        )));
    }
    crate::sys::read_within(response.body, archive::SIZE_LIMIT)
        .map_err(|error| failed(error.to_string()))
}
