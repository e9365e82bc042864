"""Every notebook runs from the top in a new kernel, with its assertions and without a warning."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NBS = Path(__file__).resolve().parents[1] / "nbs"
NOTEBOOKS = sorted(
    path.relative_to(NBS).as_posix()
    for path in NBS.glob("**/*.ipynb")
    if ".ipynb_checkpoints" not in path.parts
)
STUDIES = [name for name in NOTEBOOKS if name.startswith("studies/")]
ON_REAL_DATA = [*STUDIES, "index.ipynb", "guide.ipynb"]


def run(notebook, folder):
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning:" in output.get("text", "")]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook_runs(name, request):
    if name in ON_REAL_DATA:
        request.getfixturevalue("shared")
    run(nbformat.read(NBS / name, 4), (NBS / name).parent)


@pytest.mark.parametrize("name", STUDIES)
def test_study_reruns_on_other_data_by_changing_one_cell(name):
    notebook = nbformat.read(NBS / name, 4)
    (cell,) = [
        cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.startswith("DATA =")
    ]
    cell.source = re.sub(r'^DATA = "\w+"', 'DATA = "sample"', cell.source)
    run(notebook, NBS / "studies")
