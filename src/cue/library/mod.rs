//! The predeclared names and the standard packages.

mod encoding;
mod json;
mod list;
mod math;
mod path;
mod predeclared;
mod regexp;
mod strconv;
mod strings;
mod time;

pub use predeclared::predeclared;
pub use regexp::{Regex, is_match};

use std::fmt::Display;
use std::ops::Deref;

use super::eval::{Eval, Evaluator, Fault, Kinds, Value};
use super::syntax::Universe;
use crate::error::nearest;

static PACKAGES: [&Package; 16] = [
    &strings::PACKAGE,
    &list::PACKAGE,
    &list::STRUCT,
    &strconv::PACKAGE,
    &regexp::PACKAGE,
    &math::PACKAGE,
    &math::BITS,
    &path::PACKAGE,
    &time::PACKAGE,
    &json::PACKAGE,
    &encoding::BASE64,
    &encoding::HEX,
    &encoding::MD5,
    &encoding::SHA1,
    &encoding::SHA256,
    &encoding::SHA512,
];

pub struct Package {
    pub path: &'static str,
    functions: &'static [Function],
    constants: &'static [(&'static str, Constant)],
}

enum Constant {
    Int(i64),
    Float(&'static str),
    String(&'static str),
    /// A comparer for `list.Sort`.
    Order(&'static Function),
}

type Body = for<'a> fn(&Call<'_, 'a>) -> Returned<'a>;
type Returned<'a> = Eval<'a, Value<'a>>;

pub struct Function {
    /// With its package, as in `strings.Join`.
    pub name: &'static str,
    /// An argument of `ANY` kind is passed as it is, and any other is made concrete first.
    parameters: &'static [Kinds],
    body: Body,
    style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Plain,
    /// Its last argument may be left out.
    LastOptional,
    /// It gives a bool, so without its first argument it is a validator of that.
    Predicate,
    OnlyValidator,
}

const fn function(name: &'static str, parameters: &'static [Kinds], body: Body) -> Function {
    Function { name, parameters, body, style: Style::Plain }
}

const fn predicate(name: &'static str, parameters: &'static [Kinds], body: Body) -> Function {
    Function { name, parameters, body, style: Style::Predicate }
}

const ANY: Kinds = Kinds::ANY;
const INT: Kinds = Kinds::INT;
const LIST: Kinds = Kinds::LIST;
const NUMBER: Kinds = Kinds::NUMBER;
const STRING: Kinds = Kinds::STRING;
const TEXT: Kinds = Kinds::TEXT;

impl Function {
    const fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    fn short_name(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(_, name)| name)
    }

    fn validates(&self) -> bool {
        matches!(self.style, Style::Predicate | Style::OnlyValidator)
    }

    /// Whether it is a validator as it stands, like `list.UniqueItems`.
    pub fn is_bare_validator(&self) -> bool {
        self.validates() && self.parameters.len() == 1
    }

    /// The kinds of value that it validates.
    pub fn subject(&self) -> Kinds {
        self.parameters[0]
    }

    /// Such a validator decides for itself which fields are allowed.
    pub fn takes_any_value(&self) -> bool {
        self.subject() == ANY
    }
}

impl Package {
    pub fn member<'a>(&self, evaluator: &Evaluator<'a>, name: &str) -> Returned<'a> {
        if let Some(function) = self.functions.iter().find(|one| one.short_name() == name) {
            return Ok(Value::Function(function));
        }
        let Some((_, constant)) = self.constants.iter().find(|(known, _)| *known == name) else {
            let functions = self.functions.iter().map(Function::short_name);
            let near = nearest(name, functions.chain(self.constants.iter().map(|one| one.0)));
            let hint = near.map(|near| format!(": did you mean `{near}`?")).unwrap_or_default();
            let path = self.path;
            return Err(evaluator.stop(format_args!("ivk has no `{name}` in \"{path}\"{hint}")));
        };
        Ok(match *constant {
            Constant::Int(integer) => Value::Int(integer),
            Constant::Float(text) => Value::Float(text),
            Constant::String(text) => Value::String(text),
            Constant::Order(function) => Value::Function(function),
        })
    }
}

pub fn universe() -> Universe {
    Universe {
        types: &predeclared::TYPES,
        functions: predeclared::FUNCTIONS.iter().map(|function| function.name).collect(),
        packages: PACKAGES.iter().map(|package| package.path).collect(),
    }
}

pub fn package<'a>(evaluator: &Evaluator<'a>, path: &str) -> Returned<'a> {
    let package = PACKAGES.into_iter().find(|package| package.path == path);
    package.map(Value::Package).ok_or_else(|| evaluator.stop(format_args!("no package \"{path}\"")))
}

/// A function that is being called.
struct Call<'c, 'a> {
    evaluator: &'c Evaluator<'a>,
    name: &'static str,
    arguments: &'c [Value<'a>],
    /// It validates its first argument, which later conjuncts might still mend.
    is_validating: bool,
}

