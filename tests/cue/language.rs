//! Unification and evaluation.

use super::{gives, refuses};

#[test]
fn arithmetic_is_decimal() {
    gives(&[
        (
            "[1 + 2 * 3, 7 / 2, 6 / 3, 1 / 3, 0.1 + 0.2, 1.50 * 2]",
            "[7,3.5,2.0,0.3333333333333333333333333333333333,0.3,3.00]",
        ),
        (
            "[9223372036854775807 + 1, 4294967296 * 4294967296]",
            "[9223372036854775808,18446744073709551616]",
        ),
        ("[div(-7, 2), mod(-7, 2), quo(-7, 2), rem(-7, 2), 7 div 2]", "[-4,1,-3,-1,3]"),
        (
            r#"["a" + "b", "ab" * 2, 1 == 1.0, "a" < "b", "ab" =~ "^a"]"#,
            r#"["ab","abab",true,true,true]"#,
        ),
        (r#"[[1] == [1], {a: 1} == {a: 2}, 1 == "1", !true || true]"#, "[true,false,false,true]"),
    ]);
    refuses(&[
        ("1 / 0", "division by zero"),
        (r#"1 + "a""#, "does not apply"),
        ("[1] + [2]", "list.Concat"),
    ]);
}

#[test]
fn types_and_bounds_narrow() {
    gives(&[
        (
            r#"[int & 1, number & 1.5, >0 & <=5 & 5, uint8 & 255, !=null & "x"]"#,
            r#"[1,1.5,5,255,"x"]"#,
        ),
        ("a: [...int] & [1, _] & [_, 2, ...]", r#"{"a":[1,2]}"#),
    ]);
    refuses(&[
        ("float & 1", "conflicting values"),
        ("int8 & 128", "does not satisfy <=127"),
        ("_a: int & >1 & <2", "no value is both"),
        ("[1] & [1, 2]", "list lengths"),
        ("a: string", "incomplete value string"),
    ]);
}

#[test]
fn templates_bind_late() {
    gives(&[
        (
            r#"_t: {n: string, g: "hi \(n)"}, a: _t & {n: "x"}, b: _t & {n: "y"}"#,
            r#"{"a":{"n":"x","g":"hi x"},"b":{"n":"y","g":"hi y"}}"#,
        ),
        (
            "j: [N=string]: {n: N, r: *1 | int}, j: a: {}, j: b: r: 2",
            r#"{"j":{"a":{"n":"a","r":1},"b":{"n":"b","r":2}}}"#,
        ),
        (r#"m: {[=~"^i"]: int, i: 1, s: "x"}"#, r#"{"m":{"i":1,"s":"x"}}"#),
        ("a: (_f & {in: (_f & {in: 1}).out}).out, _f: {in: int, out: in + 1}", r#"{"a":3}"#),
    ]);
    refuses(&[(r#"m: {[=~"^i"]: int, i: "x"}"#, "m.i: conflicting")]);
}

#[test]
fn optional_and_required_fields() {
    gives(&[
        ("a: {o?: 1, p?: int, p: 2, q?: 1 & 2}", r#"{"a":{"p":2}}"#),
        ("#A: {r!: int}, a: #A & {r: 1}", r#"{"a":{"r":1}}"#),
    ]);
    refuses(&[
        ("#A: {r!: int}, a: #A", "#A.r: this field is required"),
        ("a: {o?: 1, b: o}", "optional field"),
        ("#A: {b: 1 & 2}", "#A.b: conflicting"),
    ]);
}

#[test]
fn definitions_are_closed() {
    gives(&[
        ("#A: {a: 1, ...}, x: #A & {b: 2}", r#"{"x":{"a":1,"b":2}}"#),
        ("#A: {a: 1}, x: {#A, b: 2, _h: 3}", r#"{"x":{"a":1,"b":2}}"#),
        (r#"#A: {[=~"^k"]: int}, x: #A & {k1: 1}"#, r#"{"x":{"k1":1}}"#),
        ("x: close({a: {}}) & {a: b: 1}", r#"{"x":{"a":{"b":1}}}"#),
        ("#A: {a: _}, x: #A & {a: any: 1}", r#"{"x":{"a":{"any":1}}}"#),
    ]);
    refuses(&[
        ("#A: {a: 1}, x: #A & {b: 2}", "x.b: field not allowed"),
        ("#A: {a: [...{}]}, x: #A & {a: [{b: 1}]}", "x.a[0].b: field not allowed"),
        ("#A: {a: 1}, x: {#A, b: 2}, x: c: 3", "x.c: field not allowed"),
        ("#A: {a?: 1}, #B: {b: 1}, x: {#A & #B}", "field not allowed"),
    ]);
}

#[test]
fn disjunctions_and_defaults() {
    gives(&[
        ("[*1 | 2, (*1 | 2) & 2, (1 | 2) & (2 | 3), (*1 | 2 | 3) & (*2 | 3)]", "[1,2,2,2]"),
        (r#"#S: {k: "a", v: 1} | {k: "b", w: 2}, x: #S & {k: "b"}"#, r#"{"x":{"k":"b","w":2}}"#),
        (r#"_o: {}, a: *_o.missing | "fallback", b: *[1][4] | 0"#, r#"{"a":"fallback","b":0}"#),
        (
            "#L: {v: int, n: #L | *null}, a: #L & {v: 1, n: v: 2}",
            r#"{"a":{"v":1,"n":{"v":2,"n":null}}}"#,
        ),
        ("_d: *1 | 2, a: _d + 1, b: _d | 3", r#"{"a":2,"b":1}"#),
    ]);
    refuses(&[
        ("1 | 2", "more than one alternative"),
        ("(*1 | 2) & (1 | *2)", "more than one alternative"),
        (r#"("a" | "b") & "c""#, "no alternative fits"),
        (r#"a: 1 / 0 | error("say why")"#, "a: say why"),
    ]);
}

#[test]
fn comprehensions() {
    gives(&[
        (r#"[for i, v in ["a", "b", "c"] if i != 1 let u = v + v {u}]"#, r#"["aa","cc"]"#),
        (r#"for k, v in {b: 1, a: 2, _h: 3, o?: 4} {"x\(k)": v}"#, r#"{"xb":1,"xa":2}"#),
        ("a: {n: *1 | int, if n > 1 {big: true}} & {n: 2}", r#"{"a":{"big":true,"n":2}}"#),
        ("a: {on: true}, if a.on {a: port: 80}", r#"{"a":{"on":true,"port":80}}"#),
        ("_o: {x?: int}, a: [if _o.x != _|_ {1}, if _o.x == _|_ {2}]", r#"{"a":[2]}"#),
        (r#"a: {#n: 2, if #n > 1 {"two"}}"#, r#"{"a":"two"}"#),
    ]);
    refuses(&[
        (r#"a: {if "yes" {}}"#, "as bool"),
        (r#"a: {x: 1, for k, _ in a {"\(k)y": 1}}"#, "cycle"),
        ("x: {}, if x.b == _|_ {x: b: 1}", "cycle"),
    ]);
}

#[test]
fn cycles() {
    gives(&[
        ("a: b + 1, b: a - 1, a: 5", r#"{"a":5,"b":4}"#),
        ("a: b & {x: 1}, b: a, b: x: int", r#"{"a":{"x":1},"b":{"x":1}}"#),
    ]);
    refuses(&[
        ("a: b + 1, b: a - 1", "depends on itself"),
        ("a: b: a", "structural cycle"),
        ("a: {x: b}, b: {y: a}", "structural cycle"),
        ("#A: {next: #A}", "structural cycle"),
    ]);
}

#[test]
fn finite_data_under_a_recursive_definition() {
    gives(&[
        (
            "#L: {n: int, rest: #L | *null}, a: #L & {n: 1, rest: #L & {n: 2}}",
            r#"{"a":{"n":1,"rest":{"n":2,"rest":null}}}"#,
        ),
        (
            "#L: {rest: #L | *{end: true}}, a: #L & {rest: #L & {rest: #L}}",
            r#"{"a":{"rest":{"rest":{"rest":{"end":true}}}}}"#,
        ),
        (
            "#T: {[string]: {_in: #T, out: _in & {}}}, a: #T & {b: _in: c: _in: {}}",
            r#"{"a":{"b":{"out":{"c":{"out":{}}}}}}"#,
        ),
    ]);
    refuses(&[("#L: {rest: #L & more}, more: {}, a: #L & {rest: {}}", "structural cycle")]);
}

#[test]
fn matching_validators() {
    gives(&[
        ("a: 5 & matchN(1, [<3, >4]) & matchIf(>1, <9, 0)", r#"{"a":5}"#),
        ("a: {x: 1} & matchN(1, [{x!: int}, {y!: int}])", r#"{"a":{"x":1}}"#),
    ]);
    refuses(&[("a: 5 & matchN(1, [int, >4])", "2 of the schemas match")]);
}
