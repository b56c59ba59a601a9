//! The container runtime, through the static binary: on the machine's Docker, on a Podman and a
//! remote Docker that the suite starts for itself, and on mock sockets for what no real engine can show offline.

#[path = "../support/mod.rs"]
mod support;

/// Declares tests that run once on each engine. `#[local]` leaves out the one on another machine.
macro_rules! on_each_engine {
    ($($(#[$reach:ident])? fn $name:ident($engine:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn check($engine: &'static crate::engines::Engine) $body

            #[test]
            fn docker() {
                crate::engines::docker().map(check);
            }

            #[test]
            fn podman() {
                crate::engines::podman().map(check);
            }

            on_other_machines!($($reach)?);
        }
    )*};
}

macro_rules! on_other_machines {
    (local) => {};
    () => {
        #[test]
        fn remote() {
            crate::engines::remote().map(check);
        }
    };
}

mod as_on_the_host;
mod building;
mod bundles;
mod case;
mod discovery;
mod elsewhere;
mod endings;
mod engines;
mod fresh;
mod host;
mod inventory;
mod library;
mod mock;
mod options;
mod ownership;
mod persistent;
mod provisioning;
mod pulling;
mod registry;
mod remote;
mod services;
mod soak;
mod tasks;
mod upgrade;
