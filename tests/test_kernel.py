"""kernel="learn" lets columns interact, and keeps every promise of the linear model."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from mmlit import MonotoneSVC, MonotoneSVR, MultiTaskSVC, load, save
from mmlit._kernel import heights, kernel, trial
from mmlit._mappings.knots import column_knots
from mmlit.plot import plot_effects

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def board(n=200, d=4, seed=0):
    """Skewed columns, and the product of the first two's logarithms."""
    X = np.random.default_rng(seed).lognormal(size=(n, d))
    return X, np.log(X[:, 0]) * np.log(X[:, 1])


def fit(X, y, sample_weight=None, groups=None, **params):
    estimator = MonotoneSVR if np.asarray(y).dtype.kind == "f" else MonotoneSVC
    return estimator(**{"kernel": "learn", "random_state": 0} | params).fit(X, y, sample_weight, groups)


X, PRODUCT = board()
NEW, NEW_PRODUCT = board(1000, seed=1)
Y = PRODUCT > 0
NEW_Y = NEW_PRODUCT > 0


@pytest.fixture(scope="module")
def model():
    return fit(X, Y)


@pytest.fixture
def landmarks(monkeypatch):
    """Make 200 rows count as many."""
    monkeypatch.setattr(trial, "MOST_EXACT", 100)
    monkeypatch.setattr(trial, "LANDMARKS", 80)
    monkeypatch.setattr(kernel, "BATCH", 64)


def solve_landmarks(Z, n_landmarks, y, noise):
    equations = kernel.Nystrom(Z[:n_landmarks], 1)
    equations.add(Z, y, np.full(len(y), 1 / (noise + kernel.JITTER)))
    return equations.solve()


@parametrize_with_checks([MonotoneSVC(kernel="learn"), MonotoneSVR(kernel="learn")])
def test_meets_the_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("density", [0.02, 1])
def test_the_kernel_matrix_is_scikit_learns(density):
    rng = np.random.default_rng(0)
    A, B = (
        sp.csr_array(rng.normal(0, 0.05, (n, 40)) * (rng.random((n, 40)) < density), dtype=np.float32)
        for n in (7, 2 * kernel.TILE + 3)
    )
    assert_allclose(kernel.gram(A, B) - 1, laplacian_kernel(A.toarray(), B.toarray(), gamma=1), atol=1e-5)


def test_knots_are_each_columns_quantiles_and_zero():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(41, 5)) * 10.0 ** rng.integers(-9, 9, (41, 5))
    data[:, 1] = 0
    data[1:, 2] = 0
    data[17:, 4] = 0
    for column, knots in zip(data.T, column_knots(sp.csr_array(data), 8), strict=True):
        quantiles = np.quantile(column[column != 0] if column.any() else 0, np.linspace(0, 1, 9))
        assert_allclose(knots, np.sort(np.append(quantiles, 0)), rtol=1e-6)


@pytest.mark.parametrize(
    ("d", "levels", "scale"), [(1, 10**6, 1), (3, 10**6, 0.01), (12, 2, 0.01), (2, 3, 1)]
)
def test_single_precision_landmarks_fit_as_double_precision_does(d, levels, scale):
    rng = np.random.default_rng(0)
    data = rng.integers(levels, size=(5000, d)) / levels
    y = np.sin(6 * data[:, :1]) + rng.normal(0, 0.3, (5000, 1))
    Z = sp.csr_array(scale * data, dtype=np.float32)
    K = kernel.gram(Z, Z[:300]).astype(float)
    system = K.T @ K / (1e-3 + kernel.JITTER) + K[:300] + kernel.JITTER * np.eye(300)
    expected = K @ np.linalg.solve(system, K.T @ y / (1e-3 + kernel.JITTER))
    found = K @ solve_landmarks(Z, 300, y, 1e-3)
    assert np.std(found - expected) < 0.01


def test_landmarks_survive_rounding_errors_that_repeat():
    rng = np.random.default_rng(0)
    data = rng.integers(2, size=(4096, 14)) / 2
    Z = sp.csr_array(0.003 * data, dtype=np.float32)
    y = np.sin(6 * data[:, :1])
    alpha = solve_landmarks(Z, 1200, y, 1e-5)
    assert np.std(kernel.gram(Z, Z[:1200]) @ alpha - y) < 0.1 * y.std()


def test_rounding_keeps_crowded_knots_apart():
    knots = np.array([[0, 0.6272, 1.7569, 1.8179, 1.8256, 1.8333, 1.8333], [0] * 7])
    found = heights.rounded_apart(knots)
    assert_allclose(np.diff(found), np.diff(knots), rtol=0.5)
    assert not np.isin(knots[0, 1:], found).any()


# What it learns


