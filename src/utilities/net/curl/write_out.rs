//! The format of `curl --write-out`.

use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::options::show;
use crate::web::Head;
use std::time::Duration;

/// What is known when a transfer has ended, well or not.
#[derive(Default)]
pub struct Summary {
    pub head: Head,
    pub received: u64,
    /// The file that was written, if any.
    pub path: Vec<u8>,
    pub status: u8,
    pub elapsed: Duration,
}

pub fn render(mut format: &[u8], summary: &Summary) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        format = match format {
            [] => return Ok(text),
            [b'%', b'{', rest @ ..] if let Some(end) = memchr::memchr(b'}', rest) => {
                text.extend(variable(&rest[..end], summary)?.bytes());
                &rest[end + 1..]
            }
            [b'%', b'h' | b'o', ..] => return Err(Stop::Unsupported("--write-out format".into())),
            [b'\\', letter @ (b'n' | b'r' | b't'), rest @ ..] => {
                text.extend(crate::utilities::fs::describe::take_escape(&mut &[*letter][..]));
                rest
            }
            [byte @ b'%', b'%', rest @ ..] | [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
}

fn variable(name: &[u8], summary: &Summary) -> Result<String> {
    let head = &summary.head;
    Ok(match name {
        b"http_code" | b"response_code" => format!("{:03}", head.status),
        b"url_effective" => head.url.clone(),
        b"redirect_url" => head.location.clone().unwrap_or_default(),
        b"num_redirects" => head.redirects.to_string(),
        b"content_type" => head.headers.get("Content-Type").unwrap_or_default().into(),
        b"filename_effective" => show(&summary.path).into(),
        b"size_download" => summary.received.to_string(),
        b"exitcode" => summary.status.to_string(),
        b"time_total" => format!("{:.6}", summary.elapsed.as_secs_f64()),
        _ => return Err(Stop::Unsupported(format!("--write-out variable {}", show(name)))),
    })
}
