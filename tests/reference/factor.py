"""Prints, as JSON, NumPy's PCA and scikit-learn's NMF of a table: factor.py FILE RANK."""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.decomposition import NMF

matrix, rank = pd.read_csv(sys.argv[1], sep="\t", index_col=0).sort_index().to_numpy(), int(sys.argv[2])
left, values, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
error = NMF(rank, max_iter=2000, random_state=0).fit(matrix).reconstruction_err_
scores = np.abs(left * values)[:, :rank]
print(json.dumps({"pca_scores": scores.tolist(), "nmf_residual": (error / np.linalg.norm(matrix)) ** 2}))
