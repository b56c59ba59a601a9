//! The utilities that pack and unpack.

pub mod compression;
pub mod decompress;
mod deflate;
mod extract;
pub mod gzip;
mod member;
pub mod tar;
pub mod unzip;
