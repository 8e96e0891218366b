"""Inputs that have tripped similar libraries, for every classifier and solver."""

import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import get_tags

from mmlit import ConvexMappingSVC, GreedyMappingSVC, KernelMixtureSVC, MonotoneSVC, Powers, Ramps

pytestmark = pytest.mark.filterwarnings("error")

ESTIMATORS = {
    "monotone": MonotoneSVC(random_state=0),
    "greedy": GreedyMappingSVC(C=1.0),
    "alternating": GreedyMappingSVC(C=1.0, solver="alternating"),
    "lowrank": ConvexMappingSVC(C=1.0),
    "extragradient": ConvexMappingSVC(C=1.0, solver="extragradient"),
    "sdp": ConvexMappingSVC(Ramps(3), C=1.0, solver="sdp"),
    "kernels": KernelMixtureSVC(C=1.0),
}
rng = np.random.default_rng(0)
y = np.arange(60) % 2
X = rng.poisson(np.array([[0.5, 6, 2, 1, 0.3], [6, 0.5, 2, 1, 0.3]])[y]).astype(float)


@pytest.fixture(params=ESTIMATORS)
def model(request):
    return clone(ESTIMATORS[request.param])


def scores(model, train, test=X, labels=y, **options):
    return clone(model).fit(train, labels, **options).decision_function(test)


def test_weights_are_dropped_and_repeated_rows_in_the_knots_too(model):
    weight, folds = np.arange(60) % 7 // 2, np.arange(60) // 2 % 3
    train = X + np.linspace(0, 0.5, 60)[:, None]
    train[weight == 0] *= 50
    rows = np.repeat(np.arange(60), weight)
    repeated = clone(model)
    if isinstance(model, MonotoneSVC):
        model.set_params(cv=PredefinedSplit(folds))
        repeated.set_params(cv=PredefinedSplit(folds[rows]))
    model.fit(train, y, sample_weight=weight)
    repeated.fit(train[rows], y[rows])
    assert np.array_equal(model.curve_.knots, repeated.curve_.knots)
    assert np.allclose(model.decision_function(X), repeated.decision_function(X), rtol=1e-7, atol=1e-9)


def scrambled():
    """CSR with unsorted indices, each value split into two entries, and stored zeros."""
    columns = np.tile([4, 2, 0, 1, 3, 3, 1, 0, 2, 4], (60, 1))
    return sp.csr_matrix(
        (np.take_along_axis(X, columns, 1).ravel() / 2, columns.ravel(), np.arange(0, 601, 10))
    )


def wide_indices():
    Z = sp.csr_array(X)
    Z.indices, Z.indptr = Z.indices.astype(np.int64), Z.indptr.astype(np.int64)
    return Z


def read_only(Z):
    for array in (Z.data, Z.indices, Z.indptr) if sp.issparse(Z) else (Z,):
        array.flags.writeable = False
    return Z


def contents(Z):
    parts = ("data", "indices", "indptr", "coords")
    return [
        np.array(part).tolist()
        for part in ([getattr(Z, name, 0) for name in parts] if sp.issparse(Z) else [Z])
    ]


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_container_gives_the_clean_result_and_is_left_unchanged(model):
    clean = scores(model, X)
    containers = [sp.csr_array(X).asformat(name) for name in ("csc", "coo", "lil", "dok", "bsr", "dia")]
    containers += [
        scrambled(),
        scrambled().tocoo(),
        read_only(scrambled()),
        wide_indices(),
        read_only(sp.csr_array(X)),
    ]
    containers += [
        X.astype(np.float32),
        X.astype(np.uint8),
        np.asfortranarray(X),
        read_only(X.copy()),
        X.tolist(),
    ]
    containers += [
        sp.csr_array(X.astype(np.int8)),
        pd.DataFrame(X).astype("Int64"),
        np.repeat(X, 2, 1)[:, ::2],
    ]
    for Z in containers:
        before = contents(Z)
        assert np.array_equal(scores(model, Z, Z), clean), type(Z)
        assert contents(Z) == before


def test_booleans_are_zeros_and_ones(model):
    assert np.array_equal(scores(model, X > 2, X > 2), scores(model, (X > 2) * 1.0, (X > 2) * 1.0))
    assert model.fit(X > 2, y).score(X > 2, y) > 0.9


