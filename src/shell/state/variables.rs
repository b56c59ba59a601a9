//! The variable table: one entry for each name, found by its slot.
//!
//! A local variable takes over the entry and gives it back on return. A subshell works on the
//! same table and logs each entry before its first change, so entering one copies nothing.

use super::array::Key;
use super::computed::Computed;
use super::names::Names;
use super::value::Value;
use crate::shell::expand::Separators;
use crate::shell::syntax::Slot;
use std::cell::OnceCell;
use std::mem::replace;
use std::sync::Arc;

/// The first slots. Something is derived from each of them.
const WATCHED: [&[u8]; 6] = [b"IFS", b"LC_ALL", b"LC_CTYPE", b"LANG", b"OPTIND", b"PATH"];
pub const IFS: Slot = Slot(0);
const LOCALE: [Slot; 3] = [Slot(1), Slot(2), Slot(3)];
pub const OPTIND: Slot = Slot(4);
pub const PATH: Slot = Slot(5);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Attributes(pub u8);

impl Attributes {
    pub const NONE: Self = Self(0);
    pub const INTEGER: Self = Self(1);
    pub const READONLY: Self = Self(2);
    pub const EXPORTED: Self = Self(4);
    pub const LOWER: Self = Self(8);
    pub const UPPER: Self = Self(16);
    /// It was declared, and perhaps never given a value.
    pub const DECLARED: Self = Self(32);
    /// It was assigned before a command. A function's `local` starts with its value.
    pub const TEMPORARY: Self = Self(64);
    /// A reference with no target yet. The first assignment names one.
    pub const UNBOUND: Self = Self(128);
    /// As `declare` spells them.
    pub const LETTERS: [(u8, Self); 5] = [
        (b'i', Self::INTEGER),
        (b'r', Self::READONLY),
        (b'x', Self::EXPORTED),
        (b'l', Self::LOWER),
        (b'u', Self::UPPER),
    ];

    pub fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }

    pub fn letters(self) -> impl Iterator<Item = u8> {
        Self::LETTERS.into_iter().filter(move |(_, one)| self.has(*one)).map(|(letter, _)| letter)
    }

    /// Whether a value is stored just as it is given.
    #[inline]
    pub fn are_passive(self) -> bool {
        !self.has(Self::INTEGER | Self::READONLY | Self::LOWER | Self::UPPER | Self::UNBOUND)
    }

    pub fn set(&mut self, changed: Self, on: bool) {
        self.0 = if on { self.0 | changed.0 } else { self.0 & !changed.0 };
    }
}

impl std::ops::BitOr for Attributes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Default)]
pub struct Variable {
    pub value: Value,
    pub attributes: Attributes,
    /// The subshell that has logged this entry.
    logged_at: u32,
}

/// What a subshell has overwritten.
#[derive(Clone)]
enum Former {
    Whole(Variable),
    /// Unset if the array had no such element.
    Element(Key, Value),
}

impl Former {
    fn restore(self, variable: &mut Variable) {
        match (self, &mut variable.value) {
            (Self::Whole(old), _) => *variable = old,
            (Self::Element(key, Value::Unset), Value::Array(array)) => {
                Arc::make_mut(array).remove(key)
            }
            (Self::Element(key, old), Value::Array(array)) => {
                *Arc::make_mut(array).entry(key) = old
            }
            (Self::Element(..), _) => unreachable!("any other change logs the whole variable"),
        }
    }
}

/// Where a subshell began.
#[derive(Clone, Copy)]
pub struct Mark {
    log: usize,
    hidden: usize,
    pub option_offset: usize,
}

pub struct Variables {
    names: Names,
    table: Vec<Variable>,
    /// What local variables and assignments before a command hide.
    hidden: Vec<(Slot, Variable)>,
    log: Vec<(Slot, Former)>,
    /// How many subshells have the log open.
    depth: u32,
    separators: OnceCell<Separators>,
    utf8: OnceCell<bool>,
    /// How far `getopts` is into the argument that `OPTIND` names. Setting that resets it.
    pub option_offset: usize,
    pub path_changes: u64,
    /// Some text has named `BASHPID`.
    pub knows_pid: bool,
}

