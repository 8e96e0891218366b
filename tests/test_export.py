"""Exported models, scored by code that shares nothing with mmlit."""

import csv

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import mmlit
from mmlit import MonotoneSVC, MonotoneSVR
from mmlit._cli import main
from mmlit._export.graph import Graph, Tensor, weekday_and_month


def make_table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n),
            "balance": rng.normal(0, 900, n).round() * (rng.random(n) < 0.8),
            "=town": rng.choice(["north", "=1+1", "007", None], n),
            "grade": pd.Categorical(rng.choice(list("abc"), n), list("abc"), ordered=True),
            "seen": pd.Timestamp("1999-06-01") + pd.to_timedelta(rng.integers(30_000, size=n), unit="h"),
            "fee": [f"${fee}" for fee in rng.integers(1, 500, n)],
            "constant": 3.0,
        }
    )
    f = np.cos(X["age"] / 10) + X["balance"] / 900 + (X["=town"] == "007") + X["grade"].cat.codes / 2
    f += (X["seen"].dt.weekday > 4) + X["seen"].dt.month / 12
    for name in ["age", "seen", "grade"]:
        X[name] = X[name].mask(rng.random(n) < 0.1)
    return X, f.to_numpy() + rng.normal(0, 0.4, n)


X, F = make_table(400, 0)
NEW = make_table(200, 1)[0]
NEW.loc[:5, "=town"] = "unseen"
NEW.loc[3:8, "age"] = [-5, 0, 1e6, 19.99, 80.01, 200]
NEW.loc[9:11, "balance"] = [np.nan, -1e9, 1e9]
NEW.loc[12:14, "seen"] = pd.to_datetime(["1900-03-01", "1969-12-31", "2100-02-28"])
THIRDS = np.array(["low", "mid", "high"])[np.digitize(F, np.quantile(F, [1 / 3, 2 / 3]))]
COUNTS = np.random.default_rng(0).poisson(1 + 3 * np.eye(3, 8)[np.arange(90) % 3]) * 1.0


def as_numbers(frame):
    """Dates as days and amounts as numbers, which is how both exports take them."""
    days = (frame["seen"] - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return frame.assign(seen=days, fee=frame["fee"].str[1:].astype(float))


def totals(card, frame):
    if "seen" in frame:
        dates = frame["seen"].dt
        calendar = {"seen (weekday)": dates.strftime("%a"), "seen (month)": dates.strftime("%b")}
        frame = as_numbers(frame).assign(**calendar)
    total = np.full(len(frame), card["points"].iloc[0])
    for name, rows in card[~card["kind"].isin(["intercept", "link", "cut"])].groupby("column"):
        x = frame[name]
        fixed = dict(zip(rows["kind"], rows["points"], strict=True))
        knots, levels = (rows[rows["kind"] == kind] for kind in ["knot", "level"])
        if len(knots):
            points = np.interp(x, knots["value"].astype(float), knots["points"])
        else:
            known = dict(zip(levels["value"], levels["points"], strict=True))
            points = [known.get(value, fixed["other"]) for value in x]
        total += np.where(x.isna(), fixed.get("missing", 0), points)
    return total


def through_csv(model, folder, *options):
    mmlit.save(model, folder / "model.mmlit")
    assert main(["export", str(folder / "model.mmlit"), "-o", str(folder / "card.csv"), *options]) == 0
    card = pd.read_csv(folder / "card.csv", dtype={"value": str}, keep_default_na=False)
    return card.assign(**{name: card[name].str.removeprefix("'") for name in ["column", "value"]})


@pytest.fixture(scope="module")
def constrained():
    signs = {"balance": 1, "grade": 1}
    return MonotoneSVC(monotonic_cst=signs, pos_label="bad", random_state=0).fit(
        X, np.where(F > 1.5, "bad", "ok")
    )


pytestmark = pytest.mark.filterwarnings("ignore:.*the results may be wrong")


def test_the_card_gives_the_probability_of_the_positive_class(constrained, tmp_path):
    card = through_csv(constrained, tmp_path)
    assert card["value"][0] == "P(bad) = 1 / (1 + exp(-total))"
    np.testing.assert_allclose(expit(totals(card, NEW)), constrained.predict_proba(NEW)[:, 0], atol=1e-9)
    with open(tmp_path / "card.csv") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]
    assert through_csv(constrained, tmp_path).equals(card)  # its own file may be replaced


