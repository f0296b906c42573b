"""The manual's Python and the tutorial notebook run."""

import re

import nbclient
import nbformat
from support import REPOSITORY


def test_the_manual_s_examples(cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLYOME_TRAIN_STEPS", "8")
    data = cohort.mudata
    data.obs = data.obs.rename(columns={"class": "subtype", "time": "days", "event": "died"})
    mrna, mirna = cohort.views.values()
    names = {"mrna": mrna, "new_mrna": mrna, "mirna": mirna, "clinical": data.obs, "mdata": data}
    for example in re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert (tmp_path / "run/report.html").exists() and "X_jive" in data.obsm and "X" in names


def test_the_tutorial_finds_what_it_simulates(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "crates/python"))
    notebook = nbformat.read(REPOSITORY / "docs/tutorial.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    claims = """
assert shared.summary["ranks"]["joint"] == 3
assert run.summary["metrics"]["subtype"]["test"]["auc"] > 0.85
assert explained.attributions["feature"].head(5).str.fullmatch(r"(gene|protein)1?\\d").all()
"""
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(output.get("data", {}).get("text/html", "").startswith("<iframe") for output in outputs)
    assert any("\r[#" in output.text for output in outputs if output.get("name") == "stdout")
