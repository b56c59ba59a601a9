//! awk's language, against gawk and mawk.

use crate::compare::{Comparison, large_text, pick, seeded};
use crate::support;
use fastrand::Rng;

/// Each line is a case, in which `awk` is the peer on the host's side.
pub fn against(peers: &[&str], comparison: &mut Comparison, cases: &str) {
    comparison.file("table", "ann 10 1e2\nbob  9 12a\n\n\tcy -3.50 +.5 extra\n");
    for peer in peers.iter().filter(|peer| support::program(peer).is_some()) {
        let choice = format!("command -v {peer} >/dev/null && awk() {{ {peer} \"$@\"; }}");
        for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
            comparison.case(format!("{choice}; {case}"));
        }
        comparison.check();
    }
}

pub const BOTH: &[&str] = &["gawk", "mawk"];

#[test]
fn grammar() {
    against(
        BOTH,
        &mut Comparison::new(),
        r#"
        awk 'BEGIN { print 1 " " -1, 2 ^ 3 ^ 2, -2 ^ 2, 2 ^ -1, !0 + 1, 7 - 2 - 1, 7 % -3, -7 % 3, 5.5 % 2, 1 - -1, 1 2 * 3 }'
        awk 'BEGIN { print (1)(2), (1 > 2); print (1, 2); print (1) - 2, 3; a[1, 2]; print (1, 2) in a, ((2, 1) in a) }'
        awk 'BEGIN { 1 && x = 3; y = z = x += 2; x ^= 2; x %= 7; x /= 2; print x, y, z, x ? y ? 1 : 2 : 3 }'
        awk 'BEGIN { x = 1; y = x++ + ++x; x = x++; print x, y, x--, --x; a[i++]++; a[i++] += 2; print i, a[0], a[1]-- }'
        awk 'BEGIN { s = "a"; s = s s; s = s "b" s; s = s 1 2; print s; print s (s = "z") s; n = 4; n = n 5; print n + 1 }'
        awk '{ i = 1; print $i++, i, $++i, $NF-1, $(NF > 1), -$2, !$2, NF NR }' table
        awk 'NR == 1, NR == 2; /cy/, /never/ { print "open" } /bob/, /bob/ { print "one" } !/a/ && NF' table
        awk 'BEGIN { do { if (++i == 2) continue; else if (i == 4) break; print i } while (i < 9); for (;;) if (j++ > 2) break; print j; while (k++ < 3); print k }'
        awk 'BEGIN { for (i = 0; i < "10"; i++) print i; for (i = 0.5; i <= 2; i++) { print i; i += 0.25 } if (0) ; else print "e" }'
        awk '{ print length, length(), length($2) 1, length($1) / 2 / 1 } /=/ || /[/]/ { print "no" }' table
        printf 'BEGIN {\n if (1 &&\n 1) # c\n\n print 1,\n 2 \\\n 3\n\n else\n print 4\n for (i = 0;\n i < 1;\n i++)\n print "a\\\nb" }\n' >p; awk -f p
        awk 'BEGIN { print "a\tb\\c\"\101\x41\b" } END { print NR } BEGIN { print 2 }; END { print $0, NF }' table
        awk ''; awk '{}' table; awk 'BEGIN { exit } { print } END { print "end"; exit 3; print }' table
        awk '{ exit 4 } END { exit }' table
    "#,
    );
}

#[test]
fn functions_and_arrays() {
    against(
        BOTH,
        &mut Comparison::new(),
        r#"
        awk 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } BEGIN { print 1 + fib(12) * fib(fib(5)) }'
        awk 'function f(n,  own) { own[n]; if (n) f(n - 1); return length(own) } function g() { } BEGIN { print f(3), g() == 0, g() == "" }'
        awk 'function f(a, b) { a = g(b, a); b = 0; return a } function g(x, y) { return x y } BEGIN { p = 1; q = 2; print f(p, q), p, q }'
        awk 'function any(a,  k) { for (k in a) return k } BEGIN { x[1]; x[2]; y["z"]; for (i in x) print any(y) }'
        awk 'BEGIN { a[1] = "i"; a["01"] = "s"; a[0.1 + 0.2]; a[-1]; a[2^31 - 1]; print a["1"], a[01], a["01"], (0.3 in a), ("-1" in a), (2 in a), length(a) }'
        awk 'BEGIN { for (i = 0; i < 999; i++) a[i * 7 % 1000] = i; for (k in a) if (k % 3) delete a[k]; for (k in a) s += a[k]; print s, length(a); delete a; print length(a) }'
        awk 'BEGIN { SUBSEP = ":"; a[1, "b"]; for (k in a) print k; x = u[1]; print length(u), length(x), x + 0 }'
    "#,
    );
}