def test_the_card_has_no_idle_knot_and_names_idle_columns(constrained):
    card = mmlit.scorecard(constrained)
    assert "constant" in card.attrs["no_effect"] and "age" not in card.attrs["no_effect"]
    knots = card.query("column == 'balance' and kind == 'knot'")
    slopes = np.diff(knots["points"]) / np.diff(knots["value"].astype(float))
    assert np.abs(np.diff(slopes, prepend=0, append=0)).min() > 1e-14


@pytest.mark.parametrize("tolerance", [0.3, 3, 1000])
def test_a_short_card_is_within_what_it_states(constrained, tolerance):
    card = mmlit.scorecard(constrained, tolerance=tolerance)
    assert len(card) < len(mmlit.scorecard(constrained))
    error = np.abs(totals(card, NEW) + constrained.decision_function(NEW)).max()
    assert 0 < error <= card.attrs["max_error"] <= tolerance
    assert (np.diff(card.query("column == 'balance' and kind == 'knot'")["points"]) >= -1e-9).all()


def test_each_class_has_a_total(tmp_path):
    model = MonotoneSVC(kernel="linear", random_state=0).fit(X, THIRDS)
    logits = [totals(own, NEW) for _, own in through_csv(model, tmp_path).groupby("class")]
    np.testing.assert_allclose(softmax(logits, axis=0).T, model.predict_proba(NEW), atol=1e-9)


@pytest.mark.parametrize("y", [np.exp(F), F, np.maximum(F, 0)], ids=["positive", "signed", "zeros"])
def test_the_link_rows_give_a_regression(y, tmp_path):
    model = MonotoneSVR(kernel="linear", random_state=0).fit(X, y)
    card = through_csv(model, tmp_path)
    link = card[card["kind"] == "link"]
    found = np.interp(totals(card, NEW), link["points"], link["value"].astype(float))
    np.testing.assert_allclose(found, model.predict(NEW), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("kind", [mmlit.GreedyMappingSVC, mmlit.ConvexMappingSVC])
def test_the_papers_estimators_have_cards(kind):
    frame = pd.DataFrame(COUNTS * [1, 1, 1, 1, 1, 1, 1, 1e4]).add_prefix("x")
    model = kind(C=1).fit(frame, np.arange(90) % 3 == 0)
    new = frame * 1.3 - 1
    np.testing.assert_allclose(totals(mmlit.scorecard(model), new), model.decision_function(new), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"kernel": "learn"}, 'kernel="linear"'),
        ({"normalize": True}, "normalize=False"),
        ({"row_norm": 1}, "row_norm=0"),
        ({"curve": 0.5}, 'curve="learn"'),
    ],
)
def test_a_model_that_is_not_additive_is_refused(options, remedy):
    model = MonotoneSVC(**{"kernel": "linear", "normalize": False, "row_norm": 0} | options, random_state=0)
    model.fit(COUNTS, (COUNTS[:, 0] > 1) ^ (COUNTS[:, 1] > 1))
    with pytest.raises(ValueError, match=f"with {remedy}\\.$"):
        mmlit.scorecard(model)


def test_bad_arguments_are_refused(constrained):
    with pytest.raises(ValueError, match="tolerance"):
        mmlit.scorecard(constrained, tolerance=-1)
    with pytest.raises(ValueError, match="not fitted"):
        mmlit.scorecard(MonotoneSVC())
    with pytest.raises(TypeError, match="estimators_"):
        mmlit.scorecard(mmlit.MultiTaskSVC(MonotoneSVC()))


