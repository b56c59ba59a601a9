//! `tput`, for a machine that has none. It knows ANSI's sequences, and reads no database.

use crate::shell::utility::Stop;
use crate::sys::terminal::{Size, is_terminal};
use crate::utilities::options::{invalid, number, show, usage};
use crate::utilities::{Job, Result};

/// The families of terminals that take these sequences.
const ANSI: &str =
    "xterm screen tmux rxvt linux ansi alacritty foot kitty konsole putty st wezterm";

const PLAIN: [(&str, &str); 25] = [
    ("bold", "\x1b[1m"),
    ("dim", "\x1b[2m"),
    ("sitm", "\x1b[3m"),
    ("ritm", "\x1b[23m"),
    ("smul", "\x1b[4m"),
    ("rmul", "\x1b[24m"),
    ("blink", "\x1b[5m"),
    ("rev", "\x1b[7m"),
    ("smso", "\x1b[7m"),
    ("rmso", "\x1b[27m"),
    ("sgr0", "\x1b(B\x1b[m"),
    ("op", "\x1b[39;49m"),
    ("el", "\x1b[K"),
    ("el1", "\x1b[1K"),
    ("ed", "\x1b[J"),
    ("clear", "\x1b[H\x1b[2J\x1b[3J"),
    ("home", "\x1b[H"),
    ("civis", "\x1b[?25l"),
    ("cnorm", "\x1b[?12l\x1b[?25h"),
    ("sc", "\x1b7"),
    ("rc", "\x1b8"),
    ("cuu1", "\x1b[A"),
    ("cuf1", "\x1b[C"),
    ("cub1", "\x08"),
    ("cud1", "\n"),
];

pub fn run(job: &mut Job<'_>) -> Result {
    if job.can_defer_to_host() {
        return Err(Stop::Unsupported("database of terminals".into()));
    }
    let args = job.parse("T=")?;
    args.expect_operands(1, usize::MAX)?;
    let terminal = args.value("T").or(job.shell.variable("TERM")).filter(|name| !name.is_empty());
    let terminal = show(terminal.ok_or_else(|| usage("no value for $TERM and no -T"))?);
    let family = terminal.split(['-', '.']).next().unwrap_or_default();
    let is_dumb = terminal == "dumb";
    if !is_dumb && !ANSI.split(' ').any(|known| known == family) {
        return Err(Stop::Failed(3, format!("unknown terminal \"{terminal}\"")));
    }
    let colors = if terminal.ends_with("256color") { 256 } else { 8 };
    let name = show(args.operands[0]);
    let numbers = args.operands[1..]
        .iter()
        .map(|word| number::<u16>(word).map(u32::from).ok_or_else(|| invalid("parameter", word)));
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    let text = match (&*name, &numbers[..]) {
        ("cols", []) => format!("{}\n", extent(job, "COLUMNS", |size| size.columns).unwrap_or(80)),
        ("lines", []) => format!("{}\n", extent(job, "LINES", |size| size.rows).unwrap_or(24)),
        ("colors", []) => format!("{}\n", if is_dumb { -1 } else { colors }),
        ("cr", []) => "\r".into(),
        ("bel", []) => "\x07".into(),
        _ => {
            let unknown = || Stop::Failed(4, format!("unknown capability '{name}'"));
            let text = sequence(&name, &numbers, colors > 8).ok_or_else(unknown)?;
            job.status = is_dumb.into();
            if is_dumb { String::new() } else { text }
        }
    };
    Ok(job.out.put(text.as_bytes())?)
}

fn extent(job: &Job<'_>, variable: &str, of: fn(Size) -> u16) -> Option<u16> {
    let measured = || {
        let mut streams = [job.stderr.descriptor(), job.out.descriptor()].into_iter().flatten();
        streams.find(|&stream| is_terminal(stream)).map(|terminal| of(Size::of(terminal)))
    };
    job.shell.variable(variable).and_then(number).filter(|&count| count > 0).or_else(measured)
}

fn sequence(name: &str, numbers: &[u32], has_palette: bool) -> Option<String> {
    let color = |base: u32, color: u32| match color {
        8..16 if has_palette => format!("\x1b[{}m", base + 60 + color - 8),
        16.. if has_palette => format!("\x1b[{};5;{color}m", base + 8),
        _ => format!("\x1b[{}{color}m", base / 10),
    };
    Some(match (name, numbers) {
        (_, []) => PLAIN.iter().find(|plain| plain.0 == name)?.1.into(),
        ("setaf", &[number]) => color(30, number),
        ("setab", &[number]) => color(40, number),
        ("cuu", [count]) => format!("\x1b[{count}A"),
        ("cud", [count]) => format!("\x1b[{count}B"),
        ("cuf", [count]) => format!("\x1b[{count}C"),
        ("cub", [count]) => format!("\x1b[{count}D"),
        ("hpa", [column]) => format!("\x1b[{}G", column + 1),
        ("cup", [row, column]) => format!("\x1b[{};{}H", row + 1, column + 1),
        _ => return None,
    })
}
