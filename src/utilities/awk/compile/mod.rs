//! From the tree to instructions: the program's outline, and its statements.

mod assignment;
mod condition;
mod expression;

use super::code::{Address, Code, Element, Entry, Instruction, Item, Print, Printf};
use super::tree::{
    Action, Comparison, Expression, Home, Kind, Lvalue, Register, Statement, Tree, VariableId,
    Writing, special,
};
use super::value::Value;

/// Stands for an address in a jump until all code is there.
type Label = Address;

struct Compiler<'t> {
    tree: &'t Tree<'t>,
    code: Code,
    labels: Vec<Address>,
    /// The first register of the frame that is not in use.
    free: Register,
    /// The first after the parameters.
    first_temporary: Register,
    offset: usize,
    /// Where `break` and `continue` lead.
    loops: Vec<[Label; 2]>,
}

pub fn compile(tree: &Tree<'_>) -> Code {
    let free = tree.statics.len() as Register;
    let code = Code { first_in_frame: free, registers: free, ..Code::default() };
    let mut compiler = Compiler {
        tree,
        code,
        labels: Vec::new(),
        free,
        first_temporary: free,
        offset: 0,
        loops: Vec::new(),
    };
    compiler.sections();
    compiler.functions();
    let Compiler { mut code, labels, .. } = compiler;
    for target in code.instructions.iter_mut().filter_map(Instruction::target_mut) {
        *target = labels[*target as usize];
    }
    code
}

