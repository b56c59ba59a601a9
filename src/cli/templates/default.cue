// `ivk` lists these commands, and `ivk hello` runs one.
cmds: [
	{
		name:        "hello"
		description: "Print a greeting"
		args: [{name: "name", description: "Who to greet", default_value: "World"}]
		script: #"echo "Hello, $INVOWK_ARG_NAME!""#
		// Choose one with `-r`. The listing stars the default.
		runtimes: [
			{name: "virtual"},
			{name: "native"},
			{name: "container", image: "debian:stable-slim"},
		]
	},
	{
		name:        "build"
		description: "Skipped until a source changes, and restored when an old one returns"
		sources: ["invowkfile.cue"]
		outputs: ["build/lines"]
		cache:  true
		script: "mkdir -p build; wc -l <invowkfile.cue >build/lines"
	},
	{
		name:        "test"
		description: "Build if that is needed, and check the result"
		aliases: ["t"]
		needs: ["build"]
		script: "test -s build/lines; echo passed"
	},
]
