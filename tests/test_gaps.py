"""Missing values: what is learned from them, and every way in which they can arrive."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from mmlit import MonotoneSVC, MonotoneSVR, MultiTaskSVC, load, save

pytestmark = pytest.mark.filterwarnings("error")

TRAIN, TEST = slice(300), slice(300, None)


@pytest.fixture(params=[MonotoneSVC, MonotoneSVR])
def model(request):
    return request.param(random_state=0)


def table(model, lost="at random", share=0.2, n=1300):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(n, 8))
    y = logs[:, :5].sum(axis=1) + rng.normal(0, 0.5, n)
    order = {"at random": rng.random(logs.shape), "low": logs, "high": -logs}[lost]
    X = np.where(order < np.quantile(order, share), np.nan, np.exp(logs))
    return X, (y > 0).astype(int) if is_classifier(model) else y


def score(model, X, y):
    return clone(model).fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST])


def outputs(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("lost", ["at random", "low", "high"])
def test_gaps_do_as_well_as_imputing_with_indicators(model, lost):
    X, y = table(model, lost)
    imputing = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), model)
    assert score(model, X, y) > score(imputing, X, y) - 0.02


@pytest.mark.parametrize("values", ["skewed", "counts", "constant"])
@pytest.mark.parametrize(("classes", "width"), [(2, 6), (2, 100), (3, 6)])
def test_the_pattern_alone_tells_the_classes_apart(values, classes, width):
    y = np.arange(900) % classes
    shape = (900, width)
    model = MonotoneSVC(random_state=0)
    shortfalls = []
    for rng in map(np.random.default_rng, range(3)):  # a single search now and then overfits its folds
        X = {
            "skewed": rng.lognormal(size=shape),
            "counts": rng.poisson(1.0, shape),
            "constant": np.ones(shape),
        }
        lost = rng.random(shape) < np.where(np.arange(width) // 2 == y[:, None], 0.9, 0.1)
        shortfalls.append(score(model, lost, y) - score(model, np.where(lost, np.nan, X[values]), y))
    assert np.mean(shortfalls) < 0.04


@pytest.mark.parametrize("params", [{}, {"normalize": True}, {"feature_groups": "columns"}], ids=str)
def test_an_empty_column_and_empty_rows_change_little(model, params):
    X, y = table(model.set_params(**params))
    holed = np.column_stack([X, np.full(len(X), np.nan)])
    holed[::100] = np.nan
    assert score(model, holed, y) > score(model, X, y) - 0.04
    before = outputs(model.fit(holed[TRAIN], y[TRAIN]), holed[1:100])
    holed[:, -1] = 1e-3
    assert_allclose(outputs(model, holed[1:100]), before, atol=0.05 * before.std())


def test_a_matrix_of_gaps_predicts_a_constant(model):
    X, y = table(model, n=60)
    assert np.ptp(outputs(model.fit(np.nan * X, y), np.nan * X)) == 0


def test_a_first_gap_in_prediction_is_an_average_value(model):
    X, y = table(model, share=0)
    model.set_params(row_norm=0).fit(X, y)
    holed = np.where(np.arange(8) == 2, np.nan, X)
    with pytest.warns(UserWarning, match=r"missing.*\['x2'\]"):
        filled = model.transform(holed)
    assert_allclose(filled[:, 2], model.transform(X)[:, 2].mean(), rtol=1e-4)


@pytest.mark.parametrize(
    "form",
    [
        sp.csr_array,
        sp.csc_matrix,
        lambda X: pd.DataFrame(X).astype("Float64"),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype(object).mask(np.isnan(X), pd.NA),
        lambda X: np.where(np.isnan(X), None, X).tolist(),
        lambda X: np.ma.array(np.nan_to_num(X, nan=-999), mask=np.isnan(X)),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    ],
)
def test_every_container_of_gaps_gives_the_same_model(model, form):
    X, y = table(model, n=100)
    X = X.round()
    assert_allclose(outputs(clone(model).fit(form(X), y), form(X)), outputs(model.fit(X, y), X))


def test_normalised_rows_with_gaps_ignore_depth(model):
    X, y = table(model, n=200)
    model.set_params(normalize=True).fit(X, y)
    assert_allclose(outputs(model, X * np.arange(1, 201)[:, None]), outputs(model, X), atol=1e-5)


def test_gaps_survive_freezing_saving_and_explaining(model, tmp_path):
    X, y = table(model, "high")
    model.fit(X[TRAIN], y[TRAIN])
    assert score(model.freeze(), X, y) > model.score(X[TEST], y[TEST]) - 0.02
    save(model, tmp_path / "model")
    assert_array_equal(outputs(load(tmp_path / "model"), X), outputs(model, X))
    total = model.explain(X).sum(axis=1).to_numpy()
    assert_allclose(
        total if is_classifier(model) else model.target_curve_.mean(total), outputs(model, X), atol=1e-9
    )


def test_only_one_task_need_have_gaps(model):
    Xs, ys = zip(table(model, "low", n=300), table(model, share=0, n=200), strict=True)
    assert MultiTaskSVC(model).fit(Xs, ys).score(Xs, ys) > 0.85


def test_infinity_is_no_gap(model):
    X, y = table(model, n=50)
    X[3, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 3, column 1"):
        model.fit(X, y)
