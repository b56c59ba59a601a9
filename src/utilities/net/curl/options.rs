//! The words of `curl`, from its command line and its files, and the client that they ask for.

use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::net::settings::{self, Inputs, numeric, seconds, with_status};
use crate::utilities::options::{Arguments, show};
use crate::web::{Authentication, Client, Netrc, Roots};

pub const SYNTAX: &str = "+ f|fail fail-with-body fail-early s|silent S|show-error v|verbose L|location \
    o|output= O|remote-name J|remote-header-name R|remote-time output-dir= create-dirs \
    remove-on-error url= H|header= A|user-agent= e|referer= b|cookie= u|user= basic digest anyauth \
    n|netrc netrc-optional netrc-file= X|request= I|head G|get d|data|data-ascii= data-raw= \
    data-binary= data-urlencode= json= F|form= form-string= T|upload-file= i|include|show-headers \
    D|dump-header= w|write-out= r|range= C|continue-at= k|insecure cacert= capath= E|cert= key= \
    m|max-time= connect-timeout= max-redirs= retry= retry-delay= retry-max-time= retry-all-errors \
    retry-connrefused x|proxy= noproxy= unix-socket= proto= proto-redir= \
    tlsv1.2|tlsv1|tlsv1.0|tlsv1.1 tlsv1.3 http1.1 compressed g|globoff q|disable N|no-buffer \
    progress-bar no-progress-meter 4|ipv4 6|ipv6 V|version";

/// The user's `.curlrc` as options, and then the command line.
pub fn words(inputs: &Inputs<'_, '_>) -> Result<Vec<Vec<u8>>> {
    let typed = inputs.job.args;
    let is_disabled =
        typed.first().is_some_and(|word| word.starts_with(b"-q") || *word == b"--disable");
    let places = [
        ("CURL_HOME", ".curlrc"),
        ("XDG_CONFIG_HOME", "curlrc"),
        ("XDG_CONFIG_HOME", ".curlrc"),
        ("HOME", ".curlrc"),
        ("HOME", ".config/curlrc"),
    ];
    let mut words = Vec::new();
    for path in places
        .iter()
        .filter(|_| !is_disabled)
        .filter_map(|(variable, name)| inputs.beneath(variable, name))
    {
        if let Some(text) = inputs.configuration(&path)? {
            for line in show(&text).trim_start_matches('\u{feff}').lines() {
                words.extend(configured_words(line.trim())?);
            }
            break;
        }
    }
    words.extend(typed.iter().map(|word| without_progress_bar(word)));
    Ok(words)
}

/// A line is an option, with or without its dashes, and perhaps a value after blanks, `=` or `:`.
fn configured_words(line: &str) -> Result<Vec<Vec<u8>>> {
    if line.is_empty() || line.starts_with(['#', '/', '*']) {
        return Ok(Vec::new());
    }
    let is_separator =
        |letter: char| letter.is_whitespace() || (!line.starts_with('-') && "=:".contains(letter));
    let (name, value) = line.split_once(is_separator).unwrap_or((line, ""));
    let name = if name.starts_with('-') { name.into() } else { format!("--{name}") };
    let mut value = value.trim_start_matches(is_separator);
    if ["\\n", "\\t", "\\r", "\\v"].iter().any(|escape| value.contains(escape))
        && value.starts_with('"')
    {
        return Err(Stop::Unsupported(format!("escape in .curlrc, at {name}")));
    }
    let value = match value.chars().next() {
        None | Some('#') => None,
        Some('"') => Some(crate::http::take_quoted(&mut value)),
        Some(_) => value.split_whitespace().next().map(String::from),
    };
    let words: Vec<_> =
        [without_progress_bar(name.as_bytes())].into_iter().chain(value.map(Vec::from)).collect();
    // A line must not take its value from the next, or be left with one that passes for a URL.
    match Arguments::parse(&words.iter().map(Vec::as_slice).collect::<Vec<_>>(), SYNTAX) {
        Ok(parsed) if parsed.operands.is_empty() => Ok(words),
        _ => Err(Stop::Unsupported(format!("option {name} in .curlrc"))),
    }
}

/// `#` is no option letter to our parser.
fn without_progress_bar(word: &[u8]) -> Vec<u8> {
    match word {
        b"-#" => b"--progress-bar".into(),
        [b'-', letters @ ..] if letters.iter().all(|letter| b"#fsSLOJRkoC".contains(letter)) => {
            word.iter().copied().filter(|&letter| letter != b'#').collect()
        }
        _ => word.into(),
    }
}