pub fn call<'a>(
    evaluator: &Evaluator<'a>,
    function: &'static Function,
    arguments: &[Value<'a>],
) -> Returned<'a> {
    let Function { name, parameters, body, style } = *function;
    let parameters = match (style, parameters.len().checked_sub(arguments.len())) {
        (Style::Predicate | Style::OnlyValidator, Some(1)) => &parameters[1..],
        (Style::Plain | Style::Predicate | Style::LastOptional, Some(0))
        | (Style::LastOptional, Some(1)) => parameters,
        _ => {
            let wanted = parameters.len() - usize::from(style == Style::OnlyValidator);
            let plural = if wanted == 1 { "" } else { "s" };
            let given = arguments.len();
            return Err(evaluator
                .conflict(format_args!("{name} takes {wanted} argument{plural}, not {given}")));
        }
    };
    let mut ready = Vec::with_capacity(arguments.len());
    let mut waiting = None;
    for (&argument, &kinds) in arguments.iter().zip(parameters) {
        match if kinds == ANY { Ok(argument) } else { evaluator.concrete(argument, kinds) } {
            Ok(value) => ready.push(value),
            Err(fault) if fault.is_conflict() => return Err(fault),
            Err(fault) => waiting = waiting.or(Some(fault)),
        }
    }
    waiting.map_or(Ok(()), Err)?;
    if parameters.len() < function.parameters.len() {
        return Ok(evaluator.validator(function, evaluator.arena.alloc_slice_copy(&ready)));
    }
    Call { evaluator, name, arguments: &ready, is_validating: false }.run(body)
}

/// Whether a concrete value passes a validator.
pub fn validate<'a>(
    evaluator: &Evaluator<'a>,
    function: &Function,
    value: Value<'a>,
    others: &[Value<'a>],
) -> Eval<'a, bool> {
    let arguments = &[&[value], others].concat();
    let result = Call { evaluator, name: function.name, arguments, is_validating: true }
        .run(function.body)?;
    Ok(matches!(result, Value::Bool(true)))
}

impl<'a> Deref for Call<'_, 'a> {
    type Target = Evaluator<'a>;

    fn deref(&self) -> &Self::Target {
        self.evaluator
    }
}

impl<'a> Call<'_, 'a> {
    fn run(&self, body: Body) -> Returned<'a> {
        let text = self.arguments.iter().filter_map(|argument| argument.as_bytes());
        self.spend(4 + text.map(<[u8]>::len).sum::<usize>() / 16)?;
        body(self)
    }

    fn argument(&self, index: usize) -> Value<'a> {
        self.arguments[index]
    }

    /// An argument that is declared a string. It is empty if it was left out.
    fn str(&self, index: usize) -> &'a str {
        if let Some(Value::String(text)) = self.arguments.get(index) { text } else { "" }
    }

    /// An argument that is declared a string or bytes.
    fn data(&self, index: usize) -> &'a [u8] {
        self.argument(index).as_bytes().unwrap_or_default()
    }

    fn int(&self, index: usize) -> Eval<'a, i64> {
        self.integer(self.argument(index))
    }

    /// An integer argument for which anything negative means no limit.
    fn limit(&self, index: usize) -> Eval<'a, usize> {
        Ok(usize::try_from(self.int(index)?).unwrap_or(usize::MAX))
    }

    fn count(&self, index: usize) -> Eval<'a, usize> {
        usize::try_from(self.int(index)?)
            .map_err(|_| self.failure("a count or index cannot be negative"))
    }

    fn elements(&self, index: usize) -> Eval<'a, Vec<Value<'a>>> {
        self.items(self.argument(index))
    }

    fn strings(&self, index: usize) -> Eval<'a, Vec<&'a str>> {
        let strings: Vec<_> = self
            .elements(index)?
            .into_iter()
            .map(|item| self.string(item))
            .collect::<Result<_, _>>()?;
        self.reserve(strings.iter().map(|text| text.len()).sum()).map(|()| strings)
    }

    fn list_of(&self, items: impl IntoIterator<Item = Returned<'a>>) -> Returned<'a> {
        let counted = items.into_iter().map(|item| self.spend(1).and(item));
        self.list(&counted.collect::<Result<Vec<_>, _>>()?)
    }

    fn list_of_strings(&self, items: impl IntoIterator<Item = &'a str>) -> Returned<'a> {
        self.list_of(items.into_iter().map(|text| Ok(Value::String(text))))
    }

    fn failure(&self, reason: impl Display) -> &'a Fault<'a> {
        self.conflict(format_args!("{}: {reason}", self.name))
    }

    /// For what the real function does and ours does not.
    fn unsupported(&self, what: impl Display) -> &'a Fault<'a> {
        self.stop(format_args!("{}: ivk does not support {what}", self.name))
    }
}

fn truth<'a>(value: bool) -> Returned<'a> {
    Ok(Value::Bool(value))
}
