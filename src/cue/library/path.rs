//! The package `path`. Of Windows paths it knows those without a volume.

use super::*;
use crate::sys::fs::clean_segments;

const fn with_system(name: &'static str, parameters: &'static [Kinds], body: Body) -> Function {
    function(name, parameters, body).styled(Style::LastOptional)
}

const ONE: &[Kinds] = &[STRING; 2];
const TWO: &[Kinds] = &[STRING; 3];

const UNIX_LIKE: [&str; 15] = [
    "unix",
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "hurd",
    "illumos",
    "ios",
    "js",
    "linux",
    "netbsd",
    "openbsd",
    "solaris",
    "plan9",
];

pub static PACKAGE: Package = Package {
    path: "path",
    constants: &[
        ("Plan9", Constant::String("plan9")),
        ("Unix", Constant::String("unix")),
        ("Windows", Constant::String("windows")),
    ],
    functions: &[
        with_system("path.Base", ONE, |call| {
            transform(call, &[call.str(0)], |paths| match paths[0].trim_end_matches('/') {
                "" => if paths[0].is_empty() { "." } else { "/" }.into(),
                path => split(path).1.into(),
            })
        }),
        with_system("path.Clean", ONE, |call| {
            transform(call, &[call.str(0)], |paths| clean(&paths[0]))
        }),
        with_system("path.Dir", ONE, |call| {
            transform(call, &[call.str(0)], |paths| clean(split(&paths[0]).0))
        }),
        with_system("path.Ext", ONE, |call| {
            transform(call, &[call.str(0)], |paths| {
                let name = split(&paths[0]).1;
                name.rfind('.').map_or("", |dot| &name[dot..]).into()
            })
        }),
        function("path.FromSlash", ONE, |call| {
            call.text(&call.str(0).replace('/', separator(call, 1)?))
        }),
        with_system("path.IsAbs", ONE, |call| {
            let separator = separator(call, 1)?;
            truth(with_slashes(call, call.str(0), separator)?.starts_with('/') && separator == "/")
        }),
        with_system("path.Join", &[LIST, STRING], |call| transform(call, &call.strings(0)?, join)),
        with_system("path.Rel", TWO, relative),
        with_system("path.Resolve", TWO, |call| {
            unix_only(call)?;
            let parts = [call.str(0), call.str(1)].map(clean);
            call.text(&join(&parts[usize::from(parts[1].starts_with('/'))..]))
        }),
        with_system("path.Split", ONE, |call| {
            let path = call.str(0);
            let directory = split(&with_slashes(call, path, separator(call, 1)?)?).0.len();
            call.list_of_strings([&path[..directory], &path[directory..]])
        }),
        function("path.SplitList", ONE, |call| match (call.str(0), call.str(1)) {
            (_, "windows" | "plan9") => Err(call.unsupported("lists of this system")),
            (list, _) => separator(call, 1)
                .and(call.list_of_strings(list.split(':').filter(|_| !list.is_empty()))),
        }),
        function("path.ToSlash", ONE, |call| {
            call.text(&call.str(0).replace(separator(call, 1)?, "/"))
        }),
    ],
};

/// The separator of the system that an argument names.
fn separator<'a>(call: &Call<'_, 'a>, index: usize) -> Eval<'a, &'static str> {
    match call.str(index) {
        "windows" => Ok("\\"),
        system if index >= call.arguments.len() || UNIX_LIKE.contains(&system) => Ok("/"),
        _ => Err(call.failure(format_args!("{} is not an operating system", call.argument(index)))),
    }
}

fn unix_only<'a>(call: &Call<'_, 'a>) -> Eval<'a, ()> {
    if separator(call, 2)? == "/" { Ok(()) } else { Err(call.unsupported("Windows paths here")) }
}

fn with_slashes<'a>(call: &Call<'_, 'a>, path: &str, separator: &str) -> Eval<'a, String> {
    let path = path.replace(separator, "/");
    if separator != "/" && (path.contains([':', '?']) || path.starts_with("//")) {
        return Err(call.unsupported("Windows paths with a volume"));
    }
    Ok(path)
}

/// Applies a function of Unix paths to those of the system in the second argument.
fn transform<'a>(
    call: &Call<'_, 'a>,
    paths: &[&str],
    change: fn(&[String]) -> String,
) -> Returned<'a> {
    let separator = separator(call, 1)?;
    let paths = paths.iter().map(|path| with_slashes(call, path, separator));
    call.text(&change(&paths.collect::<Result<Vec<_>, _>>()?).replace('/', separator))
}

/// The directory with its final slash, and the name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn clean(path: &str) -> String {
    match clean_segments(path).join("/") {
        rest if path.starts_with('/') => format!("/{rest}"),
        rest if rest.is_empty() => ".".into(),
        rest => rest,
    }
}

fn join(parts: &[String]) -> String {
    let first = parts.iter().position(|part| !part.is_empty());
    first.map(|first| clean(&parts[first..].join("/"))).unwrap_or_default()
}

fn relative<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    unix_only(call)?;
    let base = clean_segments(call.str(0));
    let target = clean_segments(call.str(1));
    let common = base.iter().zip(&target).take_while(|(left, right)| left == right).count();
    if call.str(0).starts_with('/') != call.str(1).starts_with('/')
        || base.get(common) == Some(&"..")
    {
        return Err(call.failure(format_args!(
            "cannot make {} relative to {}",
            call.argument(1),
            call.argument(0)
        )));
    }
    if target.is_empty() && !base.is_empty() && !call.str(1).starts_with('/') {
        return Err(call.unsupported("`.` as the target"));
    }
    call.text(&clean(&("../".repeat(base.len() - common) + &target[common..].join("/"))))
}
