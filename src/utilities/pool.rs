//! Runs tasks on the other cores, and gives their results back in order.
//!
//! Few tasks are in flight at once, which bounds memory. No thread starts before the first task,
//! and where none can, tasks run on the caller's.

use super::parallel::MAX_THREADS;
use std::any::Any;
use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// Both are boxed, since each type of channel costs the binary over 10 KB.
type Task = Box<dyn FnOnce() + Send>;
type Answer = Box<dyn Any + Send>;

pub struct Pool<T, R> {
    work: fn(T) -> R,
    queue: Option<Sender<Task>>,
    threads: Vec<JoinHandle<()>>,
    results: VecDeque<Receiver<Answer>>,
}

impl<T: Send + 'static, R: Send + 'static> Pool<T, R> {
    pub fn new(work: fn(T) -> R) -> Self {
        Self { work, queue: None, threads: Vec::new(), results: VecDeque::new() }
    }

    /// Waits for the oldest result, and returns it, once enough tasks are in flight.
    pub fn submit(&mut self, task: T) -> Option<R> {
        let (result, receiver) = mpsc::channel::<Answer>();
        self.results.push_back(receiver);
        let queue = self.queue.get_or_insert_with(|| start(&mut self.threads));
        let work = self.work;
        if let Err(mpsc::SendError(task)) =
            queue.send(Box::new(move || _ = result.send(Box::new(work(task)))))
        {
            task();
        }
        if self.results.len() > 4 * self.threads.len() { self.oldest() } else { None }
    }

    /// Waits for the oldest result, if any task is in flight.
    pub fn oldest(&mut self) -> Option<R> {
        let answer = self.results.pop_front()?.recv().expect("a worker answers every task");
        Some(*answer.downcast().expect("the work gives an R"))
    }
}

fn start(threads: &mut Vec<JoinHandle<()>>) -> Sender<Task> {
    let (queue, tasks) = mpsc::channel::<Task>();
    let tasks = Arc::new(Mutex::new(tasks));
    let cores = crate::sys::machine::cores().min(MAX_THREADS);
    for _ in 0..if cores > 1 { cores } else { 0 } {
        let tasks = tasks.clone();
        threads.extend(thread::Builder::new().spawn(move || {
            while let Some(task) = tasks.lock().ok().and_then(|tasks| tasks.recv().ok()) {
                task();
            }
        }));
    }
    queue
}

impl<T, R> Drop for Pool<T, R> {
    fn drop(&mut self) {
        self.queue = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
