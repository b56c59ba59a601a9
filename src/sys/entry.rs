//! The binary's C `main`.
//!
//! Rust's own start-up maps a signal stack for every thread, which costs more than a short script
//! does, and it aborts where a standard stream is closed and there is no `/dev/null`.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: the C runtime passes that many strings, and no other thread exists yet.
    let words = unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        fill_standard_streams();
        let words = std::slice::from_raw_parts(words, count as usize).iter();
        words.map(|&word| OsStr::from_bytes(CStr::from_ptr(word).to_bytes()).to_owned())
    };
    ivk::main(words.collect()).into()
}

/// Otherwise the next file that we open would become a closed stream.
unsafe fn fill_standard_streams() {
    let mut streams = [0, 1, 2].map(|fd| libc::pollfd { fd, events: 0, revents: 0 });
    // SAFETY: the kernel updates three entries, and the paths end in NUL.
    unsafe {
        libc::poll(streams.as_mut_ptr(), 3, 0);
        for _ in streams.iter().filter(|stream| stream.revents & libc::POLLNVAL != 0) {
            if libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) < 0 {
                libc::open(c"/".as_ptr(), libc::O_RDONLY);
            }
        }
    }
}
