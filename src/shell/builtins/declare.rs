//! `declare`, `local`, `export` and `readonly`.

use super::{Failure, Outcome, Words, failed, functions, misused, print_line};
use crate::shell::expand::{Entry, quote};
use crate::shell::state::value::Value;
use crate::shell::state::variables::Attributes;
use crate::shell::state::{Shell, Target, Unwind, show};
use crate::shell::syntax::words::Name;
use crate::shell::syntax::{Context, Parser, Slot, is_name, name_length};

/// What the options ask of each name.
#[derive(Default)]
struct Request {
    /// The other letters that were given.
    letters: Vec<u8>,
    add: Attributes,
    remove: Attributes,
    drops_reference: bool,
    /// `export` and `readonly` mark whole variables.
    refuses_elements: bool,
    /// Where the function's variables begin, if these are to be among them.
    scope: Option<usize>,
}

impl Request {
    fn parse(words: &mut Words<'_>, known: &[u8]) -> Outcome<Self> {
        let mut request = Self::default();
        while let [[sign @ (b'-' | b'+'), letters @ ..], rest @ ..] = *words
            && !letters.is_empty()
        {
            *words = rest;
            if letters == b"-" {
                break;
            }
            for letter in letters {
                let attribute = Attributes::LETTERS.iter().find(|(named, _)| named == letter);
                match (attribute, sign) {
                    _ if !known.contains(letter) => {
                        return misused(format!("unknown option -{}", letter.escape_ascii()));
                    }
                    (Some((_, attribute)), b'-') => request.add.set(*attribute, true),
                    (Some((_, attribute)), _) => request.remove.set(*attribute, true),
                    (None, b'-') => request.letters.push(*letter),
                    (None, _) => request.drops_reference |= *letter == b'n',
                }
            }
        }
        Ok(request)
    }

    fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }
}

pub fn declare(shell: &mut Shell, mut words: Words<'_>) -> Outcome {
    let count = words.len();
    let mut request = Request::parse(&mut words, b"aAfFgilnprtux")?;
    request.scope = shell.function_scope().filter(|_| !request.has(b'g'));
    if request.has(b'f') || request.has(b'F') {
        return declare_functions(shell, words, &request);
    } else if count == 0 {
        return super::show::all_variables(shell);
    } else if request.has(b'p') || words.is_empty() {
        return print_declarations(shell, words, &request);
    }
    declare_all(shell, words, &request, "declare")
}

pub fn local(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let Some(scope) = shell.function_scope() else { return failed("it is only for functions") };
    if let [b"-", rest @ ..] = words {
        let options = shell.state.options;
        shell.frames.last_mut().map(|frame| frame.options.get_or_insert(options));
        return if rest.is_empty() { Ok(0) } else { declare(shell, rest) };
    } else if !matches!(words, [] | [b"-p"]) {
        return declare(shell, words);
    }
    let locals: Vec<_> = shell.variables.hidden_since(scope).collect();
    let mut slots = shell.sorted_variables().into_iter().filter(|slot| locals.contains(slot));
    slots.try_fold(0, |_, slot| print_line(shell, &[&shell.declaration(slot)]))
}

pub fn export(shell: &mut Shell, words: Words<'_>) -> Outcome {
    mark(shell, words, "export", Attributes::EXPORTED)
}

pub fn readonly(shell: &mut Shell, words: Words<'_>) -> Outcome {
    mark(shell, words, "readonly", Attributes::READONLY)
}

fn mark(shell: &mut Shell, mut words: Words<'_>, name: &str, attribute: Attributes) -> Outcome {
    let mut request = Request::parse(&mut words, b"aAfnp")?;
    if request.has(b'n') {
        request.remove = attribute
    } else {
        request.add = attribute
    }
    request.refuses_elements = true;
    request.letters.retain(|&letter| letter != b'n');
    if request.has(b'f') {
        return declare_functions(shell, words, &request);
    } else if words.is_empty() && shell.state.options.follow_bash() {
        return print_declarations(shell, words, &request);
    } else if words.is_empty() {
        let mut slots = shell
            .sorted_variables()
            .into_iter()
            .filter(|&slot| shell.variables.get(slot).attributes.has(attribute));
        return slots.try_fold(0, |_, slot| {
            print_line(shell, &[name.as_bytes(), b" ", &shell.binding(slot, quote::single)])
        });
    }
    match declare_all(shell, words, &request, name)? {
        0 => Ok(0),
        status => {
            shell.status = status;
            Err(Unwind::Error.into())
        }
    }
}

