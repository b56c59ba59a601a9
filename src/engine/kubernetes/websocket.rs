//! A client's WebSocket frames (RFC 6455), read by one thread while another writes.

use crate::http::Request;
use base64::Engine as _;
use std::io::{self, Read};

pub const CONTINUATION: u8 = 0;
pub const BINARY: u8 = 2;
pub const CLOSE: u8 = 8;
pub const PING: u8 = 9;
pub const PONG: u8 = 10;

/// The server sends 32 KiB at most.
const MAX_RECEIVED: u64 = 16 << 20;

const FINAL: u8 = 0x80;
const MASKED: u8 = 0x80;

pub fn upgrade(head: Request, protocol: &str) -> io::Result<Request> {
    let key = base64::engine::general_purpose::STANDARD.encode(random::<16>()?);
    Ok(head
        .header("Connection", "Upgrade")
        .header("Upgrade", "websocket")
        .header("Sec-WebSocket-Version", 13)
        .header("Sec-WebSocket-Key", key)
        .header("Sec-WebSocket-Protocol", protocol))
}

/// A whole message in one frame, since the server does not join fragments.
pub fn frame(opcode: u8, payload: &[u8]) -> io::Result<Vec<u8>> {
    let mut frame = vec![FINAL | opcode];
    match u16::try_from(payload.len()) {
        Ok(length @ ..126) => frame.push(MASKED | length as u8),
        Ok(length) => frame.extend([MASKED | 126].into_iter().chain(length.to_be_bytes())),
        Err(_) => {
            frame.extend([MASKED | 127].into_iter().chain((payload.len() as u64).to_be_bytes()))
        }
    }
    let mask = random::<4>()?;
    frame.extend(mask);
    let start = frame.len();
    frame.extend_from_slice(payload);
    let (words, rest) = frame[start..].as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    rest.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    Ok(frame)
}

/// Gives the opcode.
pub fn read_frame(from: &mut impl Read, payload: &mut Vec<u8>) -> io::Result<u8> {
    let [first, second] = read_array(from)?;
    let length = match second {
        126 => u16::from_be_bytes(read_array(from)?).into(),
        127 => u64::from_be_bytes(read_array(from)?),
        length => length.into(),
    };
    if second & MASKED != 0 || length > MAX_RECEIVED {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "malformed WebSocket frame"));
    }
    payload.resize(length as usize, 0);
    from.read_exact(payload)?;
    Ok(first & 0x0f)
}

fn read_array<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    crate::sys::temp::fill_random(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_length_is_written_and_read() {
        let heads: [(usize, &[u8]); 4] = [
            (125, &[0x82, 125]),
            (126, &[0x82, 126, 0, 126]),
            (65535, &[0x82, 126, 255, 255]),
            (65537, &[0x82, 127, 0, 0, 0, 0, 0, 1, 0, 1]),
        ];
        for (length, head) in heads {
            let payload: Vec<u8> = (0..length).map(|index| index as u8).collect();
            let mut sent = frame(BINARY, &payload).unwrap();
            sent[1] ^= MASKED;
            let (mask, masked) = sent.strip_prefix(head).unwrap().split_at(4);
            assert!(masked.iter().zip(mask.iter().cycle()).map(|(a, b)| a ^ b).eq(payload.clone()));

            let mut read = Vec::new();
            assert_eq!(read_frame(&mut &[head, &payload].concat()[..], &mut read).unwrap(), BINARY);
            assert_eq!(read, payload);
        }
    }

    #[test]
    fn a_cut_masked_or_huge_frame_is_an_error() {
        let huge = [0x82, 127, 255, 255, 255, 255, 255, 255, 255, 255];
        for mut bytes in [&[0x82, 5, 1][..], &[0x82, 0x80, 0, 0, 0, 0], &huge] {
            assert!(read_frame(&mut bytes, &mut Vec::new()).is_err());
        }
    }
}
