//! A link between ivk and an engine on another machine, which a test can stall, silence and cut.

use crate::case::Case;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, RwLock};
use std::thread;
use std::time::Duration;

/// Each direction of a connection stalls once, after so many bytes.
const BEFORE_STALL: usize = 1 << 20;

pub struct Relay {
    ends: Arc<Mutex<Vec<TcpStream>>>,
    gate: Arc<RwLock<()>>,
}

impl Relay {
    /// From now on, the case's runs go through it.
    pub fn insert(case: &mut Case, stall: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        // So that a stall soon reaches the sender.
        rustix::net::sockopt::set_socket_recv_buffer_size(&listener, 1 << 17).unwrap();
        let own = listener.local_addr().unwrap();
        let url = if case.engine.is_kubernetes() {
            let namespace = case.namespace();
            let user = format!("token: {}", namespace.token);
            let kubeconfig = namespace.kubeconfig(&format!("https://{own}"), &user);
            case.sandbox.write(case.kubeconfig(), kubeconfig);
            namespace.server()
        } else {
            std::mem::replace(&mut case.address, format!("tcp://{own}"))
        };
        let relay = Self { ends: Arc::default(), gate: Arc::default() };
        let (kept, gate) = (Arc::clone(&relay.ends), Arc::clone(&relay.gate));
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = TcpStream::connect(url.split_once("://").unwrap().1).unwrap();
                let mut kept = kept.lock().unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let gate = Arc::clone(&gate);
                    thread::spawn(move || {
                        (pass(&from, &to, stall, &gate), to.shutdown(Shutdown::Write))
                    });
                }
                kept.extend([near, far]);
            }
        });
        relay
    }

    /// Nothing passes until the result is dropped.
    pub fn silence(&self) -> impl Sized {
        self.gate.write().unwrap()
    }

    /// Ends every connection that is open.
    pub fn cut(&self) {
        self.ends.lock().unwrap().drain(..).for_each(|end| drop(end.shutdown(Shutdown::Both)));
    }
}

fn pass(
    mut from: &TcpStream,
    mut to: &TcpStream,
    stall: Duration,
    gate: &RwLock<()>,
) -> io::Result<()> {
    let (mut buffer, mut passed) = (vec![0; 1 << 16], 0);
    while let count @ 1.. = from.read(&mut buffer)? {
        drop(gate.read());
        to.write_all(&buffer[..count])?;
        if (passed..passed + count).contains(&BEFORE_STALL) {
            thread::sleep(stall);
        }
        passed += count;
    }
    Ok(())
}