fn declare_all(shell: &mut Shell, operands: Words<'_>, request: &Request, name: &str) -> Outcome {
    let mut arrays = std::mem::take(&mut shell.declared_arrays);
    let mut status = 0;
    for (index, operand) in (0..operands.len()).rev().zip(operands) {
        let array =
            arrays.extract_if(.., |(at, _)| *at == index).next().map(|(_, entries)| entries);
        match declare_one(shell, operand, array, request) {
            Ok(()) => continue,
            Err(Failure::Message(_, message)) => shell.warn(format_args!("{name}: {message}")),
            Err(Failure::Unwind(Unwind::Error | Unwind::Discard)) => {}
            Err(failure) => return Err(failure),
        }
        status = 1;
    }
    Ok(status)
}

/// An operand taken apart: `name[subscript]+=value`.
struct Operand<'a> {
    name: &'a [u8],
    /// The name with its subscript.
    target: &'a [u8],
    append: bool,
    value: Option<&'a [u8]>,
}

fn split(operand: &[u8]) -> Option<Operand<'_>> {
    let name = &operand[..name_length(operand)];
    let ends_target = |&at: &usize| {
        operand[at - 1] == b']' && matches!(operand[at..], [] | [b'=', ..] | [b'+', b'=', ..])
    };
    let subscripted = operand.get(name.len()) == Some(&b'[');
    let end =
        if subscripted { (name.len() + 1..=operand.len()).find(ends_target)? } else { name.len() };
    let (append, value) = match &operand[end..] {
        [] => (false, None),
        [b'=', value @ ..] => (false, Some(value)),
        [b'+', b'=', value @ ..] => (true, Some(value)),
        _ => return None,
    };
    (!name.is_empty()).then_some(Operand { name, target: &operand[..end], append, value })
}

fn declare_one(
    shell: &mut Shell,
    operand: &[u8],
    array: Option<Vec<Entry>>,
    request: &Request,
) -> Outcome<()> {
    let Some(operand) = split(operand) else { return invalid_name(operand) };
    let subscript = &operand.target[operand.name.len()..];
    if subscript == b"[]" || request.refuses_elements && !subscript.is_empty() {
        return invalid_name(operand.target);
    }
    let mut slot = shell.variable(operand.name);
    if request
        .scope
        .is_some_and(|scope| shell.variables.hidden_since(scope).all(|local| local != slot))
    {
        // Only a global one cannot be hidden.
        if shell.variables.get(slot).attributes.has(Attributes::READONLY)
            && shell.variables.outer(slot).is_none()
        {
            shell.require_writable(slot)?;
        }
        shell.variables.hide(slot, Value::Unset);
    }
    if request.has(b'n') || request.drops_reference {
        return set_reference(shell, slot, operand.value, request);
    }
    if !request.has(b'g') {
        slot = shell.resolve(slot);
        return define(shell, slot, &operand, array, request);
    }
    let subshell = shell.checkpoints.last().map(|checkpoint| checkpoint.variables);
    if !shell.variables.swap_global(slot, subshell) {
        return Ok(());
    }
    let defined = define(shell, slot, &operand, array, request);
    shell.variables.swap_global(slot, subshell);
    defined
}

