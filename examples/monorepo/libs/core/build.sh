#!/bin/sh
sort src/words >dist/words
