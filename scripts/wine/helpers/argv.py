#!/bin/bash
# Prints its arguments as Python prints a list of bytes. The cases call it by this name, and Wine
# has no Python.
LC_ALL=C
list=
for word; do
    quote="'"
    [[ $word != *\'* || $word == *\"* ]] || quote='"'
    text=
    for ((index = 0; index < ${#word}; index++)); do
        byte=${word:index:1}
        case $byte in
        \\ | "$quote") text+=\\$byte ;;
        $'\n') text+='\n' ;;
        $'\t') text+='\t' ;;
        $'\r') text+='\r' ;;
        [\ -~]) text+=$byte ;;
        *) printf -v text '%s\\x%02x' "$text" "'$byte" ;;
        esac
    done
    list+=${list:+, }$quote$text$quote
done
printf '[%s]\n' "$list"
