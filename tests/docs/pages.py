"""The manual's pages, read as Markdown.

A comment before a fenced block says what the test does with it:

    <!-- not run: REASON -->   only parse its `git chimera` lines
    <!-- file: PATH -->        write it to that file
    <!-- edit: PATH -->        in that file, replace the diff's `-` lines with its `+` lines

`<!-- scene: NAME -->`, anywhere, calls that function of scenes.py. A command is to exit 0, unless
it ends in `# exits N`.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
_DIRECTIVE = re.compile(r"<!-- (not run|file|edit|scene): (\S.*) -->")


@dataclass
class Command:
    text: str
    line: int  # counted from 0: the first after the command, where its output starts
    shown: list[str] | None  # None in an `sh` block, which shows no output

    @property
    def status(self):
        said = re.search(r"# exits (\d+)", self.text)
        return int(said[1]) if said else 0


@dataclass
class Block:
    language: str
    text: str
    line: int
    directive: str = ""
    argument: str = ""

    def commands(self):
        if self.language not in ("console", "sh"):
            return []
        found, goes_on = [], False
        for number, line in enumerate(self.text.splitlines(), self.line + 1):
            if goes_on:
                found[-1].text += "\n" + line
                found[-1].line = number
            elif self.language == "sh":
                if not line.strip() or line.startswith("#"):
                    continue
                found.append(Command(line, number, None))
            elif line.startswith("$ "):
                found.append(Command(line[2:], number, []))
            else:
                found[-1].shown.append(line)
                continue
            goes_on = line.endswith("\\")
        return found


@dataclass
class Page:
    path: Path
    blocks: list[Block] = field(default_factory=list)  # with the scenes, in order
    code: list[str] = field(default_factory=list)  # inline
    links: list[str] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)


def name_of(path):
    return path.relative_to(ROOT).as_posix()


@cache
def read_page(path):
    page, waiting, headings = Page(path), (), Counter()
    tokens = MarkdownIt().enable("table").parse(path.read_text())
    for before, token in zip([None, *tokens], tokens, strict=False):
        assert not waiting or token.type == "fence", f"{path}: {waiting} is not before a block"
        if token.type == "html_block":
            for directive, argument in _DIRECTIVE.findall(token.content):
                if directive == "scene":
                    page.blocks.append(Block("", "", token.map[0], directive, argument))
                else:
                    waiting = (directive, argument)
        elif token.type == "fence":
            page.blocks.append(Block(token.info.strip(), token.content, token.map[0] + 1, *waiting))
            waiting = ()
        elif token.type == "inline":
            parts = token.children
            page.code += [part.content for part in parts if part.type == "code_inline"]
            page.links += filter(None, (p.attrGet("href") or p.attrGet("src") for p in parts))
            if before.type == "heading_open":
                slug = _slug("".join(part.content for part in parts))
                page.anchors.add(f"{slug}-{headings[slug]}" if headings[slug] else slug)
                headings[slug] += 1
    return page


def _slug(heading):
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
