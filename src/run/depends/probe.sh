# Each check prints a verdict and a detail, both ended by NUL, and succeeds if it holds.
# Names start with _ivk_ to leave alone the variables that are being checked.

_ivk_yes() { printf 'ok\000\000'; }
_ivk_no() { printf '%s\000%s\000' "$1" "${2-}"; return 1; }
_ivk_if() { if "$@" >/dev/null 2>&1; then _ivk_yes; else _ivk_no absent; fi; }

# PATTERN TEXT
_ivk_matches() {
    if [ -z "$1" ]; then
        return 0
    elif [ -x "$_ivk_binary" ]; then
        printf %s "$2" | "$_ivk_binary" internal probe matches "$1"
    else
        printf '%s\n' "$2" | grep -Eq -e "$1"
    fi
}

# IS_SET VALUE PATTERN
_ivk_variable() {
    if [ -z "$1" ]; then _ivk_no absent
    elif _ivk_matches "$3" "$2"; then _ivk_yes
    else _ivk_no mismatch
    fi
}

# PATH [TEST PERMISSION]...
_ivk_file() {
    [ -e "$1" ] || { _ivk_no absent; return; }
    _ivk_path=$1 _ivk_lacking=
    shift
    while [ $# -gt 0 ]; do
        test "$1" "$_ivk_path" || _ivk_lacking="${_ivk_lacking:+$_ivk_lacking, }$2"
        shift 2
    done
    if [ -z "$_ivk_lacking" ]; then _ivk_yes; else _ivk_no denied "$_ivk_lacking"; fi
}

_ivk_has_route() {
    while read -r _ _ivk_destination _; do
        [ "$_ivk_destination" = 00000000 ] && return 0
    done </proc/net/route
    return 1
}

_ivk_has_engine() { command -v docker || command -v podman; }

# ROLE ARG...
_ivk_internal() {
    [ -x "$_ivk_binary" ] || { _ivk_no other 'cannot be checked: ivk is not provisioned'; return; }
    (cd "$_ivk_workspace" && _ivk_if "$_ivk_binary" internal "$@")
}

# FILE TEXT PROGRAM ARG...
_ivk_interpret() {
    _ivk_path=$1
    (umask 077 && printf %s "$2" >"$_ivk_path") || return 126
    shift 2
    "$@" "$_ivk_path"
    set -- $?
    rm -f "$_ivk_path" 2>/dev/null
    return "$1"
}

_ivk_evaluate() { eval "set --; $1"; }

# CODE PATTERN COMMAND...: the output is all of stdout, then stderr, without blanks around it.
_ivk_custom() {
    _ivk_code=$1 _ivk_pattern=$2
    shift 2
    _ivk_output=$(
        { _ivk_errors=$("$@" 2>&1 >&3 3>&- </dev/null); _ivk_status=$?; } 3>&1
        printf %s "$_ivk_errors"
        exit "$_ivk_status"
    )
    _ivk_status=$?
    [ "$_ivk_status" = "$_ivk_code" ] || { _ivk_no exited "$_ivk_status $_ivk_output"; return; }
    if [ -n "$_ivk_pattern" ]; then
        while case $_ivk_output in [[:space:]]*) ;; *) false ;; esac do _ivk_output=${_ivk_output#?}; done
        while case $_ivk_output in *[[:space:]]) ;; *) false ;; esac do _ivk_output=${_ivk_output%?}; done
    fi
    if _ivk_matches "$_ivk_pattern" "$_ivk_output"; then _ivk_yes; else _ivk_no mismatch "$_ivk_output"; fi
}

_ivk_failed=