#[test]
fn numbers_and_strings() {
    against(
        BOTH,
        &mut Comparison::new(),
        r#"
        awk '{ print ($2 < 10), ($2 < "10"), ($3 == 100), ($1 < 1), ($9 == ""), ($2 ? "t" : "f"), $2 + 0, $2 "" }' table
        echo '0 0.0 +0 . 1e 1e+2x' | awk '{ for (i = 1; i <= NF; i++) print !$i, $i + 0, ($i == 0) }'
        awk -v n=010 'BEGIN { print (n == 10), (n "" == 10), (u == 0), (u == ""), !"0", !0; split("10 9", p); print (p[1] > p[2]); $0 = "10"; print ($0 < 9) }'
        awk 'BEGIN { print 1e6, 1e6 + 0.5, 0.1 + 0.2, 1 / 3, 1e-5, 999999.5, 0.00012345678, -0, int(-3.9), int("4x") }'
        awk 'BEGIN { CONVFMT = "%.2f"; OFMT = "%.1e"; x = 3.14159; a[x]; print x, x "", 17 ""; for (k in a) print k }'
        awk 'BEGIN { printf "%5d|%-5d|%05d|%+d|%.3d|%x|%o|%X|%u|%i|%%|%c%c|%5s|%-5s|%.2s|%*d\n", 1, 2, -3, 4, 5, 255, 8, 255, 3, 2.9, 65, "hi", "a", "b", "xyz", 4, 7 }'
        awk 'BEGIN { printf "%f|%.2f|%.2f|%08.3f|%.0f|%e|%G|%#.3g|%.1f|% .1f\n", 1/3, 0.125, 2.675, -3.14159, 2.5, 12345.678, 1e-10, 1, -0.01, 0 }'
        awk 'BEGIN { s = "hello"; print substr(s, 2), substr(s, 0, 2), substr(s, 4, 9), substr(s, 9), substr(s, 2, -1), substr(12345, 2, 2), index(s, "lo"), index(s, "z"), toupper(s) tolower("A1") }'
        awk 'BEGIN { print sin(1), cos(1), atan2(1, 2), exp(1), log(10), sqrt(2); srand(5); x = rand(); print srand(5), (x == rand()), (x >= 0 && x < 1) }'
        awk 'BEGIN { for (i = 0; i < 30; i++) { t = s; s = s "ab"; a[i] = s } print t, a[12], length(s); s = substr(s, 5); print s, a[29] }'
    "#,
    );
}

#[test]
fn patterns() {
    against(
        BOTH,
        &mut Comparison::new(),
        r#"
        awk 'BEGIN { s = "abc"; print gsub(/x*/, "-", s), s; s = "abc"; print gsub(/b*/, "X", s), s; s = "aaa"; print gsub(/^a/, "[&\\&]", s), sub(/$/, "!", s), s }'
        awk 'NF { n = gsub(/[0-9]/, "<&>", $2); print n, $0; sub(/ +/, ""); print NF; a[1] = $1; sub("o", 0, a[1]); print a[1] }' table
        awk '{ a = b = c = $0; print gsub(/^[ \t]+|[ \ta]+$/, "|", a), a, gsub(/[0-9]+/, "", b), b, gsub(/[a-e]/, "_", c), c }' table
        seq 30000 | awk '/12(3|45).*[78]/ { a++ } /77|89/ { b++ } /[1-5]0+[6-9]$/ { c++ } /^1|9$/ { d++ } /11*2/ { e++ } END { print a, b, c, d, e }'
        awk 'BEGIN { print match("xabcabc", /(abc)+|ab/), RSTART, RLENGTH, match("x", "y"), RSTART, RLENGTH }'
        awk 'BEGIN { print ("a.b" ~ "a\\.b"), ("axb" ~ /a\.b/), ("a/b" ~ /a\/b/), ("]" ~ /[\]]/), ("-" ~ /[a\-z]/), ("b" ~ /[a\-z]/), ("\t" ~ /[\t]/), ("A" ~ /\101/), ("a\nb" ~ /a.b/), ("a\nb" ~ /^b/), ("\\" ~ /[\\]/), ("]" ~ /[]a]/) }'
        awk 'BEGIN { print split("a:b::", p, ":"), split(" a  b ", p), p[1], split("", p), length(p), split("a.b", p, "."), split("a1b22c", p, /[0-9]+/), p[3], split("abc", p, ""), split(" a", p, / /), split("a|b", p, "|") }'
        awk 'BEGIN { p[1] = "x y"; p["k"]; print split(p[1], p), p[1], p[2], length(p); for (i = 0; i < 2500; i++) n += i ~ ("^" i "$"); print n }'
    "#,
    );
}

