//! `getconf`, `getent`, `hostname`, `tput` and `nc -z`.

use crate::compare::{Comparison, bare};
use crate::support::Sandbox;
use std::net::TcpListener;

#[test]
fn the_machine_is_described_as_its_own_programs_describe_it() {
    Comparison::new()
        .cases(
            r"
            for name in LONG_BIT _NPROCESSORS_ONLN PAGESIZE _PHYS_PAGES CLK_TCK ARG_MAX PATH INT_MAX; do getconf $name; done
            getconf NO_SUCH_NAME
            getent passwd root 1; getent group 0 daemon
            getent passwd no-such-user root
            getent group 424242
            getent hosts 127.0.0.1; getent ahostsv4 127.0.0.1
            getent no-such-database 2>&1 >/dev/null | grep -c no-such
            hostname; hostname -s
            ",
        )
        .check();
}

#[test]
fn tput_writes_what_an_xterm_takes() {
    let mut comparison = Comparison::new();
    let calls = "bold; sgr0; smul; el; civis; cnorm; colors; cols; lines; setaf 1; setab 7; cup 2 3; cuu 2; none";
    for terminal in ["xterm", "xterm-256color", "dumb"] {
        for call in calls.split("; ").filter(|call| terminal != "dumb" || !call.contains(' ')) {
            comparison.case(format!("TERM={terminal} tput {call}"));
        }
    }
    comparison
        .cases(
            r"
            for color in 9 200; do tput -T xterm-256color setaf $color; tput -T xterm-256color setab $color; done
            TERM=xterm COLUMNS=33 tput cols
            TERM=no-such tput bold
            unset TERM; tput bold
            ",
        )
        .check();
}

#[test]
fn nc_tells_whether_a_port_listens() {
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    bare(&sandbox, &format!("nc -w 60 -z 127.0.0.1 {port}")).prints("");
    bare(&sandbox, &format!("nc -4zv localhost {port} 2>&1")).shows(&["succeeded"]);
    // It stays bound, so that no other test can listen there.
    let unheard = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    let closed = unheard.local_addr().unwrap().port();
    bare(&sandbox, &format!("nc -z 127.0.0.1 {closed}")).exits(1, "");
    bare(&sandbox, &format!("nc -zv 127.0.0.1 {closed}")).fails(1, &["refused"]);
    bare(&sandbox, "nc -z 127.0.0.1 65536").fails(1, &["invalid port"]);
    bare(&sandbox, &format!("nc 127.0.0.1 {port}")).fails(2, &["without -z"]);
}
