//! The packages for Base64, hexadecimal and hashes.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use md5::Digest;
use ring::digest;

use super::*;
use crate::hex::hex;

/// Go takes no offence at stray bits in the last digit.
static STANDARD: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

pub static BASE64: Package = Package {
    path: "encoding/base64",
    constants: &[],
    functions: &[
        function("base64.Decode", &[Kinds::NULL, STRING], |call| {
            let decoded = STANDARD.decode(call.str(1).replace(['\r', '\n'], ""));
            call.bytes(&decoded.map_err(|_| call.failure("the text is not Base64"))?)
        }),
        function("base64.Encode", &[Kinds::NULL, TEXT], |call| {
            call.text(&STANDARD.encode(call.data(1)))
        }),
    ],
};

pub static HEX: Package = Package {
    path: "encoding/hex",
    constants: &[],
    functions: &[
        function("hex.Decode", &[STRING], |call| {
            let digit = |byte: &u8| char::from(*byte).to_digit(16);
            let byte = |pair: &[u8]| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8);
            let bytes: Option<Vec<_>> = call.data(0).chunks(2).map(byte).collect();
            call.bytes(
                &bytes
                    .ok_or_else(|| call.failure("the text is not pairs of hexadecimal digits"))?,
            )
        }),
        function("hex.Encode", &[TEXT], |call| call.text(&hex(call.data(0)))),
    ],
};

pub static MD5: Package = Package {
    path: "crypto/md5",
    constants: &[("Size", Constant::Int(16))],
    functions: &[function("md5.Sum", &[TEXT], |call| call.bytes(&md5::Md5::digest(call.data(0))))],
};

pub static SHA1: Package = Package {
    path: "crypto/sha1",
    constants: &[("Size", Constant::Int(20))],
    functions: &[function("sha1.Sum", &[TEXT], |call| {
        hash(call, &digest::SHA1_FOR_LEGACY_USE_ONLY)
    })],
};

pub static SHA256: Package = Package {
    path: "crypto/sha256",
    constants: &[("Size", Constant::Int(32))],
    functions: &[function("sha256.Sum256", &[TEXT], |call| hash(call, &digest::SHA256))],
};

pub static SHA512: Package = Package {
    path: "crypto/sha512",
    constants: &[("Size", Constant::Int(64))],
    functions: &[
        function("sha512.Sum384", &[TEXT], |call| hash(call, &digest::SHA384)),
        function("sha512.Sum512", &[TEXT], |call| hash(call, &digest::SHA512)),
    ],
};

fn hash<'a>(call: &Call<'_, 'a>, algorithm: &'static digest::Algorithm) -> Returned<'a> {
    call.bytes(digest::digest(algorithm, call.data(0)).as_ref())
}
