#!/bin/sh
# Prints each variable, or None. The cases call it by this name, and Wine has no Python.
for wanted_name; do
    printenv "$wanted_name" || echo None
done
