"""New rows that training did not prepare for, and rows from another lab."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import FOLDER

from mmlit import MonotoneSVC, MonotoneSVR, load

pytestmark = pytest.mark.filterwarnings("error", "ignore:There is no Dask client", "ignore:.*missing.*x0")


def plane(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(50, 10, (n, 6))
    return X, X[:, 0] + X[:, 1] - X[:, 2] + rng.normal(0, 2, n)


def cells(n=1500, d=200, classes=4):
    rng = np.random.default_rng(0)
    y = np.arange(n) % classes
    rates = rng.lognormal(0, 1, d) * np.exp(rng.normal(0, 0.3, (classes, d)))
    return rng.poisson(rates[y] * rng.lognormal(0, 0.3, (n, 1))).astype(float), y


@pytest.mark.parametrize("filler", [0, 7, np.nan])
@pytest.mark.parametrize(
    "params", [{}, {"normalize": True}, {"normalize": "rank"}, {"kernel": "learn"}], ids=str
)
def test_a_column_that_never_varied_changes_nothing(filler, params):
    X, y = plane(100)
    emptied = np.where(np.arange(6) == 5, filler, X)
    model = MonotoneSVR(random_state=0, **params).fit(emptied, y)
    assert_allclose(model.predict(X), model.predict(emptied))


@pytest.mark.parametrize("count", [1, 4])
def test_a_few_missing_values_do_not_decide_where_later_ones_go(count):
    (X, y), (new, expected) = plane(), plane(seed=1)
    X[np.argsort(-X[:, 0])[:count], 0] = new[:, 0] = np.nan
    assert abs(np.mean(MonotoneSVR(random_state=0).fit(X, y).predict(new) - expected)) < 2


def test_a_missing_value_does_not_inflate_the_rest_of_a_normalised_row():
    X = plane()[0] * [5, 1, 1, 1, 1, 1]
    model = MonotoneSVR(normalize=True, curve=1, row_norm=0, random_state=0).fit(X, X[:, 1])
    holed = np.where(np.arange(6) == 0, np.nan, X)
    whole, rest = (model.transform(rows)[:, 1:6].mean() for rows in (X, holed))
    assert rest == pytest.approx(whole, rel=0.03)


@pytest.mark.parametrize("shift", [-70, 70])
def test_a_column_beyond_its_range_is_named_if_it_matters(shift):
    (X, y), (new, _) = plane(), plane(seed=1)
    model = MonotoneSVR(random_state=0).fit(X + 100, y)
    for rows in (new + 100, new + 100 + shift * np.eye(6)[5]):
        model.predict(rows)
    with pytest.warns(UserWarning, match=r"out of range.*\['x1'\]"):
        model.predict(new + 100 + shift * np.eye(6)[1])


def test_a_code_in_the_target_and_times_as_the_target():
    X, y = plane()
    with pytest.warns(UserWarning, match="99999"):
        model = MonotoneSVR(random_state=0).fit(X, np.r_[99999, y[1:]])
    assert model.score(X[1:], y[1:]) > 0.9
    with pytest.raises(ValueError, match="y holds times"):
        MonotoneSVR().fit(X, pd.to_timedelta(y, unit="D"))


def test_numbered_columns_in_another_order_are_noticed():
    X, y = plane()
    frame = pd.DataFrame(X, columns=range(400, 460, 10))
    model = MonotoneSVR(random_state=0).fit(frame, y)
    assert_array_equal(model.predict(frame), model.predict(X))
    with pytest.raises(ValueError, match="labelled 450, but in training it was 400"):
        model.predict(frame.iloc[:, ::-1])


def test_a_sparse_frame_filled_with_nan_keeps_its_missing_values():
    X, y = plane(100)
    X[::3, 0] = np.nan
    model = MonotoneSVR(random_state=0).fit(X, y)
    assert_array_equal(model.predict(pd.DataFrame(X).astype(pd.SparseDtype(float, np.nan))), model.predict(X))


@pytest.mark.filterwarnings("ignore")
def test_the_raw_slot_of_an_anndata_fits():
    X, y = cells(80)
    data = pytest.importorskip("anndata").AnnData(sp.csr_matrix(X))
    data.raw = data
    assert_array_equal(*(MonotoneSVC(random_state=0).fit(own, y).coef_ for own in (data.raw, X)))


def test_the_depth_of_proportions_is_no_drift():
    X, y = cells(300)
    shallow = np.random.default_rng(0).binomial(X.astype(int), 0.5)
    model = MonotoneSVC(random_state=0).fit(X / X.sum(axis=1, keepdims=True), y)
    proportions = shallow / shallow.sum(axis=1, keepdims=True)
    assert_array_equal(model.predict(sp.csr_array(proportions)), model.predict(proportions / 1000))


def test_a_column_that_one_person_fills_is_neither_used_nor_stored():
    X, y = plane(100)
    X[:, 5] = np.where(np.arange(100), np.nan, 98765.43)
    other = np.where(X == 98765.43, 12345.67, X)
    first, second = (MonotoneSVR(kernel="linear", random_state=0).fit(own, y).model_ for own in (X, other))
    assert first.features.steps[0].values[5] == first.feature_sd[5] == first.usual.high[5] == 0
    assert_array_equal(first.curves[5].knots, second.curves[5].knots)


# Drift


@pytest.fixture(scope="module")
def flats():
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=900)
    X = pd.DataFrame({"day": pd.Timestamp("2021") + pd.to_timedelta(days, unit="D"), "idle": rng.random(900)})
    X = X.assign(
        town=rng.choice(["north", "south"], 900), size=np.where(days % 10, rng.normal(50, 9, 900), np.nan)
    )
    y = days / 50 + 4 * (X.town == "north") + X["size"].fillna(50) / 4 + rng.normal(size=900)
    return MonotoneSVR(kernel="linear", target_curve="identity", random_state=0).fit(X[:600], y[:600]), X[
        600:
    ]


@pytest.mark.parametrize(
    ("column", "value", "kind"),
    [("day", pd.NaT, "missing"), ("town", "west", "unseen"), ("size", 500, "out_of_range")],
)
def test_drift_names_the_column_the_kind_and_the_harm(flats, column, value, kind):
    model, X = flats
    changed = X.assign(**{column: value, "idle": np.nan})
    table = model.drift(changed)
    assert (
        table.index[0] == column
        and table.loc[column, kind] == 1 > 10 * table.loc[column, f"{kind}_in_training"]
    )
    with pytest.warns(UserWarning, match=f"1 column.*{column}"):
        moved = np.std(model.predict(changed) - model.predict(X))
    assert table.moves[column] == pytest.approx(moved, rel=0.25) and table.moves["idle"] < moved / 20


def test_ordinary_rows_show_no_drift(flats):
    model, X = flats
    table = model.drift(X)
    assert (
        table.missing["size"]
        == X["size"].isna().mean()
        == pytest.approx(table.missing_in_training["size"], abs=0.05)
    )
    for size in (1, 5, 300):
        for start in range(0, 30, size):
            model.predict(X[start : start + size])  # a warning would be an error


@pytest.mark.parametrize(
    "estimator", [MonotoneSVC(kernel="linear"), MonotoneSVC(kernel="linear", normalize=False)]
)
def test_many_columns_that_change_at_once_are_noticed(estimator):
    X, y = cells(500)
    model = estimator.fit(X[:300], y[:300])
    model.predict(X[300:][y[300:] == 0])
    for changed in (np.log1p(X[300:]), np.where(np.arange(200) % 2, X[300:], np.nan)):
        with pytest.warns(UserWarning, match="results may be wrong"):
            model.predict(changed)


# Ranks


@pytest.mark.parametrize("kind", ["counts", "dense", "missing", "signed and sparse"])
def test_ranks_ignore_any_increasing_change_of_each_row(kind):
    rng = np.random.default_rng(0)
    X, y = cells(300, 40)
    X = (
        X * rng.choice([-1, 1], 40)
        if kind == "signed and sparse"
        else X + (kind == "dense") * rng.random(X.shape)
    )
    X[(kind == "missing") & (rng.random(X.shape) < 0.1)] = np.nan
    model = MonotoneSVC(normalize="rank", random_state=0).fit(sp.csr_array(X), y)
    assert model.score(X, y) > 0.6 and model.transform(sp.csr_array(X)).nnz <= np.count_nonzero(X)
    changes = [
        np.sign(X) * np.abs(X) ** rng.uniform(0.2, 3, (300, 1)),
        np.arcsinh(X * rng.lognormal(0, 3, (300, 1))),
    ]
    for changed in changes + ([] if kind == "signed and sparse" else [np.log((X + 0.5) / 99)]):
        assert_allclose(model.predict_proba(changed), model.predict_proba(X))


def test_dask_gives_the_same_ranks_novelty_and_intervals():
    da = pytest.importorskip("dask.array")
    X, y = cells(200, 30)
    X[:, 5] = 0
    lazy, params = (
        da.from_array(X, chunks=(70, -1)),
        {"normalize": "rank", "covariates": [0], "random_state": 0},
    )
    there, here = (MonotoneSVC(**params).fit(own, y) for own in (lazy, X))
    assert_allclose(there.predict_proba(lazy).compute(), here.predict_proba(X), atol=5e-3)
    assert_allclose(here.novelty(lazy).compute(), here.novelty(X))
    there, here = (
        MonotoneSVR(target_curve="learn", monotonic_cst={0: 1}, **params).fit(own, 1 + X[:, 1])
        for own in (lazy, X)
    )
    assert_allclose(there.predict_interval(lazy).compute(), here.predict_interval(X), rtol=5e-3)


# Novelty


@pytest.mark.parametrize(("classes", "params"), [(3, {}), (5, {}), (4, {"kernel": "learn"}), (4, {"cv": 12})])
def test_novelty_flags_one_familiar_row_in_twenty_and_more_of_a_new_class(classes, params):
    X, y = cells(2400, classes=classes)
    train, new = np.arange(2400) < 600, y == 0
    novelty = MonotoneSVC(random_state=0, **params).fit(X[train & ~new], y[train & ~new]).novelty(X)
    assert 0.02 < np.mean(novelty[~train & ~new] > 0.95) < 0.08
    assert np.mean(novelty[new] > 0.95) > 0.4


def test_without_held_out_rows_novelty_asks_for_a_refit():
    X, y = cells(90, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    frozen = MonotoneSVC(random_state=0).fit(frame, y).freeze().fit(frame, y)
    for model in (frozen, load(FOLDER / "version_2" / "monotone.mmlit")):
        with pytest.raises(ValueError, match="Fit it again"):
            model.novelty(frame[:1])