impl Variables {
    pub fn new() -> Self {
        const USUAL_COUNT: usize = 100;
        let mut variables =
            Self::with(Names::with_capacity(USUAL_COUNT), Vec::with_capacity(USUAL_COUNT));
        WATCHED.iter().for_each(|name| _ = variables.slot(name));
        variables
    }

    fn with(names: Names, table: Vec<Variable>) -> Self {
        let (separators, utf8) = Default::default();
        Self {
            names,
            table,
            hidden: Vec::new(),
            log: Vec::new(),
            depth: 0,
            separators,
            utf8,
            option_offset: 0,
            path_changes: 0,
            knows_pid: false,
        }
    }

    pub fn slot(&mut self, name: &[u8]) -> Slot {
        let number = self.names.intern(name);
        if number as usize == self.table.len() {
            let value = Computed::named(name).map_or(Value::Unset, Value::Computed);
            self.knows_pid |= matches!(value, Value::Computed(Computed::Pid));
            self.table.push(Variable { value, ..Variable::default() });
        }
        Slot(number)
    }

    pub fn find(&self, name: &[u8]) -> Option<Slot> {
        self.names.find(name).map(Slot)
    }

    pub fn name(&self, slot: Slot) -> &[u8] {
        self.names.name(slot.0)
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> &Variable {
        &self.table[slot.0 as usize]
    }

    #[inline]
    pub fn get_mut(&mut self, slot: Slot) -> &mut Variable {
        if self.get(slot).logged_at != self.depth || (slot.0 as usize) < WATCHED.len() {
            self.before_change(slot);
        }
        &mut self.table[slot.0 as usize]
    }

    /// The same, for a caller that changes only this element. Logging the whole of a large array
    /// would lead to a copy of it, so that waits until the subshell has changed much.
    #[inline]
    pub fn get_mut_for_element(&mut self, slot: Slot, key: &Key) -> &mut Variable {
        let variable = &self.table[slot.0 as usize];
        match &variable.value {
            Value::Array(array)
                if variable.logged_at != self.depth && self.log.len() < array.len() / 8 =>
            {
                let old = array.get(key).cloned().unwrap_or_default();
                self.log.push((slot, Former::Element(key.clone(), old)));
                self.forget_derived(slot);
                &mut self.table[slot.0 as usize]
            }
            _ => self.get_mut(slot),
        }
    }

    #[inline(never)]
    fn before_change(&mut self, slot: Slot) {
        let variable = &mut self.table[slot.0 as usize];
        if variable.logged_at != self.depth {
            self.log.push((slot, Former::Whole(variable.clone())));
            variable.logged_at = self.depth;
        }
        self.forget_derived(slot);
    }

    fn forget_derived(&mut self, slot: Slot) {
        match slot {
            IFS => self.separators = OnceCell::new(),
            PATH => self.path_changes += 1,
            OPTIND => self.option_offset = 0,
            _ if LOCALE.contains(&slot) => (self.separators, self.utf8) = Default::default(),
            _ => {}
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Variable)> {
        (0..).map(Slot).zip(&self.table)
    }

    #[inline]
    pub fn separators(&self) -> &Separators {
        self.separators
            .get_or_init(|| Separators::new(self.get(IFS).value.text().as_deref(), self.is_utf8()))
    }

    #[inline]
    pub fn is_utf8(&self) -> bool {
        *self.utf8.get_or_init(|| {
            let mut names = LOCALE.iter().filter_map(|&slot| self.get(slot).value.text());
            let name = names.find(|name| !name.is_empty()).unwrap_or_default().to_ascii_lowercase();
            let encoding = name.split(|&byte| byte == b'@').next().unwrap_or_default();
            encoding.ends_with(b"utf-8") || encoding.ends_with(b"utf8")
        })
    }

    /// Where the variables that are hidden from now on will begin.
    #[inline]
    pub fn scope(&self) -> usize {
        self.hidden.len()
    }

    /// Puts a new variable in front of this one. It is exported if the old one was.
    #[inline]
    pub fn hide(&mut self, slot: Slot, mut value: Value) -> &mut Variable {
        let logged_at = self.depth;
        let old = self.get_mut(slot);
        if !value.is_set() && old.attributes.has(Attributes::TEMPORARY) {
            value = old.value.clone();
        }
        let attributes =
            Attributes(old.attributes.0 & Attributes::EXPORTED.0) | Attributes::DECLARED;
        let old = replace(old, Variable { value, attributes, logged_at });
        self.hidden.push((slot, old));
        &mut self.table[slot.0 as usize]
    }

    /// What this variable hides.
    pub fn outer(&self, slot: Slot) -> Option<&Variable> {
        self.hidden.iter().rfind(|(hidden, _)| *hidden == slot).map(|(_, outer)| outer)
    }

    pub fn hidden_since(&self, scope: usize) -> impl Iterator<Item = Slot> {
        self.hidden[scope..].iter().map(|(slot, _)| *slot)
    }

    #[inline]
    pub fn end_scope(&mut self, scope: usize) {
        while self.hidden.len() > scope
            && let Some((slot, old)) = self.hidden.pop()
        {
            *self.get_mut(slot) = old;
        }
    }

    /// Ends the assignments before a built-in, but not the local variables that it has declared.
    pub fn end_bindings(&mut self, scope: usize, count: usize) {
        if self.hidden.len() <= scope + count {
            return self.end_scope(scope);
        }
        let nothing = self.slot(b"");
        for index in (scope..scope + count).rev() {
            let slot = replace(&mut self.hidden[index].0, nothing);
            let outer = std::mem::take(&mut self.hidden[index].1);
            *self.get_mut(slot) = outer;
        }
    }

    /// Exchanges the global variable with any that hides it, and says whether that was possible.
    pub fn swap_global(&mut self, slot: Slot, subshell: Option<Mark>) -> bool {
        let Some(index) = self.hidden.iter().position(|(hidden, _)| *hidden == slot) else {
            return true;
        };
        // A subshell cannot return from the function that hides it, and must not change it.
        if subshell.is_some_and(|mark| index < mark.hidden) {
            return false;
        }
        self.before_change(slot);
        std::mem::swap(&mut self.table[slot.0 as usize], &mut self.hidden[index].1);
        true
    }

    /// Drops a variable that belongs to a caller of the function at `scope`, so that what it hid
    /// shows again. Gives `false` if this is no such variable.
    pub fn reveal(&mut self, slot: Slot, scope: usize, subshell: Option<Mark>) -> bool {
        let place = self.hidden.iter().rposition(|(hidden, _)| *hidden == slot);
        let Some(index) = place.filter(|&index| index < scope) else { return false };
        let outer = Variable { logged_at: self.depth, ..self.hidden[index].1.clone() };
        *self.get_mut(slot) = outer;
        // The entry stays, since frames know the scopes by their places. It now restores nothing.
        if subshell.is_none_or(|mark| index >= mark.hidden) {
            self.hidden[index].0 = self.slot(b"");
        }
        true
    }

    pub fn mark(&self) -> Mark {
        Mark { log: self.log.len(), hidden: self.hidden.len(), option_offset: self.option_offset }
    }

    pub fn enter_subshell(&mut self) -> Mark {
        self.depth += 1;
        self.mark()
    }

    pub fn leave_subshell(&mut self, mark: Mark) {
        self.depth -= 1;
        self.hidden.truncate(mark.hidden);
        while self.log.len() > mark.log
            && let Some((slot, old)) = self.log.pop()
        {
            old.restore(&mut self.table[slot.0 as usize]);
            self.forget_derived(slot);
        }
        self.option_offset = mark.option_offset;
    }

    /// The table as it was at the mark, for another thread.
    pub fn copy_at(&self, mark: Mark) -> Self {
        let mut copy = Self::with(self.names.clone(), self.table.clone());
        for (slot, old) in self.log[mark.log..].iter().rev() {
            old.clone().restore(&mut copy.table[slot.0 as usize]);
        }
        copy.hidden = self.hidden[..mark.hidden].to_vec();
        copy.table.iter_mut().for_each(|variable| variable.logged_at = 0);
        copy.knows_pid = self.knows_pid;
        copy.option_offset = mark.option_offset;
        copy.path_changes = self.path_changes
            + u64::from(self.log[mark.log..].iter().any(|(slot, _)| *slot == PATH));
        copy
    }
}
