"""The functions that start from a study."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, Unpack, overload

from ._call import Call, check_options
from ._clinical import clinical_columns, declared_classes, with_own_clinical
from ._decomposition import Decomposition, Jive
from ._errors import InputError
from ._labels import as_list, as_text
from ._predictions import CrossValidation
from ._run import Run
from ._study import as_settings
from ._types import Data, FoldOptions, StudyOptions, Table, is_path
from ._workspace import Workspace


def train(
    data: Data, *, workers: int | None = None, replicas: int | None = None, **options: Unpack[StudyOptions]
) -> Run:
    """Trains a model, and embeds and predicts every sample.

    data: the views by name, each a DataFrame, AnnData, matrix or path; or a MuData; or the path of a study.
    clinical: a table indexed by sample, or a list of tables. By default the `obs` of an AnnData or MuData.
    target: a clinical column to predict, or a list. With neither it nor `survival`, the model is unsupervised.
    survival: a time and its event, such as `("days", "died")`, or a list of those.
    covariate: a clinical column that the omics add to, or a list.
    group: the clinical column that names each sample's patient.
    split: the clinical column that says train, validation or test.
    network: for any view, a table of edges between its features.
    settings: any others, such as `{"train.steps": 500}`.
    workers: how many processes to divide the features among.
    replicas: how many copies of the model divide the samples. Without `workers`, each has a process for each view.
    out, force: a folder for the results, in which an interrupted run continues; and whether to replace earlier ones.
    quiet: show only warnings.
    """
    call = _call("train", data, options, {"workers": workers, "replicas": replicas})
    return Run(call.run(options), call.labels, call.settings)


@overload
def cross_validate(data: Data, **options: Unpack[FoldOptions]) -> CrossValidation: ...
@overload
def cross_validate(data: Data, *, shards: int, shard: int | None = None, **options: Unpack[FoldOptions]) -> None: ...
def cross_validate(
    data: Data, *, shards: int | None = None, shard: int | None = None, **options: Unpack[FoldOptions]
) -> CrossValidation | None:
    """Cross-validates the model beside linear baselines. It takes the study as `train` does.

    folds, repeats: how many stratified folds to draw (5), and how often (1).
    fold_column: the clinical column that gives your own folds.
    baseline: any of "views" and "jive".
    control: any of "shuffled", "terms" and "network".
    shards, shard: share the folds among processes with one `out`. Nothing is returned; `load` it when all are done.
    """
    flags = {name: options.get(name) for name in ("folds", "repeats", "fold_column", "baseline", "control")}
    call = _call("cv", data, options, flags | {"shards": shards, "shard": shard}, FoldOptions)
    if shards is None:
        return CrossValidation(call.run(options), call.labels)
    if options.get("out") is None:
        raise InputError("shards need a folder to share. Give them the same `out`")
    with Workspace() as workspace:
        call.run_in(workspace, options)
    return None


def jive(
    data: Data,
    *,
    rank: Mapping[Any, int] | None = None,
    original: bool = False,
    sparse: bool = False,
    factorial: bool = False,
    horizontal: Hashable = None,
    permutations: int | None = None,
    links: "Table | None" = None,
    matrices: bool = False,
    workers: int | None = None,
    **options: Unpack[StudyOptions],
) -> Jive:
    """Splits the views into joint, individual and residual variation. It takes the study as `train` does.

    rank: such as `{"joint": 2, "mrna": 5}`. Those not given are chosen by `permutations` (100) permutations.
    original, sparse, factorial: other forms of the model.
    horizontal: the clinical column whose groups of samples are compared, instead of the views.
    links: pairs of features to look for in the joint loadings.
    matrices: also keep each view's joint, individual and residual matrix.
    workers: how many processes to divide the features among.
    """
    if not isinstance(rank, Mapping | None):
        raise InputError('a rank needs the name of its part, as in rank={"joint": 2}')
    ranks = [f"{as_text(part)}={number}" for part, number in (rank or {}).items()]
    flags = dict(original=original, sparse=sparse, factorial=factorial, horizontal=horizontal, matrices=matrices)
    others = {"rank": ranks, "permutations": permutations, "links": links, "workers": workers}
    call = _call("jive", data, options, flags | others)
    return Jive(call.run(options), call.labels)


def factor(
    data: Data,
    *,
    rank: int,
    method: Literal["pca", "nmf"] = "pca",
    l1: float = 0.0,
    l2: float = 0.0,
    smoothing: float = 0.0,
    workers: int | None = None,
    **options: Unpack[StudyOptions],
) -> Decomposition:
    """Factorizes the views side by side into `rank` components. It takes the study as `train` does.

    l1, l2, smoothing: penalties that zero small loadings, shrink all, and draw together those that `network` links.
    workers: how many processes to divide the features among.
    """
    flags = dict(rank=rank, method=method, l1=l1, l2=l2, smoothing=smoothing, workers=workers)
    call = _call("factor", data, options, flags)
    return Decomposition(call.run(options), call.labels)


def _call(command: str, data: Data, options: StudyOptions, flags: Mapping[str, Any], known: Any = StudyOptions) -> Call:
    check_options(options, known)
    settings = with_own_clinical(data, as_settings(data, options))
    call = Call(command, settings | declared_classes(settings), flags, data if is_path(data) else None)
    for name, column in clinical_columns(settings, as_list(settings.get("target"))):
        call.labels.add_classes(name, column)
    return call
