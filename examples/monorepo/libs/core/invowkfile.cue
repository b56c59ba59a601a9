cmds: [
	{
		name: "build"
		sources: ["src"]
		outputs: ["dist"]
		cache:  true
		script: "mkdir -p dist; sort src/words >dist/words"
	},
	{name: "test", needs: ["build"], script: "sort -c dist/words; echo core passed"},
]
