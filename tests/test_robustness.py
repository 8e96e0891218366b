"""Clean problems, corrupted in ordinary ways, give about the same model or a warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import log_loss

from mmlit import GreedyMappingSVC, MonotoneSVC, MonotoneSVR, load, save

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TRAIN, TEST = slice(300), slice(300, None)


def svc(**params):
    return MonotoneSVC(random_state=0, **params)


def problem(kind, seed=0, n=1800):
    """An estimator, and clean data for it."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    logs = rng.normal(size=(n, 10))
    if kind == "counts":
        return (
            svc(),
            rng.poisson(rng.lognormal(0, 1, (n, 60)) * np.exp(0.8 * np.outer(y, np.arange(60) < 12))),
            y,
        )
    if kind == "numbers":
        return MonotoneSVR(random_state=0), np.exp(logs), logs[:, :5].sum(axis=1) + rng.normal(size=n)
    logs += 0.6 * y[:, None]
    return svc(), logs if kind == "signed" else np.exp(logs), y


KINDS = ["skewed", "signed", "counts", "numbers"]


def score(model, X, y, X_train=None):
    return model.fit(X[TRAIN] if X_train is None else X_train, y[TRAIN]).score(X[TEST], y[TEST])


def warnings_of(method, X):
    with warnings.catch_warnings(record=True, action="always") as caught:
        method(X)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("share", "size"), [(0.002, 1e9), (0.02, 1e4), (0.02, -1e3), (0.05, 1e6)])
def test_wild_training_cells_cost_little(kind, share, size):
    model, X, y = problem(kind)
    rng = np.random.default_rng(1)
    dirty = np.where(rng.random(X.shape) < share, size * rng.uniform(1, 2, X.shape), X)
    with warnings.catch_warnings(action="error"):
        assert score(model, X, y, dirty[TRAIN]) > score(model, X, y) - 0.02 - 2 * share


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [1e4, -1e12])
def test_a_huge_column_of_noise_costs_little(kind, size):
    model, X, y = problem(kind)
    stamps = size * np.random.default_rng(1).uniform(1, 2, len(y))
    assert score(model, np.column_stack([X, stamps]), y) > score(model, X, y) - 0.03


@pytest.mark.parametrize("size", [1e-6, -1e3, 1e9])
def test_the_only_telling_column_may_be_in_another_unit(size):
    rng = np.random.default_rng(0)
    y, X = np.arange(800) % 2, rng.random((800, 110))
    X[:, 7] = size * (1 + 0.2 * y + 0.03 * rng.normal(size=800))
    assert score(svc(), X, y) > 0.95


