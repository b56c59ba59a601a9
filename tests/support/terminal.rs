//! A program on a real pseudo-terminal, which the test types at and reads.

use super::process::{Collector, Leader};
use rustix::process::{Signal, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcgetattr, tcsetwinsize};
use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

pub struct Terminal {
    leader: Leader,
    master: File,
    screen: Collector,
    modes_at_start: String,
}

impl Terminal {
    /// Starts the command in a session of its own, on 24 rows of 80 columns.
    pub fn start(command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        unlockpt(&master).unwrap();
        resize(&master, 24, 80);
        let modes_at_start = modes(&master);
        let slave = File::from(ioctl_tiocgptpeer(&master, flags).unwrap());
        let mut session = Command::new("/usr/bin/setsid");
        session.arg("--ctty").arg(command.get_program()).args(command.get_args());
        session.env_clear().env("TERM", "xterm-256color");
        session.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        session.current_dir(command.get_current_dir().unwrap());
        session.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let leader = Leader(session.spawn().unwrap());
        let screen = Collector::start(master.try_clone().unwrap());
        Self { leader, master, screen, modes_at_start }
    }

    pub fn type_keys(&self, keys: impl AsRef<[u8]>) {
        (&self.master).write_all(keys.as_ref()).unwrap();
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        resize(&self.master, rows, columns);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.leader.pid(), signal).unwrap();
    }

    /// Everything written so far, escape sequences included.
    pub fn text(&self) -> String {
        self.screen.text()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.screen.wait_for(text);
    }

    /// The exit code and all that was written. The terminal's modes must be as at the start.
    #[track_caller]
    pub fn finish(mut self) -> (i32, String) {
        let Some(status) = self.leader.wait() else { panic!("it hangs after:\n{}", self.text()) };
        let mut written = self.screen.finish();
        // A read that was under way when the terminal closed may have ended before the last bytes.
        let _ = self.master.read_to_end(&mut written);
        let text = String::from_utf8_lossy(&written).into();
        assert_eq!(modes(&self.master), self.modes_at_start, "the terminal was not restored");
        (status, text)
    }
}

fn resize(master: &File, ws_row: u16, ws_col: u16) {
    tcsetwinsize(master, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

fn modes(master: &File) -> String {
    format!("{:?}", tcgetattr(master).unwrap())
}
