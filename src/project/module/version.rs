//! Versions as tags spell them, and the constraints that choose among them.

/// In the order of Semantic Versioning. Spellings of one version are equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: [u64; 3],
    stage: Stage,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PreRelease(Vec<Label>),
    Release,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Number(u64),
    Word(String),
}

impl Version {
    /// Takes `v?X[.Y[.Z]][-pre][+build]`.
    pub fn parse(tag: &str) -> Option<Self> {
        let (rest, build) = split_off(tag.strip_prefix('v').unwrap_or(tag), '+');
        let (written, pre_release) = split_off(rest, '-');
        if !build.into_iter().chain(pre_release).all(|labels| labels.split('.').all(is_label)) {
            return None;
        }
        let mut numbers = [0; 3];
        for (index, number) in written.split('.').enumerate() {
            *numbers.get_mut(index)? = number.parse().ok()?;
        }
        let label =
            |text: &str| text.parse().map_or_else(|_| Label::Word(text.into()), Label::Number);
        let stage = match pre_release {
            Some(labels) => Stage::PreRelease(labels.split('.').map(label).collect()),
            None => Stage::Release,
        };
        Some(Self { numbers, stage })
    }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// The operator of a constraint, which is `=` where none is written, and its version.
fn split_operator(constraint: &str) -> (&str, &str) {
    let operators = [">=", "<=", "^", "~", ">", "<", "="];
    let split = |operator| Some((operator, constraint.strip_prefix(operator)?));
    operators.into_iter().find_map(split).unwrap_or(("=", constraint))
}

/// A pre-release is admitted only by a constraint that names one of the same release.
pub fn admits(constraint: &str, tag: &str) -> bool {
    let (operator, bound) = split_operator(constraint);
    let Some((bound, version)) = Version::parse(bound).zip(Version::parse(tag)) else {
        return false;
    };
    let asks_for_pre_release = bound.stage != Stage::Release && bound.numbers == version.numbers;
    if version.stage != Stage::Release && !asks_for_pre_release {
        return false;
    }
    let shares = |count: usize| version.numbers[..count] == bound.numbers[..count];
    let first_significant = bound.numbers.iter().position(|&number| number != 0).unwrap_or(2);
    match operator {
        "^" => version >= bound && shares(first_significant + 1),
        "~" => version >= bound && shares(2),
        ">=" => version >= bound,
        "<=" => version <= bound,
        ">" => version > bound,
        "<" => version < bound,
        _ => version == bound,
    }
}

/// The highest tag that is admitted. Of equal ones it is `locked`, else the bytewise last.
pub fn choose<'a>(
    constraint: &str,
    tags: impl Iterator<Item = &'a str>,
    locked: Option<&str>,
) -> Option<&'a str> {
    let admitted = tags.filter(|tag| admits(constraint, tag));
    admitted.max_by_key(|&tag| (Version::parse(tag), Some(tag) == locked, tag))
}

pub(super) fn check_version(version: &str) -> Result<(), &'static str> {
    match numbers_in(version) {
        Some(3) => Ok(()),
        _ => Err("is not a version such as 1.2.3 or 1.2.3-rc.1 (with no `v`)"),
    }
}

pub(super) fn check_constraint(constraint: &str) -> Result<(), &'static str> {
    match numbers_in(split_operator(constraint).1) {
        Some(1..=3) => Ok(()),
        _ => Err("is not a constraint such as ^1.2.0, ~1.2 or 1.2.3 (with no `v`)"),
    }
}

/// How many numbers a version has before its pre-release part, if a manifest may spell it so.
fn numbers_in(version: &str) -> Option<usize> {
    let is_number = |part: &str| {
        matches!(part.as_bytes(), [b'0'] | [b'1'..=b'9', ..])
            && part.bytes().all(|b| b.is_ascii_digit())
    };
    let (numbers, labels) = version.split_once('-').unwrap_or((version, "release"));
    let is_valid = numbers.split('.').all(is_number) && labels.split('.').all(is_label);
    is_valid.then(|| numbers.split('.').count())
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn the_highest_admitted_tag_is_chosen() {
        let tags = "0.0.3 0.0.4 0.2.1 0.2.5 0.3.0 1.0 1.0.0 v1.0.0 1.0.1+b.5 v1.9.0 v1.10.0 \
            v1.11.0-rc1 2.0.0-rc.2 2.0.0-rc.10 2.0.0-beta main tools/v9.0.0 9.0.0.0 v9.x 9.";
        for (constraint, chosen) in [
            ("1", "v1.0.0"),
            ("=1.0.1", "1.0.1+b.5"),
            ("~1", "1.0.1+b.5"),
            ("^1.0.0", "v1.10.0"),
            (">1", "v1.10.0"),
            ("<1", "0.3.0"),
            ("<=1.9", "v1.9.0"),
            ("^0.2.0", "0.2.5"),
            ("^0.0.3", "0.0.3"),
            ("^0", ""),
            (">=2", ""),
            ("^2.0.0-alpha", "2.0.0-rc.10"),
            ("2.0.0-rc.2", "2.0.0-rc.2"),
        ] {
            let found = choose(constraint, tags.split(' '), None);
            assert_eq!(found.unwrap_or_default(), chosen, "{constraint}");
        }
        assert_eq!(choose("1", tags.split(' '), Some("1.0")), Some("1.0"));
    }
}
