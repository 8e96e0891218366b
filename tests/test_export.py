"""Exported models, scored by code that shares nothing with mmlit."""

import csv

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import mmlit
from mmlit import MonotoneSVC, MonotoneSVR
from mmlit._cli import main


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
