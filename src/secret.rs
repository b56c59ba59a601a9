//! Checks a token without telling, by the time taken, how much of it was right.

use ring::digest::{SHA256, digest};

/// Compares digests: how far two of those agree says nothing about the secret or its length.
pub fn matches(offered: &[u8], secret: &[u8]) -> bool {
    let [offered, secret] = [offered, secret].map(|bytes| digest(&SHA256, bytes));
    let pairs = offered.as_ref().iter().zip(secret.as_ref());
    pairs.fold(0, |difference, (a, b)| std::hint::black_box(difference | (a ^ b))) == 0
}