#[test]
fn records_and_fields() {
    let mut comparison = Comparison::new();
    comparison.file("large", large_text(&mut seeded()));
    against(
        BOTH,
        &mut comparison,
        r#"
        awk '{ $2 = "x"; print; $6 = 1.5; print NF, $0; NF = 2; print; NF++; print $0 "|"; $0 = "p q"; print $2 }' OFS=- table
        awk '{ $1 = $1; OFS = ":"; print; print $1, $2 }' table
        printf 'a:b c\nd:e f\n' | awk '{ FS = ":"; print $1 }'
        printf 'a\tb c,d\n,,\n' >f; for s in '\t' , '[ ,]' ', *' b '|' '^a'; do awk -F "$s" '{ print NF, $1, $NF }' f; done
        printf '\n\na b\nc:d\n\n\n\ne\n' | awk -v RS= '{ print NR, NF, $NF "|" }'
        printf 'a;b;;c' | awk -v RS=';' -v ORS='|' 1; printf 'a12b3' | awk -v RS='[0-9]+' 1
        awk '{ print FILENAME, FNR, NR, v } FNR == 2 { nextfile } END { print v }' v=1 table 'v=a\tb' '' table v=3
        awk 'BEGIN { ARGV[1] = "table"; ARGV[ARGC++] = "table"; delete ARGV[2] } END { print NR, ARGC }' no no
        V='a\tb' awk -- 'BEGIN { print ENVIRON["V"], ARGV[1] }' -x
        awk 'NR == 1 { getline; print NR, $1; getline x; print NR, $1, x; NR = 10 } END { print NR, getline }' table
        awk '{ n += NF; c[$2]++; s += $1 } /needle/ { print $1, $NF } END { print n, length(c), c["x"], s }' large
        awk -F: '{ print $2, NF }' <large; awk -v RS='needle\n' '{ print length($0) }' large; awk -v RS= 'END { print NF }' large
    "#,
    );
}

#[test]
fn long_texts_grow_and_are_read_in_place() {
    let mut comparison = Comparison::new();
    comparison
        .locale("C.UTF-8")
        .file("wide", format!("{} {}\n", "aé語".repeat(70), "b".repeat(300)).repeat(2));
    against(
        &["gawk"],
        &mut comparison,
        r#"
        awk '{ for (i = 1; i <= length($0); i += 7) printf "%s", substr($0, i, 2); for (i = length($1) + 2; i > 0; i--) printf "%s", substr($1, i, 1) }' wide
        awk '{ x = $0; y = $2; y = y "c"; $1 = "z"; print $0, length($2), length(x); OFS = "-"; x = $0; NF = 1; print; $0 = y; print $1; sub(/b/, ""); print length }' wide
        awk '{ a[1] = a[1] $1; a[2] = a[1] "," a[2] a[1]; b = a[1]; a[1] = a[1] a[1] 1; a[3] = a[3] 4 NR } END { print a[1], a[2], a[3] + 1, b }' wide
        awk '{ s = (s ? s "," : "") $1 NR; t = (NR > 1 ? t : 1) "x" t; i = 1; i = (i ? 2 : 3) $i } END { print s, t, i }' wide
        awk 'function f(x) { s = "lost"; return x } function g(x) { return length(s) } { s = s f($1) ","; s = s g() "."; t = t f(NR) t; print s, t }' wide
    "#,
    );
}

