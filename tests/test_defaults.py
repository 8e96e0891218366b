"""What MonotoneSVC and MonotoneSVR promise when they are given no arguments."""

import warnings
import zipfile
from functools import cache
from itertools import permutations, product

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.metrics import log_loss

from mmlit import MonotoneSVC, MonotoneSVR, MultiTaskSVC, load, save
from mmlit.plot import plot_curve

pytestmark = pytest.mark.filterwarnings("error", "ignore:There is no Dask client")

GRADES = ["low", "fair", "high"]


def fit(X, y, groups=None, **params):
    estimator = MonotoneSVR if np.asarray(y).dtype.kind == "f" else MonotoneSVC
    return estimator(random_state=0, **params).fit(X, y, groups=groups)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


def table(n, n_classes=0, seed=0):
    """A hump in `hour`, a rise in `income` and `grade`, gaps in `dose`, and an interaction of `dose` and `shop`."""
    rng = np.random.default_rng(seed)
    hour, income, dose = rng.uniform(0, 24, n), rng.lognormal(10, 0.6, n), rng.uniform(-1, 1, n)
    shop, grade = rng.integers(3, size=(2, n))
    y = 2 * np.cos(hour / 4) + np.log(income) + grade / 2 + 2 * dose * (shop - 1) + rng.normal(0, 0.3, n)
    X = pd.DataFrame({"hour": hour, "income": income, "dose": np.where(rng.random(n) < 0.05, np.nan, dose)})
    X["shop"] = np.array(["north", "south", "west"])[shop]
    X["grade"] = pd.Categorical.from_codes(grade, GRADES, ordered=True)
    return X, pd.qcut(y, n_classes, labels=False) if n_classes else y


@cache
def on_table(n_classes, kernel="auto"):
    X, y = table(600, n_classes)
    model = fit(X, y, kernel=kernel, **({} if n_classes else {"target_curve": "identity"}))
    assert model.model_.own and (model.kernel_weight_ > 0) == (kernel == "auto")
    return model, X, y


def crossed(n, width=4, seed=0):
    """Rows, and a signal that no sum of terms can fit."""
    X = np.random.default_rng(seed).uniform(-1, 1, (n, width))
    return X, 3 * X[:, 0] * X[:, 1] + X[:, 2]


