//! `curl`, for HTTP and HTTPS.

mod form;
mod options;
mod request;
mod write_out;

use super::destination::{self, Destination};
use super::progress::Progress;
use super::settings::{self, Inputs, numeric, seconds};
use super::transfer::{Cause, Failure, Outcome, Session, Transfer, Wishes};
use crate::http;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Follow};
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use crate::web::{self, Head, Payload, Request};
use std::time::{Duration, Instant};
use write_out::Summary;

struct Curl<'c, 'a> {
    args: &'c Arguments<'c>,
    session: Session,
    allows_http: bool,
    retries: u32,
    retry_delay: Option<Duration>,
    retry_time: Option<Duration>,
    /// Where `-D` sends the heads.
    dump: Option<Destination<'a>>,
    /// Nothing has been read or done that the host's program could not do again.
    can_defer: bool,
}

/// A URL, and the options that are paired with it by their order.
struct Target<'t> {
    url: String,
    path: Vec<u8>,
    /// The name is the URL's, so with `-J` the server may choose another.
    is_remote_name: bool,
    upload: Option<&'t [u8]>,
}

/// How far the retries of one URL have come.
struct Tries {
    started: Instant,
    repeated: u32,
}

pub fn run(job: &mut Job<'_>) -> Result {
    job.syntax.set(options::SYNTAX);
    let inputs = Inputs::new(job);
    let spelled = options::words(&inputs)?;
    let words: Vec<_> = spelled.iter().map(Vec::as_slice).collect();
    let args = options::parse(&words)?;
    if args.has("V") {
        return settings::print_version(job);
    }
    let format = args.value("w").unwrap_or_default();
    options::check_support(&args)?;
    write_out::render(format, &Summary::default())?;
    let targets = targets(&args)?;
    let allows_http = options::allows_http(args.value("proto"))?;
    let client = options::client(&inputs, &args)?;
    let (common, query) = request::build(&inputs, &args)?;
    let mut curl = Curl {
        args: &args,
        session: Session::new(client),
        allows_http,
        retries: numeric(args.value("retry"))?.unwrap_or(0),
        retry_delay: seconds(args.value("retry-delay"))?,
        retry_time: seconds(args.value("retry-max-time"))?,
        dump: args.value("D").map(|path| Destination::new(path.into())),
        can_defer: inputs.can_reread.get(),
    };
    for target in &targets {
        let request = curl.request_for(job, target, &common, query.as_deref())?;
        let summary = curl.download(job, target, &request)?;
        job.out.put(&write_out::render(format, &summary)?)?;
        job.status = summary.status;
        if job.status != 0 && args.has("fail-early") {
            break;
        }
    }
    Ok(())
}

fn targets<'t>(args: &Arguments<'t>) -> Result<Vec<Target<'t>>> {
    let mut outputs = args.options.iter().filter(|option| matches!(option.0, "o" | "O"));
    let mut uploads = args.values("T");
    let target = |typed: &[u8]| {
        let url = settings::address(typed)?;
        let after_address = url.split_once("://[").and_then(|split| split.1.split_once(']'));
        let after_address = after_address.map_or(&url[..], |split| split.1);
        if after_address.replace("[]", "").contains(['{', '[']) && !args.has("g") {
            return Err(Stop::Unsupported("pattern in a URL (-g takes it as it is)".into()));
        }
        let output = outputs.next();
        let path = match (output, destination::remote_name(&url)) {
            (Some(("O", _)), "") => return Err(Stop::Failed(23, "the URL names no file".into())),
            (Some(("O", _)), name) => remote_path(args, name.as_bytes()),
            (None | Some((_, b"-")), _) => b"-".into(),
            (Some((_, b"")), _) => return Err(usage("-o names no file")),
            (Some((_, path)), _) => output_path(args, path),
        };
        let upload = uploads.next().filter(|path| !path.is_empty());
        Ok(Target { url, path, is_remote_name: matches!(output, Some(("O", _))), upload })
    };
    let targets: Vec<_> = args.values("url").map(target).collect::<Result<_>>()?;
    if targets.is_empty() { Err(usage("no URL given")) } else { Ok(targets) }
}

fn output_path(args: &Arguments<'_>, name: &[u8]) -> Vec<u8> {
    match args.value("output-dir").filter(|directory| !directory.is_empty()) {
        Some(directory) => [directory, b"/", name].concat(),
        None => name.into(),
    }
}

/// A name that is not the user's own must not pass for `-`, or for an anchor of the policy.
fn remote_path(args: &Arguments<'_>, name: &[u8]) -> Vec<u8> {
    [args.value("output-dir").filter(|directory| !directory.is_empty()).unwrap_or(b"."), b"/", name]
        .concat()
}