def run_onnx(model, rows, folder):
    onnx = pytest.importorskip("onnx")
    runtime = pytest.importorskip("onnxruntime")
    mmlit.to_onnx(model, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = runtime.InferenceSession(folder / "model.onnx")
    feed = {"X": rows}
    if isinstance(rows, pd.DataFrame):
        feed = {}
        for name, column in (as_numbers(rows) if "seen" in rows else rows).items():
            is_number = column.dtype.kind == "f"
            cells = column if is_number else column.astype(object).where(column.notna(), "")
            feed[name] = cells.to_numpy()[:, None]
    return dict(zip([own.name for own in session.get_outputs()], session.run(None, feed), strict=True))


def assert_same_classes(model, rows, folder):
    found = run_onnx(model, rows, folder)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(found["probabilities"], model.predict_proba(rows), atol=1e-5)
    else:
        np.testing.assert_allclose(found["scores"].squeeze(), model.decision_function(rows), atol=1e-8)
    assert found["label"].tolist() == model.predict(rows).tolist()


def test_onnx_takes_a_raw_table(constrained, tmp_path):
    assert_same_classes(constrained, NEW, tmp_path)
    assert_same_classes(constrained, NEW[:1], tmp_path)


def test_onnx_has_the_kernel_and_ignores_ids(tmp_path):
    crossed = np.where((X["balance"] > 0) ^ (X["=town"] == "north"), THIRDS, "other")
    model = MonotoneSVC(kernel="learn", random_state=0).fit(X.assign(id=[f"p{i}" for i in X.index]), crossed)
    assert model.kernel_weight_ > 0
    assert_same_classes(model, NEW.assign(id="new"), tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize": True, "covariates": [7], "row_norm": 1},
        {"curve": [0.5, 0], "feature_groups": [0, 1] * 4},
    ],
)
def test_onnx_takes_counts_with_gaps_and_empty_rows(options, tmp_path):
    rows = np.where(np.random.default_rng(1).random(COUNTS.shape) < 0.05, np.nan, COUNTS)
    model = MonotoneSVC(**options, random_state=0).fit(rows, np.arange(90) % 3)
    assert_same_classes(model, np.vstack([rows, rows * 3 - 1, np.zeros(8)]), tmp_path)


@pytest.mark.parametrize("y", [np.exp(F), F, np.maximum(F, 0)], ids=["positive", "signed", "zeros"])
def test_onnx_has_the_targets_curve(y, tmp_path):
    model = MonotoneSVR(random_state=0).fit(X, y)
    np.testing.assert_allclose(run_onnx(model, NEW, tmp_path)["prediction"], model.predict(NEW), atol=1e-4)


@pytest.mark.parametrize("kind", [mmlit.GreedyMappingSVC, mmlit.ConvexMappingSVC])
@pytest.mark.parametrize("mappings", [mmlit.Ramps(4), mmlit.Powers((0, 0.5))])
def test_onnx_has_the_papers_estimators(kind, mappings, tmp_path):
    assert_same_classes(kind(mappings, C=1).fit(COUNTS, np.arange(90) % 3), COUNTS * 1.3 - 1, tmp_path)


@pytest.mark.parametrize(
    "model",
    [mmlit.GreedyMappingSVC(), mmlit.ConvexMappingSVC(mmlit.Ramps(3), C=0.1)],
    ids=["greedy", "convex"],
)
def test_both_exports_of_a_papers_estimator_take_a_raw_table(model, tmp_path):
    model.fit(X, F > 1.5)
    assert_same_classes(model, NEW, tmp_path)
    np.testing.assert_allclose(totals(mmlit.scorecard(model), NEW), model.decision_function(NEW), atol=1e-8)


def test_both_exports_have_ordered_classes(tmp_path):
    order = ["low", "mid", "high"]
    model = MonotoneSVC(class_order=order, monotonic_cst={"balance": 1}, random_state=0).fit(X, THIRDS)
    assert_same_classes(model, NEW, tmp_path)
    card = through_csv(model, tmp_path)
    cuts = card[card["kind"] == "cut"]
    assert cuts["value"].tolist() == order[:2] and "exp(total - cut)" in card["value"][0]
    expected = pd.DataFrame(model.predict_proba(NEW), columns=model.classes_)[order].cumsum(axis=1)
    found = expit(cuts["points"].to_numpy() - totals(card, NEW)[:, None])
    np.testing.assert_allclose(found, expected[order[:2]], atol=1e-9)


