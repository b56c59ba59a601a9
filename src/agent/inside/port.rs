//! Waits in a service's container for its port to open.

use crate::agent::misused_role;
use crate::error::Result;
use crate::sys::resources::host_name;
use std::ffi::OsString;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(3);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(250);

/// The role `container-await-port`. Its words are the port, and whether the network is the
/// container's own.
pub fn await_port(arguments: &[OsString]) -> Result<u8> {
    let [port, network] = arguments else { return Err(misused_role()) };
    let port: u16 = port.to_string_lossy().parse().map_err(|_| misused_role())?;
    // Dependants come by this address, and a database may listen on loopback while it sets up.
    let name = String::from_utf8_lossy(&host_name()).into_owned();
    let own = (network == "own").then(|| (name, port).to_socket_addrs().ok()).flatten();
    let loopback = || vec![SocketAddr::from(([127, 0, 0, 1], port))];
    let addresses = own.map_or_else(loopback, Iterator::collect);
    let answers = |address| {
        // With nobody there, TCP can connect a socket to itself.
        TcpStream::connect_timeout(address, CONNECT_TIMEOUT)
            .is_ok_and(|stream| stream.local_addr().is_ok_and(|own| own.port() != port))
    };
    while !addresses.iter().any(answers) {
        std::thread::sleep(PAUSE);
    }
    Ok(0)
}
