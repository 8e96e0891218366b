"""Wild cells, columns in another unit and rare classes do not silently ruin the paper's estimators."""

import warnings

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mmlit
from mmlit import solvers

KINDS = [mmlit.GreedyMappingSVC, mmlit.ConvexMappingSVC, mmlit.KernelMixtureSVC]
Y = np.arange(2300) % 2


def shifted(rng):
    return rng.lognormal(size=(len(Y), 10)) * np.exp(0.6 * Y[:, None])


def spoil(X, rng, share, size):
    wild = (rng.random(X.shape) < share) & (np.arange(len(X)) < 300)[:, None]
    return np.where(wild, size * rng.uniform(1, 2, X.shape), X)


def accuracy(model, X):
    return model.fit(X[:300], Y[:300]).score(X[300:], Y[300:])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("seed", "share", "size"), [(0, 0.02, 1e4), (1, 0.005, 1e9), (2, 0.05, -1e6)])
def test_wild_cells_and_a_huge_column_of_noise_cost_ramps_little(kind, seed, share, size):
    rng = np.random.default_rng(seed)
    X = shifted(rng)
    clean = accuracy(kind(), X)
    assert accuracy(kind(), spoil(X, rng, share, size)) > clean - 0.04
    assert accuracy(kind(), np.column_stack([X, size * rng.uniform(1, 2, len(Y))])) > clean - 0.04


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("seed", "size"), [(0, 1e3), (1, -1e6), (2, 1e-4)])
def test_the_one_informative_column_is_used_whatever_its_unit(kind, seed, size):
    rng = np.random.default_rng(seed)
    X = rng.random((len(Y), 110))
    X[:, 0] = size * (1 + 0.2 * Y + 0.03 * rng.normal(size=len(Y)))
    assert accuracy(kind(), X) > 0.95


@pytest.mark.parametrize("ramps", [mmlit.Ramps(2), mmlit.Ramps(knots=[0, 0.5, 1])])
def test_a_column_that_the_knots_flatten_is_named(ramps):
    X = np.random.default_rng(0).random((len(Y), 110))
    X[:, 7] += 1000
    with pytest.warns(UserWarning, match=r"nearly constant, such as \[7\]"):
        accuracy(mmlit.GreedyMappingSVC(ramps, C=1.0), X)


@pytest.mark.parametrize(("share", "size"), [(0.02, 1e4), (0.1, 1e3), (0.03, -1e6)])
def test_powers_warn_of_wild_cells_and_not_of_a_heavy_tail(share, size, recwarn):
    rng = np.random.default_rng(0)
    X = shifted(rng)
    accuracy(mmlit.GreedyMappingSVC(mmlit.Powers(), C=1.0), X)
    assert not recwarn
    with pytest.warns(UserWarning, match="swamp"):
        accuracy(mmlit.GreedyMappingSVC(mmlit.Powers(), C=1.0), spoil(X, rng, share, size))


def rare_class(seed, shift):
    """One row in twenty is positive, and `shift(rng)` is added to its logarithms."""
    rng = np.random.default_rng(seed)
    y = rng.random(2600) < 0.05
    return np.exp(rng.normal(size=(2600, 20)) + y[:, None] * shift(rng)), y


@pytest.mark.parametrize(
    "model",
    [mmlit.GreedyMappingSVC(C=1.0, solver="alternating")] + [kind(C=1e-3) for kind in KINDS],
    ids=repr,
)
def test_zero_weights_cause_a_warning_whose_remedy_works(model):
    X, y = rare_class(0, lambda rng: 0.35 * (np.arange(20) < 10))
    with pytest.warns(UserWarning, match='nearly zero.*class_weight="balanced"'):
        model.fit(X[:600], y[:600])
    with warnings.catch_warnings(action="error"):
        model.set_params(class_weight="balanced").fit(X[:600], y[:600])
    assert roc_auc_score(y[600:], model.decision_function(X[600:])) > 0.6


def test_only_the_task_with_zero_weights_is_named_and_a_rare_third_class_is_no_fault():
    X = shifted(np.random.default_rng(0))[:200]
    three = np.where(np.arange(200) < 4, 2, Y[:200])
    with pytest.warns(UserWarning, match="of task 1 are nearly zero") as caught:
        mmlit.MultiTaskSVC(mmlit.GreedyMappingSVC(C=1.0)).fit(
            [X, np.ones((30, 2))], [three, np.arange(30) % 3]
        )
    assert len(caught) == 1


@pytest.mark.parametrize("C", [10, "learn"])
def test_the_default_start_does_not_stay_at_zero_weights_if_a_curve_finds_the_rare_class(C):
    X, y = rare_class(1, lambda rng: 5 * (rng.random((2600, 20)) < 0.5) * (np.arange(20) < 3))
    equal = solvers.solve_greedy(solvers.make_problem(X[:600], y[:600], C=10))
    assert np.abs(equal.weights).max() < 1e-2
    assert mmlit.GreedyMappingSVC(C=C).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97