def counts(n, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    means = np.geomspace(2, 200, 120) * np.exp(0.4 * np.outer(y, np.arange(120) % 3 - 1))
    means *= 5000 / means.sum(axis=1, keepdims=True)  # the total says nothing of the class
    return rng.poisson(means * rng.lognormal(0, 0.5, means.shape)).astype(float), y


def stored(model, folder):
    """The text of the model's file, and the numbers in its arrays."""
    save(model, folder / "model.mmlit")
    with zipfile.ZipFile(folder / "model.mmlit") as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
        return archive.read("model.json").decode(), arrays


def coverage(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("kernel", ["auto", "linear"])
def test_a_hump_is_fitted(kernel):
    X = np.random.default_rng(0).uniform(0, 10, (1000, 3))
    y = np.sin(X[:, 0])
    assert fit(X[:400], y[:400], kernel=kernel).score(X[400:], y[400:]) > 0.98
    assert fit(X[:400], y[:400] > 0, kernel=kernel).score(X[400:], y[400:] > 0) > 0.95


@pytest.mark.parametrize("kernel", ["auto", "learn"])
def test_the_kernel_sees_a_column_where_the_shared_curve_is_nearly_flat(kernel):
    X, y = table(1600)
    assert fit(X[:600], y[:600], kernel=kernel).score(X[600:], y[600:]) > 0.92


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_linear_model_of_a_table_is_additive(n_classes):
    model, X, _ = on_table(n_classes, "linear")
    A, B = X[:300], X[300:].reset_index(drop=True)
    for name in X:
        swapped = scores(model, A.assign(**{name: B[name]})) + scores(model, B.assign(**{name: A[name]}))
        assert_allclose(swapped, scores(model, A) + scores(model, B), atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_coefficients_act_on_the_transformed_rows(n_classes):
    model = on_table(n_classes, "linear")[0]
    X = table(200, seed=1)[0]
    X.loc[:20, "hour"] = [0, -5, np.nan] * 7
    assert_allclose(model.transform(X) @ model.coef_.T + model.intercept_, scores(model, X), atol=1e-8)
    assert len(model.get_feature_names_out()) == model.coef_.shape[1]


@pytest.mark.parametrize("labels", [None, ("ill", "well"), ("well", "ill")])
def test_directions_hold_for_every_row(labels):
    X, y = table(600)
    directions = {"income": 1, "grade": 1, "dose": -1}
    y = y + np.sin(4 * np.log(X.income)) - 1.2 * (X.grade == "high") + np.sin(6 * X.dose.fillna(0))
    X.loc[::15, "income"] = np.nan
    if labels:
        model = fit(X, np.where(y > y.median(), *labels), monotonic_cst=directions, pos_label=labels[0])
    else:
        model = fit(X, y, monotonic_cst=directions)
    assert model.model_.own
    warnings.simplefilter("ignore", UserWarning)  # the rows below are meant to be unusual

    def outcome(rows):
        return (
            model.predict_proba(rows)[:, sorted(labels).index(labels[0])] if labels else model.predict(rows)
        )

    grids = {"income": [-1, 0, *np.geomspace(1e3, 1e6, 25)], "grade": GRADES, "dose": np.linspace(2, -2, 25)}
    steps = {
        name: np.diff([outcome(X[:40].assign(**{name: value})) for value in grid], axis=0)
        for name, grid in grids.items()
    }
    assert min(own.min() for own in steps.values()) > -1e-9
    assert steps["income"].sum(axis=0).mean() > 0.1


def test_text_labels_set_no_direction_unless_they_are_ordered():
    X, y = table(300, 2)
    names = np.array(["well", "ill"])[y]
    with pytest.raises(ValueError, match="pos_label"):
        fit(X, names, monotonic_cst={"income": 1})
    ordered = fit(X, pd.Series(pd.Categorical(names, ["well", "ill"], True)), monotonic_cst={"income": 1})
    warnings.simplefilter("ignore", UserWarning)  # the rows below are meant to be unusual
    poor, rich = (ordered.predict_proba(X.assign(income=value))[:, 0].mean() for value in (1e4, 1e5))
    assert ordered.pos_label_ == "ill" and rich > poor + 0.1


@pytest.mark.parametrize(("n_classes", "kernel"), [(0, "auto"), (2, "auto"), (2, "linear"), (3, "linear")])
def test_a_frozen_copy_gives_the_model_again(n_classes, kernel):
    model, X, y = on_table(n_classes, kernel)
    again = model.freeze().fit(X, y)
    assert again.model_.own.weight == model.model_.own.weight and again.kernel_weight_ == model.kernel_weight_
    assert np.std(scores(again, X) - scores(model, X)) < 0.1 * scores(model, X).std()


@pytest.mark.parametrize("make", [counts, crossed, table])
def test_the_shared_curve_rises_and_is_drawn(make):
    model = fit(*make(200))
    assert (np.diff(model.curve_(model.curve_.knots)) >= 0).all()
    ax = Figure().add_subplot()
    plot_curve(model, ax=ax)
    assert ax.lines


@pytest.mark.parametrize("kind", ["continuous", "discrete", "groups", "frozen", "dask", "sampled"])
def test_no_landmark_is_a_training_row(kind):
    X, y = crossed(500)
    groups = np.arange(500) // 5 if kind == "groups" else None
    if kind == "discrete":
        X = np.rint(2 * X)
    if kind == "groups":
        X, y = X[groups] + 0.01 * X, y[groups]
    rows = da.from_array(X, chunks=(200, -1)) if kind == "dask" else X
    model = fit(rows, y, groups, max_samples=300 if kind == "sampled" else 20_000)
    if kind == "frozen":
        model = model.freeze().fit(X, y)
    mapped = model.kernel_.kernel(model._check(X)).toarray()
    assert cdist(model.kernel_.rows.toarray(), mapped, "chebyshev").min() > 1e-4
    assert model.score(X, y) > 0.7


@pytest.mark.parametrize("rows_each", [2, 10])
def test_the_file_holds_no_name_and_no_exact_value(rows_each, tmp_path):
    X, y = table(400)
    X["name"] = np.repeat([f"Client {i}" for i in range(400 // rows_each)], rows_each)
    model = fit(X, y, X.name)
    text, arrays = stored(model, tmp_path)
    secrets = np.r_[X.hour, X.income, X.dose.dropna(), y]
    assert model.kernel_weight_ and "Client" not in text and not any(a.dtype.kind in "US" for a in arrays)
    assert not [value for value in secrets if repr(float(value)) in text]
    assert not any(np.isin(secrets, a).any() for a in arrays)
    assert_allclose(load(tmp_path / "model.mmlit").predict(X), model.predict(X))


@pytest.mark.parametrize(("n", "repeats"), [(150, 6), (3000, 1)])
def test_probabilities_are_calibrated_with_landmarks(n, repeats):
    claimed, right = [], []
    for seed in range(repeats):
        X, signal = crossed(n + 2000, seed=seed)
        y = np.random.default_rng(99 + seed).random(len(X)) < expit(3 * signal)
        model = fit(X[:n], y[:n])
        assert model.kernel_weight_
        claimed.append(model.predict_proba(X[n:]).max(axis=1).mean())
        right.append(model.score(X[n:], y[n:]))
    assert abs(np.mean(claimed) - np.mean(right)) < 0.03
    assert log_loss(y[n:], model.predict_proba(X[n:])) < 0.55


@pytest.mark.parametrize(("n", "repeats"), [(100, 6), (3000, 1)])
def test_intervals_cover_with_landmarks(n, repeats):
    covered = []
    for seed in range(repeats):
        X, signal = crossed(n + 2000, seed=seed)
        y = np.random.default_rng(99 + seed).normal(signal, 0.3)
        model = fit(X[:n], y[:n])
        assert model.kernel_weight_
        covered.append(coverage(model, X[n:], y[n:]))
    assert 0.87 < np.mean(covered) < 0.94


@pytest.mark.parametrize("n_classes", [0, 3])
def test_shapley_values_are_those_of_their_definition(n_classes):
    model, X, _ = on_table(n_classes)
    pair = pd.concat([X[X.dose.isna() & (X.shop == "north")][:1], X[X.shop == "west"][:1]])
    sets = list(product([1, 0], repeat=5))  # 0 takes a column from the row, and 1 from the background
    mixed = pd.DataFrame({name: pair[name].array[np.array(sets)[:, d]] for d, name in enumerate(X)})
    worth = dict(zip(sets, scores(model, mixed), strict=True))
    expected = np.zeros((max(1, n_classes), 5))
    for order in permutations(range(5)):
        chain = [worth[tuple(int(d not in order[:k]) for d in range(5))] for k in range(6)]
        expected[:, order] += np.diff(chain, axis=0).T / 120
    assert_allclose(model.explain(pair[:1], background=pair[1:]).to_numpy()[:, :5], expected, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_novelty_flags_a_twentieth_of_familiar_rows(n_classes):
    model = on_table(n_classes)[0]
    assert 0.025 < np.mean(model.novelty(table(3000, seed=1)[0]) > 0.95) < 0.08


def test_dask_gives_the_model_of_the_same_rows_in_memory():
    X, y = crossed(500)
    lazy = da.from_array(X, chunks=(200, -1))
    model, other = fit(X, y), fit(lazy, y)
    assert other.kernel_weight_ == model.kernel_weight_ > 0
    assert_allclose(other.predict_interval(lazy).compute(), model.predict_interval(X), atol=0.02)


def test_the_held_out_score_of_wide_data_is_not_flattered_by_its_landmarks():
    excess = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        first, second = rng.integers(8, size=(2, 1400))
        topics = rng.dirichlet(np.full(300, 0.1), 8)
        X = rng.poisson(20 * (topics[first] + topics[second]))
        y = rng.normal(2.0 * (first % 2 == second % 2), 0.3)
        model = fit(X[:400], y[:400])
        excess += [model.optimistic_score_ - model.score(X[400:], y[400:])] * bool(model.kernel_weight_)
    assert len(excess) > 2 and np.mean(excess) < 0.04


def test_each_task_gets_a_kernel_only_if_it_needs_one():
    X, y = crossed(900)
    ys = [y > 0, X[:, 0] + np.random.default_rng(1).normal(0, 0.3, 900) > 0]
    model = MultiTaskSVC(MonotoneSVC(random_state=0)).fit([X[:400]] * 2, [own[:400] for own in ys])
    assert [own.kernel_weight_ > 0 for own in model.estimators_] == [True, False]
    assert model.score([X[400:]] * 2, [own[400:] for own in ys]) > 0.87


def test_rows_beyond_max_samples_improve_the_model():
    X, y = table(4000)
    few, all_rows = (fit(X[:n], y[:n], max_samples=300) for n in (300, 3000))
    assert all_rows.model_.own and all_rows.kernel_weight_
    assert 1 - all_rows.score(X[3000:], y[3000:]) < 0.8 * (1 - few.score(X[3000:], y[3000:]))
    assert 0.86 < coverage(all_rows, X[3000:], y[3000:]) < 0.99


@pytest.mark.parametrize("slope", [3, -3])
def test_intervals_follow_a_trend_beyond_the_range(slope):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.linspace(1990, 2020, 450), rng.normal(size=450)])
    y = slope * (X[:, 0] - 2000) + 4 * X[:, 1] + rng.normal(size=450)
    model = fit(X[75:375], y[75:375])
    warnings.simplefilter("ignore", UserWarning)  # the rows below are meant to be unusual
    assert min(coverage(model, X[:75], y[:75]), coverage(model, X[375:], y[375:])) > 0.8


@pytest.mark.parametrize("code", [9999, -9999])
def test_codes_in_the_target_are_left_out(code):
    X, y = table(300)
    y[:3] = code
    with pytest.warns(UserWarning, match=f"y holds .*{code}"):
        fit(X, y)


def test_a_positive_target_stays_positive():
    X, y = table(600)
    assert fit(X[:300], np.exp(y[:300])).predict_interval(X[300:], 0.99).min() > 0


def test_the_depth_of_counts_does_not_matter():
    model = fit(*counts(150))
    X, y = counts(500, seed=1)
    warnings.simplefilter("ignore", UserWarning)  # the rows below are meant to be unusual
    assert_allclose(model.predict_proba(0.3 * X), model.predict_proba(X), atol=1e-6)
    assert model.score(X, y) > 0.85