impl<'a> Curl<'_, 'a> {
    fn request_for(
        &mut self,
        job: &Job<'_>,
        target: &Target<'_>,
        common: &Request,
        query: Option<&str>,
    ) -> Result<Request> {
        let mut request = Request { url: target.url.clone(), ..common.clone() };
        if let Some(path) = target.upload {
            let is_stdin = matches!(path, b"-" | b".");
            let inputs = Inputs::new(job);
            let piece = inputs.piece(if is_stdin { b"-" } else { path });
            let pieces = vec![settings::with_status(request::UNREADABLE, piece)?];
            self.can_defer &= inputs.can_reread.get();
            request.method = "PUT";
            request.body = Some(Payload { content_type: None, pieces });
            if !is_stdin && destination::remote_name(&request.url).is_empty() {
                let end = request.url.find('?').unwrap_or(request.url.len());
                request.url.insert_str(end, &http::percent_encode(fs::base_name(path)));
            }
        }
        if let Some(query) = query.filter(|query| !query.is_empty()) {
            request.url.push(if request.url.contains('?') { '&' } else { '?' });
            request.url.push_str(query);
        }
        Ok(request)
    }

    fn download(
        &mut self,
        job: &mut Job<'a>,
        target: &Target<'_>,
        request: &Request,
    ) -> Result<Summary> {
        let mut tries = Tries { started: Instant::now(), repeated: 0 };
        let mut to = Destination::new(target.path.clone());
        to.directory_mode = self.args.has("create-dirs").then_some(0o750);
        loop {
            let head = Head { url: request.url.clone(), ..Head::default() };
            let mut summary = Summary { head, ..Summary::default() };
            let outcome = self.attempt(job, target, request, &mut to, &tries, &mut summary)?;
            let time = destination::modified(&summary.head)
                .filter(|_| self.args.has("R") && outcome.is_ok());
            let outcome = outcome.and(to.close(job, time)?);
            self.can_defer = false;
            summary.elapsed = tries.started.elapsed();
            summary.path = if to.is_stdout() {
                Vec::new()
            } else {
                to.path
                    .strip_prefix(b"./")
                    .filter(|_| target.is_remote_name)
                    .unwrap_or(&to.path)
                    .to_vec()
            };
            let Err(failure) = outcome else { return Ok(summary) };
            summary.status = status(failure.cause);
            if !self.args.has("s") || self.args.has("S") {
                job.note(format_args!("({}) {}", summary.status, failure.message))?;
            }
            let is_file = to.file_length(job).is_some();
            // What has gone to a stream cannot be taken back.
            let can_repeat = to.written == 0 || is_file || to.path == b"/dev/null";
            let Some(pause) =
                self.pause(&tries, failure.cause, &summary.head).filter(|_| can_repeat)
            else {
                if self.args.has("remove-on-error") && to.written > 0 && is_file {
                    let removed =
                        job.files.locate_name(&to.path).and_then(|place| place.remove_file());
                    job.require(&to.path, removed)?;
                }
                return Ok(summary);
            };
            job.shell.sleep(pause)?;
            tries.repeated += 1;
        }
    }

    /// How long to wait before another try, if there is to be one.
    fn pause(&self, tries: &Tries, cause: Cause, head: &Head) -> Option<Duration> {
        let is_transient = match cause {
            Cause::Web(web::Cause::Timeout | web::Cause::Lookup) => true,
            Cause::Status(status) if is_passing(status) => true,
            Cause::Web(web::Cause::Connect) if self.args.has("retry-connrefused") => true,
            _ => self.args.has("retry-all-errors"),
        };
        let asked = head.headers.get("Retry-After").and_then(|value| match value.parse() {
            Ok(seconds) => Some(Duration::from_secs(u32::into(seconds))),
            Err(_) => {
                http::parse_date(value)?.duration_since(jiff::Timestamp::now()).try_into().ok()
            }
        });
        let asked = asked.filter(|asked| !asked.is_zero());
        let has_time = self
            .retry_time
            .is_none_or(|most| tries.started.elapsed() + asked.unwrap_or_default() < most);
        let backoff = Duration::from_secs((1 << tries.repeated.min(10)).min(600));
        (is_transient && has_time && tries.repeated < self.retries)
            .then(|| asked.or(self.retry_delay).unwrap_or(backoff))
    }

    fn attempt(
        &mut self,
        job: &mut Job<'a>,
        target: &Target<'_>,
        request: &Request,
        to: &mut Destination<'a>,
        tries: &Tries,
        summary: &mut Summary,
    ) -> Outcome<()> {
        if !self.allows_http && request.url.starts_with("http:") {
            let message = "the protocol http is not allowed by --proto";
            return Ok(Err(Failure::new(Cause::Web(web::Cause::Forbidden), message)));
        }
        let offset = to.file_length(job).filter(|&length| self.args.has("C") && length > 0);
        let mut ranged = request.clone();
        if let Some(offset) = offset {
            ranged.add_header("Range", format!("bytes={offset}-"));
        }
        to.appends = offset.is_some();
        let wishes = Wishes { traces: self.args.has("v"), decodes: self.args.has("compressed") };
        let mut transfer = Transfer::start(job, &mut self.session, ranged, wishes)?;
        let head = transfer.head(job)?;
        if let (Err(failure), true) = (&head, self.can_defer) {
            transfer.defer_on(job, failure, request)?;
        }
        summary.head.status = transfer.last_status;
        let dumped = self.dump_heads(job, &transfer.heads)?;
        let outcome = match head.map(|head| summary.head = head).and(dumped) {
            Ok(()) => match self.judge(&summary.head, offset, tries).and_then(|is_wanted| {
                self.rename(job, target, &summary.head, to).map(|()| is_wanted)
            }) {
                Ok(true) => self.save(job, &mut transfer, &summary.head, to)?,
                judged => judged.map(drop),
            },
            failed => failed,
        };
        summary.received = transfer.received;
        transfer.end(&mut self.session);
        Ok(outcome)
    }

    fn dump_heads(&mut self, job: &mut Job<'a>, heads: &[u8]) -> Outcome<()> {
        let Some(dump) = &mut self.dump else { return Ok(Ok(())) };
        let written = dump.write(job, heads)?.and(dump.close(job, None)?);
        dump.appends = true;
        Ok(written)
    }

    fn shows_heads(&self) -> bool {
        self.args.has("i") || self.args.has("I")
    }

    /// Whether anything of this response is to be saved.
    fn judge(
        &self,
        head: &Head,
        offset: Option<u64>,
        tries: &Tries,
    ) -> std::result::Result<bool, Failure> {
        let status = head.status;
        let is_retried = (is_passing(status) || self.fails_on(status))
            && self.pause(tries, Cause::Status(status), head).is_some();
        match offset {
            Some(_) if status == 416 => Ok(false),
            _ if is_retried || (self.drops_body(status) && !self.shows_heads()) => {
                Err(refusal(status))
            }
            _ if status == 304 => Ok(self.shows_heads()),
            Some(offset)
                if status == 200 && destination::announced_length(head) == Some(offset) =>
            {
                Ok(false)
            }
            Some(offset) if !destination::continues_at(head, offset) => {
                Err(Failure::new(Cause::Resume, "the server cannot resume the download"))
            }
            _ => Ok(true),
        }
    }

    fn fails_on(&self, status: u16) -> bool {
        status >= 400 && (self.args.has("f") || self.args.has("fail-with-body"))
    }

    fn drops_body(&self, status: u16) -> bool {
        status >= 400 && self.args.last_of(&["f", "fail-with-body"]) == Some("f")
    }

    /// `-J`. A name that the server chooses never replaces a file.
    fn rename(
        &self,
        job: &Job<'_>,
        target: &Target<'_>,
        head: &Head,
        to: &mut Destination<'_>,
    ) -> std::result::Result<(), Failure> {
        if self.args.has("J")
            && target.is_remote_name
            && to.written == 0
            && let Some(name) = destination::suggested_name(head, false)
        {
            let path = remote_path(self.args, &name);
            if job.files.status(&path, Follow::No).is_ok() {
                return Err(Failure::new(
                    Cause::Write,
                    format!("'{}' exists, and -J does not replace it", show(&path)),
                ));
            }
            to.path = path;
        }
        Ok(())
    }

    fn save(
        &self,
        job: &mut Job<'a>,
        transfer: &mut Transfer<'a>,
        head: &Head,
        to: &mut Destination<'a>,
    ) -> Outcome<()> {
        let mut saved = if self.shows_heads() { to.write(job, &transfer.heads)? } else { Ok(()) };
        if saved.is_ok() && !self.drops_body(head.status) {
            let is_shown = !self.args.has("s") && !self.args.has("no-progress-meter");
            let is_decoded =
                self.args.has("compressed") && head.headers.get("Content-Encoding").is_some();
            let total = destination::announced_length(head).filter(|_| !is_decoded);
            let progress = Progress::new(job, is_shown, to.is_stdout(), total);
            saved = transfer.save(job, to, 0, progress)?;
        }
        if saved.is_ok() {
            // An empty document is an empty file.
            saved = to.write(job, b"")?;
        }
        Ok(if saved.is_ok() && self.fails_on(head.status) {
            Err(refusal(head.status))
        } else {
            saved
        })
    }
}

/// Whether a status says that a later try may succeed.
fn is_passing(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

fn refusal(status: u16) -> Failure {
    Failure::new(Cause::Status(status), format!("The requested URL returned error: {status}"))
}

fn status(cause: Cause) -> u8 {
    match cause {
        Cause::Web(web::Cause::Forbidden | web::Cause::Unsupported) => 1,
        Cause::Web(web::Cause::Url) => 3,
        Cause::Web(web::Cause::Lookup) => 6,
        Cause::Web(web::Cause::Connect) => 7,
        Cause::Web(web::Cause::Malformed) => 8,
        Cause::Web(web::Cause::Truncated) => 18,
        Cause::Status(_) => 22,
        Cause::Write => 23,
        Cause::Web(web::Cause::Timeout) => 28,
        Cause::Resume => 33,
        Cause::Web(web::Cause::Tls) => 35,
        Cause::Web(web::Cause::Redirects) => 47,
        Cause::Web(web::Cause::NoReply) => 52,
        Cause::Web(web::Cause::Receive) => 56,
        Cause::Web(web::Cause::Certificate) => 60,
        Cause::Encoding => 61,
        Cause::Web(web::Cause::Roots) => 77,
    }
}
