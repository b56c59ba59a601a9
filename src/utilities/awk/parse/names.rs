//! Gives each name its place, and works out which variables are arrays.

use super::{Parsed, Parser};
use crate::utilities::awk::problem::Problem;
use crate::utilities::awk::tree::{
    Builtin, Expression, Function, Home, Kind, Lvalue, Variable, VariableId, special,
};
use crate::utilities::awk::value::Value;
use crate::utilities::options::show;

/// To take one of these for an ordinary variable would give a wrong result without a word.
const GAWK_VARIABLES: &str =
    "ARGIND BEGINFILE ENDFILE ERRNO FIELDWIDTHS FPAT FUNCTAB IGNORECASE PROCINFO SYMTAB";
const GAWK_FUNCTIONS: &str = "and asort asorti bindtextdomain compl dcgettext dcngettext isarray \
    lshift mkbool or patsplit rshift strtonum switch typeof xor";

pub fn is_gawk_variable(name: &[u8]) -> bool {
    name[0].is_ascii_uppercase() && is_among(name, GAWK_VARIABLES)
}

fn is_among(name: &[u8], names: &str) -> bool {
    names.split(' ').any(|known| known.as_bytes() == name)
}

/// A call of the program's own function, which may be defined later.
pub struct Call {
    offset: usize,
    function: usize,
    /// The variable that each argument is, if it is just one.
    arguments: Vec<Option<VariableId>>,
}

impl<'s> Parser<'s> {
    pub(super) fn declare_specials(&mut self) {
        self.tree.statics.extend((0..=special::TRUE).map(special::first_value));
        for (register, name) in (0..).zip(special::NAMES) {
            let kind = Some(if register >= special::ARGV { Kind::Array } else { Kind::Scalar });
            self.tree.variables.push(Variable {
                name: name.as_bytes(),
                home: Home::Global(register),
                kind,
            });
        }
    }

    fn local(&self, name: &[u8]) -> Option<VariableId> {
        self.locals.clone().find(|&id| self.tree.variables[id].name == name)
    }

    /// Takes a name that is used as this kind of variable.
    pub(super) fn variable(&mut self, kind: Option<Kind>) -> Parsed<VariableId> {
        let offset = self.lexer.start;
        let name = self.name()?;
        let id = match self.local(name).or_else(|| self.tree.globals.get(name)) {
            Some(id) => id,
            None => self.declare_global(name, offset)?,
        };
        if let Some(kind) = kind {
            self.use_as(id, kind, offset)?;
        }
        Ok(id)
    }

    fn declare_global(&mut self, name: &'s [u8], offset: usize) -> Parsed<VariableId> {
        if is_gawk_variable(name) {
            return Err(Problem::unsupported(offset, format!("name {}", show(name))));
        } else if self.function_names.get(name).is_some() {
            return Err(both_function_and_variable(name, offset));
        }
        let id = special::named(name).unwrap_or_else(|| {
            let home = Home::Global(self.allocate(Value::Unset));
            self.tree.variables.push(Variable { name, home, kind: None });
            self.tree.variables.len() - 1
        });
        self.tree.globals.set(name, id);
        Ok(id)
    }

    fn use_as(&mut self, id: VariableId, kind: Kind, offset: usize) -> Parsed {
        let variable = &mut self.tree.variables[id];
        if *variable.kind.get_or_insert(kind) != kind {
            let name = show(variable.name);
            return Err(Problem::new(
                offset,
                format!("{name} is used both as an array and as a scalar"),
            ));
        }
        Ok(())
    }

    pub(super) fn parameter(&mut self) -> Parsed {
        let offset = self.lexer.start;
        let name = self.name()?;
        if self.local(name).is_some() {
            return Err(Problem::new(offset, format!("two parameters are named {}", show(name))));
        }
        let home = Home::Local(self.locals.len() as u32);
        self.tree.variables.push(Variable { name, home, kind: None });
        self.locals.end += 1;
        Ok(())
    }

    /// The built-in function of this name, unless the program has taken the name for itself.
    pub(super) fn builtin(&self, name: &[u8]) -> Option<(Builtin, usize, usize)> {
        let is_taken = || self.function_names.get(name).or_else(|| self.local(name)).is_some();
        Builtin::named(name).filter(|(builtin, ..)| !builtin.is_extension() || !is_taken())
    }

    fn function_named(&mut self, name: &'s [u8], offset: usize) -> Parsed<usize> {
        if self.tree.globals.get(name).or_else(|| special::named(name)).is_some() {
            return Err(both_function_and_variable(name, offset));
        }
        Ok(self.function_names.get(name).unwrap_or_else(|| {
            self.function_names.set(name, self.tree.functions.len());
            self.tree.functions.push(Function { name, parameters: 0..0, body: None });
            self.tree.functions.len() - 1
        }))
    }

    /// Gives a function the parameters that have just been read.
    pub(super) fn declare_function(&mut self, name: &'s [u8], offset: usize) -> Parsed<usize> {
        let function = self.function_named(name, offset)?;
        if self.tree.functions[function].body.is_some() || self.builtin(name).is_some() {
            return Err(Problem::new(
                offset,
                format!("function {} is already defined", show(name)),
            ));
        }
        self.tree.functions[function].parameters = self.locals.clone();
        Ok(function)
    }

    pub(super) fn call(
        &mut self,
        name: &'s [u8],
        offset: usize,
        list: Vec<Expression>,
    ) -> Parsed<Expression> {
        let function = self.function_named(name, offset)?;
        let variable = |argument: &Expression| match argument {
            Expression::Lvalue(Lvalue::Variable(id)) => Some(*id),
            _ => None,
        };
        self.calls.push(Call { offset, function, arguments: list.iter().map(variable).collect() });
        Ok(Expression::Call(function, list))
    }

    /// Checks each call against its function. What is passed for an array is an array.
    pub(super) fn check_calls(&mut self) -> Parsed {
        let calls = std::mem::take(&mut self.calls);
        let mut passed_for =
            vec![Vec::new(); if calls.is_empty() { 0 } else { self.tree.variables.len() }];
        for call in &calls {
            let function = &self.tree.functions[call.function];
            let name = show(function.name);
            if function.body.is_none() && is_among(function.name, GAWK_FUNCTIONS) {
                return Err(Problem::unsupported(call.offset, format!("function {name}")));
            } else if function.body.is_none() {
                return Err(Problem::new(call.offset, format!("function {name} is not defined")));
            } else if call.arguments.len() > function.parameters.len() {
                return Err(Problem::new(
                    call.offset,
                    format!("too many arguments for function {name}"),
                ));
            }
            for (parameter, &argument) in function.parameters.clone().zip(&call.arguments) {
                passed_for[parameter].push((argument, call.offset));
            }
        }
        let is_known = |&id: &VariableId| self.tree.variables[id].kind.is_some();
        let mut known: Vec<_> = (0..passed_for.len()).filter(is_known).collect();
        while let Some(parameter) = known.pop() {
            let Variable { name, kind: Some(kind), .. } = self.tree.variables[parameter] else {
                continue;
            };
            for (argument, offset) in std::mem::take(&mut passed_for[parameter]) {
                if let Some(id) = argument {
                    self.use_as(id, kind, offset)?;
                    known.push(id);
                } else if kind == Kind::Array {
                    return Err(Problem::new(
                        offset,
                        format!("parameter {} needs an array", show(name)),
                    ));
                }
            }
        }
        Ok(())
    }
}

fn both_function_and_variable(name: &[u8], offset: usize) -> Problem {
    Problem::new(offset, format!("{} is used both as a function and as a variable", show(name)))
}
