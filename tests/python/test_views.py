"""However a view is held in memory, the same values give the same model."""

import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import assert_equal, train

import polyome
from polyome import _array


@pytest.fixture(scope="module")
def frame():
    counts = np.random.default_rng(0).poisson(1.0, (40, 12)).astype(float)
    return pd.DataFrame(counts, [f"S{row}" for row in range(40)], [f"gene{column}" for column in range(12)])


@pytest.fixture(scope="module")
def expected(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "rna.tsv"
    frame.to_csv(path, sep="\t")
    return train({"rna": path}, {"views.rna.samples": "rows"}).embeddings


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(_array, "BLOCK_CELLS", 100)
    monkeypatch.setattr(_array, "BLOCK_COLUMNS", 5)


def annotated(frame, form):
    return anndata.AnnData(form(frame.to_numpy()), obs=frame[[]], var=frame.T[[]])


FORMS = {
    "C order": lambda frame: pd.DataFrame(np.ascontiguousarray(frame), frame.index, frame.columns, copy=False),
    "Fortran order": lambda frame: pd.DataFrame(np.asfortranarray(frame), frame.index, frame.columns, copy=False),
    "mixed": lambda frame: frame.astype({"gene0": "int8", "gene1": "Int64", "gene2": "float32", "gene3": "category"}),
    "separate columns": lambda frame: pd.DataFrame({"site": "Oslo", **frame.astype({"gene1": int})}, copy=False),
    "objects": lambda frame: frame.astype(object),
    "numbers as text": lambda frame: frame.astype({"gene4": str}),
    "Arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "sparse frame": lambda frame: frame.astype(pd.SparseDtype(float, 0.0)),
    "annotations": lambda frame: frame.assign(site="Oslo", seen=pd.Timestamp("2020-01-01")),
    "ids in a column": lambda frame: frame.reset_index(names="sample"),
    "ids in a column, filtered": lambda frame: frame.reset_index(names="sample").set_axis(np.arange(40) ** 3 % 997),
    "genes in rows": lambda frame: frame.T.rename_axis("gene"),
    "shuffled": lambda frame: frame.sample(frac=1, random_state=0),
    "AnnData": lambda frame: annotated(frame, np.asfortranarray),
    "CSR": lambda frame: annotated(frame, sparse.csr_matrix),
    "CSC": lambda frame: annotated(frame, sparse.csc_array),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_what_the_file_does(frame, expected, form):
    assert_equal(train({"rna": FORMS[form](frame)}).embeddings, expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_an_anndata_that_is_backed_by_its_file(frame, expected, tmp_path, form):
    annotated(frame, form).write_h5ad(tmp_path / "rna.h5ad")
    assert_equal(train({"rna": anndata.read_h5ad(tmp_path / "rna.h5ad", backed="r")}).embeddings, expected)


def test_a_layer_is_also_what_predict_and_explain_read(frame, expected):
    data = annotated(frame, np.log1p)
    data.layers["counts"] = frame.to_numpy()
    run = train({"rna": data}, {"views.rna.layer": "counts"})
    assert_equal(run.embeddings, expected)
    pd.testing.assert_frame_equal(run.predict({"rna": data}).embeddings, expected, atol=1e-5)
    assert len(run.explain().clusters) == len(frame)


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix])
def test_a_bare_matrix_has_numbered_samples(frame, form):
    assert_equal(train(form(frame.to_numpy())).embeddings, train(pd.DataFrame(frame.to_numpy())).embeddings)


def test_missing_and_infinite_cells_are_missing_and_the_frame_is_unchanged(frame):
    holed = frame.astype({"gene0": "Int64"})
    holed.iloc[0, :3] = [pd.NA, np.inf, np.nan]
    before = holed.copy()
    assert train({"rna": holed}).coverage.loc["S0", "rna"] == 9 / 12
    assert_equal(holed, before)


def test_a_mudata_brings_its_clinical_table(cohort, run):
    from_mudata = train(cohort.mudata, network={"view1": cohort.edges}, **cohort.columns)
    assert_equal(from_mudata.predictions, run.predictions)
    assert "test" in set(from_mudata.predict(cohort.mudata).scores["split"])


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix])
def test_a_matrix_that_is_mostly_zero_gives_what_its_dense_form_does(monkeypatch, form):
    monkeypatch.setattr(_array, "BLOCK_CELLS", 1000)
    counts = np.random.default_rng(0).poisson(0.06, (60, 200)).astype(float)
    counts[3, :2] = [np.nan, np.inf]
    assert_equal(train(form(counts)).embeddings, train(counts).embeddings)


def test_a_sparse_matrix_is_never_dense_in_python(monkeypatch):
    monkeypatch.setattr(_array, "BLOCK_CELLS", 100_000)
    matrix = sparse.random(1000, 4000, density=0.02, format="csr", rng=0)
    tracemalloc.start()
    result = polyome.factor(matrix, rank=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.scores) == 1000
    assert peak < 4 * 1000 * 4000
