// Two sub-projects and a service. Try `ivk`, `ivk check`, and `ivk @web serve`.
projects: ["libs/*", "apps/*"]
cmds: [
	{name: "check", description: "Test every sub-project", needs: ["@* test"]},
	{name: "clean", description: "Remove what was built", script: "rm -rf libs/*/dist apps/*/dist"},
]
