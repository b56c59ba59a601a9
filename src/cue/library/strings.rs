//! The package `strings`.

use super::*;

const ONE: &[Kinds] = &[STRING];
const TWO: &[Kinds] = &[STRING, STRING];

pub static PACKAGE: Package = Package {
    path: "strings",
    constants: &[],
    functions: &[
        function("strings.ByteAt", &[TEXT, INT], |call| {
            let byte = call
                .data(0)
                .get(call.count(1)?)
                .ok_or_else(|| call.failure("index out of range"))?;
            Ok(Value::Int((*byte).into()))
        }),
        function("strings.ByteSlice", &[TEXT, INT, INT], |call| {
            call.part(call.data(0), call.int(1)?, Some(call.int(2)?)).map(Value::Bytes)
        }),
        function("strings.Compare", TWO, |call| {
            Ok(Value::Int(call.str(0).cmp(call.str(1)) as i64))
        }),
        predicate("strings.Contains", TWO, |call| truth(call.str(0).contains(call.str(1)))),
        predicate("strings.ContainsAny", TWO, |call| truth(call.str(0).contains(any_of(call)?))),
        function("strings.Count", TWO, |call| {
            Ok(Value::count(call.str(0).matches(call.str(1)).count()))
        }),
        function("strings.Fields", ONE, |call| {
            call.list_of_strings(call.str(0).split_whitespace())
        }),
        predicate("strings.HasPrefix", TWO, |call| truth(call.str(0).starts_with(call.str(1)))),
        predicate("strings.HasSuffix", TWO, |call| truth(call.str(0).ends_with(call.str(1)))),
        function("strings.Index", TWO, |call| position(call.str(0).find(call.str(1)))),
        function("strings.IndexAny", TWO, |call| position(call.str(0).find(any_of(call)?))),
        function("strings.Join", &[LIST, STRING], |call| {
            let parts = call.strings(0)?;
            call.reserve(parts.len().saturating_mul(call.str(1).len()))?;
            call.text(&parts.join(call.str(1)))
        }),
        function("strings.LastIndex", TWO, |call| position(call.str(0).rfind(call.str(1)))),
        function("strings.LastIndexAny", TWO, |call| position(call.str(0).rfind(any_of(call)?))),
        predicate("strings.MaxRunes", &[STRING, INT], |call| {
            truth(call.str(0).chars().count() as i64 <= call.int(1)?)
        }),
        predicate("strings.MinRunes", &[STRING, INT], |call| {
            truth(call.str(0).chars().count() as i64 >= call.int(1)?)
        }),
        function("strings.Repeat", &[STRING, INT], |call| {
            call.repeat(call.argument(0), call.int(1)?)
        }),
        function("strings.Replace", &[STRING, STRING, STRING, INT], replace),
        function("strings.Runes", ONE, |call| {
            call.list_of(call.str(0).chars().map(|rune| Ok(Value::Int(u32::from(rune).into()))))
        }),
        function("strings.SliceRunes", &[STRING, INT, INT], |call| {
            let runes: Vec<_> = call.str(0).chars().collect();
            call.text(&String::from_iter(call.part(&runes, call.int(1)?, Some(call.int(2)?))?))
        }),
        function("strings.Split", TWO, |call| split(call, false, usize::MAX)),
        function("strings.SplitAfter", TWO, |call| split(call, true, usize::MAX)),
        function("strings.SplitAfterN", &[STRING, STRING, INT], |call| {
            split(call, true, call.limit(2)?)
        }),
        function("strings.SplitN", &[STRING, STRING, INT], |call| {
            split(call, false, call.limit(2)?)
        }),
        function("strings.ToCamel", ONE, |call| map_initials(call, lower)),
        function("strings.ToLower", ONE, |call| {
            call.text(&String::from_iter(call.str(0).chars().map(lower)))
        }),
        function("strings.ToTitle", ONE, |call| map_initials(call, title)),
        function("strings.ToUpper", ONE, |call| {
            call.text(&String::from_iter(call.str(0).chars().map(upper)))
        }),
        function("strings.Trim", TWO, |call| {
            Ok(Value::String(call.str(0).trim_matches(any_of(call)?)))
        }),
        function("strings.TrimLeft", TWO, |call| {
            Ok(Value::String(call.str(0).trim_start_matches(any_of(call)?)))
        }),
        function("strings.TrimPrefix", TWO, |call| {
            Ok(Value::String(call.str(0).strip_prefix(call.str(1)).unwrap_or(call.str(0))))
        }),
        function("strings.TrimRight", TWO, |call| {
            Ok(Value::String(call.str(0).trim_end_matches(any_of(call)?)))
        }),
        function("strings.TrimSpace", ONE, |call| Ok(Value::String(call.str(0).trim()))),
        function("strings.TrimSuffix", TWO, |call| {
            Ok(Value::String(call.str(0).strip_suffix(call.str(1)).unwrap_or(call.str(0))))
        }),
    ],
};

/// A test for the characters of the second argument.
fn any_of<'a>(call: &Call<'_, 'a>) -> Eval<'a, impl Fn(char) -> bool + use<'a>> {
    let set = call.str(1);
    call.spend(call.str(0).len().saturating_mul(set.len()) / 1024)?;
    Ok(move |character| set.contains(character))
}

fn position<'a>(found: Option<usize>) -> Returned<'a> {
    Ok(found.map_or(Value::Int(-1), Value::count))
}

fn replace<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let text = call.str(0);
    let old = call.str(1);
    let new = call.str(2);
    let most = call.limit(3)?;
    call.reserve(text.matches(old).take(most).count().saturating_mul(new.len()))?;
    call.text(&text.replacen(old, new, most))
}

/// Into at most that many parts. An empty separator splits between characters.
fn split<'a>(call: &Call<'_, 'a>, keeps_separator: bool, most: usize) -> Returned<'a> {
    let text = call.str(0);
    let separator = call.str(1);
    if most == 0 || text.is_empty() && separator.is_empty() {
        return call.list(&[]);
    }
    let cuts = text.match_indices(separator).map(|(at, _)| at);
    let cuts = cuts.filter(|&at| !separator.is_empty() || at > 0 && at < text.len());
    let mut start = 0;
    call.list_of_strings(cuts.take(most - 1).map(Some).chain([None]).map(|cut| {
        let Some(cut) = cut else { return &text[start..] };
        let next = cut + separator.len();
        &text[std::mem::replace(&mut start, next)..if keeps_separator { next } else { cut }]
    }))
}

/// Go changes the case of one character to one character, so `ß` stays.
fn upper(letter: char) -> char {
    match letter.to_uppercase() {
        mut single if single.len() == 1 => single.next().unwrap_or(letter),
        // Greek with an iota subscript has a capital of its own.
        _ => match u32::from(letter) {
            code @ 0x1F80..=0x1FAF => char::from_u32(code | 8).unwrap_or(letter),
            code @ (0x1FB3 | 0x1FC3 | 0x1FF3) => char::from_u32(code + 9).unwrap_or(letter),
            _ => letter,
        },
    }
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

/// Digraphs have a form with one capital, and Georgian has no title case.
fn title(letter: char) -> char {
    match letter {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10D0}'..='\u{10FF}' => letter,
        _ => upper(letter),
    }
}

fn map_initials<'a>(call: &Call<'_, 'a>, change: fn(char) -> char) -> Returned<'a> {
    let mut previous = ' ';
    let letters = call.str(0).chars().map(|letter| {
        if std::mem::replace(&mut previous, letter).is_whitespace() {
            change(letter)
        } else {
            letter
        }
    });
    call.text(&String::from_iter(letters))
}
