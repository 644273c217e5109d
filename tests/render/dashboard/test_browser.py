"""The page in real Chromium."""

import shutil

import pytest
from render.dashboard.projects import fill

from git_chimera.render.dashboard.page import dashboard

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
MARKUP = "\"'></script></style></title><img src=x onerror=document.title='run'>{{7*7}}\u202e"


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=list(_QUIET))


@pytest.fixture
def visit(browser, repo, tmp_path):
    """Opens the page offline. It must ask for nothing else, and log no error."""
    faults, pages = [], []

    def opened(text="plain", **options):
        fill(repo, tmp_path, text)
        path = tmp_path / "page.html"
        path.write_text(dashboard(repo.open(), include_turns=True))
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


def seen(page, selector):
    return [" ".join(t.split()) for t in page.locator(f"{selector}:visible").all_inner_texts()]


def test_every_section_shows_its_subject_and_filters_narrow_them(visit):
    page = visit()
    wanted = {
        "checks": "current holds",
        "rates": "Fell from 100% to 33% on 2026-01-02",
        "sessions": "make plain failed boom plain Changed broken.py, plain.py Passed",
        "failures": "boom plain",
        "memory": "tried and failed fresh",
        "experiments": "p95 plain 60",
        "playbook": "Advice plain",
        "facts": "north plain",
    }
    for section, text in wanted.items():
        assert text in seen(page, f"#{section}")[0]
    assert seen(page, "#memory li")[-1].endswith("changed")
    assert page.locator(".chart:visible .change.fall").count() == 1
    assert len(seen(page, "#failures details")) == 8
    page.get_by_role("button", name="Show all 21").click()
    assert len(seen(page, "#failures details")) == 21

    page.select_option("#task", label="lint")
    assert seen(page, ".chart figcaption") == ["bob steady · lint ok"]
    assert "Nothing here fits" in seen(page, "#failures")[0]
    page.select_option("#task", "")
    page.select_option("#agent", label="ann")
    assert seen(page, ".chart figcaption") == [
        "ann falling drift advisory",
        "ann m1 insufficient data",
    ]
    assert len(seen(page, "#failures details")) == 20


def test_it_works_by_keyboard_and_in_both_themes(visit):
    page = visit(color_scheme="dark")

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert background() == "rgb(14, 17, 22)"
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text() == "Skip to the content"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert background() == "rgb(245, 246, 248)"
    page.keyboard.type("/BOOM make")
    assert (len(seen(page, "#failures details")), seen(page, "#failures pre")) == (1, [])
    for _ in range(20):
        if page.locator("#failures summary:focus").count():
            break
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert seen(page, "#failures pre") == ["boom plain"]
    page.keyboard.press("Escape")
    assert len(seen(page, "#failures details")) == 8


def test_recorded_text_stays_text_and_fits_a_phone(visit):
    page = visit(MARKUP, viewport={"width": 340, "height": 700})
    assert page.title() == "repo: evidence and memory"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    for section in ("sessions", "failures", "memory", "experiments", "playbook", "facts", "turns"):
        assert MARKUP.replace("\u202e", "\\u202e") in page.locator(f"#{section}").text_content()
    page.evaluate("document.querySelectorAll('details').forEach((one) => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_without_scripts_everything_is_still_there(visit):
    page = visit(java_script_enabled=False)
    assert (len(seen(page, "#failures details")), seen(page, "#filters")) == (21, [])
