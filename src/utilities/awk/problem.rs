//! What the lexer, the parser and the compiler give for a program that they refuse.

/// Why a program is refused.
pub struct Problem {
    /// Bytes into the program.
    pub offset: usize,
    pub message: String,
    /// Another awk may understand it.
    pub is_unsupported: bool,
}

impl Problem {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), is_unsupported: false }
    }

    pub fn unsupported(offset: usize, what: impl Into<String>) -> Self {
        Self { offset, message: what.into(), is_unsupported: true }
    }
}
