//! The package `regexp`, and the operators `=~` and `!~`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, PatternID};

use super::*;
use crate::cue::re2;

pub struct Regex {
    engine: PikeVM,
    cache: RefCell<Cache>,
}

const TWO: &[Kinds] = &[STRING, STRING];
const COUNTED: &[Kinds] = &[STRING, STRING, INT];

pub static PACKAGE: Package = Package {
    path: "regexp",
    constants: &[],
    functions: &[
        function("regexp.Find", TWO, |call| first(call, whole)),
        function("regexp.FindAll", COUNTED, |call| several(call, whole)),
        function("regexp.FindAllNamedSubmatch", COUNTED, |call| several(call, named_groups)),
        function("regexp.FindAllSubmatch", COUNTED, |call| several(call, groups)),
        function("regexp.FindNamedSubmatch", TWO, |call| first(call, named_groups)),
        function("regexp.FindSubmatch", TWO, |call| first(call, groups)),
        predicate("regexp.Match", TWO, |call| truth(is_match(call, call.str(0), call.str(1))?)),
        function("regexp.QuoteMeta", &[STRING], |call| {
            let escaped = |character| {
                r"\.+*?()|[]{}^$".contains(character).then_some('\\').into_iter().chain([character])
            };
            call.text(&String::from_iter(call.str(0).chars().flat_map(escaped)))
        }),
        function("regexp.ReplaceAll", &[STRING; 3], |call| replace(call, expand)),
        function("regexp.ReplaceAllLiteral", &[STRING; 3], |call| {
            replace(call, |call, _, out| {
                out.push_str(call.str(2));
                Ok(())
            })
        }),
        predicate("regexp.Valid", &[STRING], |call| compile(call, call.str(0)).and(truth(true))),
    ],
};

fn compile<'a>(evaluator: &Evaluator<'a>, pattern: &'a str) -> Eval<'a, Rc<Regex>> {
    evaluator.spend(pattern.len() / 16)?;
    if let Some(regex) = evaluator.regexes.borrow().get(pattern) {
        return Ok(regex.clone());
    }
    evaluator.spend(pattern.len() * 16)?;
    let engine = re2::compile(pattern).map_err(|why| {
        evaluator.stop(format_args!("invalid regular expression {}: {why}", Value::String(pattern)))
    })?;
    evaluator.spend(engine.get_nfa().memory_usage() / 4)?;
    let regex = Rc::new(Regex { cache: engine.create_cache().into(), engine });
    evaluator.regexes.borrow_mut().insert(pattern, regex.clone());
    Ok(regex)
}

impl Regex {
    /// The most steps that a search of so many bytes can take.
    fn cost(&self, bytes: usize) -> usize {
        16 + bytes.saturating_mul(4 + self.engine.get_nfa().states().len()) / 16
    }
}

pub fn is_match<'a>(evaluator: &Evaluator<'a>, pattern: &'a str, text: &str) -> Eval<'a, bool> {
    let regex = compile(evaluator, pattern)?;
    evaluator.spend(regex.cost(text.len()))?;
    Ok(regex.engine.is_match(&mut regex.cache.borrow_mut(), text))
}

/// Visits at most so many matches. An empty one right after another does not count.
fn each_match<'a>(
    call: &Call<'_, 'a>,
    most: usize,
    visit: &mut dyn FnMut(&Captures) -> Eval<'a, ()>,
) -> Eval<'a, ()> {
    let regex = compile(call, call.str(0))?;
    let text = call.str(1);
    call.spend(regex.cost(text.len()))?;
    let mut captures = regex.engine.create_captures();
    let mut start = 0;
    let mut last_end = None;
    let mut count = 0;
    while count < most && start <= text.len() {
        regex.engine.search(
            &mut regex.cache.borrow_mut(),
            &Input::new(text).range(start..),
            &mut captures,
        );
        let Some(found) = captures.get_match() else { break };
        // A search may read on to the end of the text before it settles for a short match.
        call.spend(2 + regex.cost(text.len() - start) / 64)?;
        if text.is_char_boundary(found.end())
            && !(found.is_empty() && last_end == Some(found.end()))
        {
            visit(&captures)?;
            count += 1;
        }
        start = found.end() + usize::from(found.is_empty());
        last_end = Some(found.end());
    }
    Ok(())
}

type Reading = for<'a> fn(&Call<'_, 'a>, &Captures) -> Returned<'a>;

fn find<'a>(call: &Call<'_, 'a>, most: usize, read: Reading) -> Eval<'a, Vec<Value<'a>>> {
    let mut found = Vec::new();
    each_match(call, most, &mut |captures| read(call, captures).map(|value| found.push(value)))?;
    if found.is_empty() { Err(call.failure("no match")) } else { Ok(found) }
}

fn first<'a>(call: &Call<'_, 'a>, read: Reading) -> Returned<'a> {
    Ok(find(call, 1, read)?[0])
}

fn several<'a>(call: &Call<'_, 'a>, read: Reading) -> Returned<'a> {
    call.list(&find(call, call.limit(2)?, read)?)
}

fn group<'a>(call: &Call<'_, 'a>, captures: &Captures, index: usize) -> &'a str {
    captures.get_group(index).and_then(|span| call.str(1).get(span.range())).unwrap_or_default()
}

fn whole<'a>(call: &Call<'_, 'a>, captures: &Captures) -> Returned<'a> {
    Ok(Value::String(group(call, captures, 0)))
}

fn groups<'a>(call: &Call<'_, 'a>, captures: &Captures) -> Returned<'a> {
    call.list_of_strings((0..captures.group_len()).map(|index| group(call, captures, index)))
}

fn named_groups<'a>(call: &Call<'_, 'a>, captures: &Captures) -> Returned<'a> {
    let names = captures.group_info().pattern_names(PatternID::ZERO).enumerate();
    let mut fields = BTreeMap::new();
    for (index, name) in names.filter_map(|(index, name)| Some((index, name?))) {
        fields.insert(&*call.arena.alloc_str(name), Value::String(group(call, captures, index)));
    }
    Ok(call.structure(&Vec::from_iter(fields)))
}

fn replace<'a>(
    call: &Call<'_, 'a>,
    write: fn(&Call<'_, 'a>, &Captures, &mut String) -> Eval<'a, ()>,
) -> Returned<'a> {
    let text = call.str(1);
    let mut out = String::new();
    let mut copied = 0;
    each_match(call, usize::MAX, &mut |captures| {
        let Some(found) = captures.get_match() else { return Ok(()) };
        out.push_str(text.get(copied..found.start()).unwrap_or_default());
        copied = found.end();
        call.reserve(call.str(2).len())?;
        write(call, captures, &mut out)?;
        call.allow_size(out.len())
    })?;
    call.text(&(out + &text[copied..]))
}

/// Writes the template with `$1`, `$name`, `${name}` and `$$` replaced.
fn expand<'a>(call: &Call<'_, 'a>, captures: &Captures, out: &mut String) -> Eval<'a, ()> {
    let mut rest = call.str(2);
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let braced = after.strip_prefix('{');
        let text = braced.unwrap_or(after);
        let tail =
            text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        let name = &text[..text.len() - tail.len()];
        let tail = if braced.is_some() { tail.strip_prefix('}') } else { Some(tail) };
        let Some(tail) = tail.filter(|_| !name.is_empty()) else {
            out.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
        let index = number.or_else(|| captures.group_info().to_index(PatternID::ZERO, name));
        out.push_str(index.map_or("", |index| group(call, captures, index)));
        call.allow_size(out.len())?;
        rest = tail;
    }
    out.push_str(rest);
    Ok(())
}
