"""What each command does, as a plain script would do it: commands.py COMMAND COHORT OUT [NUMBER].

COHORT is from `polyome simulate`, with two views that every sample has. NUMBER is the steps or the rank.
Each command imports only what it needs, since it is timed as a whole process.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

command, cohort, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
number = int(sys.argv[4]) if len(sys.argv) > 4 else 0
out.mkdir(exist_ok=True)
raw = [pl.read_csv(cohort / f"view{v}.tsv", separator="\t", null_values="NA")[:, 1:].to_numpy() for v in (1, 2)]
raw = [view.astype(np.float32) for view in raw]
labels = np.unique(pl.read_csv(cohort / "clinical.tsv", separator="\t")["class"].to_numpy(), return_inverse=True)[1]


def scaled(rows=slice(None)):
    return [((view - np.nanmean(view[rows], 0)) / np.nanstd(view[rows], 0)).clip(-6, 6) for view in raw]


def write(name, matrix):
    pl.DataFrame(np.asarray(matrix), orient="row").write_csv(out / f"{name}.tsv", separator="\t")


def fit(views, rows):
    import torch
    from mae import Model

    views, truth = [torch.from_numpy(view[rows]) for view in views], torch.from_numpy(labels[rows])
    model = Model([view.shape[1] for view in views], hidden=128, latent=64, classes=3)
    terms = model.incomplete if any(view.isnan().any() for view in views) else model
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for _ in range(number):
        batch = torch.randperm(len(truth))[:256]
        optimizer.zero_grad()
        sum(terms([view[batch] for view in views], truth[batch]).values()).backward()
        optimizer.step()
    return model.requires_grad_(False)


def embed(model, views):
    import torch

    return [encode(torch.from_numpy(view).nan_to_num()) for encode, view in zip(model.encoders, views)]


def load():
    import torch

    return torch.load(out / "model.pt", weights_only=False)


def check():
    print([np.isnan(view).sum() for view in scaled()])


def pack():
    for index, view in enumerate(raw):
        np.save(out / f"view{index}.npy", view)


def train():
    import torch

    torch.save(fit(scaled(), slice(None)), out / "model.pt")
    predict()


def predict():
    model = load()
    fused = sum(embed(model, scaled()))
    write("embeddings", fused)
    write("predictions", model.head(fused).softmax(1))


def cv():
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold

    for training, test in StratifiedKFold(3).split(labels, labels):
        views = scaled(training)
        model, both = fit(views, training), np.nan_to_num(np.hstack(views))
        linear = LogisticRegressionCV(Cs=np.logspace(-5, 0, 8), cv=4, scoring="neg_log_loss")
        chances = linear.fit(both[training], labels[training]).predict_proba(both[test])
        for found in (chances, model.head(sum(embed(model, [view[test] for view in views]))).softmax(1)):
            print(roc_auc_score(labels[test], found, multi_class="ovr"))


def explain():
    import torch
    from sklearn.cluster import KMeans
    from sklearn.impute import KNNImputer
    from sklearn.manifold import spectral_embedding
    from sklearn.metrics import silhouette_score
    from sklearn.neighbors import kneighbors_graph

    model, views = load(), scaled()
    embeddings = embed(model, views)
    for index, embedding in enumerate([*embeddings, sum(embeddings)]):
        graph = kneighbors_graph(embedding, 15, metric="cosine")
        write(f"network{index}", np.transpose(graph.nonzero()))
    graph = graph + graph.T
    vectors = spectral_embedding(graph, n_components=10, drop_first=False)
    count = max(range(2, 11), key=lambda k: silhouette_score(embedding, KMeans(k).fit_predict(vectors[:, :k])))
    for _ in range(10):
        kept = np.flatnonzero(np.random.rand(len(labels)) < 0.8)
        KMeans(count).fit(spectral_embedding(graph[kept][:, kept], n_components=count, drop_first=False))
    inputs = [torch.from_numpy(view).nan_to_num() for view in views]
    for output in range(3):
        gradients = 0
        for share in torch.linspace(1 / 16, 15 / 16, 8):
            points = [(view * share).requires_grad_() for view in inputs]
            score = model.head(sum(encode(point) for encode, point in zip(model.encoders, points)))[:, output].sum()
            gradients = gradients + torch.cat(torch.autograd.grad(score, points), 1)
        write(f"attributions{output}", (gradients / 8 * torch.cat(inputs, 1)).abs().topk(20).values)
    for index, view in enumerate(raw):
        if np.isnan(view).any():
            write(f"imputed{index}", KNNImputer().fit_transform(view))


def pca():
    from sklearn.decomposition import PCA

    # scikit-learn cannot fit missing cells, so it is given the means, which is far less work.
    both = np.hstack([np.nan_to_num(view - np.nanmean(view, 0)) for view in raw])
    model = PCA(number)
    write("scores", model.fit_transform(both))
    write("loadings", model.components_.T)


def nmf():
    from sklearn.decomposition import NMF

    model = NMF(number, max_iter=2000)
    write("scores", model.fit_transform(np.hstack([view / np.linalg.norm(view) for view in raw])))
    write("loadings", model.components_.T)
    print(model.reconstruction_err_**2 / 2)


globals()[command]()
