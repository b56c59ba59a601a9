//! Many runs at once. They are few unless `CI` or `IVK_SOAK` is set, as each costs the engine dear.

use crate::case::Case;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

fn size(small: usize, full: usize) -> usize {
    if ["CI", "IVK_SOAK"].iter().any(|name| std::env::var_os(name).is_some()) {
        full
    } else {
        small
    }
}

/// Calls `each` with every number below `count`, eight at a time.
fn in_parallel(count: usize, each: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let numbers = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&n| n < count)
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| numbers().for_each(&each)))));
}

on_each_engine! {
    #[local]
    fn a_quick_exit_code_is_never_missed(engine) {
        let case = Case::new(engine, "");
        in_parallel(size(4, 50), |_| case.run("exit 6").exits(6, ""));
    }

    #[local]
    fn runs_that_are_killed_at_random_leave_nothing_and_spoil_no_other(engine) {
        let case = Case::new(engine, "");
        let began = Instant::now();
        in_parallel(4, |_| case.run("").prints(""));
        // So that kills fall on every stage of a start, however loaded the machine is.
        let span = began.elapsed().as_millis() as u64 * 2;
        in_parallel(size(9, 200), |n| {
            if n % 3 == 0 {
                let running = case.start("sleep 999");
                thread::sleep(Duration::from_millis(fastrand::Rng::with_seed(n as u64).u64(..span)));
                running.signal(rustix::process::Signal::KILL);
                running.finish().exits(-9, "");
            } else {
                case.run(&format!("echo {n}; exit {n}")).exits(n as i32, format!("{n}\n"));
            }
        });
        case.leaves_nothing();
    }
}
