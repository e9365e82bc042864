"""The widget, worked by hand in JupyterLab."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from bgg_rec.app.cache import load_advisor

CELL = """from bgg_rec.app.cache import load_advisor
from bgg_rec.app.explorer import Explorer
Explorer(load_advisor("sample"), n=5)"""


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook that shows the explorer, in a JupyterLab of its own."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    environment["JUPYTER_TOKEN"] = token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=environment
    ) as server:
        try:
            for _ in range(600):
                if list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.html")) or server.poll() is not None:
                    break
                time.sleep(0.1)
            (info,) = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            yield f"{json.loads(info.read_text())['url']}lab/tree/explore.ipynb?token={token}"
        finally:
            server.terminate()


def test_search_rate_and_filter_in_jupyterlab(lab, page, tmp_path):
    advisor = load_advisor("sample")
    title = advisor.catalogue["title"][150]

    def shows(ratings, **filters):
        table = advisor.recommend(ratings, 5, **filters)
        labels = [f"{game.title} ({game.year})" for game in table.itertuples()]
        expect(page.locator(".widget-html table td b")).to_have_text(labels, timeout=90_000)
        return labels

    page.set_default_timeout(90_000)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
    seen = [shows(None)]

    page.get_by_placeholder("Search for a game").fill(title.lower())
    page.get_by_role("button", name=f"{title} (").first.click()
    seen.append(shows({150: 9}))

    rating = page.locator(".widget-readout").first
    rating.fill("2")
    rating.press("Enter")
    seen.append(shows({150: 2}))

    page.get_by_label("Players").select_option("7")
    seen.append(shows({150: 2}, players=7))
    page.screenshot(path=tmp_path / "explorer.png")

    page.get_by_title("Remove", exact=True).click()
    shows(None, players=7)
    assert len(set(map(tuple, seen))) == 4