@pytest.mark.parametrize(
    "params", [{}, {"feature_groups": "columns"}, {"cv": TimeSeriesSplit(3)}, {"curve": 0.5}]
)
def test_separates_a_chessboard(params):
    assert fit(X, Y, **params).score(NEW, NEW_Y) > 0.9
    assert fit(X, Y, kernel="linear", **params).score(NEW, NEW_Y) < 0.7


def test_three_classes_are_calibrated():
    rng = np.random.default_rng(0)
    data, product = board(2500)
    y = np.digitize(product + rng.normal(0, 0.4, 2500), [-0.3, 0.3])
    fitted = fit(data[:500], y[:500])
    p = fitted.predict_proba(data[500:])
    assert fitted.kernel_weight_ > 0.5
    assert p.max(axis=1).mean() == pytest.approx(np.mean(p.argmax(axis=1) == y[500:]), abs=0.05)


def test_intervals_come_from_the_blend():
    rng = np.random.default_rng(0)
    y, new_y = (product + rng.normal(0, 0.3, len(product)) for product in (PRODUCT, NEW_PRODUCT))
    low, high = fit(X, y).predict_interval(NEW).T
    assert 0.85 < np.mean((low <= new_y) & (new_y <= high)) < 0.96
    assert (high - low)[0] < 0.7 * np.ptp(fit(X, y, kernel="linear").predict_interval(NEW[:1]))


def test_a_kernel_that_does_not_help_leaves_the_linear_model():
    y = X @ [1.0, -2, 3, 1]
    fitted = fit(X, y, curve=1, row_norm=0)
    assert fitted.kernel_weight_ == 0 and fitted.kernel_ is None and fitted.freeze().kernel == "linear"
    assert_array_equal(fitted.predict(NEW), fit(X, y, curve=1, row_norm=0, kernel="linear").predict(NEW))


@pytest.mark.parametrize("interacts", [False, True])
def test_on_wide_data_a_trial_spares_only_a_useless_kernel_its_search(interacts, monkeypatch):
    rng = np.random.default_rng(0)
    data = rng.uniform(1, 2, (1400, 400)) * (rng.random((1400, 400)) < np.r_[0.5, 0.5, np.full(398, 0.002)])
    y = ((data[:, 0] > 0) == (data[:, 1] > 0)) * 1.0 if interacts else data @ rng.normal(size=400)
    if not interacts:
        monkeypatch.delattr(trial, "learn_kernel")
    assert (fit(data, y + rng.normal(0, 0.05, 1400), curve=1, row_norm=0).kernel_weight_ > 0.5) == interacts


def test_a_kernel_tuned_to_many_columns_of_noise_gets_no_weight():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(300, 80))
    assert fit(data, data[:, :5].sum(axis=1) / 2 + rng.normal(size=300)).kernel_weight_ == 0


def test_does_not_learn_to_recognise_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(300) // 5
    data = rng.lognormal(size=(60, 5))[groups] * rng.uniform(0.99, 1.01, (300, 5))
    assert fit(data, groups % 2).optimistic_score_ > 0.9
    assert fit(data, groups % 2, groups=groups).optimistic_score_ < 0.8


def test_a_gap_can_interact_with_a_value():
    def with_gaps(data):
        missing = data[:, 3] > 1
        return np.c_[data[:, 0], np.where(missing, np.nan, data[:, 1])], missing == (data[:, 0] > 1)

    fitted = fit(*with_gaps(X))
    assert fitted.score(*with_gaps(NEW)) > 0.85
    assert np.isfinite(fitted.decision_function(np.full((1, 2), np.nan))).all()


@pytest.mark.parametrize("data", [0 * X, 0 * X + 3, np.nan * X, X[:, :1], -X, X[:4]])
def test_degenerate_columns_give_finite_scores(data):
    fitted = fit(data, np.arange(len(data)) % 2)
    assert np.isfinite(fitted.decision_function(data)).all()


# What must not matter


def test_storage_threads_and_order_do_not_matter(model):
    expected = model.decision_function(NEW)
    assert_array_equal(fit(sp.csr_array(X), Y, n_jobs=3).decision_function(sp.csc_array(NEW)), expected)
    assert_allclose(fit(X[::-1], Y[::-1]).decision_function(NEW), expected, atol=1e-6)


def test_units_do_not_matter(model):
    assert_allclose(fit(X * 1e4, Y).predict_proba(NEW * 1e4), model.predict_proba(NEW), atol=0.01)
    assert np.abs(fit(X * 37e3, Y).predict_proba(NEW * 37e3) - model.predict_proba(NEW)).mean() < 0.01
    plain, moved = (fit(X, y, target_curve="identity").predict(NEW) for y in (PRODUCT, 5 + 1e3 * PRODUCT))
    assert_allclose(moved, 5 + 1e3 * plain, atol=1)


def test_with_normalize_the_depth_does_not_matter():
    fitted = fit(X, (X[:, 0] > X[:, 1]) == (X[:, 2] > X[:, 3]), normalize=True)
    assert fitted.kernel_weight_ > 0
    assert_allclose(fitted.predict_proba(NEW * 8), fitted.predict_proba(NEW), atol=1e-6)


