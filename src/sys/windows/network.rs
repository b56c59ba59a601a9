//! The machine's network interfaces.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};

/// The addresses of the interfaces that are up, other than loopback. Windows gives them as those
/// of this name.
pub fn addresses() -> io::Result<Vec<IpAddr>> {
    let addresses = ("..localmachine", 0).to_socket_addrs()?.map(|address| address.ip());
    Ok(addresses.filter(|address| !address.is_loopback()).collect())
}
