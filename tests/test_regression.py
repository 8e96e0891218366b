"""MonotoneSVR: its invariances, its intervals, and the features that it shares with the classifier."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit

from mmlit import MonotoneSVR, MultiTaskSVC, load, save

pytestmark = pytest.mark.filterwarnings("error")

TRAIN, TEST = slice(300), slice(300, None)


def counts(n=1300, d=12, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.lognormal(1, 1.2, (n, d))).astype(float)
    return X, 20 + np.log1p(X) @ rng.normal(size=d) + noise * rng.normal(size=n)


def fit(X, y, sample_weight=None, groups=None, **params):
    return MonotoneSVR(random_state=0, **params).fit(X, y, sample_weight, groups)


def test_the_error_is_near_the_noise_and_the_curve_near_the_truth():
    X, y = counts()
    model = fit(X[TRAIN], y[TRAIN])
    assert np.std(model.predict(X[TEST]) - y[TEST]) < 1.1
    assert np.corrcoef(model.curve_(X.ravel()), np.log1p(X.ravel()))[0, 1] > 0.98


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-30), (-5, 1e30), (3, -2)])
def test_predictions_follow_the_unit_of_the_target(shift, factor):
    X, y = counts(200)
    curve = "identity" if shift else "learn"  # a power of y depends on where zero is
    cv = None if factor > 0 else KFold(5)  # a reversed target would be dealt into other folds
    plain, moved = (fit(X, own, target_curve=curve, cv=cv) for own in (y, shift + factor * y))
    assert_allclose((moved.predict(X) - shift) / factor, plain.predict(X), atol=0.02)
    widths = [np.diff(model.predict_interval(X[:1])) for model in (plain, moved)]
    assert_allclose(widths[1] / abs(factor), widths[0], rtol=0.02)


@pytest.mark.parametrize(("n", "d", "n_fits"), [(60, 5, 24), (60, 400, 6), (400, 12, 6)])
def test_intervals_cover_as_often_as_they_claim(n, d, n_fits):
    covered = []
    for seed in range(n_fits):
        X, y = counts(n + 300, d, seed)
        low, high = fit(X[:n], y[:n]).predict_interval(X[n:]).T
        covered.append((low <= y[n:]) & (y[n:] <= high))
    assert 0.88 < np.mean(covered) < 0.92


def test_integer_weights_are_repeated_rows_given_the_same_folds():
    X, y = counts(120)
    weight, fold = np.arange(120) % 3, np.arange(120) % 4
    rows = np.repeat(np.arange(120), weight)
    weighted = fit(X, np.where(weight, y, 1e9), weight, cv=PredefinedSplit(fold))
    repeated = fit(X[rows], y[rows], cv=PredefinedSplit(fold[rows]))
    assert_allclose(weighted.predict_interval(X), repeated.predict_interval(X))


@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
def test_groups_keep_replicates_from_narrowing_the_intervals(cv):
    X, y = counts(40, 100)
    patient = np.repeat(np.arange(40), 4)
    X, y = X[patient] + np.random.default_rng(1).poisson(0.1, (160, 100)), y[patient]
    leaky, grouped = fit(X, y), fit(X, y, groups=patient, cv=cv)
    assert np.diff(grouped.predict_interval(X[:1])) > 3 * np.diff(leaky.predict_interval(X[:1]))


@pytest.mark.parametrize("params", [{}, {"normalize": True}, {"feature_groups": "columns"}], ids=str)
def test_sparse_frozen_saved_and_explained_models_agree(params, tmp_path):
    X, y = counts(200)
    params = params | {"target_curve": "identity"}  # so that the terms add up to the prediction
    model = fit(X, y, **params)
    predicted = model.predict(X)
    assert_allclose(fit(sp.csr_array(X), y, **params).predict(sp.csc_matrix(X)), predicted)
    assert_allclose(model.freeze().fit(X, y).predict(X), predicted, atol=0.02 * y.std())
    assert_allclose(model.explain(X).sum(axis=1), predicted)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_interval(X), model.predict_interval(X))


def test_small_tasks_in_different_units_gain_from_one_curve(tmp_path):
    tasks = [counts(440, 4 + t, t, noise=0.5) for t in range(5)]
    Xs, ys = [X[:40] for X, _ in tasks], [10**t * y[:40] for t, (_, y) in enumerate(tasks)]
    tests = [X[40:] for X, _ in tasks], [10**t * y[40:] for t, (_, y) in enumerate(tasks)]
    save(MultiTaskSVC(MonotoneSVR(random_state=0)).fit(Xs, ys), tmp_path / "model")
    alone = [fit(X, y).score(*test) for X, y, *test in zip(Xs, ys, *tests, strict=True)]
    assert load(tmp_path / "model").score(*tests) > np.mean(alone) > 0.8


def test_the_hyperplane_uses_rows_outside_the_sample():
    X, y = counts(4000, 40)
    assert np.std(fit(X[:3000], y[:3000], max_samples=300).predict(X[3000:]) - y[3000:]) < 1.15


def test_a_constant_target_is_predicted_exactly():
    X, _ = counts(30)
    assert_allclose(fit(X, np.full(30, 0.1)).predict_interval(X), 0.1)


@pytest.mark.parametrize(("y", "message"), [(["a", "b"] * 15, "MonotoneSVC"), ([1, np.nan] * 15, "row 1")])
def test_a_bad_target_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        fit(counts(30)[0], y)
