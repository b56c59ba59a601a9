name: "web"
uses: ["core"]
env: vars: URL: "http://127.0.0.1:${PORT:-8731}"
cmds: [
	{
		name: "serve"
		needs: ["build"]
		service: ready: #"curl -fs -o /dev/null "$URL""#
		script: #"python3 -m http.server -b 127.0.0.1 -d dist "${URL##*:}" >/dev/null 2>&1"#
	},
	{name: "test", needs: ["serve"], script: #"curl -fsS "$URL" | grep 'hello world'"#},
	{
		name: "pack"
		needs: ["build"]
		env: vars: REVISION: {script: "git rev-parse --short HEAD 2>/dev/null || echo dev", once: true}
		script: #"tar czf "site-$REVISION.tgz" -C dist ."#
	},
]
