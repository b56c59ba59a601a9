//! The formats of archives and compressed files, as other programs write them.

use crate::compare::{Comparison, bare, large_text, seeded};
use crate::support::{self, Sandbox};
use crate::trees::same_effects;
use std::io::Write;

const COMPRESSORS: [(&str, &str); 3] = [("xz", "xz"), ("bzip2", "bz2"), ("zstd", "zst")];

#[test]
fn decompressors_treat_files_as_their_namesakes_do() {
    for (name, suffix) in COMPRESSORS {
        let Some(program) = support::program(name) else { return };
        let calls = "
            P -d z.S; cat z
            P -dk z.S; P -d z.S </dev/null
            echo old >z; P -df z.S; cat z
            cat z.S z.S | P -d; P -t z.S; P -dc z.S a
            P -dcf a z.S
            head -c 30 z.S >cut.S; P -d cut.S
            : | P -d
            { cat z.S; echo junk and more junk; } | P -d >/dev/null
            ln -s z.S l.S; P -d l.S
            ln z.S h.S; P -d h.S
            mv z.S plain; P -d plain
            P -d missing.S z.S";
        same_effects(calls.trim().lines().map(|call| {
            let quiet = if name == "zstd" { " -q" } else { "" };
            let call =
                call.replace('P', &format!("{name}{quiet}")).replace(".S", &format!(".{suffix}"));
            // Only the effects and the status are compared, as zstd reports every file.
            format!(
                "seq 99 | {} >z.{suffix}; touch -r a z.*; exec 2>/dev/null; {call}",
                program.display()
            )
        }));
    }
}

#[test]
fn tar_reads_each_compression_from_a_file_and_from_a_slow_pipe() {
    let sandbox = Sandbox::new();
    sandbox.write("in/large", &large_text(&mut seeded())[..300_000]);
    for (name, option) in [("xz", "-J"), ("bzip2", "-j"), ("zstd", "--zstd"), ("lzma", "--lzma")] {
        let Some(program) = support::program(name) else { return };
        sandbox.sh(&format!("tar c in | {} -1 >t", program.display())).prints("");
        let script = format!(
            "tar xOf t | cmp - in/large; tar {option} -tf t; {{ head -c 1 t; sleep 0.01; tail -c +2 t; }} | tar t"
        );
        bare(&sandbox, &script).prints("in/\nin/large\n".repeat(2));
        bare(&sandbox, "head -c -3 t | tar t >/dev/null").fails(2, &["cannot read"]);
        bare(&sandbox, "tar tzf t").fails(2, &["not in gzip format"]);
    }
    bare(&sandbox, "xz in/large").fails(2, &["only -d"]);
}

#[test]
fn the_format_of_compress_is_never_passed_on_raw() {
    let sandbox = Sandbox::new();
    sandbox.write("a.Z", b"\x1f\x9d\x90\x61\xc4\x00");
    sandbox.sh("zcat a.Z; zcat -f <a.Z").prints("abab");
    bare(&sandbox, "cat a.Z | zcat -f").fails(1, &["compress"]);
    sandbox.sh("tar xf a.Z").fails(2, &["compress"]);
}

#[test]
fn sparse_members_keep_their_content_and_their_holes() {
    let mut comparison = Comparison::new();
    comparison.setup("for at in $(seq 30); do truncate -s ${at}00K holes; echo $at >>holes; done; truncate -s 9M holes");
    for format in ["-H gnu", "-H pax --sparse-version=0.0", "-H pax --sparse-version=0.1", "-H pax"]
    {
        comparison.case(format!(
            "rm -rf out; mkdir out; /bin/tar -cSf t {format} holes; tar tf t; tar xf t -C out
            cmp holes out/holes && [ $(stat -c %b out/holes) -lt 2000 ]"
        ));
    }
    comparison.check();
}

