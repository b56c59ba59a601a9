//! Calls from a container back to the host: the SSH server, and the client behind `ivk host`.

mod channel;
#[cfg(all(target_os = "linux", feature = "host-client"))]
mod client;
mod command;
mod connection;
mod exchange;
#[cfg(fuzzing)]
mod fuzzing;
mod login;
mod packet;
mod server;
mod terminal;
mod transport;
mod wire;

#[cfg(all(target_os = "linux", feature = "host-client"))]
pub use client::run_on_host;
#[cfg(fuzzing)]
pub use fuzzing::fuzz;
pub use server::Server;

/// Where the client finds the server. The container runtime sets these two, as it owns the relay.
pub const HOST_VARIABLE: &str = "INVOWK_SSH_HOST";
pub const PORT_VARIABLE: &str = "INVOWK_SSH_PORT";
const USER_VARIABLE: &str = "INVOWK_SSH_USER";
const TOKEN_VARIABLE: &str = "INVOWK_SSH_TOKEN";
const USER: &str = "invowk";

#[cfg(not(all(target_os = "linux", feature = "host-client")))]
pub fn run_on_host(
    _line: &[u8],
    _variables: &[(String, std::ffi::OsString)],
) -> crate::error::Result<u8> {
    let error = crate::error::Error::new("this build of ivk cannot call a host");
    Err(error
        .hint("`ivk host` works inside a container, in a build with the feature `host-client`"))
}
