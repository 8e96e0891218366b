"""Fits and predictions on a real cluster of two worker processes agree with those in memory."""

import gc
import logging
import os
import pickle
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.preprocessing import MaxAbsScaler

import mmlit
from mmlit import (
    ConvexMappingSVC,
    GreedyMappingSVC,
    KernelMixtureSVC,
    MonotoneSVC,
    MonotoneSVR,
    MultiTaskSVC,
    Powers,
    Ramps,
)
from mmlit.solvers import make_problem

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

import dask  # noqa: E402

from mmlit._dask import blocks as plumbing  # noqa: E402
from mmlit._dask.operators import BlockBasis, BlockDesign  # noqa: E402

pytestmark = pytest.mark.usefixtures("client")

N, D = 240, 12
RAGGED = (0, 50, 0, 1, 109, 80, 0)
convex = partial(ConvexMappingSVC, solver="extragradient", C=0.05, tol=0.02)
monotone = partial(MonotoneSVC, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options |= {"silence_logs": logging.CRITICAL, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def counts(n_classes=2, n=N, seed=0):
    """Sorted by class, so that most blocks hold one class. Some rows are repeated and one column is empty."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) * n_classes // n
    X = rng.poisson(rng.gamma(2, 0.7, (n_classes, D))[y] * rng.gamma(2, 0.5, (n, D))).astype(float)
    X[:, 5], X[50:60], X[7] = 0, X[0], 0
    return X, np.array([f"class {k:02}" for k in y])


def cut(X, rows=RAGGED, columns=-1, kind=None):
    array = da.from_array(X, chunks=(rows, columns))
    return array if kind is None else array.map_blocks(kind, meta=kind((0, 0)))


def unknown_sizes(X):
    """`X`, as what a filter leaves of a larger array."""
    return cut(np.repeat(X, 2, axis=0), 150)[da.arange(2 * len(X), chunks=150) % 2 == 0]


LAYOUTS = {
    "ragged": cut,
    "one block": partial(cut, rows=-1),
    "many sparse blocks": partial(cut, rows=27, kind=sp.csr_array),
    "sparse, columns cut": partial(cut, rows=130, columns=5, kind=sp.csc_matrix),
    "integers, columns cut": lambda X: cut(X.astype(np.int16), 130, 7),
    "unknown sizes": unknown_sizes,
}


def assert_same_scores(there, here, X):
    expected = here.decision_function(X)
    assert_allclose(there.decision_function(X), expected, atol=0.01 * expected.std())


def assert_same_certificate(there, here):
    assert there.objective_ - there.lower_bound_ <= there.tol * there.objective_
    assert_allclose([there.objective_, there.lower_bound_], [here.objective_, here.lower_bound_], rtol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_monotone_fit_does_not_depend_on_the_blocks(layout):
    X, y = counts()
    there, here = (monotone(max_samples=60).fit(data, y) for data in (LAYOUTS[layout](X), X))
    assert_array_equal(there.curve_.values, here.curve_.values)
    assert there.C_ == here.C_ and vars(there).keys() == vars(here).keys()
    assert_same_scores(there, here, X)


@pytest.mark.parametrize(
    ("n_classes", "layout", "mappings"),
    [
        (2, "ragged", Ramps(4)),
        (3, "sparse, columns cut", Powers()),
        (2, "one block", [lambda x: np.log1p(x), MaxAbsScaler()]),
    ],
)
def test_convex_fit_certifies_the_same_objective(n_classes, layout, mappings):
    X, y = counts(n_classes)
    there, here = (convex(mappings).fit(data, y) for data in (LAYOUTS[layout](X), X))
    assert_same_certificate(there, here)
    assert_same_scores(there, here, X)


@pytest.mark.parametrize("layout", ["ragged", "sparse, columns cut"])
@pytest.mark.parametrize("make", [MonotoneSVC, MonotoneSVR])
def test_gaps_and_numbers_do_not_depend_on_the_blocks(make, layout):
    X, y = counts()
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    y, blocks = y == y[0], LAYOUTS[layout](X)
    extras = {"sample_weight": np.arange(N) % 3, "groups": np.arange(N) // 4}
    there, here = (make(random_state=0, max_samples=100).fit(data, y, **extras) for data in (blocks, X))
    method = "predict_interval" if make is MonotoneSVR else "predict_proba"
    assert_allclose(getattr(there, method)(blocks).compute(), getattr(here, method)(X), atol=0.01)


def test_a_warning_of_another_scale_reaches_the_client():
    X, y = counts()
    model = monotone().fit(cut(X, 120), y)
    with pytest.warns(UserWarning, match="results may be wrong") as caught:
        model.predict(cut(-X, N)).compute()
        for _ in range(200):  # the warning travels apart from the result
            time.sleep(0 if len(caught) else 0.05)
    assert len(caught) == 1


def test_more_classes_than_lanes_on_threads():
    X, y = counts(18)
    there, here = (monotone(n_jobs=2, cv=2, max_samples=120).fit(data, y) for data in (cut(X, 120), X))
    assert_same_scores(there, here, X)


def test_labels_weights_and_groups_may_be_dask_arrays():
    X, y = counts(3)
    weight, groups = np.arange(N) % 4 * (np.arange(N) >= 50), np.arange(N) // 7  # a whole block is weightless
    model = monotone(class_weight="balanced", cv=GroupKFold(3), normalize=True, max_samples=100)
    lazy = [da.from_array(v, 33)[da.ones(N, dtype=bool, chunks=33)] for v in (y, weight, groups)]
    there, here = clone(model).fit(cut(X), *lazy), clone(model).fit(X, y, weight, groups)
    assert_same_scores(there, here, X)
    assert here.score(cut(X), *lazy[:2]) == here.score(X, y, weight) != here.score(X, y)


def test_tasks_may_be_on_the_cluster_or_in_memory():
    (X1, y1), (X2, y2) = counts(), counts(3, seed=1)
    there, here = (MultiTaskSVC(monotone()).fit([first, X2], [y1, y2]) for first in (cut(X1, 120), X1))
    assert_same_scores(there.estimators_[0], here.estimators_[0], X1)
    lazy, eager = here.predict([cut(X1), X2])
    assert isinstance(lazy, da.Array) and isinstance(eager, np.ndarray)
    assert here.score([cut(X1), X2], [y1, y2]) == here.score([X1, X2], [y1, y2])
    with pytest.raises(TypeError, match="extragradient"):
        MultiTaskSVC(GreedyMappingSVC(C=1.0)).fit([cut(X1), X2], [y1, y2])


def test_a_matrix_of_zeros_gives_the_majority():
    X, y = np.zeros((N, D)), np.arange(N) < 60
    assert not monotone().fit(cut(X, 120), y).predict(X).any()


def test_only_the_sample_and_vectors_reach_the_client(monkeypatch):
    X = np.random.default_rng(0).gamma(2, size=(4000, 200))
    received, run = [], plumbing.run

    def counted(action, tasks):
        results = run(action, tasks)
        received.extend(held.value for held in results if action is dask.compute)
        return results

    monkeypatch.setattr(plumbing, "run", counted)
    monotone(max_samples=60).fit(cut(X, 2000), X[:, 0] > 2)
    rows = sum(part.shape[0] for part in received if sp.issparse(part))
    others = [len(pickle.dumps(part)) for part in received if not sp.issparse(part)]
    assert 60 <= rows < 0.1 * len(X)
    assert max(others) < 2000 * 3 * 8  # less than three of a block's 200 columns


def test_a_large_sample_is_announced(monkeypatch):
    X, y = counts()
    monkeypatch.setattr("mmlit._dask.matrix.MANY_TO_FETCH", 100)
    with pytest.warns(UserWarning, match="Lower max_samples"):
        monotone().fit(cut(X, N), y)


def test_a_pass_is_one_group_of_tasks_for_the_scheduler():
    tasks = plumbing.each(max, plumbing.row_blocks(cut(counts()[0])), None, RAGGED)
    assert len({task.key[0] for task in tasks}) == 1 and len({task.key for task in tasks}) == len(RAGGED)


def test_transformers_are_fitted_on_a_bounded_sample(monkeypatch):
    X, y = counts()
    monkeypatch.setattr("mmlit._dask.matrix.MOST_DRAWN_ROWS", 100)
    model = convex([MaxAbsScaler()], tol=0.5).fit(cut(X, 120), y)
    assert model.mappings_.fitted_[0].n_samples_seen_ == 100


def test_the_fit_leaves_nothing_on_the_cluster_or_of_dask_in_the_model(client, tmp_path):
    X, y = counts()
    gc.collect()
    before = set(client.cluster.scheduler.tasks)
    model = monotone().fit(cut(X, 120), y)
    deadline = time.monotonic() + 30
    while set(client.cluster.scheduler.tasks) - before and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not set(client.cluster.scheduler.tasks) - before

    mmlit.save(model, tmp_path / "model.npz")
    assert_array_equal(mmlit.load(tmp_path / "model.npz").decision_function(X), model.decision_function(X))
    assert b"dask" not in pickle.dumps(model)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model", [monotone(), GreedyMappingSVC(C=1.0), ConvexMappingSVC(C=1.0), KernelMixtureSVC(C=1.0)], ids=type
)
def test_predictions_are_lazy_and_equal(model, n_classes):
    X, y = counts(n_classes)
    model = clone(model).fit(X, y)
    methods = ["predict", "decision_function", "transform", "predict_proba", "predict_log_proba"]
    methods = [getattr(model, name) for name in methods if hasattr(model, name)]
    lazy = [method(cut(X, columns=7)) for method in methods]
    for method, promised, result in zip(methods, lazy, dask.compute(*lazy), strict=True):
        assert isinstance(promised, da.Array) and promised.chunks[0] == RAGGED
        assert (promised.shape, promised.dtype) == (result.shape, result.dtype)
        (assert_allclose if result.dtype == float else assert_array_equal)(result, method(X))


@pytest.fixture(scope="module")
def fitted():
    return GreedyMappingSVC(C=1.0).fit(*counts())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_transform_keeps_the_kind_of_block(fitted, layout):
    X, _ = counts()
    result = fitted.transform(LAYOUTS[layout](X)).compute()
    assert sp.issparse(result) == ("sparse" in layout)
    assert_allclose(sp.csr_array(result).toarray(), fitted.transform(X))


def test_a_later_fit_does_not_change_a_lazy_result(fitted):
    X, y = counts()
    model = clone(fitted).fit(X, y)
    lazy = model.predict(cut(X))
    model.fit(X, y[::-1])
    assert_array_equal(lazy.compute(), fitted.predict(X))


def untouchable(n_columns=D):
    """An array that cannot be computed."""
    return da.from_delayed(dask.delayed(divmod)(1, 0), (N, n_columns), float)


@pytest.mark.parametrize(
    "fit",
    [
        GreedyMappingSVC(C=1.0).fit,
        KernelMixtureSVC(C=1.0).fit,
        ConvexMappingSVC(C=1.0).fit,
        ConvexMappingSVC(C=1.0, solver="sdp").fit,
        make_problem,
    ],
)
def test_other_solvers_refuse_without_computing(fit):
    with pytest.raises(TypeError, match='MonotoneSVR and ConvexMappingSVC\\(solver="extragradient"\\)'):
        fit(untouchable(), counts()[1])


def test_mistakes_in_prediction_show_before_computing(fitted):
    assert fitted.predict(untouchable()).shape == (N,)
    with pytest.raises(ValueError, match=f"X has 3 features.*expecting {D}"):
        fitted.predict(untouchable(3))
    with pytest.raises(ValueError, match="two dimensions"):
        fitted.predict(untouchable()[0])
    with pytest.raises(NotFittedError):
        monotone().predict(untouchable())
    with pytest.raises(ValueError, match="pandas output would gather"):
        clone(fitted).set_output(transform="pandas").fit(*counts()).transform(untouchable())


def test_other_collections_are_told_how_to_convert(fitted):
    for method in (fitted.predict, partial(monotone().fit, y=[0, 1])):
        with pytest.raises(TypeError, match=r"only Dask arrays.*to_dask_array\(\)"):
            method(dask.delayed(pd.DataFrame)({"a": [1, 2]}))


def test_a_dask_data_frame_works_once_converted(fitted):
    dd = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    X, _ = counts()
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=3)
    with pytest.raises(TypeError, match="DataFrame, but only Dask arrays"):
        fitted.predict(frame)
    assert_array_equal(fitted.predict(frame.to_dask_array()).compute(), fitted.predict(X))


def test_errors_name_the_row_of_the_whole_array(fitted):
    X, y = counts()
    X[200, 9], model = np.inf, monotone()
    for array in (cut(X, columns=7), unknown_sizes(X)):
        with pytest.raises(ValueError, match="infinity at row 200, column 9"):
            model.fit(array, y)
    assert not hasattr(model, "n_features_in_")
    with pytest.raises(ValueError, match="infinity at row 200, column 9"):
        fitted.predict(cut(X)).compute()
    with pytest.raises(ValueError, match="infinity at row 50 of block 2, column 9"):
        fitted.predict(unknown_sizes(X)).compute()
    X[200, 9] = 1e60
    with pytest.raises(ValueError, match="power 2 contains .* at row 200, column 9"):
        convex(Powers([2])).fit(cut(X), y, np.arange(N) % 2 == 0)


def test_wrong_shapes_are_named():
    X, y = counts()
    with pytest.raises(ValueError, match=f"X has {N} rows but y has {N - 1} labels"):
        monotone().fit(unknown_sizes(X), y[1:])
    with pytest.raises(ValueError, match="0 sample"):
        monotone().fit(cut(X)[:0], y[:0])
    with pytest.raises(ValueError, match=rf"same number of columns, but have \[3, {D}\]"):
        monotone().fit(da.vstack([cut(X), da.from_delayed(dask.delayed(X[:, :3]), X.shape, float)]), [*y, *y])


def test_without_a_cluster_the_fit_works_and_warns():
    X, y = counts()
    with dask.config.set(scheduler="sync"), pytest.warns(UserWarning, match="will hold all of X"):
        there = monotone().fit(cut(X), y)
    assert_same_scores(there, monotone().fit(X, y), X)


def test_cross_validation_under_joblibs_dask_backend():
    X, y = counts()
    with joblib.parallel_config(backend="dask"):
        there = cross_val_score(monotone(), X, y, cv=2, n_jobs=-1)
    assert_array_equal(there, cross_val_score(monotone(), X, y, cv=2))


@pytest.mark.parametrize(("make", "operator"), [(monotone, BlockDesign), (convex, BlockBasis)])
def test_a_killed_worker_costs_time_not_correctness(client, monkeypatch, make, operator):
    client.wait_for_workers(2)
    X, y = counts()
    calls, killed, adjoint = [], [], operator.adjoint

    def kill_at_second_product(self, *args):
        calls.append(None)
        if len(calls) == 2:
            holder = next(iter(client.cluster.scheduler.tasks[self.rows.parts[0].key].who_has)).address
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], 9)
        return adjoint(self, *args)

    monkeypatch.setattr(operator, "adjoint", kill_at_second_product)
    there, here = make().fit(cut(X, 80), y), make().fit(X, y)
    assert len(calls) > 2 and killed[0] not in client.run(os.getpid).values()
    assert_same_scores(there, here, X)
