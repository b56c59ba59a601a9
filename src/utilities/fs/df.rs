//! `df` and `mountpoint`.

use super::report::{Explain, failure};
use super::units::Unit;
use crate::shell::files::Files;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Flags, Follow, Kind, Mount, Space, Status};
use crate::sys::handle::AsHandle;
use crate::utilities::options::{Arguments, invalid, show, usage};
use crate::utilities::{Job, Result};
use std::io::{self, Write};

const SYNTAX: &str = "h|human-readable si|H k m B|block-size= i|inodes P|portability T|print-type \
    t|type= x|exclude-type= output=?";

/// The name for `--output`, the heading, and the least width.
type Column = (&'static str, &'static str, usize);

const COLUMNS: [Column; 12] = [
    ("source", "Filesystem", 14),
    ("fstype", "Type", 4),
    ("itotal", "Inodes", 5),
    ("iused", "IUsed", 5),
    ("iavail", "IFree", 5),
    ("ipcent", "IUse%", 4),
    ("size", "Size", 5),
    ("used", "Used", 5),
    ("avail", "Avail", 5),
    ("pcent", "Use%", 4),
    ("file", "File", 0),
    ("target", "Mounted on", 0),
];

struct Row<'a> {
    mount: Mount,
    space: Space,
    device: u64,
    operand: &'a [u8],
}

pub fn df(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let unit = Unit::chosen(job, &args, "DF_BLOCK_SIZE")?;
    let columns = columns(&args)?;
    let mounts = match fs::mounts() {
        Some(mounts) => mounts,
        None if args.operands.is_empty() || job.can_defer_to_host() => {
            return Err(Stop::Unsupported("system, without a table of mounts".into()));
        }
        None => Vec::new(),
    };
    let is_chosen = |mount: &Mount| {
        let names = |option| args.values(option).any(|name| name == mount.file_system);
        !names("x") && (!args.has("t") || names("t"))
    };
    let mut rows = Vec::new();
    if args.operands.is_empty() {
        rows = survey(job.files, &mounts, is_chosen);
    }
    job.each_operand(&args.operands, |job, path| {
        let row = Row::of_operand(job.files, &mounts, path).about(path)?;
        rows.extend(is_chosen(&row.mount).then_some(row));
        Ok(())
    })?;
    if rows.is_empty() {
        return if job.status == 0 { Err(failure("no file systems processed")) } else { Ok(()) };
    }
    let headings = columns.iter().map(|column| heading(column, &args, unit)).collect();
    let cells = |row: &Row<'_>| columns.iter().map(|column| row.cell(column.0, unit)).collect();
    let table: Vec<Vec<String>> = std::iter::once(headings).chain(rows.iter().map(cells)).collect();
    print_table(job, &columns, &table)
}

fn columns(args: &Arguments<'_>) -> Result<Vec<Column>> {
    let named = |name: &[u8]| {
        let column = COLUMNS.into_iter().find(|column| column.0.as_bytes() == name);
        column.ok_or_else(|| invalid("field", name))
    };
    if !args.has("output") {
        let counts =
            if args.has("i") { "itotal iused iavail ipcent" } else { "size used avail pcent" };
        let names = ["source"].into_iter().chain(args.has("T").then_some("fstype"));
        let names = names.chain(counts.split(' ')).chain(["target"]);
        return names.map(|name| named(name.as_bytes())).collect();
    }
    match args.last_of(&["i", "P", "T"]) {
        Some(rival) => Err(usage(format!("-{rival} and --output exclude each other"))),
        None if args.value("output") == Some(b"") => Ok(COLUMNS.into()),
        None => args
            .values("output")
            .flat_map(|list| list.split(|&byte| byte == b','))
            .map(named)
            .collect(),
    }
}

fn heading(column: &Column, args: &Arguments<'_>, unit: Unit<'_>) -> String {
    match (column.0, unit) {
        ("size", Unit::Blocks(size, _)) if args.has("P") => format!("{size}-blocks"),
        ("size", Unit::Blocks(size, _)) => {
            let is_binary = size.is_multiple_of(1024);
            let name = super::units::human(size, if is_binary { 1024 } else { 1000 });
            format!("{}{}-blocks", name.replace(".0", ""), if is_binary { "" } else { "B" })
        }
        ("avail", Unit::Blocks(..)) if !args.has("output") => "Available".into(),
        ("pcent", Unit::Blocks(..)) if args.has("P") => "Capacity".into(),
        _ => column.1.into(),
    }
}

/// Each file system that has room and can be reached, once, by its shortest way in.
fn survey(
    files: &Files,
    mounts: &[Mount],
    is_chosen: impl Fn(&Mount) -> bool,
) -> Vec<Row<'static>> {
    let mut rows: Vec<Row<'_>> = Vec::new();
    // Asking an automount point would mount it.
    for mount in mounts.iter().filter(|mount| mount.file_system != b"autofs" && is_chosen(mount)) {
        let Ok(row) = Row::measure(files, mount.clone(), &mount.target) else { continue };
        match rows.iter_mut().find(|earlier| earlier.device == row.device) {
            Some(earlier) if is_preferred(&row.mount, &earlier.mount) => *earlier = row,
            Some(_) => {}
            None => rows.push(row),
        }
    }
    rows.retain(|row| row.space.bytes > 0);
    rows
}

fn is_preferred(mount: &Mount, earlier: &Mount) -> bool {
    let names_device = mount.source.contains(&b'/') && !earlier.source.contains(&b'/');
    let is_nearer =
        mount.target.len() < earlier.target.len() && mount.root.len() <= earlier.root.len();
    let covers = mount.target == earlier.target && mount.source != earlier.source;
    names_device || is_nearer || covers
}