/// Each operand becomes a `--url` in its place, by which it is paired with an output.
pub fn parse<'w>(words: &[&'w [u8]]) -> Result<Arguments<'w>> {
    Arguments::parse_in_order(words, SYNTAX, "url")
}

/// Refuses what we lack, before any input is read.
pub fn check_support(args: &Arguments<'_>) -> Result {
    let any = |name, test: fn(&[u8]) -> bool| args.values(name).any(test);
    let lacking = [
        (any("C", |offset| offset != b"-"), "offset for -C"),
        (
            args.has("C") && ["T", "r", "J", "i"].iter().any(|name| args.has(name)),
            "option -C with -T, -r, -J or -i",
        ),
        (any("u", |user| !user.contains(&b':')), "prompt for a password"),
        (any("x", |proxy| proxy.starts_with(b"socks")), "SOCKS proxy"),
        (any("w", |format| format.starts_with(b"@")), "@FILE for -w"),
        (any("b", |cookie| !cookie.contains(&b'=')), "file of cookies"),
        (any("e", |referer| referer.ends_with(b";auto")), "automatic referer"),
        (any("E", |path| path.contains(&b':')), "password for a certificate"),
        (
            !args.has("g") && any("T", |path| path.iter().any(|byte| b"{[".contains(byte))),
            "pattern for -T",
        ),
    ];
    match lacking.iter().find(|lack| lack.0) {
        Some((_, what)) => Err(Stop::Unsupported((*what).into())),
        None => Ok(()),
    }
}

/// Whether a list of protocols allows plain HTTP.
pub fn allows_http(list: Option<&[u8]>) -> Result<bool> {
    match list {
        None | Some(b"=http,https" | b"=https,http" | b"https" | b"+https") => Ok(true),
        Some(b"=https" | b"-all,https" | b"-all,+https" | b"-http") => Ok(false),
        Some(other) => Err(Stop::Unsupported(format!("list of protocols '{}'", show(other)))),
    }
}

pub fn client(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<Client> {
    let job = inputs.job;
    let mut client = settings::client(job, args);
    let limit = numeric::<i64>(args.value("max-redirs"))?.unwrap_or(50);
    client.redirects = args.has("L").then_some(u32::try_from(limit).unwrap_or(u32::MAX));
    client.https_only =
        !(allows_http(args.value("proto"))? & allows_http(args.value("proto-redir"))?);
    client.total_timeout = seconds(args.value("m"))?;
    client.connect_timeout = seconds(args.value("connect-timeout"))?.or(client.connect_timeout);
    client.proxies.usual_port = 1080;
    if let Some(proxy) = args.value("x") {
        client.proxies.http = (!proxy.is_empty()).then(|| show(proxy).into());
        client.proxies.https = client.proxies.http.clone();
    }
    if let Some(hosts) = args.value("noproxy") {
        client.proxies.exceptions = show(hosts).into();
    }
    client.local_socket =
        args.value("unix-socket").map(|path| settings::absolute(job, path)).transpose()?;
    client.tls.trusts_anyone = args.has("k");
    client.tls.needs_version_1_3 = args.last_of(&["tlsv1.2", "tlsv1.3"]) == Some("tlsv1.3");
    if let Some(path) = args.value("cacert").filter(|_| !args.has("k")) {
        client.tls.roots = Roots::Pem(with_status(77, inputs.read(path))?);
        client.tls.directories.clear();
    }
    for path in args.value("capath").iter().flat_map(|list| list.split(|&byte| byte == b':')) {
        client.tls.directories.push(settings::absolute(job, path)?);
    }
    if let Some(path) = args.value("E") {
        client.tls.identity = Some(with_status(58, inputs.identity(path, args.value("key")))?);
    }
    client.authentication = match args.last_of(&["basic", "digest", "anyauth"]) {
        Some("digest") => Authentication::Digest,
        Some("anyauth") => Authentication::Any,
        _ => Authentication::Unasked,
    };
    let usual_netrc =
        || job.shell.variable("NETRC").map(Vec::from).or_else(|| inputs.beneath("HOME", ".netrc"));
    let netrc = match args.value("netrc-file") {
        Some(path) => Some(with_status(26, inputs.read(path))?),
        None => match (args.has("n") || args.has("netrc-optional")).then(usual_netrc).flatten() {
            Some(path) => inputs.configuration(&path)?,
            None => None,
        },
    };
    client.netrc = Netrc::parse(&netrc.unwrap_or_default());
    Ok(client)
}
