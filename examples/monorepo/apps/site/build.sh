#!/bin/sh
words=$(paste -s -d ' ' "$IVK_PROJECT_DIR/libs/core/dist/words")
sed "s/WORDS/$words/" src/index.html >dist/index.html
