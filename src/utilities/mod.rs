//! The programs that run inside the embedded shell.
//!
//! Each is a function from a [`Job`] to a result. It reads its options before it has any effect,
//! so that the shell can still hand the call to the host's program.

mod about;
mod accounts;
mod archive;
mod awk;
mod fs;
mod input;
mod job;
mod locale;
mod net;
mod options;
pub mod ordered;
mod output;
mod parallel;
pub mod pool;
mod process;
mod regex;
mod text;
mod time;

#[cfg(fuzzing)]
pub use {
    archive::tar::fuzz as fuzz_tar, archive::unzip::fuzz as fuzz_zip, awk::fuzz as fuzz_awk,
    text::sed::fuzz as fuzz_sed,
};

use crate::shell::utility::{Regex, Stop, Userland, Utility};
use crate::sys::fs::Time;
use job::Job;

type Result<T = ()> = std::result::Result<T, Stop>;

/// Declares the table of names. It becomes a `match`, which costs nothing at start-up.
///
/// `trouble` is the status for a bad option or a failed stream, where it is not 1.
macro_rules! utilities {
    ($($($name:literal)|+ => $run:path $(, trouble $status:literal)? $(, admitted $admitted:literal)?;)*) => {
        const NAMES: &[&[u8]] = &[$($($name,)+)*];

        fn find(name: &[u8]) -> Option<Utility> {
            match name {
                $($($name)|+ => Some(Utility {
                    run: |call| job::run(call, $run, [$($status,)? 1][0]),
                    needs_admission: [$($admitted,)? false][0],
                }),)*
                _ => None,
            }
        }
    };
}

utilities! {
    // Text.
    b"awk" => awk::run, trouble 2;
    b"base64" => text::base64::run;
    b"basename" => text::names::basename;
    b"cat" => text::cat::run;
    b"cksum" => text::cksum::run;
    b"comm" => text::comm::run;
    b"cmp" => text::cmp::run, trouble 2;
    b"cut" => text::cut::run;
    b"diff" => text::diff::run, trouble 2;
    b"dirname" => text::names::dirname;
    b"envsubst" => text::envsubst::run;
    b"expr" => text::expr::run, trouble 2;
    b"grep" | b"egrep" | b"fgrep" => text::grep::run, trouble 2;
    b"head" => text::ends::head;
    b"join" => text::join::run;
    b"md5sum" | b"sha1sum" | b"sha256sum" | b"sha384sum" | b"sha512sum" | b"shasum" => text::sums::run;
    b"od" => text::od::run;
    b"paste" => text::paste::run;
    b"sed" => text::sed::run;
    b"seq" => text::seq::run;
    b"sort" => text::sort::run, trouble 2;
    b"split" => text::split::run;
    b"tac" => text::tac::run;
    b"tail" => text::ends::tail;
    b"tee" => text::tee::run;
    b"tr" => text::tr::run;
    b"uniq" => text::uniq::run;
    b"wc" => text::wc::run;
    b"yes" => text::yes::run;

    // Files, archives, the network and processes.
    b"chmod" => fs::chmod::run;
    b"chown" | b"chgrp" => fs::chown::run;
    b"cp" => fs::cp::run;
    b"dd" => fs::dd::run;
    b"df" => fs::df::df;
    b"du" => fs::du::run;
    b"find" => fs::find::run;
    b"install" => fs::install::run;
    b"ln" => fs::ln::run;
    b"ls" => fs::ls::run, trouble 2;
    b"mkdir" => fs::mkdir::mkdir;
    b"mkfifo" => fs::mkfifo::run;
    b"mktemp" => fs::mktemp::run;
    b"mountpoint" => fs::df::mountpoint;
    b"mv" => fs::mv::run;
    b"readlink" => fs::realpath::readlink;
    b"realpath" => fs::realpath::realpath;
    b"rm" => fs::rm::run;
    b"rmdir" => fs::mkdir::rmdir;
    b"stat" => fs::stat::run;
    b"sync" => fs::sync::run;
    b"touch" => fs::touch::run;
    b"truncate" => fs::truncate::run;
    b"gzip" | b"gunzip" | b"zcat" => archive::gzip::run;
    b"xz" | b"unxz" | b"xzcat" => archive::decompress::run;
    b"zstd" | b"unzstd" | b"zstdcat" => archive::decompress::run;
    b"bzip2" | b"bunzip2" | b"bzcat" => archive::decompress::run;
    b"tar" => archive::tar::run, trouble 2;
    b"unzip" => archive::unzip::run, trouble 10;
    b"curl" => net::curl::run, trouble 2, admitted true;
    b"wget" => net::wget::run, trouble 2, admitted true;
    b"nc" => net::nc::run, admitted true;
    b"getent" => net::getent::run;
    b"hostname" => net::hosts::hostname;
    b"arch" => process::identity::arch;
    b"date" => time::date::run;
    b"env" => process::env::env, trouble 125;
    b"flock" => process::flock::run, trouble 64;
    b"getconf" => process::getconf::run, trouble 2;
    b"id" => process::identity::id;
    b"nohup" => process::nohup::run, trouble 125;
    b"nproc" => process::identity::nproc;
    b"printenv" => process::env::printenv, trouble 2;
    b"sleep" => process::sleep::run;
    b"timeout" => process::timeout::run, trouble 125;
    b"tput" => process::tput::run, trouble 2;
    b"tty" => process::identity::tty, trouble 2;
    b"uname" => process::identity::uname;
    b"which" => process::which::run;
    b"whoami" => process::identity::whoami;
    b"xargs" => process::xargs::run;
}

/// The utilities and regular expressions that ivk gives to its shell.
pub fn userland() -> &'static dyn Userland {
    &BuiltIn
}

struct BuiltIn;

impl Userland for BuiltIn {
    fn utility(&self, name: &[u8]) -> Option<Utility> {
        find(name)
    }

    fn names(&self) -> &'static [&'static [u8]] {
        NAMES
    }

    fn regex(
        &self,
        pattern: &[u8],
        utf8: bool,
        ignore_case: bool,
    ) -> std::result::Result<Box<dyn Regex>, String> {
        let flags = regex::Flags { extended: true, utf8, ignore_case, ..Default::default() };
        Ok(Box::new(regex::Regex::new(pattern, flags)?))
    }

    fn time(&self, format: &[u8], seconds: Option<i64>, zone: Option<&[u8]>) -> Vec<u8> {
        let time = seconds.map_or_else(Time::now, |seconds| Time { seconds, nanoseconds: 0 });
        time::Clock::in_zone(zone, None).format(time, format)
    }
}
