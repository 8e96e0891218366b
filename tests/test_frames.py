"""Raw data frames, covariates, directions and a curve on the target."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from mmlit import MonotoneSVC, MonotoneSVR, MultiTaskSVC, evaluate, load, save
from mmlit.plot import plot_curve, plot_effects, plot_features

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def svr(**params):
    return MonotoneSVR(random_state=0, **params)


def flats(n=900):
    rng = np.random.default_rng(0)
    town, days = rng.integers(4, size=n), rng.integers(2000, size=n)
    X = pd.DataFrame(
        {
            "area": rng.lognormal(4, 0.4, n),
            "town": np.array(["b", "a", None, "é"])[town],
            "grade": pd.Categorical(rng.integers(3, size=n)),
            "lift": pd.array(rng.choice([True, False, None], n), "boolean"),
            "sold": pd.Timestamp("2015-01-01", tz="Europe/Paris") + pd.to_timedelta(days, unit="D"),
            "wait": pd.to_timedelta(rng.exponential(30, n), unit="D").where(rng.random(n) < 0.9),
        }
    )
    y = 2 * np.log(X.area) + np.array([0, 2, -1, 1])[town] + (X.grade == 1) + days / 1000
    return X, y.to_numpy() + rng.normal(0, 0.3, n)


X, Y = flats()


@pytest.fixture(scope="module", params=["linear", "learn"])
def model(request):
    return svr(kernel=request.param, target_curve="identity").fit(X[:400], Y[:400])


def test_a_raw_frame_does_as_well_as_encoding_by_hand(model):
    plain = X.assign(
        sold=X.sold.astype("int64"), wait=X.wait.dt.days, town=X.town.fillna("?"), lift=X.lift.astype(float)
    )
    encoder = make_column_transformer((OneHotEncoder(), ["town", "grade"]), remainder="passthrough")
    peer = make_pipeline(encoder, clone(model)).fit(plain[:400], Y[:400])
    assert model.score(X[400:], Y[400:]) > max(0.93, peer.score(plain[400:], Y[400:]) - 0.005)


def test_a_frame_model_explains_freezes_saves_and_plots(model, tmp_path):
    table = model.explain(X[:9])
    assert list(table.columns[:6]) == list(X.columns)
    assert_allclose(table.sum(axis=1), model.predict(X[:9]))
    assert "town=(missing)" in model.get_feature_names_out() and model.transform(X).shape == (900, 30)
    assert model.freeze().fit(X[400:], Y[400:]).score(X[:400], Y[:400]) > 0.93
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))
    panel = plot_effects(model, X, features=["town", "sold"])[0]
    assert [label.get_text() for label in panel.get_xticklabels()] == ["a", "b", "é", "(missing)"]
    assert plot_curve(model, X).lines and plot_features(model, X).patches


def test_the_same_values_in_other_types_give_the_same_predictions(model):
    other = X.assign(
        grade=X.grade.astype(float),
        town=X.town.astype("category"),
        sold=X.sold.dt.tz_convert("UTC").dt.as_unit("s"),
    )
    assert_array_equal(model.predict(other), model.predict(X))
    assert_allclose(model.predict(X.astype({"grade": str}).iloc[[7]]), model.predict(X)[7], rtol=1e-6)


def test_polars_gives_the_same_model():
    pl = pytest.importorskip("polars")
    frame = pl.from_pandas(X.astype({"grade": str}).astype({"grade": "category"}))
    assert_allclose(svr().fit(frame, Y).predict(frame), svr().fit(X, Y).predict(X), atol=1e-3)


def test_an_unseen_level_lies_among_the_known_and_a_whole_column_of_them_is_named(model):
    known = [model.predict(X[:1].assign(town=town))[0] for town in ("a", None)]
    assert known[1] < model.predict(X[:1].assign(town="new"))[0] < known[0]
    with pytest.warns(UserWarning, match=r"unseen.*\['town'\]"):
        model.predict(X.assign(town=X.town.fillna("c") + "2"))


def test_ten_thousand_levels_stay_sparse():
    rng = np.random.default_rng(0)
    level, effects = np.arange(60_000) % 10_000, rng.normal(size=10_000)  # five training rows each
    frame = pd.DataFrame({"shop": pd.Categorical(level), "x": rng.random(60_000)})
    tracemalloc.start()
    fitted = svr(cv=3).fit(frame[:50_000], effects[level[:50_000]] + rng.normal(0, 0.1, 50_000))
    assert sp.issparse(fitted.transform(frame)) and tracemalloc.get_traced_memory()[1] < 3e8
    tracemalloc.stop()
    assert fitted.score(frame[50_000:], effects) > 0.7


def test_an_id_changes_nothing_and_the_schema_says_so():
    ids = {"name": [f"p{i}" for i in range(900)], "flat_id": Y.argsort().argsort()}
    fitted = svr(kernel="linear").fit(X.assign(**ids), Y)
    assert not fitted.explain(X.assign(name="p1", flat_id="new"))[list(ids)].any(axis=None)
    assert str(fitted.schema_).splitlines()[-4:] == [
        "sold     dates, with weekday and month",
        "wait     durations",
        "name     unused: no value is common enough",
        "flat_id  unused: an id",
    ]


@pytest.mark.parametrize(
    ("name", "params"), [("lipid", {}), ("id", {"covariates": ["id"]}), ("id", {"monotonic_cst": {"id": 1}})]
)
def test_a_quantity_or_a_column_with_a_role_is_no_id(name, params):
    frame = pd.DataFrame({name: np.arange(100)})
    assert svr(kernel="linear", **params).fit(frame, frame[name]).score(frame, frame[name]) > 0.95


def test_text_gives_the_model_of_its_values_and_its_parsers_are_saved(tmp_path):
    plain = pd.DataFrame(
        {"rent": (30 * X.area).round(2), "sold": X.sold.dt.tz_localize(None).dt.normalize(), "town": X.town}
    )
    text = plain.assign(rent=plain.rent.map("US${:,.2f}".format), sold=plain.sold.dt.strftime("%d/%m/%Y"))
    save(svr(kernel="linear").fit(text, Y), tmp_path / "model")
    fitted, expected = load(tmp_path / "model"), svr(kernel="linear").fit(plain, Y).predict(plain)
    records = text.assign(town=text.town.str.upper().fillna("")).iloc[:, ::-1].to_dict("records")
    for rows in (text, plain, plain.astype(str), records):
        assert_allclose(fitted.predict(rows), expected)
    with pytest.raises(ValueError, match="'rent' held numbers like 'US"):
        fitted.predict(text.assign(rent="€5"))


def days(n=700):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"on": pd.date_range("2020-01-01", periods=n), "x": rng.random(n)})
    y = 2 * (frame.on.dt.weekday > 4) * (1 + frame.x) + 2 * (frame.on.dt.month == 7)
    frame.loc[::50, "on"] = pd.NaT
    return frame, y + rng.normal(0, 0.1, n)


@pytest.mark.parametrize("kernel", ["linear", "learn", "auto"])
def test_a_date_gives_its_weekday_and_month_and_stays_one_column(kernel):
    frame, y = days()
    fitted = svr(kernel=kernel, target_curve="identity").fit(frame[::2], y[::2])
    assert fitted.score(frame[1::2], y[1::2]) > 0.85
    table = fitted.explain(frame[:60], background=frame[::3])
    assert list(table.columns) == ["on", "x", "(intercept)"]
    assert_allclose(table.sum(axis=1), fitted.predict(frame[:60]), atol=1e-6)
    assert fitted.strongest_interactions().shape[0] == (kernel != "linear")
    assert fitted.strongest_features().feature.str.startswith("on").any()
    moved = fitted.predict(frame.assign(x=0.95)) - fitted.predict(frame.assign(x=0.05))
    assert np.ptp(moved) < 1e-6 if kernel == "linear" else np.ptp(moved) > 1
    if kernel != "linear":  # a date's Shapley value is what it adds, on average, to the score of one x
        alone = fitted.explain(frame[1:8].assign(x=0.5), background=frame[::3].assign(x=0.5))
        assert_allclose(alone.x, 0, atol=1e-4)


def test_a_direction_on_a_date_holds_from_day_to_day():
    frame, y = days()
    fitted = svr(monotonic_cst={"on": 1}).fit(frame, y)
    assert np.diff(fitted.predict(frame.dropna().assign(x=0.5))).min() > -1e-9


def test_an_empty_column_may_hold_text_later():
    frame = X[["area"]].assign(remark=np.nan)
    fitted = svr(kernel="linear").fit(frame, Y)
    assert_allclose(fitted.predict(frame.assign(remark="late")), fitted.predict(frame))


def test_an_anndata_may_repeat_a_name():
    anndata = pytest.importorskip("anndata")
    with pytest.warns(UserWarning, match="not unique"):
        data = anndata.AnnData(np.c_[X.area, Y, Y**2], var=pd.DataFrame(index=list("aab")))
    fitted = svr(kernel="linear").fit(data, Y)
    assert fitted.score(data, Y) > 0.9
    data.var.index = list("aba")
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(data)


def test_evaluate_decides_on_all_rows():
    rare = X[:200].assign(note=[None] * 199 + ["see file"], on=["01/02/2020"] * 199 + ["01/13/2020"])
    assert evaluate(svr(kernel="linear"), rare, Y[:200], cv=2, baselines=False).scores.value.notna().all()


def test_lists_and_reordered_numbered_columns_are_refused():
    with pytest.raises(ValueError, match="'tags' holds lists"):
        svr().fit(X.assign(tags=[["a"]] * 900), Y)
    numbered = pd.DataFrame({101: X.area, 205: Y})
    with pytest.raises(ValueError, match="order of training"):
        svr(kernel="linear").fit(numbered, Y).predict(numbered[[205, 101]])


@pytest.mark.parametrize("word", ["unknown", "<5"])
def test_a_stray_word_among_numbers_is_refused(model, word):
    dirty = X.assign(area=[word, *X.area[1:].astype(str)])
    for method in (lambda: svr().fit(dirty, Y), lambda: model.predict(dirty)):
        with pytest.raises(ValueError, match="column 'area' h.* numbers"):
            method()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (X.iloc[:, ::-1], "same order"),
        (X.assign(sold=2019), "'sold' held dates"),
        (X.assign(area=X.sold), "holds times"),
    ],
)
def test_a_changed_frame_is_refused(model, changed, message):
    with pytest.raises(ValueError, match=message):
        model.predict(changed)


def test_categories_alone_give_their_frequencies():
    rng = np.random.default_rng(0)
    level, p = rng.integers(3, size=3000), np.array([0.2, 0.5, 0.7])
    frame = pd.DataFrame({"dose": np.array(["x", "y", "z"])[level]})
    fitted = MonotoneSVC(random_state=0).fit(frame, rng.random(3000) < p[level])
    assert_allclose(fitted.predict_proba(frame)[:, 1], p[level], atol=0.05)


def test_tasks_with_the_same_kinds_of_column_share_curves():
    assert (
        MultiTaskSVC(svr()).fit([X[:200], X[200:400]], [Y[:200], -Y[200:400]]).score([X, X], [Y, -Y]) > 0.92
    )
    with pytest.raises(ValueError, match="same kinds of column"):
        MultiTaskSVC(svr()).fit([X, X.iloc[:, ::-1]], [Y, Y])


# Covariates


@pytest.mark.parametrize("normalize", [False, True, "rank"])
def test_a_covariate_and_the_measurements_do_not_move_each_other(normalize):
    rng = np.random.default_rng(0)
    data = rng.lognormal(size=(200, 12))
    fitted = svr(normalize=normalize, covariates=[3], row_norm=1).fit(data, np.log(data[:, 3] * data[:, 0]))
    is_covariate = np.arange(12) == 3
    for moved in (is_covariate, ~is_covariate):
        other = fitted.transform(np.where(moved, data[::-1], data))
        assert_allclose(other[:, ~moved], fitted.transform(data)[:, ~moved])
    assert len(fitted.curves_) == 2


def test_normalize_over_several_groups_asks_for_covariates():
    data, groups = np.random.default_rng(0).lognormal(size=(60, 4)), list("aaab")
    with pytest.warns(UserWarning, match="in covariates"):
        svr(normalize=True, feature_groups=groups).fit(data, data[:, 0])
    for covariates in ([], [3]):
        svr(normalize=True, feature_groups=groups, covariates=covariates).fit(data, data[:, 0])


def test_feature_groups_need_no_label_for_a_covariate():
    assert len(svr(feature_groups={"area": "size", "lift": "flag"}).fit(X, Y).curves_) == 4


# Directions


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore:.*(another scale|training range|flat over)")
def test_no_row_breaks_a_direction_whatever_the_data_say(seed):
    rng = np.random.default_rng(seed)
    data = rng.lognormal(size=(120, 6)) * rng.choice(
        [-1, 0, 1, 1, np.nan], (120, 6), p=[0.1, 0.2, 0.3, 0.35, 0.05]
    )
    y, signs = np.tanh(np.nan_to_num(data)) @ rng.normal(size=6), np.r_[1, -1, rng.integers(-1, 2, 2), 0, 0]
    params = [{}, {"normalize": "rank", "covariates": range(4)}, {"feature_groups": "columns"}][seed % 3]
    if seed % 2:
        fitted = svr(monotonic_cst=signs, target_curve="learn", **params).fit(data, np.exp(y / 3))
        scores = fitted.predict
    else:
        scores = MonotoneSVC(monotonic_cst=signs, random_state=0, **params).fit(data, y > 0).decision_function
    rows = rng.standard_cauchy((300, 6)) * (rng.random((300, 6)) < 0.8)
    for d in np.flatnonzero(signs):
        raised = rows + np.outer(rng.lognormal(0, 2, 300), np.arange(6) == d)
        assert (signs[d] * (scores(raised) - scores(rows)) > -1e-9).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotonic_cst": {"town": 1}}, "a category"),
        ({"monotonic_cst": {"area": 2}}, "-1, 0 or 1"),
        ({"monotonic_cst": [1, 0]}, "each of the 6 columns"),
        ({"monotonic_cst": {"size": 1}}, "'size', which is neither"),
        ({"monotonic_cst": {"area": 1}, "normalize": True}, "normalize"),
        ({"monotonic_cst": {"area": 1}, "curve": np.cos}, "may not rise"),
        ({"covariates": [True, False]}, "True, which is neither"),
        ({"covariates": [6]}, "6, which is neither"),
        ({"target_curve": "log"}, "target_curve must be"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        svr(**params).fit(X, Y)


def test_many_classes_have_no_direction():
    with pytest.raises(ValueError, match="more than two classes"):
        MonotoneSVC(monotonic_cst={"area": 1}).fit(X, np.arange(900) % 3)


# The target's curve


@pytest.mark.parametrize(("change", "exponent"), [(np.exp, 0), (np.square, 0.5), (np.abs, 1)])
def test_the_exponent_that_makes_the_target_additive_is_found(change, exponent, tmp_path):
    fitted = svr(target_curve="learn").fit(X[:600], change(Y[:600] - 4))
    assert fitted.target_curve_.exponent == pytest.approx(exponent, abs=0.15)
    assert fitted.predict_interval(X, 0.99).min() > 0
    assert (
        fitted.freeze().fit(X[:600], change(Y[:600] - 4)).target_curve_.exponent
        == fitted.target_curve_.exponent
    )
    save(fitted, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X), fitted.predict(X))
    assert plot_curve(fitted.target_curve_, change(Y - 4)).lines


@pytest.mark.parametrize(
    "y", [Y - 12, np.floor(np.exp(Y - 10)), 0 * Y + 3, 0 * Y], ids=["signed", "counts", "3", "0"]
)
def test_any_target_can_have_a_curve(y):
    plain, curved = (
        svr(target_curve=how).fit(X[:400], y[:400]).predict(X[400:]) for how in ("identity", "learn")
    )
    assert np.std(curved - y[400:]) <= 1.03 * np.std(plain - y[400:]) + 1e-9
    assert y.min() < 0 or curved.min() >= 0


# evaluate


@pytest.mark.parametrize("kernel", ["linear", "learn"])
@pytest.mark.usefixtures("small_forest")
def test_evaluate_takes_a_raw_frame_and_tells_that_the_measurements_add_nothing(kernel):
    noise = X[:200].assign(lift=np.random.default_rng(0).random(200))
    result = evaluate(svr(covariates=["area"], kernel=kernel), noise, Y[:200], cv=2, random_state=0)
    assert (result.scores.xs("r2", level=1).value[:-1] > 0.6).all()
    assert "measurements are not shown to add" in result.verdict
    assert result.features.index.str.startswith("town").any() and "town" not in result.curve.index.levels[0]
    assert "covariates alone" in result._repr_html_()


def test_a_level_is_found_after_a_reader_made_a_number_of_it():
    ward = pd.Series(["01", "1.10", "false", "A", "B", "C", "7", "07"] * 20, dtype="category")
    fitted = svr().fit(ward.to_frame("ward"), 10.0 * ward.cat.codes + np.arange(160) % 3)
    for number, name in [(1, "01"), (1.1, "1.10"), (False, "false"), ("007", "never seen")]:
        assert fitted.predict(pd.DataFrame({"ward": [number]})) == fitted.predict(
            pd.DataFrame({"ward": [name]})
        )


def test_times_from_pyarrow_are_times():
    pytest.importorskip("pyarrow")
    days = pd.to_timedelta(np.arange(100), "D").as_unit("ns")
    plain = (
        pd.DataFrame({"on": pd.Timestamp("2020-01-01") + days, "after": days[::-1]})
        .drop(5)
        .reindex(range(100))
    )
    arrow = plain.astype({"on": "timestamp[ns][pyarrow]", "after": "duration[ns][pyarrow]"})
    y = np.arange(100.0) + np.arange(100) % 7
    assert_allclose(svr().fit(arrow, y).predict(arrow), svr().fit(plain, y).predict(plain))


@pytest.mark.parametrize("params", [{"monotonic_cst": {1: -1}}, {"covariates": [1]}])
def test_a_number_that_is_one_columns_label_and_anothers_place_is_refused(params):
    numbered = pd.DataFrame(np.random.default_rng(0).random((50, 4)))
    with pytest.raises(ValueError, match="could mean either"):
        svr(**params).fit(numbered.drop(columns=0), numbered[0])
