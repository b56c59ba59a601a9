//! The typed invowkfile and configuration, their rules, discovery and modules.

pub(crate) mod bundle;
pub(crate) mod cache;
mod call;
mod config;
mod decode;
mod depends_on;
mod discovery;
mod index;
mod invowkfile;
mod model;
pub(crate) mod module;
mod mounts;
pub(crate) mod names;
mod parameter;
pub(crate) mod paths;
mod runtime_config;
pub(crate) mod schema;
mod script;
mod service;
pub(crate) mod settings;

pub use crate::choices::{ColorScheme, EngineChoice, EngineKind};
pub use cache::CacheConfig;
pub use call::Call;
pub use config::{AutoProvision, Config, Include, KubernetesConfig};
pub use depends_on::{Capability, CustomCheck, DependsOn, EnvVarCheck, FileCheck};
pub(crate) use discovery::{
    CommandId, Origin, Provisioned, ProvisionedModules, provisioned_modules,
};
pub use discovery::{Diagnostic, Project};
pub use invowkfile::Invowkfile;
pub(crate) use invowkfile::{INVOWKFILE, ROOT_SOURCE, Step};
pub use model::{Command, Env, Filesystem, Implementation, Os, Platform, TimeSpan, Watch};
pub use mounts::{Port, Volume};
pub use parameter::{Arg, Flag, ValueType};
pub use runtime_config::{
    ContainerConfig, InheritMode, Persistent, RuntimeConfig, RuntimeType, Setting,
};
pub use script::{Script, ScriptBody, ScriptText};
pub use service::{ReadyCheck, Service};
