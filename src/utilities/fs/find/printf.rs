//! The format of `find -printf`.

use super::test::target_kind;
use super::{Settings, Subject};
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Kind, Time};
use crate::utilities::Result;
use crate::utilities::fs::describe::{Padding, kind_letter, long_mode, take_escape};

pub enum Piece {
    Byte(u8),
    Field(Padding, u8),
    /// `A`, `C` or `T`, and a letter of `strftime`.
    Time(Padding, u8, u8),
}

pub fn parse(mut format: &[u8]) -> Result<Vec<Piece>> {
    let unsupported =
        |rest: &[u8]| Stop::Unsupported(format!("-printf format at '{}'", rest.escape_ascii()));
    let mut pieces = Vec::new();
    while let whole @ [byte, rest @ ..] = format {
        if whole.starts_with(b"\\c") {
            break;
        }
        format = rest;
        pieces.push(match byte {
            b'\\' => Piece::Byte(take_escape(&mut format).ok_or_else(|| unsupported(whole))?),
            b'%' => {
                let padding = Padding::take(&mut format);
                let piece;
                (piece, format) = match format {
                    [b'%', rest @ ..] => (Piece::Byte(b'%'), rest),
                    [which @ (b'A' | b'C' | b'T'), letter, rest @ ..]
                        if b"@+aAbBdDFHIjklmMpsSTUwWyYzZ".contains(letter) =>
                    {
                        (Piece::Time(padding, *which, *letter), rest)
                    }
                    [letter, rest @ ..] if b"bdDfgGhHiklmMnpPsuUyY".contains(letter) => {
                        (Piece::Field(padding, *letter), rest)
                    }
                    _ => return Err(unsupported(whole)),
                };
                piece
            }
            byte => Piece::Byte(*byte),
        });
    }
    Ok(pieces)
}

pub fn render(format: &[Piece], subject: &Subject<'_>, settings: &Settings<'_>) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for piece in format {
        match piece {
            Piece::Byte(byte) => text.push(*byte),
            Piece::Field(padding, b'm') => text.extend(padding.octal(subject.node.status()?.mode)),
            Piece::Field(padding, b'd') => {
                text.extend(padding.number(&subject.node.depth.to_string()))
            }
            Piece::Field(padding, letter) => {
                text.extend(padding.text(&field(*letter, subject, settings)?))
            }
            Piece::Time(padding, which, letter) => {
                let time =
                    super::test::which_time(which.to_ascii_lowercase())(&subject.node.status()?);
                text.extend(padding.text(&format_time(time, *letter, settings)));
            }
        }
    }
    Ok(text)
}

fn format_time(time: Time, letter: u8, settings: &Settings<'_>) -> Vec<u8> {
    let plain = [b'%', letter];
    let format: &[u8] = match letter {
        b'@' => return format!("{}.{:09}0", time.seconds, time.nanoseconds).into(),
        b'+' => b"%F+%T.%N0",
        b'S' => b"%S.%N0",
        b'T' => b"%T.%N0",
        _ => &plain,
    };
    settings.clock.format(time, format)
}

fn field(letter: u8, subject: &Subject<'_>, settings: &Settings<'_>) -> Result<Vec<u8>> {
    let node = subject.node;
    let path = subject.node.path;
    let type_letter =
        |kind| vec![if kind == Kind::RegularFile { b'f' } else { kind_letter(kind) as u8 }];
    let number = match letter {
        b'p' => return Ok(path.into()),
        b'H' => return Ok(path[..subject.start].into()),
        b'P' => {
            return Ok(path[subject.start..]
                .strip_prefix(b"/")
                .unwrap_or(&path[subject.start..])
                .into());
        }
        b'f' if fs::base_name(path).is_empty() => return Ok(b"/".into()),
        b'f' => return Ok(path[fs::parent(path).len()..].into()),
        b'h' => return Ok(fs::parent(path).strip_suffix(b"/").unwrap_or(b".").into()),
        b'l' => {
            return Ok(node
                .place
                .read_link()
                .ok()
                .filter(|_| node.kind == Kind::Symlink)
                .unwrap_or_default());
        }
        b'y' => return Ok(type_letter(node.kind)),
        b'Y' => return Ok(target_kind(node, settings).map_or(b"N".into(), type_letter)),
        b'M' => return Ok(long_mode(&node.status()?).into()),
        b'u' => return Ok(settings.users.name_or_number(node.status()?.owner)),
        b'g' => return Ok(settings.groups.name_or_number(node.status()?.group)),
        b'U' => node.status()?.owner.into(),
        b'G' => node.status()?.group.into(),
        b'b' => node.status()?.blocks,
        b'k' => node.status()?.blocks.div_ceil(2),
        b'D' => node.status()?.device,
        b'i' => node.status()?.inode,
        b'n' => node.status()?.links,
        _ => node.status()?.size,
    };
    Ok(number.to_string().into())
}
