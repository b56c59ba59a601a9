//! One byte of the binary says whether it is a bundle, so a plain ivk reads no file to learn that.

use std::hint::black_box;

const LENGTH: usize = 32;

/// Its last byte is the role. The digit is the version of the format.
static MARK: [u8; LENGTH] = *b"\x01ivk bundle format 1, role is:\x020";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain = b'0' as isize,
    Bundle = b'1' as isize,
    /// The copy of the runner in an unpacked bundle.
    Runner = b'2' as isize,
}

/// The compiler must neither assume the role nor make a second copy of the text.
fn mark() -> &'static [u8; LENGTH] {
    black_box(&MARK)
}

fn role(byte: u8) -> Role {
    match byte {
        b'0' => Role::Plain,
        b'2' => Role::Runner,
        _ => Role::Bundle,
    }
}

pub fn own_role() -> Role {
    role(mark()[LENGTH - 1])
}

/// Gives a binary a role, and tells the one that it had. `None` if it is no ivk of this format.
pub fn set_role(binary: &mut [u8], new: Role) -> Option<Role> {
    let at = memchr::memmem::find(binary, &mark()[..LENGTH - 1])?;
    Some(role(std::mem::replace(binary.get_mut(at + LENGTH - 1)?, new as u8)))
}