def rare_classes(shares, n, sparse):
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), 2 * n, p=np.divide(shares, np.sum(shares)))
    if not sparse:
        return np.exp(rng.normal(size=(2 * n, 12)) + 1.3 * (np.arange(12) // 4 == y[:, None])), y
    words = np.where(rng.random((2 * n, 20)) < 0.08, 30 * y[:, None] + rng.integers(30, size=(2 * n, 20)), 0)
    words = np.where(words, words, rng.integers(1000, size=words.shape))
    return sp.csr_array((np.ones(words.size), (np.arange(words.size) // 20, words.ravel()))), y


@pytest.mark.parametrize(
    ("shares", "sparse", "max_samples"),
    [
        ((300, 1), False, 20_000),
        ((300, 1), False, 2000),
        ((150, 150, 1), False, 20_000),
        ((300, 3, 1), False, 2000),
        ((100, 1), True, 20_000),
        ((50, 50, 1), True, 20_000),
        ((50, 50, 1), True, 3000),
    ],
)
def test_a_rare_class_is_calibrated(shares, sparse, max_samples):
    n = 12_000
    X, y = rare_classes(shares, n, sparse)
    rare = y[n:] == len(shares) - 1
    p = svc(max_samples=max_samples).fit(X[:n], y[:n]).predict_proba(X[n:])[:, -1]
    top = np.argsort(-p)[: 2 * rare.sum()]
    assert 0.6 < p[top].mean() / rare[top].mean() < 1.6
    assert 0.6 < p.mean() / rare.mean() < 1.6


@pytest.mark.parametrize("how", ["every row", "the minority", "resampled"])
def test_oversampling_adds_no_confidence(how):
    rng = np.random.default_rng(0)
    y = (np.arange(1700) % 5 == 0).astype(int)
    X = rng.poisson(5 * rng.lognormal(0, 1, (1700, 200)) * np.exp(0.4 * np.outer(y, np.arange(200) < 30)))
    copies = {"every row": 6 + 0 * y, "the minority": 1 + 7 * y, "resampled": 1 + y * rng.poisson(7, 1700)}[
        how
    ]
    rows = np.repeat(np.arange(200), copies[:200])
    weight = np.where(y, copies[y == 1].mean(), copies[y == 0].mean())
    copied, weighted = svc().fit(X[rows], y[rows]), svc().fit(X[:200], y[:200], weight[:200])
    losses = [
        log_loss(y[200:], m.predict_proba(X[200:]), sample_weight=weight[200:]) for m in (copied, weighted)
    ]
    assert losses[0] < 1.1 * losses[1] and losses[0] < np.log(2)


def library(n=400):
    rng = np.random.default_rng(0)
    y = np.arange(n) % 2
    rates = rng.lognormal(2, 1.5, 50) * np.exp(rng.normal(0, 0.2, (2, 50)))
    return rng.poisson(rates[y] * rng.lognormal(0, 0.5, (n, 1))).astype(float), y


CHANGES = {
    "proportions": lambda X: X / X.sum(axis=1, keepdims=True),
    "deeper": lambda X: 30 * X,
    "logs": np.log1p,
    "standardised": lambda X: (X - X.mean(axis=0)) / X.std(axis=0),
}


@pytest.mark.parametrize(
    "model", [svc(), svc(normalize=True), MonotoneSVR(), GreedyMappingSVC(C=1.0)], ids=str
)
def test_another_scale_gets_one_warning_and_ordinary_rows_none(model, tmp_path):
    X, y = library()
    save(clone(model).fit(X[TRAIN], y[TRAIN]), tmp_path / "model")
    model = load(tmp_path / "model")
    for rows in [X[TEST], *X[TEST].reshape(-1, 4, 50), *X[TEST, None], np.zeros((1, 50))]:
        assert not warnings_of(model.predict, rows)
    methods = ["predict", "predict_proba", "predict_interval", "transform", "explain"]
    for name, change in CHANGES.items():
        harmless = getattr(model, "normalize", False) and name in ("proportions", "deeper")
        for method in [getattr(model, method) for method in methods if hasattr(model, method)]:
            found = warnings_of(method, change(X[TEST]))
            assert ["may be wrong" in message for message in found] == ([] if harmless else [True]), name


@pytest.mark.parametrize("sparse", [False, True])
def test_anndata_is_matched_by_gene(sparse):
    anndata = pytest.importorskip("anndata")
    X, y = library()
    cells = anndata.AnnData(sp.csr_matrix(X) if sparse else X)
    cells.var_names = [f"gene {d}" for d in range(50)]
    model = svc().fit(cells[TRAIN], y[TRAIN])
    assert list(model.feature_names_in_) == list(cells.var_names)
    assert_allclose(model.predict_proba(cells[TEST]), svc().fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST]))
    assert list(model.explain(cells[TEST]).index) == list(cells.obs_names[TEST])
    with pytest.raises(ValueError, match="same order"):
        model.predict(cells[:, ::-1])


WORDS = ["red", "green"] * 10


@pytest.mark.parametrize("model", [MonotoneSVC(), MonotoneSVR(), GreedyMappingSVC(C=1.0)], ids=str)
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (WORDS, "CountVectorizer"),
        (pd.Series(WORDS), "CountVectorizer"),
        (np.array([WORDS, WORDS]).T, r"\[0, 1\]"),
        (pd.DataFrame({"age": range(20), "hue": WORDS}), None),
        (pd.DataFrame({"age": range(20), "site": pd.Categorical([1, 7] * 10)}), None),
    ],
)
def test_text_is_refused_with_its_columns_and_the_remedy(model, X, message):
    if isinstance(X, pd.DataFrame):
        assert model.fit(X, np.arange(20) % 2).score(X, np.arange(20) % 2) > 0.9
        return
    with pytest.raises(ValueError, match=message):
        model.fit(X, np.arange(20) % 2)


@pytest.mark.parametrize("dtype", ["category", "string", "str"])
@pytest.mark.parametrize("container", [pd.array, pd.Series, pd.Index])
def test_pandas_labels_as_feature_groups_are_saved(container, dtype, tmp_path):
    model, X, y = problem("skewed", n=60)
    model.set_params(feature_groups=container(WORDS[:10], dtype=dtype)).fit(X, y)
    save(model, tmp_path / "model")
    assert_array_equal(clone(load(tmp_path / "model")).fit(X, y).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("model", [MonotoneSVC(), MonotoneSVR(), GreedyMappingSVC(C=1.0)], ids=str)
def test_a_number_that_is_not_finite_is_damage(model, tmp_path):
    _, X, y = problem("skewed", n=60)
    for name in ("coef_", "intercept_"):
        getattr(model.fit(X, y), name).flat[0] = np.nan
        save(model, tmp_path / "model")
        with pytest.raises(ValueError, match="damaged.*not finite"):
            load(tmp_path / "model")


@pytest.mark.parametrize("model", [svc(), svc(class_weight="balanced"), GreedyMappingSVC(C=1.0)], ids=str)
@pytest.mark.parametrize("sizes", [(30, 1), (1, 30), (1, 15, 15), (15, 15, 1)])
def test_bagging_survives_a_resample_without_some_class(model, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).lognormal(3.0 * (y[:, None] == np.arange(4)), 0.5)
    with pytest.warns(UserWarning, match="zero total weight|stopped improving"):
        bag = BaggingClassifier(model, 6, random_state=0).fit(X, y)
    assert bag.score(X, y) > 0.9 and np.isfinite(bag.decision_function(X)).all()
    lone = np.flatnonzero(y == np.argmin(sizes))[0]
    for member, rows in zip(bag.estimators_, bag.estimators_samples_, strict=True):
        assert lone in rows or y[lone] not in member.predict(X)
