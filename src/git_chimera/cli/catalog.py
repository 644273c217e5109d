"""The names of the commands. They are kept here so that the top help need not load any."""

PROGRAM = "git chimera"

#: The everyday commands: an example, and what it does.
EVERYDAY = {
    "review": "See where to look in a change",
    "check": "Run the checks, and record",
    "status": "See which checks still hold",
    'memory commit --title "Use cents"': "Remember a piece of work",
    "context": "Read what to know here",
    'search "price rounding"': "Search memory and history",
    "sync": "Share the records",
}

#: The commands that the help lists, by job. Each has a module of its name in `commands`.
SECTIONS = {
    "Evidence": "review wrap check status tests log show failures fixes session receipt",
    "Memory": "context search why memory fact playbook chat",
    "Team": "sync fetch push verify gate key policy",
    "More": "code report import export",
    "Setup": "init shell-init install uninstall doctor mcp maintenance help",
}

#: Commands that the help lists inside a group. For each group, this maps the name in the group
#: to the words that also run the command from the top. The first word names its module.
NESTED = {
    "memory": {"forget": "forget", "turn": "turn"},
    "fact": {"bundle": "bundle"},
    "code": {"index": "index", "map": "map", "repl": "repl"},
    "report": {
        "dashboard": "dashboard",
        "rates": "reliability",
        "flaky": "flaky",
        "drift": "drift",
        "compare": "compare",
        "repairs": "repair-loops",
        "preflight": "preflight",
        "readiness": "m2b-readiness",
        "errata": "errata",
    },
    "import": {"evidence": "evidence import"},
    "export": {"evidence": "evidence bundle"},
    "maintenance": {"pack": "pack", "notes": "notes", "purge": "purge", "completion": "completion"},
}

VISIBLE = " ".join(SECTIONS.values()).split()

#: Top-level names that work, but that the help does not list.
HIDDEN = sorted(
    {"hook", "install-global", "claim", "xray"}
    | {words.split()[0] for group in NESTED.values() for words in group.values()}
)
