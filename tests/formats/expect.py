"""Prints, as JSON, what pandas, SciPy, anndata and mudata read from the sample files in the folder argv[1]."""

import json
import os
import sys

import anndata
import mudata
import numpy as np
import pandas as pd
from scipy import io

os.chdir(sys.argv[1])


def table(name: str, **options: object) -> pd.DataFrame:
    return pd.read_csv(name, **{"sep": "\t", "index_col": 0, **options})


def tenx(folder: str, features: str, ending: str) -> pd.DataFrame:
    names = table(f"{folder}/{features}.tsv{ending}", header=None)[1]
    barcodes = table(f"{folder}/barcodes.tsv{ending}", header=None).index
    return pd.DataFrame(io.mmread(f"{folder}/matrix.mtx{ending}").toarray().T, barcodes, names)


def view(file: str, frame: pd.DataFrame, modality: str | None = None) -> dict[str, object]:
    """`frame` is samples x features. A hundred cells are spread over it, and the greatest is added."""
    unique = frame.loc[:, ~frame.columns.duplicated()].astype(float)
    places = [*np.linspace(0, unique.size - 1, 100, dtype=int), np.nanargmax(unique.to_numpy())]
    spots = [divmod(place, unique.shape[1]) for place in places]
    cells = [[str(unique.index[i]), str(unique.columns[j]), str(unique.iat[i, j])] for i, j in spots]
    return {"file": file, "modality": modality, "shape": frame.shape, "cells": cells}


def clinical(file: str, frame: pd.DataFrame, column: str) -> dict[str, object]:
    values = [None if pd.isna(value) else str(value) for value in frame[column]]
    return {"file": file, "column": column, "samples": list(frame.index), "values": values}


mrna, geo, xena = "cbioportal_data_mrna_expression_continuous_mrna.txt", "GSE20333_series_matrix.txt", "xena_KIRC_"
mudatas = {name: mudata.read_h5mu(name) for name in ("mudata_v0.2.4.h5mu", "mudata_v0.4.1.h5mu")}
anndatas = {name: anndata.read_h5ad(name) for name in ("anndata_v0.7.0.h5ad", "t-cells.h5ad")}
views = [
    view("10x_v1", tenx("10x_v1", "genes", "")),
    view("10x_v3/matrix.mtx.gz", tenx("10x_v3", "features", ".gz")),
    view(geo, table(geo, comment="!").T),
    view(mrna, table(mrna).iloc[:, 1:].T),
    view("r_write_table_e_matrix.txt", pd.read_csv("r_write_table_e_matrix.txt", sep=" ")),
    view("test_p100.gct", table("test_p100.gct", skiprows=2).iloc[19:, 11:].T),
    view("test_v1point2_n5x10.gct", table("test_v1point2_n5x10.gct", skiprows=2).iloc[:, 1:].T),
    view(f"{xena}miRNA_HiSeq_gene", table(f"{xena}miRNA_HiSeq_gene").T),
    *(view(name, data.to_df()) for name, data in anndatas.items()),
    *(view(name, part.to_df(), key) for name, data in mudatas.items() for key, part in data.mod.items()),
]
text = {"dtype": str, "na_values": ["[Not Available]", "[Not Applicable]", "[Discrepancy]"]}
portal = [
    ("cbioportal_cptac_data_clinical_patient.txt", "PATIENT_ID", "ETHNICITY"),
    ("cbioportal_data_clinical_patients.txt", "PATIENT_ID", "OS_STATUS"),
    ("cbioportal_data_clinical_samples.txt", "SAMPLE_ID", "SUBTYPE"),
]
tables = [
    *(clinical(name, table(name, skiprows=4, index_col=ids, **text), column) for name, ids, column in portal),
    clinical(f"{xena}clinicalMatrix.gz", table(f"{xena}clinicalMatrix.gz", **text), "OS.time"),
    clinical("anndata_v0.7.0.h5ad", anndatas["anndata_v0.7.0.h5ad"].obs, "obs_cat"),
    *(clinical("t-cells.h5ad", anndatas["t-cells.h5ad"].obs, name) for name in ("IR_VJ_2_locus", "phase", "is_cell")),
    *(clinical(name, data.obs, "arange") for name, data in mudatas.items()),
]
kegg = table("KEGG.sif", header=None, index_col=None)[[0, 2]]
string = pd.read_csv("string_protein_links_detailed.txt", sep=" ").query("combined_score >= 160").iloc[:, :2]
networks = [
    {
        "file": name,
        "min_score": least,
        "nodes": sorted(set(ends.to_numpy().flat)),
        "edges": len({frozenset(pair) for pair in ends.to_numpy() if pair[0] != pair[1]}),
    }
    for name, least, ends in [("KEGG.sif", None, kegg), ("string_protein_links_detailed.txt", 160, string)]
]
print(json.dumps({"views": views, "tables": tables, "networks": networks}))
