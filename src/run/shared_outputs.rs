//! A command that runs with several sets of inputs may write the same outputs each time. So each
//! run, with all that depends on it alone, takes its turn.

use super::order::wait_for;
use super::plan::Step;
use crate::runtime::environment::expand::has_references;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Which of a command's runs a step is, or depends on.
#[derive(Clone, Copy, PartialEq)]
enum Uses {
    None,
    One(usize),
    Several,
}

/// Each step stands after all that it waits for, and still does afterwards.
pub fn take_turns(steps: &mut [Step]) {
    let mut runs = BTreeMap::<_, Vec<usize>>::new();
    for (index, step) in steps.iter().enumerate() {
        let Some(context) = &step.context else { continue };
        if step.command.outputs.iter().any(|glob| !has_references(glob)) {
            let file = Arc::as_ptr(&step.invowkfile);
            let key = (file, step.command.name.clone(), context.effective_workdir());
            runs.entry(key).or_default().push(index);
        }
    }
    for runs in runs.values().filter(|runs| runs.len() > 1) {
        order_users(steps, runs);
    }
}

fn order_users(steps: &mut [Step], runs: &[usize]) {
    let mut uses = Vec::with_capacity(steps.len());
    let mut current_run = None;
    // The users of the run before the current one, and of the current one.
    let (mut previous, mut current) = (Vec::new(), Vec::new());
    for (index, step) in steps.iter_mut().enumerate() {
        let join = |all, need: usize| match (all, uses[need]) {
            (Uses::None, other) | (other, Uses::None) => other,
            (one, other) if one == other => one,
            _ => Uses::Several,
        };
        let own = match runs.binary_search(&index) {
            Ok(_) => Uses::One(index),
            Err(_) => step.own_needs().fold(Uses::None, join),
        };
        uses.push(own);
        let (Uses::One(run), Some(_)) = (own, &step.context) else { continue };
        if current_run.replace(run) != Some(run) {
            previous = std::mem::take(&mut current);
        }
        // One that needs a user of this turn waits through it.
        if !step.own_needs().any(|need| current.binary_search(&need).is_ok()) {
            for &before in &previous {
                if wait_for(step, before) {
                    step.despite_failure.push(before);
                }
            }
        }
        current.push(index);
    }
}
