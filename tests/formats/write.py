"""Writes the simulated cohort in the current folder again in every format, with the libraries that users have."""

from pathlib import Path

import anndata
import h5py
import mudata
import pandas as pd
from scipy import io, sparse

anndata.settings.allow_write_nullable_strings = True
view, other, clinical = (pd.read_csv(f"{name}.tsv", sep="\t", index_col=0) for name in ("view1", "view2", "clinical"))
by_feature = view.T.rename_axis("gene")


def annotated(frame: pd.DataFrame, matrix: object) -> anndata.AnnData:
    return anndata.AnnData(matrix, pd.DataFrame(index=frame.index), pd.DataFrame(index=frame.columns))


def write_text(name: str, above: str, frame: pd.DataFrame, below: str = "") -> None:
    Path(name).write_text(above + frame.to_csv(sep="\t", na_rep="NA") + below)


view.to_csv("german.csv", sep=";", decimal=",", float_format="%.4f")
view.to_csv("write_table.txt", sep=" ", na_rep="NA", index_label=False, quoting=2)
by_feature.rename_axis("sample").to_csv("xena.tsv.gz", sep="\t")
described = by_feature.reset_index().assign(Description="a gene", Entrez_Gene_Id=7).set_index("gene")
write_text("cbioportal.txt", "", described[["Entrez_Gene_Id", *view.index]].rename_axis("Hugo_Symbol"))
write_text("view.gct", "#1.2\n{}\t{}\n".format(*by_feature.shape), described[["Description", *view.index]])
begin, end = '!Series_title\t"A cohort"\n\n!series_matrix_table_begin\n', "!series_matrix_table_end\n"
write_text("series_matrix.txt", begin, by_feature.rename_axis("ID_REF"), end)
view.to_excel("view.xlsx", startrow=2, startcol=1)
view.rename_axis(None).to_parquet("view.parquet", row_group_size=40)
by_feature.reset_index().to_parquet("by_feature.parquet", compression="zstd")
located = by_feature.assign(Chr="chr1", Locus=range(10**6, 10**6 + 99 * len(by_feature), 99), **{"P.Value": 0.01})
located.reset_index().to_csv("annotated.tsv", sep="\t")
long = view.rename_axis(columns="feature").stack().rename("value").reset_index().sample(frac=1, random_state=0)
long.to_csv("long.csv", index=False)
long.to_parquet("long.parquet")
with pd.ExcelWriter("sheets.xlsx") as book:
    pd.DataFrame({"Sheet": ["view1"], "Contents": ["values"]}).to_excel(book, sheet_name="Guide", index=False)
    for name, frame in {"view2": other, "view1": view, "Clinical data": clinical}.items():
        frame.to_excel(book, sheet_name=name)
with pd.ExcelWriter("patients_first.xlsx") as book:
    for name, frame in {"Patients": other, "Table S2": view}.items():
        frame.to_excel(book, sheet_name=name)
Path("samples").mkdir()
for sample, values in view.iterrows():
    values.to_csv(f"samples/{sample}.txt.gz", sep="\t", header=False, na_rep="NA")

with h5py.File("10x.h5", "w") as file:
    counts = sparse.csc_matrix(pd.concat([by_feature[:2] + 50, by_feature]).to_numpy())
    parts = {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr, "shape": counts.shape}
    names = {"barcodes": view.index, "features/name": ["CD3", "CD4", *view.columns]}
    names["features/feature_type"] = ["Antibody Capture"] * 2 + ["Gene Expression"] * len(view.columns)
    for name, values in (parts | {name: [text.encode() for text in texts] for name, texts in names.items()}).items():
        file[f"matrix/{name}"] = values

Path("10x").mkdir()
io.mmwrite("10x/matrix.mtx", sparse.coo_matrix(by_feature.to_numpy()))
Path("10x/barcodes.tsv").write_text("\n".join(view.index))
Path("10x/features.tsv").write_text("".join(f"ENSG{number}\t{name}\n" for number, name in enumerate(view.columns)))
annotated(view, view.to_numpy()).write_h5ad("dense.h5ad", compression="gzip")
annotated(view, sparse.csr_matrix(view.to_numpy())).write_h5ad("csr.h5ad")
annotated(view, sparse.csc_matrix(view.to_numpy())).write_h5ad("csc.h5ad", compression="lzf")

cohort = mudata.MuData({"view1": annotated(view, view.to_numpy()), "view2": annotated(other, other.to_numpy())})
cohort.obs = cohort.obs.join(clinical)
cohort.write("cohort.h5mu")
clinical.to_excel("clinical.xlsx", startrow=1)
clinical.to_parquet("clinical.parquet")
write_text("clinical_cbioportal.txt", "#Identifier\tClass\n#STRING\tSTRING\n#1\t1\n", clinical.rename_axis("SAMPLE_ID"))
characteristics = [
    ["!Sample_characteristics_ch1", *(f"{name}: {cell}" for cell in clinical[name])] for name in clinical
]
series = [["!Series_title", "A cohort"], ["!Sample_geo_accession", *clinical.index], *characteristics]
Path("clinical_series.txt").write_text("".join("\t".join(line) + "\n" for line in series))
cases = pd.Series([f"case-{number}" for number in range(len(clinical))], clinical.index, name="record")
clinical[["split"]].join(cases).to_csv("specimens.csv")
clinical.drop(columns="split").set_index(cases)[::-1].to_csv("patients.csv")
