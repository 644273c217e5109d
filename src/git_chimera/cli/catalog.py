"""What the top help lists. It is kept here so that the help need load no command."""

PROGRAM = "git chimera"

#: The everyday commands: an example, and what it does.
EVERYDAY = {
    "wrap -- pytest -q": "Run a check, and record it",
    "status": "See which checks still hold",
    "log": "List the recorded runs",
    'memory commit --title "Use cents"': "Remember a piece of work",
    "context": "Read what to know here",
    'search "price rounding"': "Search what is remembered",
    "sync": "Share the records",
}

#: Every command, by job. Each has a module of its name in `commands`.
SECTIONS = {
    "Record and read evidence": "wrap status check log show failures fixes session receipt",
    "Remember": "context search memory fact playbook forget turn chat",
    "Verify and share": "sync fetch push verify gate key purge bundle",
    "Know the code": "index map repl",
    "Report": "dashboard reliability report flaky drift compare preflight repair-loops"
    " m2b-readiness errata",
    "Import and export": "import export evidence",
    "Set up": "install init policy doctor uninstall install-global mcp hook notes pack"
    " completion help",
}
