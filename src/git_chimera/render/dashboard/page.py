"""Renders the dashboard, and a review by itself, as one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from git_chimera.api import Repository
from git_chimera.render.dashboard.contents import Contents
from git_chimera.render.dashboard.folding import folding_tables
from git_chimera.render.dashboard.templating import environment
from git_chimera.review.result import Review
from git_chimera.store.schema import timestamp

MAX_BYTES = 5_000_000
ROWS = 200


def dashboard(repository: Repository, *, include_turns: bool = False) -> str:
    """Return the whole page. Its lists are halved until it fits `MAX_BYTES`."""
    contents, rows = Contents(repository, include_turns=include_turns), ROWS
    folding = folding_tables()
    while True:
        values = {**contents.within(rows), "folding": folding}
        page = _render("dashboard.html", values, ("theme.js", "search.js", "dashboard.js"))
        if len(page.encode()) < MAX_BYTES or rows < 8:
            return page
        rows //= 2


def review_page(review: Review) -> str:
    """Return the dashboard's review alone. Ask for the review with `ReviewOptions.diffs`."""
    values = {"review": review, "written": timestamp(), "rows": ROWS}
    return _render("review_page.html", values, ("theme.js",))


def _render(template: str, values: dict[str, Any], scripts: tuple[str, ...]) -> str:
    """Recorded text is only ever escaped into HTML: no script or style is made from it."""
    style, script = _assets("layout.css", "sections.css"), _assets(*scripts)
    policy = (
        "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none';"
        f" style-src {_digest(style)}; script-src {_digest(script)}"
    )
    page = environment().get_template(template)
    return page.render(values, style=style, script=script, policy=policy)


def _assets(*names: str) -> Markup:
    folder = files(__package__) / "assets"
    return Markup("".join((folder / name).read_text(encoding="utf-8") for name in names))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
