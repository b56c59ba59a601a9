//! Which services are still wanted. It does no I/O.
//!
//! A service is wanted until every script that depends on it, however indirectly, is over. One
//! with no such script was asked for in its own right, and stays until the run is stopped.

use super::plan::Step;

#[derive(Default)]
pub struct Lifetimes {
    /// For each step, the services that it keeps alive. Empty if the plan has none.
    holds: Vec<Vec<usize>>,
    /// For each step that is a service, how many keep it alive.
    holders: Vec<usize>,
    /// The services that the run itself holds.
    lasting: Vec<usize>,
    unwanted: Vec<usize>,
}

impl Lifetimes {
    pub fn new(steps: &[Step], dependants: &[Vec<usize>]) -> Self {
        let services: Vec<_> = (0..steps.len()).filter(|&at| steps[at].is_service()).collect();
        if services.is_empty() {
            return Self::default();
        }
        let is_needed = |need: usize, by: usize| !steps[by].only_after.contains(&need);
        let mut holds = vec![Vec::new(); steps.len()];
        let mut holders = vec![0; steps.len()];
        for &service in &services {
            let mut downstream = reachable(dependants, service, is_needed);
            // Where the service is itself one of some `steps`, it is there for all that follow.
            let is_only_before = |&next: &usize| !is_needed(service, next);
            if steps[service].is_followed || dependants[service].iter().any(is_only_before) {
                downstream = reachable(dependants, service, |_, _| true);
            }
            for user in downstream.into_iter().filter(|&at| steps[at].context.is_some()) {
                holds[user].push(service);
                holders[service] += 1;
            }
        }
        let mut lasting = Vec::new();
        // Once ivk stays for one service, so do all that the named command lists beside it.
        if services.iter().any(|&service| holders[service] == 0) {
            let is_listed = |&service: &usize| {
                let groups = reachable(dependants, service, |need, by| {
                    is_needed(need, by) && steps[by].context.is_none()
                });
                holders[service] == 0 || groups.iter().any(|&group| steps[group].is_root)
            };
            lasting.extend(services.iter().copied().filter(is_listed));
        }
        lasting.iter().for_each(|&service| holders[service] += 1);
        Self { holds, holders, lasting, unwanted: Vec::new() }
    }

    /// Call once for each step that has ended or will never start.
    pub fn release(&mut self, step: usize) {
        let held = self.holds.get_mut(step).map(std::mem::take).unwrap_or_default();
        self.let_go(held);
    }

    /// The run is being stopped.
    pub fn release_lasting(&mut self) {
        let lasting = std::mem::take(&mut self.lasting);
        self.let_go(lasting);
    }

    pub fn lasting(&self) -> &[usize] {
        &self.lasting
    }

    /// Each service once, when nothing holds it any more.
    pub fn take_unwanted(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.unwanted)
    }

    fn let_go(&mut self, services: Vec<usize>) {
        for service in services {
            self.holders[service] -= 1;
            if self.holders[service] == 0 {
                self.unwanted.push(service);
            }
        }
    }
}

/// Whether some service stays until the run is stopped.
pub fn is_endless(steps: &[Step]) -> bool {
    !Lifetimes::new(steps, &dependants(steps)).lasting.is_empty()
}

/// For each step, those that wait for it.
pub fn dependants(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut dependants = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        step.needs.iter().for_each(|&need| dependants[need].push(index));
    }
    dependants
}

/// The steps that depend on `start`, by edges from need to dependant that are all `admitted`.
fn reachable(
    dependants: &[Vec<usize>],
    start: usize,
    admitted: impl Fn(usize, usize) -> bool,
) -> Vec<usize> {
    let mut is_seen = vec![false; dependants.len()];
    let mut found = vec![start];
    let mut visited = 0;
    while let Some(&step) = found.get(visited) {
        for &next in &dependants[step] {
            if admitted(step, next) && !std::mem::replace(&mut is_seen[next], true) {
                found.push(next);
            }
        }
        visited += 1;
    }
    found.split_off(1)
}