#[test]
fn extensions_and_what_only_gawk_settles() {
    let mut comparison = Comparison::with_awkward_files();
    against(
        &["gawk"],
        &mut comparison,
        r#"
        for f in empty plain unended crlf nul invalid; do awk '{ print NF, length($0), $2, toupper($1) }' $f; done
        awk '{ print gensub(/([a-z])([a-z]*)/, "\\2-\\1&\\&", "g"), gensub("[0-9]", "<\\0>", 2, $0), gensub(/z/, "", 1) }' table
        awk 'match($0, /([a-z]+) +(x)?([0-9]+)/, m) { print m[0], m[1], m[3], m[3, "start"], m[3, "length"], (2 in m) }' table
        printf 'a12b3c' | awk -v RS='[0-9]+' '{ print $0, RT }'; printf 'a:b\nc\n\nd' | awk -F: -v RS= '{ print NF }'
        TZ=EST5 awk 'BEGIN { t = mktime("2024 14 1 0 0 -1"); print t, strftime("%F %T %Z", t), strftime("%H", t, 1), mktime("x"), (systime() > t) }'
        awk 'func f(x) { return x ** 2 } BEGIN { x = 3; x **= 2; print f(x), 0x1F, 2^53, 2^64, ("aa" ~ /^a{2}$/), ("a b" ~ /a\y \<b\>/); printf "%d %d\n", 2^40, 1e20 }'
        awk 'BEGIN { s = "a"; t = s; u = s; sub(/a/, "\\\\&", s); sub(/a/, "\\\\", t); sub(/a/, "\\\\\\&\\q", u); print s, t, u }'
        awk 'function outer(b) { inner(b) } function inner(c) { c["k"] = 1 } BEGIN { outer(a); print length(a), a["k"] }'
        awk 'function skip() { next } function stop() { exit 5 } NR == 1 { skip() } NR == 3 { x = 1 + stop() } 1; END { print "end" }' table
        awk 'BEGIN { "echo " 1 + 2 | getline; print }'
        awk -e 'BEGIN { print 1 }' -e 'BEGIN { print 2 }'
    "#,
    );
    against(
        &["gawk"],
        comparison.locale("C.UTF-8"),
        r#"
        echo 'héllo wörld' | awk '{ print length(), substr($1, 2, 2), index($0, "w"), match($0, /ö./), RLENGTH, toupper($2), split($1, p, ""), p[2]; printf "%7s|%.2s|%c%c\n", $1, $2, 233, "ñu"; gsub(/[^l]/, "-"); print }'
        echo 'héllo' | awk -b '{ print length() }'
    "#,
    );
}

/// An expression that has no effects and cannot fail.
fn expression(rng: &mut Rng, depth: u32) -> String {
    let leaves =
        ["1", "2.5", "0", "\"3x\"", "\"\"", "\"10\"", "$1", "$2", "NF", "x", "unset", "a[NR]"];
    if depth == 0 {
        return pick(rng, &leaves).into();
    }
    let shapes = [
        "A + B",
        "A - B",
        "A * B",
        "A B",
        "A < B",
        "A == B",
        "A >= B",
        "A && B",
        "A || B",
        "!A",
        "A ? B : x",
        "length(A)",
        "int(A)",
        "pair(A, B)",
        "substr(A, 2) B",
        "A ~ /1/",
        "A in a",
    ];
    let [left, right] = [(); 2].map(|()| expression(rng, depth - 1));
    format!("({})", pick(rng, &shapes).replace('A', &left).replace('B', &right))
}

#[test]
fn generated_expressions() {
    let mut rng = seeded();
    let mut program = String::from("function pair(p, q) { p = q p; return p }\n{ a[NR] = $2 }\n");
    for _ in 0..400 {
        let depth = rng.u32(1..4);
        let place = pick(&mut rng, &["x", "y", "a[NR]"]);
        let operator = pick(&mut rng, &["=", "+="]);
        let value = expression(&mut rng, depth);
        program +=
            &format!("NF {{ x = a[NR] = 2; y = 1; {place} {operator} {value}; print {place} }}\n");
    }
    against(&["gawk"], Comparison::new().file("program", program), "awk -f program table");
}