def test_both_exports_have_survival_curves(tmp_path):
    y = pd.DataFrame({"event": F > 0.5, "time": np.exp(-np.maximum(F, 0.5))})
    model = mmlit.MonotoneSurvival(kernel="linear", random_state=0).fit(X, y)
    found = run_onnx(model, NEW, tmp_path)
    np.testing.assert_allclose(found["prediction"], model.predict(NEW), atol=1e-8)
    np.testing.assert_allclose(found["survival"], model.predict_survival(NEW, found["times"]), atol=1e-6)
    card = through_csv(model, tmp_path)
    cuts = card[card["kind"] == "cut"]
    survival = 1 / (1 + np.exp(totals(card, NEW)[:, None] + cuts["points"].to_numpy()))
    np.testing.assert_allclose(survival, model.predict_survival(NEW, cuts["value"].astype(float)), atol=1e-9)


def test_the_graphs_calendar_is_that_of_pandas():
    runtime = pytest.importorskip("onnxruntime")
    graph = Graph()
    outputs = [graph.port(own.name, np.int64, ["n"]) for own in weekday_and_month(Tensor(graph, "days"))]
    helper = graph.onnx.helper
    whole = helper.make_graph(graph.nodes, "g", [graph.port("days", float, ["n"])], outputs, graph.constants)
    proto = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    days = np.arange(-80_000, 80_000) + 0.75
    found = runtime.InferenceSession(proto.SerializeToString()).run(None, {"days": days})
    dates = pd.to_datetime(days, unit="D")
    np.testing.assert_array_equal(found, [dates.weekday, dates.month - 1])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (MonotoneSVC(normalize="rank"), "rank"),
        (MonotoneSVC(curve=np.log1p), "curve"),
        (mmlit.GreedyMappingSVC([np.sqrt, np.log1p], C=1), "mappings"),
        (MonotoneSVC(), "'label'"),
    ],
)
def test_what_onnx_cannot_hold_is_refused_by_name(model, cause, tmp_path):
    pytest.importorskip("onnx")
    model.fit(pd.DataFrame(COUNTS, columns=["label", *"abcdefg"]), np.arange(90) % 3 == 0)
    with pytest.raises(ValueError, match=cause):
        mmlit.to_onnx(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_the_command_writes_onnx_and_spares_other_files(constrained, tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    monkeypatch.chdir(tmp_path)
    mmlit.save(constrained, "model")
    assert main("export model -o a.onnx".split()) == main("export model -o a.onnx".split()) == 0
    (tmp_path / "data.csv").write_text("a,b\n")
    for refused in ["-o data.csv", "-o a.txt", "-o a.onnx --tolerance 1"]:
        assert main(f"export model {refused}".split()) == 1
    assert (tmp_path / "data.csv").read_text() == "a,b\n"


def test_both_exports_overlook_a_stray_space_as_the_model_does(tmp_path):
    jobs = pd.DataFrame(
        {"job": ["nurse ", "cook", "head of air tests", None, "pilot"] * 18, "x": COUNTS[:, 0]}
    )
    model = MonotoneSVC(kernel="linear", random_state=0).fit(jobs, jobs["job"] == "cook")
    new = pd.DataFrame({"job": ["nurse", "nurse ", "cook ", "clerk", None], "x": 1.0})
    np.testing.assert_allclose(totals(mmlit.scorecard(model), new), model.decision_function(new), atol=1e-9)
    assert_same_classes(
        model, new.assign(job=["NURSE", " Cook", "head of  air tests ", "NA", None]), tmp_path
    )
    assert_same_classes(
        model, new.assign(job=["head of air", "head of air tests too", "", " ", "nurse"]), tmp_path
    )
    assert_same_classes(model, new[4:], tmp_path)


def test_onnx_has_an_additive_table_without_dates(tmp_path):
    plain = ["age", "balance", "=town", "grade", "constant"]
    model = MonotoneSVC(kernel="linear", random_state=0).fit(X[plain], THIRDS)
    assert model.model_.own
    assert_same_classes(model, NEW[plain], tmp_path)
