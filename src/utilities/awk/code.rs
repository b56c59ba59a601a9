//! The instructions of the machine. Each names its operands and its result by their registers.
//!
//! All functions keep their parameters and intermediate values in the same registers, the frame.
//! A call sets the caller's part of it aside, so that no operand needs a base address.

use super::pattern::Pattern;
use super::tree::{Builtin, Operator, Reading, Register, Writing};

/// A place in [`Code::instructions`].
pub type Address = u32;

#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// For each instruction, where its statement lies in the program's text.
    pub offsets: Vec<usize>,
    pub functions: Vec<Entry>,
    pub first_in_frame: Register,
    pub registers: Register,
    /// The instruction that reads a record for the rules. `END` follows it.
    pub next_record: Address,
}

pub struct Entry {
    pub address: Address,
    /// For each parameter, whether it is an array.
    pub are_arrays: Vec<bool>,
}

#[derive(Clone, Copy)]
pub struct Operands {
    pub to: Register,
    pub left: Register,
    pub right: Register,
}

/// It jumps if the comparison gives `when`.
#[derive(Clone, Copy)]
pub struct Test {
    pub left: Register,
    pub right: Register,
    pub when: bool,
    pub target: Address,
}

#[derive(Clone, Copy)]
pub struct Element {
    pub array: Register,
    pub key: Register,
}

/// What `print` writes. A field needs no copy in a register.
#[derive(Clone, Copy)]
pub enum Item {
    Value(Register),
    Field(u32),
}

pub enum PatternSource {
    Fixed(Pattern),
    Text(Register),
}

pub struct Print {
    pub items: Vec<Item>,
    pub redirection: Option<(Writing, Register)>,
}

pub struct Printf {
    pub format: Register,
    pub arguments: Vec<Register>,
    pub redirection: Option<(Writing, Register)>,
}

/// A built-in function with no instruction of its own.
pub struct BuiltinCall {
    pub builtin: Builtin,
    pub to: Register,
    /// Without the pattern. `sub` and `gsub` change the last.
    pub arguments: Vec<Register>,
    pub pattern: Option<PatternSource>,
}

pub struct Getline {
    pub status: Register,
    pub source: Option<(Reading, Register)>,
    /// None stands for `$0`.
    pub into: Option<Register>,
}

#[repr(u8)]
pub enum Instruction {
    Copy {
        to: Register,
        from: Register,
    },
    ToNumber {
        to: Register,
        from: Register,
    },
    Truncate {
        to: Register,
        from: Register,
    },
    Add(Operands),
    Subtract(Operands),
    Multiply(Operands),
    Divide(Operands),
    Remainder(Operands),
    Power(Operands),
    Concatenate {
        to: Register,
        parts: Box<[Register]>,
    },
    Append {
        to: Register,
        from: Register,
    },
    Length {
        to: Register,
        from: Register,
    },
    Substring {
        to: Register,
        text: Register,
        start: Register,
        length: Option<Register>,
    },

    Jump(Address),
    JumpIf {
        value: Register,
        when: bool,
        target: Address,
    },
    JumpIfLess(Test),
    JumpIfAtMost(Test),
    JumpIfEqual(Test),
    JumpIfIn {
        element: Element,
        when: bool,
        target: Address,
    },
    /// With no subject, it is `$0`.
    JumpIfMatches {
        when: bool,
        target: Address,
        subject: Option<Register>,
        pattern: Box<PatternSource>,
    },
    /// The end of `for (...; counter < limit; counter++)`, or of one with `<=`.
    Count {
        counter: Register,
        limit: Register,
        is_inclusive: bool,
        target: Address,
    },

    Field {
        to: Register,
        number: Register,
    },
    FieldAsNumber {
        to: Register,
        number: Register,
    },
    SetField {
        number: Register,
        from: Register,
    },
    FieldCount {
        to: Register,
    },
    /// A variable such as `FS` has been assigned.
    Apply(Register),

    Element {
        to: Register,
        element: Element,
    },
    SetElement {
        element: Element,
        from: Register,
    },
    AddToElement {
        element: Element,
        from: Register,
    },
    Delete(Element),
    Clear(Register),
    BeginKeys(Register),
    /// Jumps if there is another key.
    NextKey {
        to: Register,
        target: Address,
    },
    EndKeys,

    /// The arguments lie from `first`, where the result goes too.
    Call {
        function: u32,
        first: Register,
        count: u32,
    },
    Return(Register),
    Builtin(Box<BuiltinCall>),
    Print(Box<Print>),
    Printf(Box<Printf>),
    Getline(Box<Getline>),

    /// Jumps if there is another record.
    NextRecord(Address),
    Next {
        skips_file: bool,
    },
    Exit(Option<Register>),
    Halt,
}

impl Instruction {
    pub fn arithmetic(operator: Operator, operands: Operands) -> Self {
        match operator {
            Operator::Add => Self::Add(operands),
            Operator::Subtract => Self::Subtract(operands),
            Operator::Multiply => Self::Multiply(operands),
            Operator::Divide => Self::Divide(operands),
            Operator::Remainder => Self::Remainder(operands),
            Operator::Power => Self::Power(operands),
        }
    }

    pub fn target_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Jump(target)
            | Self::JumpIf { target, .. }
            | Self::JumpIfLess(Test { target, .. })
            | Self::JumpIfAtMost(Test { target, .. })
            | Self::JumpIfEqual(Test { target, .. })
            | Self::JumpIfIn { target, .. }
            | Self::JumpIfMatches { target, .. }
            | Self::Count { target, .. }
            | Self::NextKey { target, .. }
            | Self::NextRecord(target) => Some(target),
            _ => None,
        }
    }
}