fn define(
    shell: &mut Shell,
    slot: Slot,
    operand: &Operand<'_>,
    mut array: Option<Vec<Entry>>,
    request: &Request,
) -> Outcome<()> {
    if request.remove.has(Attributes::READONLY) {
        shell.require_writable(slot)?;
    }
    if request.has(b'a') || request.has(b'A') {
        let is_array = matches!(shell.variables.get(slot).value, Value::Array(_));
        if is_array && shell.is_associative(slot) != request.has(b'A') {
            return failed(format!(
                "{}: it is already the other kind of array",
                show(operand.name)
            ));
        } else if !is_array {
            shell.array_mut(slot, request.has(b'A'))?;
            shell.variables.get_mut(slot).attributes.set(Attributes::DECLARED, true);
        }
    }
    let attributes = &mut shell.variables.get_mut(slot).attributes;
    if request.add.has(Attributes::LOWER | Attributes::UPPER) {
        attributes.set(Attributes::LOWER | Attributes::UPPER, false);
    }
    attributes.set(Attributes(request.add.0 & !Attributes::READONLY.0), true);
    attributes.set(request.remove | Attributes::TEMPORARY, false);
    if let (None, Some(text @ [b'(', .., b')']), Value::Array(_)) =
        (&array, operand.value, &shell.variables.get(slot).value)
        && operand.target == operand.name
    {
        let Some(elements) = Parser::array_literal(text, shell) else {
            return failed(format!("`{}` is not a list", show(text)));
        };
        array = Some(shell.expand_elements(&elements)?);
    }
    match (array, operand.value) {
        (Some(entries), _) => shell.assign_array(slot, entries, operand.append)?,
        (None, Some(value)) => {
            let target = target_named(shell, operand.target)?;
            shell.assign(target, value.into(), operand.append)?;
        }
        (None, None) if operand.target != operand.name => _ = shell.array_mut(slot, false)?,
        (None, None) if shell.variables.get(slot).value.is_set() => {}
        (None, None) => shell.variables.get_mut(slot).attributes.set(Attributes::DECLARED, true),
    }
    shell.variables.get_mut(slot).attributes.set(request.add, true);
    Ok(())
}

fn set_reference(
    shell: &mut Shell,
    slot: Slot,
    target: Option<&[u8]>,
    request: &Request,
) -> Outcome<()> {
    shell.require_writable(slot)?;
    let old = match &shell.variables.get(slot).value {
        Value::Reference(old) => Some(shell.variables.name(*old).to_vec()),
        value => value.text().map(Vec::from),
    };
    match target.map(Vec::from).or(old) {
        None => shell
            .variables
            .get_mut(slot)
            .attributes
            .set(Attributes::UNBOUND, !request.drops_reference),
        Some(name) if request.drops_reference => {
            shell.variables.get_mut(slot).value = Value::Text(name)
        }
        Some(name) if name.ends_with(b"]") => {
            let element = target_named(shell, &name)?;
            shell.refer_to_element(slot, element);
        }
        Some(name) => shell.refer(slot, &name)?,
    }
    Ok(())
}

pub fn invalid_name<T>(name: &[u8]) -> Outcome<T> {
    failed(format!("`{}` is not a valid name", show(name)))
}

/// The variable or element that a built-in's operand names.
#[inline]
pub fn target_named(shell: &mut Shell, name: &[u8]) -> Outcome<Target> {
    if is_name(name) {
        return Ok(shell.variable(name).into());
    }
    let Some(Name::Element(slot, subscript)) = Parser::reference(name, shell) else {
        return invalid_name(name);
    };
    let key = shell.key(slot, &subscript)?;
    Ok(shell.element_target(slot, key)?)
}

fn print_declarations(shell: &mut Shell, names: Words<'_>, request: &Request) -> Outcome {
    let wanted = |slot: &Slot| {
        let letters = shell.attribute_letters(*slot);
        shell.variables.get(*slot).attributes.0 & request.add.0 == request.add.0
            && request
                .letters
                .iter()
                .all(|letter| !b"aAn".contains(letter) || letters.contains(letter))
    };
    for slot in shell.sorted_variables().into_iter().filter(|slot| names.is_empty() && wanted(slot))
    {
        print_line(shell, &[&shell.declaration(slot)])?;
    }
    let mut status = 0;
    for name in names {
        let slot = shell.variable(name);
        let variable = shell.variables.get(slot);
        if shell.value(slot).is_set()
            || matches!(variable.value, Value::Reference(_))
            || variable.attributes != Attributes::NONE
        {
            print_line(shell, &[&shell.declaration(slot)])?;
        } else {
            shell.warn(format_args!("declare: {}: not found", show(name)));
            status = 1;
        }
    }
    Ok(status)
}

fn declare_functions(shell: &mut Shell, names: Words<'_>, request: &Request) -> Outcome {
    let with_bodies = !request.has(b'F');
    if names.is_empty() {
        functions::list(shell, request.add, with_bodies)
    } else if request.add | request.remove == Attributes::NONE {
        functions::print(shell, names, with_bodies)
    } else {
        functions::mark(shell, names, request.add, request.remove)
    }
}
