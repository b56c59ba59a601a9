//! Conditions, which become jumps and never values.

use super::{Compiler, Label};
use crate::utilities::awk::code::{Instruction, PatternSource, Test};
use crate::utilities::awk::tree::{Comparison, Expression, Register, special};

impl Compiler<'_> {
    /// Jumps if the condition's truth is `when`.
    pub(super) fn jump_if(&mut self, condition: &Expression, when: bool, target: Label) {
        let free = self.free;
        match condition {
            Expression::Not(inner) => self.jump_if(inner, !when, target),
            Expression::All(parts) => self.short_circuit(parts, false, when, target),
            Expression::Any(parts) => self.short_circuit(parts, true, when, target),
            Expression::Compare(comparison, sides) => {
                self.compare(*comparison, sides, when, target)
            }
            Expression::Range(is_open, ends) => self.range(*is_open, ends, when, target),
            Expression::In(key, array) => {
                let element = self.element(*array, key);
                self.emit(Instruction::JumpIfIn { element, when, target });
            }
            Expression::Pattern(_) => {
                let pattern = self.pattern(condition, false).into();
                self.emit(Instruction::JumpIfMatches { subject: None, pattern, when, target });
            }
            Expression::Match(sides) => {
                let [subject, pattern] = &**sides;
                let has_effects = pattern.has_effects();
                let is_record = self.constant_field(subject) == Some(0) && !has_effects;
                let subject = (!is_record).then(|| self.kept_value(subject, has_effects));
                let pattern = self.pattern(pattern, false).into();
                self.emit(Instruction::JumpIfMatches { subject, pattern, when, target });
            }
            _ => {
                let value = self.value(condition);
                self.emit(Instruction::JumpIf { value, when, target });
            }
        }
        self.free = free;
    }

    /// The first part whose truth is `deciding` gives that to the whole.
    fn short_circuit(&mut self, parts: &[Expression], deciding: bool, when: bool, target: Label) {
        let Some((last, earlier)) = parts.split_last() else { return };
        let end = self.label();
        for part in earlier {
            self.jump_if(part, deciding, if deciding == when { target } else { end });
        }
        self.jump_if(last, when, target);
        self.bind(end);
    }

    fn compare(
        &mut self,
        comparison: Comparison,
        sides: &[Expression; 2],
        when: bool,
        target: Label,
    ) {
        let left = self.kept_value(&sides[0], sides[1].has_effects());
        let right = self.value(&sides[1]);
        let test = Test { left, right, when, target };
        let mirrored = Test { left: right, right: left, ..test };
        self.emit(match comparison {
            Comparison::Less => Instruction::JumpIfLess(test),
            Comparison::AtMost => Instruction::JumpIfAtMost(test),
            Comparison::Equal => Instruction::JumpIfEqual(test),
            Comparison::Unequal => Instruction::JumpIfEqual(Test { when: !when, ..test }),
            Comparison::AtLeast => Instruction::JumpIfAtMost(mirrored),
            Comparison::Greater => Instruction::JumpIfLess(mirrored),
        });
    }

    fn range(&mut self, is_open: Register, ends: &[Expression; 2], when: bool, target: Label) {
        let end = self.label();
        let open = self.label();
        let [inside, outside] = if when { [target, end] } else { [end, target] };
        self.emit(Instruction::JumpIf { value: is_open, when: true, target: open });
        self.jump_if(&ends[0], false, outside);
        self.copy(is_open, special::TRUE);
        self.bind(open);
        self.jump_if(&ends[1], false, inside);
        self.copy(is_open, special::FALSE);
        self.emit(Instruction::Jump(inside));
        self.bind(end);
    }

    pub(super) fn pattern(&mut self, expression: &Expression, must_be_kept: bool) -> PatternSource {
        match expression {
            Expression::Pattern(pattern) => PatternSource::Fixed(pattern.clone()),
            _ => PatternSource::Text(self.kept_value(expression, must_be_kept)),
        }
    }
}
