"""One notion of folds: those that mmlit makes keep units whole, and the user's are used as given."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from mmlit import MonotoneSVC, MonotoneSVR
from mmlit._core.rows import as_csr
from mmlit._core.training import TrainingSet
from mmlit._estimators.options import split_plan
from mmlit._folds.folds import Plan, make_folds
from mmlit._folds.units import find_units


def design(seed):
    """Rows that repeat under any label, with weights of any kind, and groups for odd seeds."""
    rng = np.random.default_rng(seed)
    source = rng.integers(150, size=100)
    labels = rng.normal(size=100) if seed % 3 == 0 else rng.integers(3, size=100)
    weight = rng.integers(1, 99, 100) / (7 if seed % 4 else 1)
    training = TrainingSet.of(as_csr(rng.lognormal(size=(150, 4))[source]), labels, weight)
    return replace(training, groups=rng.integers(90, size=100) if seed % 2 else None), source, rng


@pytest.mark.parametrize("seed", range(24))
def test_no_unit_is_on_both_sides_of_a_fold_that_mmlit_makes(seed):
    training, source, rng = design(seed)
    folds = make_folds(training, Plan(2 + seed % 5, 2), 60 if seed % 5 == 0 else 1000, rng)
    assert ((folds.held > 0).sum(axis=1) == 2).all()
    for shared in (source, source if training.groups is None else training.groups):
        for train, held in zip(folds.train.T, folds.held.T, strict=True):
            assert not set(shared[folds.rows[train > 0]]) & set(shared[folds.rows[held > 0]])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), KFold(4, shuffle=True, random_state=0)])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_the_users_folds_are_unchanged(seed, cv):
    training, _, rng = design(seed)
    with pytest.warns(UserWarning, match="used as given"):
        folds = make_folds(training, split_plan(cv, training, 1), 1000, rng)
    for k, split in enumerate(cv.split(training.labels)):
        for found, rows in zip((folds.train, folds.held), split, strict=True):
            expected = np.bincount(training.merged[rows], training.sample_weight[rows], len(folds.rows))
            assert_allclose(found[:, k] * folds.observation, expected)


def test_a_pattern_in_every_group_does_not_fuse_them():
    X, groups = np.random.default_rng(0).random((40, 3)), np.arange(40) // 4
    X[::4] = 0
    with pytest.warns(UserWarning, match="follow the groups alone"):
        assert_array_equal(find_units(as_csr(X), groups), groups)


@pytest.mark.parametrize("k", [2, 8])
def test_replicates_of_noise_make_the_intervals_no_narrower(k):
    rng = np.random.default_rng(k)
    X, y = rng.lognormal(size=(80, 10)), rng.normal(size=80)
    once, often = (MonotoneSVR(kernel="learn", random_state=0) for _ in range(2))
    with warnings.catch_warnings(action="error"):
        often.fit(X.repeat(k, 0), y.repeat(k) + rng.normal(0, 0.05, 80 * k))
    assert np.ptp(often.predict_interval(X[:1])) > 0.85 * np.ptp(once.fit(X, y).predict_interval(X[:1]))


@pytest.mark.parametrize("d", [3, 10])
def test_whole_weights_are_like_any_others(d):
    rng = np.random.default_rng(0)
    X, weight = rng.integers(2, size=(200, d)), rng.integers(50, 150, 200)
    y = X[:, 0] + rng.normal(size=200) > 0.5
    model = MonotoneSVC(kernel="learn", random_state=0)
    whole, scaled = (model.fit(X, y, own).predict_proba(X) for own in (weight, weight / weight.mean()))
    assert_allclose(whole, scaled, atol=0.01)


def test_the_kernel_leaves_out_what_the_users_folds_keep_together():
    rng = np.random.default_rng(0)
    patient, level = np.arange(1800) // 6, rng.normal(size=(300, 8))
    X = level[patient] + rng.normal(0, 0.05, (1800, 8))
    y = (level[:, 0] * level[:, 1] + rng.normal(0, 0.5, 300))[patient]
    cv = list(GroupKFold(5).split(X[:480], groups=patient[:480]))
    model = MonotoneSVR(kernel="learn", cv=cv, random_state=0)
    both, alone = (
        model.fit(X[:480], y[:480], groups=g).score(X[480:], y[480:]) for g in (patient[:480], None)
    )
    assert alone == pytest.approx(both, abs=0.01)