impl<'a> Row<'a> {
    fn measure(files: &Files, mount: Mount, path: &[u8]) -> io::Result<Self> {
        let place = files.locate(path, Follow::Yes)?;
        let file = place.open(Flags::PATH | Flags::NONBLOCK, Follow::Yes)?;
        let device = Status::of(&file)?.device;
        Ok(Self { mount, space: fs::space(file.as_handle())?, device, operand: b"-" })
    }

    /// A disk stands for the file system on it, and any other file for the one that holds it.
    fn of_operand(files: &Files, mounts: &[Mount], operand: &'a [u8]) -> io::Result<Self> {
        let status = files.status(operand, Follow::Yes)?;
        let path = files.resolve(operand, Follow::Yes)?.path;
        let is_on_disk = |mount: &&Mount| {
            status.kind == Kind::BlockDevice && (mount.source == path || mount.source == operand)
        };
        if let Some(mount) = mounts.iter().filter(is_on_disk).min_by_key(|it| it.target.len()) {
            return Ok(Self { operand, ..Self::measure(files, mount.clone(), &mount.target)? });
        }
        // A mount may lie hidden under a later one.
        let is_holder = |mount: &&Mount| {
            let device = || fs::Place::absolute(&mount.target).status(Follow::Yes);
            fs::is_within(&path, &mount.target)
                && (!status.is_directory() || device().is_ok_and(|it| it.device == status.device))
        };
        let holder = mounts.iter().filter(is_holder).max_by_key(|mount| mount.target.len());
        let mount = holder.cloned().unwrap_or_else(|| Mount {
            source: b"-".into(),
            file_system: b"-".into(),
            root: b"/".into(),
            target: top_of_device(files, &path, status.device).into(),
        });
        Ok(Self { operand, ..Self::measure(files, mount, operand)? })
    }

    fn cell(&self, column: &str, unit: Unit<'_>) -> String {
        let space = &self.space;
        let used = space.bytes.saturating_sub(space.free_bytes);
        let used_inodes = space.inodes.saturating_sub(space.free_inodes);
        let count = |count: u64| match unit {
            Unit::Human(_) => unit.spell(count),
            Unit::Blocks(..) => count.to_string(),
        };
        let text = |name| show(name).replace(char::is_control, "?");
        match column {
            "source" => text(&self.mount.source),
            "fstype" => text(&self.mount.file_system),
            "itotal" => count(space.inodes),
            "iused" => count(used_inodes),
            "iavail" => count(space.free_inodes),
            "ipcent" => percentage(used_inodes, space.free_inodes),
            "size" => unit.spell(space.bytes),
            "used" => unit.spell(used),
            "avail" => unit.spell(space.available_bytes),
            "pcent" => percentage(used, space.available_bytes),
            "file" => text(self.operand),
            _ => text(&self.mount.target),
        }
    }
}

fn percentage(used: u64, left: u64) -> String {
    match u128::from(used) + u128::from(left) {
        0 => "-".into(),
        whole => format!("{}%", (u128::from(used) * 100).div_ceil(whole)),
    }
}

/// The highest directory of a resolved path that is on this device.
fn top_of_device<'p>(files: &Files, mut path: &'p [u8], device: u64) -> &'p [u8] {
    loop {
        let above = fs::trim_slashes(fs::parent(path));
        let is_same = files.status(above, Follow::Yes).is_ok_and(|status| status.device == device);
        if above.len() >= path.len() || !is_same {
            return path;
        }
        path = above;
    }
}

fn print_table(job: &mut Job<'_>, columns: &[Column], table: &[Vec<String>]) -> Result {
    let width = |(index, column): (usize, &Column)| {
        table.iter().map(|row| row[index].chars().count()).fold(column.2, usize::max)
    };
    let widths: Vec<_> = columns.iter().enumerate().map(width).collect();
    for row in table {
        let mut line = String::new();
        for ((cell, column), &width) in row.iter().zip(columns).zip(&widths) {
            line += &match column.0 {
                "source" | "fstype" | "file" | "target" => format!("{cell:width$} "),
                _ => format!("{cell:>width$} "),
            };
        }
        writeln!(job.out, "{}", line.trim_end())?;
    }
    Ok(())
}

pub fn mountpoint(job: &mut Job<'_>) -> Result {
    const NOT_A_MOUNT_POINT: u8 = 32;
    let args = job.parse("q|quiet d|fs-devno nofollow")?;
    args.expect_operands(1, 1)?;
    let operand = args.operands[0];
    let follow = if args.has("nofollow") { Follow::No } else { Follow::Yes };
    let status = match job.files.status(operand, follow) {
        Err(error) if args.has("q") && error.raw_os_error().is_some() => {
            job.status = 1;
            return Ok(());
        }
        status => status.about(operand)?,
    };
    let path = job.files.resolve(operand, follow).about(operand)?.path;
    let is_mounted = match fs::mounts() {
        Some(mounts) => mounts.iter().any(|mount| mount.target == path),
        // This misses a directory that is bound within its own file system.
        None => top_of_device(job.files, &path, status.device) == path,
    };
    job.status = if is_mounted { 0 } else { NOT_A_MOUNT_POINT };
    if is_mounted && args.has("d") {
        let (major, minor) = fs::split_device(status.device);
        writeln!(job.out, "{major}:{minor}")?;
    } else if !args.has("q") {
        let verdict: &[u8] = if is_mounted { b" is a" } else { b" is not a" };
        job.out.put(&[operand, verdict, b" mountpoint\n"].concat())?;
    }
    Ok(())
}