impl Compiler<'_> {
    fn sections(&mut self) {
        let tree = self.tree;
        self.statements(&tree.begin);
        if tree.rules.is_empty() && tree.end.is_empty() {
            self.emit(Instruction::Halt);
        }
        let next = self.label();
        self.emit(Instruction::Jump(next));
        let rules = self.label_here();
        self.statements(&tree.rules);
        self.bind(next);
        self.code.next_record = self.here();
        self.emit(Instruction::NextRecord(rules));
        self.statements(&tree.end);
        self.emit(Instruction::Halt);
    }

    fn functions(&mut self) {
        let tree = self.tree;
        for function in &tree.functions {
            let parameters = &tree.variables[function.parameters.clone()];
            let are_arrays = parameters.iter().map(|it| it.kind == Some(Kind::Array)).collect();
            self.code.functions.push(Entry { address: self.here(), are_arrays });
            self.free = self.code.first_in_frame + parameters.len() as Register;
            self.first_temporary = self.free;
            self.statements(function.body.as_slice());
            self.temporary();
            self.emit(Instruction::Return(special::UNSET));
        }
    }

    #[inline(never)]
    fn emit(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
        self.code.offsets.push(self.offset);
    }

    fn here(&self) -> Address {
        self.code.instructions.len() as Address
    }

    #[inline(never)]
    fn label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() as Label - 1
    }

    fn bind(&mut self, label: Label) {
        self.labels[label as usize] = self.here();
    }

    fn label_here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    fn temporary(&mut self) -> Register {
        self.free += 1;
        self.code.registers = self.code.registers.max(self.free);
        self.free - 1
    }

    fn register(&self, variable: VariableId) -> Register {
        match self.tree.variables[variable].home {
            Home::Global(register) => register,
            Home::Local(index) => self.code.first_in_frame + index,
        }
    }

    fn constant_number(&self, expression: &Expression) -> Option<f64> {
        let Expression::Constant(register) = *expression else { return None };
        let Value::Number(number) = self.tree.statics[register as usize] else { return None };
        Some(number)
    }

    /// The number of a field such as `$3`.
    fn constant_field(&self, expression: &Expression) -> Option<u32> {
        let Expression::Lvalue(Lvalue::Field(number)) = expression else { return None };
        self.constant_number(number).filter(|&number| number >= 0.0).map(|number| number as u32)
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let free = self.free;
        let outer = std::mem::replace(&mut self.offset, statement.offset);
        match &statement.action {
            Action::Evaluate(expression) => self.discard(expression),
            Action::Block(statements) => self.statements(statements),
            Action::If(branches, otherwise) => self.branches(branches, otherwise.as_deref()),
            Action::Loop { tests_first, condition, step, body } => {
                self.repeat(*tests_first, condition.as_ref(), step.as_deref(), body)
            }
            Action::ForIn { key, array, body } => self.for_each_key(*key, *array, body),
            Action::Print { is_formatted, items, redirection } => {
                self.print(*is_formatted, items, redirection.as_ref())
            }
            Action::Delete(array, None) => self.emit(Instruction::Clear(self.register(*array))),
            Action::Delete(array, Some(key)) => {
                let element = self.element(*array, key);
                self.emit(Instruction::Delete(element));
            }
            Action::Break => self.emit(Instruction::Jump(self.loops[self.loops.len() - 1][0])),
            Action::Continue => self.emit(Instruction::Jump(self.loops[self.loops.len() - 1][1])),
            Action::Next { skips_file } => self.emit(Instruction::Next { skips_file: *skips_file }),
            Action::Exit(status) => {
                let status = status.as_ref().map(|status| self.number(status));
                self.emit(Instruction::Exit(status));
            }
            Action::Return(None) => self.emit(Instruction::Return(special::UNSET)),
            Action::Return(Some(result)) => self.give(result),
        }
        self.free = free;
        self.offset = outer;
    }

    /// Each side of a `?:` returns by itself, which spares a copy and a jump.
    fn give(&mut self, result: &Expression) {
        let free = self.free;
        if let Expression::Conditional(parts) = result {
            let otherwise = self.label();
            self.jump_if(&parts[0], false, otherwise);
            self.give(&parts[1]);
            self.bind(otherwise);
            self.give(&parts[2]);
        } else {
            let result = self.value(result);
            self.emit(Instruction::Return(result));
        }
        self.free = free;
    }

    fn element(&mut self, array: VariableId, key: &Expression) -> Element {
        Element { array: self.register(array), key: self.value(key) }
    }

    fn branches(&mut self, branches: &[(Expression, Statement)], otherwise: Option<&Statement>) {
        let end = self.label();
        for (index, (condition, body)) in branches.iter().enumerate() {
            let next = self.label();
            self.jump_if(condition, false, next);
            self.statement(body);
            if index + 1 < branches.len() || otherwise.is_some() {
                self.emit(Instruction::Jump(end));
            }
            self.bind(next);
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise);
        }
        self.bind(end);
    }

    /// Gives the label for `break`, which the caller binds.
    fn loop_body(&mut self, body: &Statement) -> Label {
        let exits = [self.label(), self.label()];
        self.loops.push(exits);
        self.statement(body);
        self.loops.pop();
        self.bind(exits[1]);
        exits[0]
    }

    /// The test stands at the end, so that a turn takes one jump.
    fn repeat(
        &mut self,
        tests_first: bool,
        condition: Option<&Expression>,
        step: Option<&Statement>,
        body: &Statement,
    ) {
        let skipped = self.label();
        if let Some(condition) = condition.filter(|_| tests_first) {
            self.jump_if(condition, false, skipped);
        }
        let top = self.label_here();
        let end = self.loop_body(body);
        if let Some(count) =
            condition.zip(step).and_then(|(test, step)| self.count(test, step, top))
        {
            self.emit(count);
        } else {
            step.into_iter().for_each(|step| self.statement(step));
            match condition {
                Some(condition) => self.jump_if(condition, true, top),
                None => self.emit(Instruction::Jump(top)),
            }
        }
        self.bind(end);
        self.bind(skipped);
    }

    /// The one instruction for `i++` and `i < n`, where a loop has those.
    fn count(
        &self,
        condition: &Expression,
        step: &Statement,
        target: Label,
    ) -> Option<Instruction> {
        let Action::Evaluate(Expression::Step(Lvalue::Variable(variable), amount)) = step.action
        else {
            return None;
        };
        let Expression::Compare(comparison @ (Comparison::Less | Comparison::AtMost), sides) =
            condition
        else {
            return None;
        };
        let counter = self.at_hand(&sides[0])?;
        let limit = self.at_hand(&sides[1])?;
        let is_inclusive = *comparison == Comparison::AtMost;
        let counts_up = self.tree.statics[amount as usize].number() == 1.0;
        (counts_up && counter == self.register(variable) && !special::is_setting(counter))
            .then_some(Instruction::Count { counter, limit, is_inclusive, target })
    }

    fn for_each_key(&mut self, key: VariableId, array: VariableId, body: &Statement) {
        let to = self.register(key);
        let next = self.label();
        self.emit(Instruction::BeginKeys(self.register(array)));
        self.emit(Instruction::Jump(next));
        let top = self.label_here();
        self.announce(to);
        let end = self.loop_body(body);
        self.bind(next);
        self.emit(Instruction::NextKey { to, target: top });
        self.bind(end);
        self.emit(Instruction::EndKeys);
    }

    fn print(
        &mut self,
        is_formatted: bool,
        list: &[Expression],
        redirection: Option<&(Writing, Expression)>,
    ) {
        let has_effects = list.iter().any(Expression::has_effects);
        let redirection =
            redirection.map(|(writing, name)| (*writing, self.kept_value(name, has_effects)));
        if is_formatted {
            let mut arguments = self.values(list);
            let format = arguments.remove(0);
            return self.emit(Instruction::Printf(Box::new(Printf {
                format,
                arguments,
                redirection,
            })));
        }
        let item = |expression| match self.constant_field(expression) {
            Some(number) if !has_effects => Item::Field(number),
            _ => Item::Value(self.kept_value(expression, has_effects)),
        };
        let items = list.iter().map(item).collect();
        self.emit(Instruction::Print(Box::new(Print { items, redirection })));
    }
}
