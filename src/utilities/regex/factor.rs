//! Gives alternatives that begin alike one copy of their start: `ab.|ac+` becomes `a(b.|c+)`.
//!
//! Each state of an automaton, and each try of the backtracker, would otherwise visit them all.

use super::parse::{Node, single_or};
use std::collections::BTreeMap;

const FEW_BRANCHES: usize = 8;
const MAX_DEPTH: usize = 6;

/// It changes their order, and with that what groups get of equal matches.
pub fn factored(branches: Vec<Node>) -> Node {
    // Plain texts have searches of their own.
    if branches.iter().all(|branch| branch.plain_text().is_some()) {
        return single_or(branches, Node::Alternate);
    }
    factor(branches, 0)
}

/// For an automaton, which does this by itself only where case matters.
pub fn factored_texts(branches: &[Node]) -> Option<Node> {
    let copy = |branch: &Node| match branch {
        Node::Literal(text) => Some(Node::Literal(text.clone())),
        _ => None,
    };
    Some(factor(branches.iter().map(copy).collect::<Option<_>>()?, 0))
}

fn factor(branches: Vec<Node>, depth: usize) -> Node {
    if branches.len() < FEW_BRANCHES || depth == MAX_DEPTH {
        return single_or(branches, Node::Alternate);
    }
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for branch in branches {
        alike.entry(start(&branch).first().copied()).or_default().push(branch);
    }
    let mut joined = alike.remove(&None).unwrap_or_default();
    for branches in alike.into_values() {
        let shared = branches.iter().map(start).reduce(|shared, text| {
            &shared[..shared.iter().zip(text).take_while(|(one, other)| one == other).count()]
        });
        let shared = shared.unwrap_or_default().to_vec();
        let rests = branches.into_iter().map(|branch| without_start(branch, shared.len()));
        let rest = factor(rests.collect(), depth + 1);
        joined.push(Node::Concat(vec![Node::Literal(shared), rest]));
    }
    single_or(joined, Node::Alternate)
}

fn start(node: &Node) -> &[u8] {
    match node {
        Node::Literal(text) => text,
        Node::Concat(nodes) => nodes.first().map_or(b"", start),
        _ => b"",
    }
}

fn without_start(node: Node, length: usize) -> Node {
    match node {
        Node::Literal(text) if text.len() > length => Node::Literal(text[length..].into()),
        Node::Concat(mut nodes) => {
            let first = nodes.remove(0);
            nodes.insert(0, without_start(first, length));
            Node::Concat(nodes)
        }
        _ => Node::Concat(Vec::new()),
    }
}
