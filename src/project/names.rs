//! The shapes of names. Each is a class for the first byte and a class for the rest.

/// A kind of name, and how to describe it to someone who got it wrong.
pub(crate) struct Shape {
    /// Per byte: 1 if it may come first, 2 if it may follow.
    classes: [u8; 256],
    limit: usize,
    pub rule: &'static str,
}

impl Shape {
    /// In a class, `a`, `A` and `0` stand for their whole ranges.
    const fn new(first: &str, rest: &str, limit: usize, rule: &'static str) -> Self {
        let mut classes = [0; 256];
        let mut byte = 0;
        while byte < 128 {
            classes[byte as usize] = holds(first, byte) as u8 | (holds(rest, byte) as u8) << 1;
            byte += 1;
        }
        Self { classes, limit, rule }
    }

    /// The same rule as a regular expression.
    pub fn pattern(&self) -> String {
        let class = |bit: u8| {
            let admits = |byte: u8| self.classes[usize::from(byte)] & bit != 0;
            // `-` is last, where it needs no escape.
            let parts = ["a-z", "A-Z", "0-9", " ", "_", ".", ":", "/", "+", "-"];
            parts.into_iter().filter(|part| admits(part.as_bytes()[0])).collect::<String>()
        };
        format!("^[{}][{}]{{0,{}}}$", class(1), class(2), self.limit - 1)
    }

    pub fn fits(&self, name: &str) -> bool {
        let class = |byte: &u8| self.classes[usize::from(*byte)];
        name.as_bytes().split_first().is_some_and(|(first, rest)| {
            class(first) & 1 != 0
                && rest.len() < self.limit
                && rest.iter().all(|b| class(b) & 2 != 0)
        })
    }
}

const fn holds(class: &str, byte: u8) -> bool {
    let stand_in = match byte {
        b'a'..=b'z' => b'a',
        b'A'..=b'Z' => b'A',
        b'0'..=b'9' => b'0',
        other => other,
    };
    let mut at = 0;
    while at < class.len() && class.as_bytes()[at] != stand_in {
        at += 1;
    }
    at < class.len()
}

pub(super) static COMMAND: Shape =
    Shape::new("aA", "aA0_ -:.", 256, "a letter, then up to 255 letters, digits, spaces or `_-:.`");
pub(super) static PARAMETER: Shape =
    Shape::new("aA", "aA0_-", 256, "a letter, then up to 255 letters, digits, `_` or `-`");
pub(crate) static VARIABLE: Shape =
    Shape::new("aA_", "aA0_", 256, "a letter or `_`, then up to 255 letters, digits or `_`");
pub(super) static PATH_KEY: Shape =
    Shape::new("A_", "A0_", 256, "a capital or `_`, then up to 255 capitals, digits or `_`");
pub(super) static SOURCE: Shape =
    Shape::new("aA", "aA0._-", 256, "a letter, then up to 255 letters, digits, `.`, `_` or `-`");
pub(super) static TOOL: Shape = Shape::new(
    "aA0",
    "aA0._+-",
    256,
    "a letter or digit, then up to 255 letters, digits, `.`, `_`, `+` or `-`",
);
pub(crate) static CONTAINER: Shape = Shape::new(
    "a0",
    "a0._-",
    128,
    "a small letter or digit, then up to 127 small letters, digits, `.`, `_` or `-`",
);
pub(super) static IMAGE: Shape = Shape::new(
    "aA0",
    "aA0._:/-",
    512,
    "a letter or digit, then letters, digits and `._:/-`, and perhaps `@sha256:` and 64 hex digits",
);

/// An image's name, without the digest that may follow it.
pub(super) fn without_digest(image: &str) -> &str {
    match image.split_once("@sha256:") {
        Some((name, digest)) if is_hex(digest, 64) => name,
        _ => image,
    }
}

pub(crate) fn is_image(image: &str) -> bool {
    IMAGE.fits(without_digest(image))
}

/// Whether this is a digest or a commit of that many hexadecimal digits.
pub(super) fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn check_module_id(id: &str) -> Result<(), &'static str> {
    static PART: Shape = Shape::new("aA", "aA0", 256, "");
    if id.len() <= 256 && id.split('.').all(|part| PART.fits(part)) {
        return Ok(());
    }
    Err(
        "is not a module id: use words of letters and digits joined by dots, as in `com.example.tools`",
    )
}
