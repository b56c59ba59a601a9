// Two sub-projects and a service. Try `ivk`, `ivk check`, `ivk release` and `ivk @web serve`.
projects: ["libs/*", "apps/*"]
project_cmds: [
	{
		name: "build"
		needs: ["@^ build"]
		sources: ["src", "build.sh"]
		outputs: ["dist"]
		cache:  true
		script: "mkdir -p dist; sh -e build.sh"
	},
	{name: "clean", script: "rm -rf dist"},
]
cmds: [
	{name: "check", description: "Test every sub-project", needs: ["@* test"]},
	{name: "clean", description: "Remove what was built", needs: ["@* clean"]},
	// The tests and `pack` both need the builds, so these are made again after `clean`.
	{name: "release", description: "Test, then pack a clean build", steps: ["check", "clean", "@web pack"]},
]