def test_weights_act_as_copies():
    weight = np.arange(len(Y)) % 3
    copies = fit(X.repeat(weight, axis=0), Y.repeat(weight))
    assert_allclose(fit(X, Y, weight).decision_function(NEW), copies.decision_function(NEW), atol=1e-6)


def test_class_weights_move_the_boundary(model):
    assert fit(X, Y, class_weight={True: 20}).predict(NEW).mean() > model.predict(NEW).mean()


# Many rows


def test_landmarks_come_close_to_the_exact_model(model, landmarks):
    fitted = fit(X, Y)
    assert fitted.kernel_.rows.shape[0] == 80
    assert fitted.score(NEW, NEW_Y) > model.score(NEW, NEW_Y) - 0.04


def test_the_final_model_learns_from_rows_that_the_search_did_not_see():
    assert fit(X, Y, max_samples=100).kernel_.rows.shape[0] == len(X)


def test_memory_is_far_below_a_square_matrix(landmarks, monkeypatch):
    monkeypatch.setattr(heights, "SAMPLE", (200, 200))
    data, product = board(10_000)
    fit(X, PRODUCT)  # compile first
    tracemalloc.start()
    score = fit(data, product, max_samples=2000).score(data, product)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.7 and peak < len(data) ** 2 / 2


@pytest.mark.filterwarnings("ignore:There is no Dask client")
def test_dask_gives_the_same_model(landmarks):
    da = pytest.importorskip("dask.array")
    lazy = fit(da.from_array(X, chunks=(70, -1)), Y).predict_proba(da.from_array(NEW, chunks=(400, -1)))
    assert_allclose(lazy.compute(), fit(X, Y).predict_proba(NEW), atol=1e-3)


# The rest of the package


def test_each_task_has_its_own_kernel():
    tasks = MultiTaskSVC(MonotoneSVC(kernel="learn", random_state=0)).fit([X, X[:, :3]], [Y, X[:, 2] > 1])
    assert tasks.score([NEW, NEW[:, :3]], [NEW_Y, NEW[:, 2] > 1]) > 0.92


def test_a_frozen_kernel_needs_no_search(model, monkeypatch):
    monkeypatch.delattr(trial, "learn_kernel")
    frozen = clone(model.freeze()).fit(X, Y)
    assert frozen.history_ == [] and frozen.kernel_weight_ == model.kernel_weight_
    assert np.std(frozen.decision_function(NEW) - model.decision_function(NEW)) < 0.05
    assert frozen.fit(NEW, NEW_Y).score(X, Y) > 0.95
    with pytest.raises(ValueError, match="frozen kernel is for 4 columns"):
        frozen.fit(X[:, :3], Y)


def test_fixed_settings_still_get_folds_for_the_blend(model):
    assert model.freeze().set_params(kernel="learn").fit(X, Y).score(NEW, NEW_Y) > 0.9


def test_explain_shows_the_kernels_part(model):
    table = model.explain(NEW)
    assert_allclose(table.sum(axis=1), model.decision_function(NEW), atol=1e-9)
    assert_allclose(
        table.drop(columns="(kernel)").sum(axis=1), model.transform(NEW) @ model.coef_[0] + model.intercept_
    )
    assert table["(kernel)"].std() > 1


def test_plot_effects_finds_the_columns_that_interact():
    frame = pd.DataFrame(X, columns=list("abcd"))
    axes = plot_effects(fit(frame, Y), frame, n=2)
    assert {ax.get_xlabel() for ax in np.ravel(getattr(axes, "axes", axes))} == {"a", "b"}


def test_a_saved_model_predicts_identically(model, tmp_path):
    save(model, tmp_path / "model.mmlit")
    assert_array_equal(load(tmp_path / "model.mmlit").decision_function(NEW), model.decision_function(NEW))


def test_a_file_whose_kernel_has_the_wrong_shape_is_refused(tmp_path):
    fitted = fit(X, Y)
    part = fitted.kernel_
    cut = replace(part, kernel=replace(part.kernel, knots=part.kernel.knots[:2]))
    fitted.model_ = replace(fitted.model_, kernel=cut)
    save(fitted, tmp_path / "model.mmlit")
    with pytest.raises(ValueError, match="knots has shape"):
        load(tmp_path / "model.mmlit")


def test_the_progress_bar_counts_the_kernels_steps(capsys):
    n_iter = fit(X, Y, verbose=1).n_iter_
    assert int(re.findall(r"MonotoneSVC: (\d+)it", capsys.readouterr().err)[-1]) > n_iter


@pytest.mark.parametrize("name", ["rbf", None, 1, np.eye(2)])
def test_an_unknown_kernel_is_refused(name):
    with pytest.raises(ValueError, match='kernel must be "auto", "linear" or "learn"'):
        fit(X, Y, kernel=name)
