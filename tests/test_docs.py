import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_each_guarantee_names_a_test_that_exists():
    rows = re.findall(r"(?m)^\| (?!Guarantee ).* \| (.*) \|$", prose(ROOT / "docs/guarantees.md"))
    assert rows
    for row in rows:
        path, _, name = row.strip("`").partition("::")
        assert f"\ndef {name}(" in (ROOT / path).read_text("utf-8"), row


def test_no_relative_link_is_dead():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page))]
    assert links
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not leads_somewhere(page, link)] == []
