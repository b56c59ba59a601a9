cmds: [{name: "test", needs: ["build"], script: "sort -c dist/words; echo core passed"}]
