"""The built site has no broken link, raw TeX, warning or trace of the machine that made it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from conftest import need

SITE = Path(__file__).resolve().parents[1] / "_docs"


@pytest.fixture(scope="module")
def pages():
    need(SITE.is_dir(), "the site, built by nbdev-docs")
    return {path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in SITE.glob("**/*.html")}


def test_every_link_leads_somewhere(pages):
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    broken = []
    for path, page in pages.items():
        for tag in page.select("main a[href], main img[src]"):
            link = urlsplit(tag.get("href") or tag["src"])
            if link.scheme:
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if (
                not target.is_file()
                or link.fragment
                and unquote(link.fragment) not in anchors.get(target, ())
            ):
                broken.append((path.name, link.geturl()))
    assert not broken


def test_no_page_shows_raw_tex_a_warning_or_a_local_path(pages):
    found = []
    for path, page in pages.items():
        prose = " ".join(
            text
            for text in page.main.strings
            if not text.find_parent(["math", "pre", "code", "script", "style"])
        )
        outputs = " ".join(output.get_text() for output in page.select(".cell-output"))
        found += [(path.name, match) for match in re.findall(r"\$\$|\\[a-z]{3,}|[_^]\{|:::", prose)]
        found += [
            (path.name, match) for match in re.findall(r"Warning:|Traceback|it/s|/tmp/|/home/", outputs)
        ]
    assert not found
