//! The container runtime, through the static binary: on the machine's Docker, on a Podman, a remote
//! Docker and a Kubernetes cluster that the suite starts for itself, and on mock sockets for what no
//! real engine can show offline.

#[path = "../support/mod.rs"]
mod support;

/// Declares tests that run once on each engine, or on those that an attribute names: `#[local]` ones
/// see the project, those `#[elsewhere]` get a copy, and `#[docker_api]` leaves out Kubernetes.
macro_rules! on_each_engine {
    ($($(#[$reach:ident])? fn $name:ident($engine:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn check($engine: &'static crate::engines::Engine) $body

            tests_for!($($reach)?);
        }
    )*};
}

macro_rules! tests_for {
    () => { tests_for!(on docker podman remote kubernetes); };
    (docker_api) => { tests_for!(on docker podman remote); };
    (local) => { tests_for!(on docker podman); };
    (elsewhere) => { tests_for!(on remote kubernetes); };
    (on $($engine:ident)*) => {$(
        #[test]
        fn $engine() {
            crate::engines::$engine().map(check);
        }
    )*};
}

mod as_on_the_host;
mod building;
mod bundles;
mod case;
mod cluster;
mod copying;
mod discovery;
mod elsewhere;
mod endings;
mod engines;
mod fresh;
mod host;
mod ignored;
mod inventory;
mod kubernetes;
mod library;
mod mock;
mod options;
mod ownership;
mod persistent;
mod provisioning;
mod pulling;
mod registry;
mod relay;
mod remote;
mod removing;
mod services;
mod soak;
mod tasks;
mod upgrade;
