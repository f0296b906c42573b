"""Prints, as JSON, what pandas, SciPy, anndata and mudata read from the sample files in the folder argv[1]."""

import json
import os
import sys

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
from scipy import io, sparse

os.chdir(sys.argv[1])


def table(name: str, **options: object) -> pd.DataFrame:
    return pd.read_csv(name, **{"sep": "\t", "index_col": 0, **options})


def tenx(folder: str, features: str, ending: str) -> pd.DataFrame:
    names = table(f"{folder}/{features}.tsv{ending}", header=None)[1]
    barcodes = table(f"{folder}/barcodes.tsv{ending}", header=None).index
    return pd.DataFrame(io.mmread(f"{folder}/matrix.mtx{ending}").toarray().T, barcodes, names)


def tenx_h5(name: str) -> pd.DataFrame:
    with h5py.File(name) as file:
        group = file["matrix"]
        counts = sparse.csc_matrix((group["data"], group["indices"], group["indptr"]), group["shape"][:])
        return pd.DataFrame(counts.toarray().T, group["barcodes"].asstr()[:], group["features/name"].asstr()[:])


def maxquant(name: str) -> pd.DataFrame:
    proteins = table(name)
    real = proteins[(proteins[["Reverse", "Potential contaminant"]] != "+").all(axis=1)]
    real = real[~real.index.str.startswith(("CON__", "REV__"))]
    return real.filter(like="LFQ intensity ").rename(columns=lambda column: column.removeprefix("LFQ intensity ")).T


def maf(name: str) -> pd.DataFrame:
    calls = table(name, index_col=None)
    changes = calls[~calls.Variant_Classification.isin(["Silent", "Intron", "IGR", "RNA", "5'Flank"])]
    counts = pd.crosstab(changes.Tumor_Sample_Barcode, changes.Hugo_Symbol)
    return counts.reindex(calls.Tumor_Sample_Barcode.unique(), fill_value=0) > 0


def view(file: str, frame: pd.DataFrame, modality: str | None = None) -> dict[str, object]:
    """`frame` is samples x features. A hundred cells are spread over it, and the greatest and the sum are added."""
    unique = frame.loc[:, ~frame.columns.duplicated()].astype(float)
    places = [*np.linspace(0, unique.size - 1, 100, dtype=int), np.nanargmax(unique.to_numpy())]
    spots = [divmod(place, unique.shape[1]) for place in places]
    cells = [[str(unique.index[i]), str(unique.columns[j]), str(unique.iat[i, j])] for i, j in spots]
    total = np.nansum(frame.to_numpy(np.float32), dtype=float)
    return {"file": file, "modality": modality, "shape": frame.shape, "cells": cells, "sum": total}


def clinical(file: str, frame: pd.DataFrame, column: str) -> dict[str, object]:
    values = [None if pd.isna(value) else str(value) for value in frame[column]]
    return {"file": file, "column": column, "samples": list(frame.index), "values": values}


mrna, geo, xena = "cbioportal_data_mrna_expression_continuous_mrna.txt", "GSE20333_series_matrix.txt", "xena_KIRC_"
star = "gdc_star_counts.tsv.gz"
mudatas = {name: mudata.read_h5mu(name) for name in ("mudata_v0.2.4.h5mu", "mudata_v0.4.1.h5mu")}
anndatas = {name: anndata.read_h5ad(name) for name in ("anndata_v0.7.0.h5ad", "t-cells.h5ad")}
views = [
    view("10x_v1", tenx("10x_v1", "genes", "")),
    view("10x_v3/matrix.mtx.gz", tenx("10x_v3", "features", ".gz")),
    view("10x_v3.h5", tenx_h5("10x_v3.h5")),
    view("diann_pg_matrix.tsv", table("diann_pg_matrix.tsv").iloc[:, 4:].T),
    view(star, table(star, comment="#").iloc[4:][["unstranded"]].T.set_axis(["gdc_star"])),
    view("maxquant_proteinGroups.txt", maxquant("maxquant_proteinGroups.txt")),
    view("salmon_gene_counts.tsv", table("salmon_gene_counts.tsv").iloc[:, 1:].T),
    view("tcga_laml.maf.gz", maf("tcga_laml.maf.gz")),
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
with open(geo, encoding="utf-8") as series:
    lines = [line.replace('"', "").rstrip("\n").split("\t") for line in series if line.startswith("!Sample_")]
accessions, ages = (next(line[1:] for line in lines if line[1].startswith(start)) for start in ("GSM", "age: "))
tables = [
    clinical(geo, pd.DataFrame({"age": [age.removeprefix("age: ") for age in ages]}, accessions), "age"),
    clinical("tcga_laml_annot.tsv", table("tcga_laml_annot.tsv", **text), "FAB_classification"),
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
