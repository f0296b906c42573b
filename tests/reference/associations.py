"""Checks a `polyome explain` of a simulated cohort against SciPy and lifelines: associations.py CLINICAL RUN."""

import sys

import numpy as np
import pandas as pd
from lifelines.statistics import multivariate_logrank_test
from scipy import stats

clinical, clusters, ours = (
    pd.read_csv(path, sep="\t", index_col=0)
    for path in (sys.argv[1], f"{sys.argv[2]}/clusters.tsv", f"{sys.argv[2]}/associations.tsv")
)
groups = clusters["cluster"][clinical.index]
expected = {
    "class": stats.chi2_contingency(pd.crosstab(groups, clinical["class"]), correction=False).pvalue,
    "age": stats.kruskal(*(ages for _, ages in clinical["age"].groupby(groups))).pvalue,
    "event": multivariate_logrank_test(clinical["time"], groups, clinical["event"]).p_value,
}
np.testing.assert_allclose(ours["p"][list(expected)], list(expected.values()), rtol=1e-6)
np.testing.assert_allclose(ours["q"], stats.false_discovery_control(ours["p"]), rtol=1e-9)
