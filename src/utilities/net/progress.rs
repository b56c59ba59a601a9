//! One line on a terminal that shows how far a download has come.

use crate::sys::terminal;
use crate::utilities::Job;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress {
    /// Absent if nothing is shown.
    columns: Option<usize>,
    total: Option<u64>,
    started: Instant,
    drawn: Option<Instant>,
}

impl Progress {
    /// It shows only on a terminal, and not on one that the download itself goes to.
    pub fn new(job: &Job<'_>, is_wanted: bool, to_stdout: bool, total: Option<u64>) -> Self {
        let is_shown =
            is_wanted && !(to_stdout && job.out.descriptor().is_some_and(terminal::is_terminal));
        let screen =
            job.stderr.descriptor().filter(|&handle| is_shown && terminal::is_terminal(handle));
        let columns = screen.map(|screen| {
            terminal::columns(screen).filter(|&count| count > 0).unwrap_or(80).into()
        });
        Self { columns, total, started: Instant::now(), drawn: None }
    }

    pub fn update(&mut self, job: &mut Job<'_>, received: u64) {
        if self.columns.is_some() && self.drawn.is_none_or(|drawn| drawn.elapsed() >= INTERVAL) {
            self.draw(job, received, "");
            self.drawn = Some(Instant::now());
        }
    }

    pub fn finish(self, job: &mut Job<'_>, received: u64) {
        if self.drawn.is_some() {
            self.draw(job, received, "\n");
        }
    }

    fn draw(&self, job: &mut Job<'_>, received: u64, end: &str) {
        // The last column would wrap the line.
        let width = self.columns.unwrap_or_default().saturating_sub(1);
        let rate = received as f64 / self.started.elapsed().as_secs_f64().max(0.001);
        let mut line = format!("{} {}/s", amount(received as f64), amount(rate));
        if let Some(total) = self.total.filter(|&total| total > 0) {
            let share = (received as f64 / total as f64).min(1.0);
            let room = width.saturating_sub(line.len() + 8);
            let bar = "#".repeat((share * room as f64) as usize);
            line = format!("{bar:room$} {:5.1}% {line}", share * 100.0);
        }
        // A download does not fail for want of its meter.
        let _ = job.stderr.write_all(format!("\r{line:width$.width$}{end}").as_bytes());
    }
}

fn amount(bytes: f64) -> String {
    let power = (bytes.max(1.0).log2() / 10.0).min(4.0) as usize;
    format!(
        "{:6.1} {}",
        bytes / 1024f64.powi(power as i32),
        ["B  ", "KiB", "MiB", "GiB", "TiB"][power]
    )
}