/// A header with any size, and then any data.
fn block(flag: u8, name: &str, size: usize, data: &str) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.set_path(name).unwrap();
    header.set_entry_type(tar::EntryType::new(flag));
    header.set_mode(0o755);
    header.set_size(size as u64);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), data.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn extended(flag: u8, pairs: &[&str]) -> Vec<u8> {
    let text: String = pairs.iter().map(|pair| format!("{:03} {pair}\n", pair.len() + 5)).collect();
    block(flag, "pax", text.len(), &text)
}

#[test]
fn members_are_read_as_posix_says() {
    let archive = [
        block(b'5', "d", 2048, ""),
        block(b'0', "d/after", 1, "x"),
        extended(b'g', &["mtime=1500000000", "uname=ada", "uid=77", "gid=7", "gname=staff"]),
        extended(b'x', &["comment=a\n13 path=evil\nb", "size=3"]),
        block(b'0', "good", 0, "abc"),
        extended(b'x', &["path=two\nlines", "mtime=-1.25", "uname=bob"]),
        block(b'0', "short", 0, ""),
        block(b'0', "last", 1, "y"),
        vec![0; 1024],
    ];
    Comparison::new()
        .file("t", archive.concat())
        .case("tar tvf t | tail -n +3")
        .case("mkdir o; tar xf t -C o 2>/dev/null; cd o; stat -c '%n %s %Y %u' good two* last d/*")
        .check();
}

#[test]
fn a_file_that_changes_as_it_is_read_gives_status_1() {
    let script = r#"head -c 4000000 /dev/zero >log
        { tar c $option log; echo $? >status; } | { head -c 1 >/dev/null; echo more >>log; cat >/dev/null; }
        exit $(cat status)"#;
    bare(&Sandbox::new(), script).fails(1, &["changed"]);
    bare(&Sandbox::new().env("option", "--warning=no-file-changed"), script).exits(1, "");
}

fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, content) in members {
        zip.start_file(*name, options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_damaged_zip_file_never_passes() {
    let sandbox = Sandbox::new();
    let whole = zip_of(&[("inner.jar", &zip_of(&[("class", b"x")])), ("rest", &[b'r'; 9000])]);
    sandbox.write("cut.zip", &whole[..5000]);
    bare(&sandbox, "unzip -q cut.zip").fails(9, &["cut short"]);
    let mut flipped = whole.clone();
    flipped[5000] ^= 1;
    sandbox.write("flipped.zip", flipped);
    bare(&sandbox, "unzip -q flipped.zip").fails(2, &["rest", "checksum"]);
    sandbox.write("script.zip", [b"#!/bin/sh\n", &whole[..]].concat());
    bare(&sandbox, "unzip -qo script.zip").fails(1, &["10 extra bytes"]);
    assert_eq!(sandbox.read("rest").len(), 9000);
}

#[test]
fn unzip_reads_other_methods_itself_and_names_what_it_cannot() {
    let (Some(_), Some(_)) = (support::program("zip"), support::program("python3")) else { return };
    let sandbox = Sandbox::new();
    let python = "import zipfile as z
with z.ZipFile('p.zip', 'w') as a:
    a.writestr('same', 'lzma ' * 2, z.ZIP_LZMA); i = z.ZipInfo('same'); i.extra = b'up\\0\\0'; a.writestr(i, 'odd')";
    sandbox.write("make.py", python);
    let make = "python3 -W ignore make.py; seq 9999 >f; zip -q -Z bzip2 b f; zip -q -fz l f; zip -q -P word e f";
    sandbox.sh(make).prints("");
    bare(&sandbox, "unzip -p b | cmp - f; unzip -p l | cmp - f; unzip -p p")
        .prints("lzma lzma odd");
    sandbox.sh("unzip -q e -d out").fails(5, &["encrypted"]);
}

#[test]
fn a_list_of_exclusions_counts_however_it_was_saved() {
    let sandbox = Sandbox::new();
    sandbox
        .write("d/secret", "")
        .write("d/key", "")
        .write("list", "\u{feff}secret\r\n\r\nkey \r\n");
    bare(&sandbox, "tar c -X list d | tar t").prints("d/\n");
}
