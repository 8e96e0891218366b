"""Knots, operators and lists of mappings, on random and awkward matrices."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, StandardScaler

from mmlit import ConvexMappingSVC, GreedyMappingSVC, KernelMixtureSVC, Powers, Ramps
from mmlit._core.rows import as_csr
from mmlit._core.training import TrainingSet
from mmlit._mappings.knots import choose_knots
from mmlit._mappings.ramps import RampBasis
from mmlit.plot import plot_mixture


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    return rng.poisson(rng.gamma(1.0, 2.0, (2, 8))[y]).astype(float), y


@pytest.mark.parametrize("seed", range(20))
def test_ramp_operators_equal_the_literal_array(seed):
    rng = np.random.default_rng(seed)
    N, D, J = rng.integers(1, 12, 3)
    knots = np.sort(rng.choice(np.arange(-10.0, 15), J + 1, replace=False))
    X = np.round(rng.normal(2, 8, (N, D)), seed % 2) * (rng.random((N, D)) < 0.6)
    lows, widths = knots[:-1], np.diff(knots)
    Phi = np.clip((X[..., None] - lows) / widths, 0, 1) - np.clip(-lows / widths, 0, 1)

    basis, rows = RampBasis(as_csr(X), knots), np.arange(N)
    W, a, L = rng.normal(size=(2, D, J)), rng.normal(size=(2, N)), rng.normal(size=(J, 1 + seed % 3))
    assert np.allclose(basis.forward(W), np.einsum("kdj,ndj->kn", W, Phi))
    assert np.allclose(basis.adjoint(a), np.einsum("kn,ndj->kdj", a, Phi))
    assert np.allclose(basis.responses(W[0, :, 0].copy(), rows), W[0, :, 0] @ Phi)
    assert np.allclose(basis.mix(L).take(rows), (Phi @ L).reshape(N, -1))


@pytest.mark.parametrize("seed", range(40))
def test_knots_increase_and_use_every_ramp_that_the_values_allow(seed):
    rng = np.random.default_rng(seed)
    draw = [
        rng.poisson(0.3, 600),
        rng.geometric(0.3, 600),
        rng.normal(size=600).round(1),
        -rng.poisson(4, 600),
    ]
    X, n_ramps = draw[seed % 4].reshape(30, 20), int(rng.integers(2, 14))
    knots = choose_knots([TrainingSet.unlabelled(X)], n_ramps)
    assert (np.diff(knots) > 0).all() and np.isin(knots, X).all()
    assert len(knots) == min(n_ramps + 1, len(np.unique(X)))
    assert (knots[0], knots[-1]) == (X.min(), X.max()) and (0 in knots) == (0 in X)


@pytest.mark.parametrize("outlier", [1e15, -1e15])
def test_one_huge_outlier_does_not_flatten_an_end_ramp(outlier):
    X = np.random.default_rng(0).lognormal(size=(50, 4))
    X[3, 1] = outlier
    assert np.abs(choose_knots([TrainingSet.unlabelled(X)], 10)).max() < 100


@pytest.mark.parametrize("estimator", [GreedyMappingSVC, ConvexMappingSVC, KernelMixtureSVC])
def test_ramps_never_build_an_entry_for_each_ramp(estimator):
    rng = np.random.default_rng(0)
    X, y = sp.random_array((500, 1000), density=0.2, rng=rng, format="csr"), np.arange(500) % 2
    model = estimator(Ramps(20), tol=0.5).fit(X, y)  # compile first
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * X.nnz * 20 * 8


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_functions_transformers_and_powers_give_the_same_model(counts, container):
    X, y = container(counts[0] / 10), counts[1]
    families = [
        Powers((0.5, 1)),
        [np.sqrt, lambda X: X],
        [FunctionTransformer(np.sqrt), FunctionTransformer()],
    ]
    first, *others = (GreedyMappingSVC(family, C=1.0).fit(X, y) for family in families)
    for model in others:
        assert np.allclose(model.decision_function(X), first.decision_function(X))
        assert np.allclose(model.curve_([0, 0.25, 4]), first.curve_([0, 0.25, 4]))
        assert sp.issparse(model.transform(X)) == sp.issparse(X)


def test_a_function_that_moves_zero_works_on_sparse_input(counts):
    X, y = counts
    dense, sparse = (GreedyMappingSVC([np.cos, np.tanh], C=1.0).fit(Z, y) for Z in (X, sp.csr_array(X)))
    assert np.allclose(dense.decision_function(X), sparse.decision_function(sp.csr_array(X)))


def test_transformers_are_cloned_and_leave_no_curve(counts):
    scaler = StandardScaler()
    model = GreedyMappingSVC([scaler, np.log1p], C=1.0).fit(*counts)
    assert not hasattr(scaler, "mean_")
    with pytest.raises(AttributeError, match="not every mapping is elementwise"):
        _ = model.curve_


def test_transformers_see_weights_as_repeated_rows(counts):
    X, y = counts
    weight, model = (
        np.arange(60) % 3,
        GreedyMappingSVC([StandardScaler(), PowerTransformer()], C=1.0, tol=1e-6),
    )
    weighted = model.fit(X, y, sample_weight=weight).decision_function(X)
    repeated = model.fit(X.repeat(weight, axis=0), y.repeat(weight)).decision_function(X)
    assert np.allclose(weighted, repeated, atol=1e-2)


def test_a_mapping_that_works_in_place_cannot_change_the_data(counts):
    X, y = counts
    before = X.copy()
    model = GreedyMappingSVC([lambda X: np.sqrt(X, out=X), lambda X: X], C=1.0).fit(X, y)
    assert np.array_equal(X, before)
    assert np.allclose(model.transform(X), model.mixture_[0] * np.sqrt(X) + model.mixture_[1] * X)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("mappings", "message"),
    [
        (Ramps(knots=[0, 2, 1]), r"knots\[2\] = 1 is less than knots\[1\]"),
        (Ramps(knots=[0, 1, 1]), r"knots\[2\] = 1 repeats"),
        (Ramps(knots=[0, np.nan]), r"knots\[1\] is nan"),
        (Ramps(knots=[3]), "at least two"),
        (Ramps(0), "n_ramps must be an integer"),
        (Ramps(2.5), "n_ramps must be an integer"),
        (Powers(()), "exponents must be"),
        (Powers((1, 500)), "X to the power 500 contains"),
        (Ramps, "mappings must be"),
        ([], "non-empty list"),
        ([np.sqrt, "log"], r"mappings\[1\] must be a callable"),
        ([np.sqrt, np.log], r"mappings\[1\] contains infinity at row"),
        ([np.sqrt, lambda X: X[:, :3]], r"mappings\[0\] gives 8 columns and mappings\[1\] gives 3"),
        ([np.sum], r"mappings\[0\] must return a matrix of"),
    ],
)
@pytest.mark.parametrize("estimator", [GreedyMappingSVC, ConvexMappingSVC])
def test_bad_mappings_are_named(counts, estimator, mappings, message):
    with pytest.raises(ValueError, match=message):
        estimator(mappings).fit(*counts)


@pytest.mark.parametrize("estimator", [GreedyMappingSVC, ConvexMappingSVC, KernelMixtureSVC])
def test_a_dict_fits_as_its_values_do_and_names_them_in_plots_pickles_and_errors(estimator, counts):
    named = {"root": np.sqrt, 2: np.log1p}
    model = clone(estimator(named)).fit(*counts)
    listed = estimator(list(named.values())).fit(*counts)
    assert np.array_equal(model.decision_function(counts[0]), listed.decision_function(counts[0]))
    heat_map, _ = plot_mixture(pickle.loads(pickle.dumps(model)))
    assert [label.get_text() for label in heat_map.get_yticklabels()] == ["root", "2"]
    with pytest.raises(ValueError, match=r"mappings\['bad'\] must be a callable"):
        estimator(named | {"bad": 3}).fit(*counts)