@pytest.mark.parametrize(
    "Z",
    [
        np.column_stack([rng.poisson(0.05, (60, 12)), y]),
        np.column_stack([X, np.full(60, 3.0), np.zeros(60)]),
        X * (np.arange(60) >= 4)[:, None],
        np.column_stack([np.where(y, np.nextafter(1.0, 2), 1.0), np.ones(60)]),
        np.column_stack([1950 + 30 * y + np.arange(60) // 2, rng.integers(1950, 2010, 60)]),
        -X,
    ],
    ids=["rare counts", "constant columns", "empty rows", "one ulp apart", "years", "negative"],
)
def test_odd_values_are_learned(model, Z):
    if "C" in model.get_params() and not isinstance(model, MonotoneSVC):
        model.set_params(C=10)
    assert model.fit(Z, y).score(Z, y) >= 0.9


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_does_not_matter(model, unit):
    assert np.allclose(scores(model, unit * X, unit * X), scores(model, X), atol=0.05)


@pytest.mark.parametrize("value", [0.0, 7.0, -0.1])
def test_a_constant_matrix_predicts_the_majority(model, value):
    labels = (np.arange(60) % 3 > 0) * 1
    Z = np.full((60, 3), value)
    with nullcontext() if isinstance(model, MonotoneSVC) else pytest.warns(UserWarning, match="nearly zero"):
        model.fit(Z, labels)
    assert (model.predict(Z) == 1).all()


def test_values_outside_the_training_range_act_as_its_ends(model):
    model.fit(X, y)
    beyond, ends = np.array([[1e90, -1e90, 2, 1, 0]]), np.array([[X.max(), 0, 2, 1, 0]])
    with warnings.catch_warnings(action="ignore"):  # whether one such row is drift depends on the model
        assert np.allclose(model.decision_function(beyond), model.decision_function(ends))


@pytest.mark.parametrize(
    ("labels", "parameters"),
    [
        (X[:, 0] > 2, {"C": 1e12}),
        (rng.integers(2, size=60), {}),
        (rng.integers(3, size=60), {"C": 1e12}),
        (y, {"C": 1e-12}),
        (y, {"max_iter": 1}),
        (y, {"mappings": Powers((1, 12))}),
    ],
    ids=["separable", "random labels", "huge C", "tiny C", "one iteration", "lopsided mappings"],
)
def test_hard_problems_end_with_finite_output_and_at_most_one_warning(model, labels, parameters):
    parameters = {"max_iter": 100} | parameters
    if isinstance(model, MonotoneSVC):
        parameters.pop("mappings", None)  # it takes only ramps
    model.set_params(**{name: value for name, value in parameters.items() if name in model.get_params()})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "To the power 12")  # the lopsided mappings earn one of their own
        if parameters.get("C") == 1e-12:
            warnings.filterwarnings("ignore", "The weights are nearly zero")
        model.fit(X, labels)
    assert [w.category for w in caught] in ([], [ConvergenceWarning])
    assert np.isfinite(model.decision_function(X)).all()
    if isinstance(model, MonotoneSVC):
        assert np.allclose(model.predict_proba(X).sum(axis=1), 1)
        assert (np.diff(model.curve_(np.unique(X))) >= 0).all()
    else:
        assert getattr(model, "lower_bound_", 0) <= model.objective_ < np.inf


def spoiled(value, container=np.asarray):
    Z = X.copy()
    Z[7, 3] = value
    return container(Z)


def out_of_bounds(container):
    Z = container(X)
    Z.indices[5] = 10**6
    return Z


@pytest.mark.parametrize(
    ("Z", "message"),
    [
        (spoiled(-np.inf, sp.csc_array), "infinity at row 7, column 3"),
        (spoiled(1e300, sp.lil_array), r"1e\+300 at row 7, column 3"),
        (out_of_bounds(sp.csr_array), "index 1000000 lies outside"),
        (out_of_bounds(sp.csc_matrix), "index 1000000 lies outside"),
        (X[:, 0], "Expected 2D array"),
    ],
    ids=["infinity", "too large", "corrupt csr", "corrupt csc", "one-dimensional"],
)
def test_a_bad_matrix_is_refused_with_its_place_in_fit_and_predict(model, Z, message):
    with pytest.raises(ValueError, match=message):
        model.fit(Z, y)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).predict(Z)


def test_a_gap_is_learned_or_refused_with_its_column_and_the_remedy(model):
    table = pd.DataFrame(spoiled(np.nan), columns=list("abcde"))
    if get_tags(model).input_tags.allow_nan:
        assert np.isfinite(model.fit(table, y).decision_function(table)).all()
    else:
        with pytest.raises(ValueError, match="NaN at row 7, column 3.*'d'.*SimpleImputer"):
            model.fit(table, y)


@pytest.mark.parametrize(
    ("labels", "weight", "message"),
    [
        (np.full(60, "a"), None, "only one class, 'a'"),
        (np.linspace(0, 1, 60), None, "continuous"),
        (np.where(np.arange(60) == 9, None, y.astype(str)), None, "missing label at row 9"),
        (y[:-1], None, "60 rows but y has 59"),
        (y, np.where(np.arange(60) == 4, -1, 1), "is -1.0 at row 4"),
    ],
)
def test_bad_labels_and_weights_are_named(model, labels, weight, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, labels, sample_weight=weight)


@pytest.mark.parametrize("Z", [X[:, :4], sp.csr_array(np.hstack([X, X]))], ids=["fewer", "more"])
def test_the_wrong_number_of_columns_is_refused(model, Z):
    with pytest.raises(ValueError, match=f"X has {Z.shape[1]} features, but .* is expecting 5"):
        model.fit(X, y).predict(Z)


@pytest.mark.parametrize("shape", [(60, 2**31 - 2), (60, 2**40), (2**40, 5)])
def test_an_absurd_shape_is_refused_before_memory_is_spent(model, shape):
    with pytest.raises(ValueError, match="limit"):
        model.fit(sp.coo_array((np.ones(2), ([0, 1], [0, 1])), shape=shape), y)
