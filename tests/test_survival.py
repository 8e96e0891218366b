"""Censored times and ordered classes."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib import pyplot as plt
from scipy.special import expit
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sksurv.metrics import brier_score, concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator

import mmlit
from mmlit import MonotoneSurvival, MonotoneSVC, plot
from mmlit._cli import main
from mmlit._outcomes.censored import censored_brier, censored_outcome, concordance, kaplan_meier

STAGES = ["none", "mild", "severe", "fatal"]


def cohort(n, seed=0):
    """A frame, outcomes whose follow-up is set by a column, and the true rates."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"marker": rng.lognormal(size=n), "year": rng.uniform(0, 10, n), "site": rng.choice(list("abc"), n)}
    )
    rate = 0.15 * X.marker**0.7 * np.where(X.site == "a", 1.5, 1)
    true, end = rng.exponential(1 / rate), 11 - X.year
    return X, pd.DataFrame({"event": true <= end, "time": np.minimum(true, end)}), rate.to_numpy()


def staged(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    stage = np.digitize(2 * X.a - X.b + rng.logistic(size=n), [-2, 0, 2])
    return X, pd.Series(pd.Categorical.from_codes(stage, STAGES, ordered=True))


@pytest.fixture(scope="module")
def fitted():
    X, y, _ = cohort(300)
    return MonotoneSurvival(random_state=0).fit(X, y), X, y


def test_scores_agree_with_scikit_survival():
    X, y, rate = cohort(300)
    y = censored_outcome(y)
    event, time = y["event"], y["time"]
    survival = np.exp(-4 * rate)
    assert censored_brier(event, time, survival, 4) == pytest.approx(brier_score(y, y, survival, 4)[1][0])
    time, risk = np.ceil(time), rate.round(1)  # ties of both kinds
    assert concordance(event, time, risk) == pytest.approx(concordance_index_censored(event, time, risk)[0])
    assert np.allclose(kaplan_meier(event, time), kaplan_meier_estimator(event, time))
    copies = 1 + np.arange(300) % 3
    repeated = (np.repeat(v, copies) for v in (event, time, risk))
    assert concordance(event, time, risk, copies) == pytest.approx(concordance(*repeated))


def test_risks_are_calibrated_where_a_column_sets_the_follow_up():
    X, y, rate = cohort(4000)
    error = MonotoneSurvival(random_state=0).fit(X, y).predict_survival(X, [2, 5]) - np.exp(
        -np.outer(rate, [2, 5])
    )
    assert np.abs(pd.DataFrame(error).groupby([X.year > 5, X.marker > 1]).mean()).max().max() < 0.05


def test_survival_falls_and_stops_with_the_follow_up(fitted):
    model, X, y = fitted
    survival = model.predict_survival(X, np.linspace(0, y.time.max(), 30))
    assert np.allclose(survival[:, 0], 1, atol=1e-4) and (np.diff(survival) <= 1e-12).all()
    assert model.score(X, y) > 0.6
    for time in (-1, y.time.max() + 0.01, np.nan):
        with pytest.raises(ValueError, match="within the follow-up"):
            model.predict_survival(X, [time])


def test_it_explains_saves_freezes_and_plots(fitted, tmp_path):
    model, X, y = fitted
    assert np.allclose(model.explain(X, background=X).sum(axis=1), model.predict(X))
    assert model.strongest_features(1).set_index("class").feature["higher"] == "marker"
    mmlit.save(model, tmp_path / "m")
    assert np.array_equal(mmlit.load(tmp_path / "m").predict_survival(X, 3), model.predict_survival(X, 3))
    assert np.corrcoef(model.freeze().fit(X, y).predict(X), model.predict(X))[0, 1] > 0.95
    for draw in (plot.plot_effects, plot.plot_features, plot.plot_explanation, plot.plot_curve):
        assert draw(model, X) is not None
    plt.close("all")


def test_it_takes_what_the_regressor_takes():
    X, y, _ = cohort(200)
    gappy = X.assign(marker=X.marker.mask(X.index % 9 == 0))
    model = MonotoneSurvival(kernel="learn", cv=StratifiedGroupKFold(3), random_state=0)
    assert model.fit(gappy, y, 1 + X.index % 2, groups=X.index // 2).score(gappy, y) > 0.6
    held = MonotoneSurvival(monotonic_cst={"marker": 1}, random_state=0).fit(X, y)
    risks = held.predict(X.assign(year=5.0, site="a").sort_values("marker"))
    assert (np.diff(risks) >= -1e-9).all() and risks[-1] > risks[0]
    counts = sp.csr_array(np.random.default_rng(0).poisson(np.outer(X.marker, [9, 0, 0, 0]) + [0, 9, 1, 0.3]))
    outcome = np.rec.fromarrays([y.event, y.time], names="Status,Days")
    assert cross_val_score(MonotoneSurvival(random_state=0), counts, outcome, cv=2).min() > 0.55


@pytest.mark.filterwarnings("ignore:There is no Dask client")
def test_dask_gives_the_same_probabilities():
    da = pytest.importorskip("dask.array")
    X, y, _ = cohort(200)
    X = X[["marker", "year"]].to_numpy()
    lazy = da.from_array(X, chunks=(70, 2))
    model = MonotoneSurvival(kernel="linear", random_state=0).fit(lazy, y)
    assert np.allclose(model.predict_survival(lazy, [1, 3]).compute(), model.predict_survival(X, [1, 3]))
    assert model.score(lazy, y) > 0.6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y.assign(event=False), "no event"),
        (lambda y: y.assign(event=y.event + 1), "event == 2"),
        (lambda y: y.assign(event=y.event.astype("boolean").mask(y.index == 2)), "must be 1 or True"),
        (lambda y: y.assign(time=y.time - 1), "negative"),
        (lambda y: y.assign(time=y.time.mask(y.index == 3)), "row 3"),
        (lambda y: y.time, "event and time"),
        (lambda y: y[1:], "inconsistent"),
    ],
)
def test_bad_outcomes_are_refused(change, message):
    X, y, _ = cohort(40)
    with pytest.raises(ValueError, match=message):
        MonotoneSurvival().fit(X, change(y))


def test_the_outcome_is_no_feature_and_suits_no_other_estimator():
    X, y, _ = cohort(60)
    for name, column in {"time": 365.25 * y.time, "event": ~y.event}.items():
        with pytest.raises(ValueError, match=f"'leak' of X is the outcome's {name}"):
            MonotoneSurvival().fit(X.assign(leak=column), y)
    for other in (MonotoneSVC(), mmlit.MonotoneSVR(), mmlit.GreedyMappingSVC()):
        for outcome in (y, censored_outcome(y)):
            with pytest.raises(ValueError, match="need MonotoneSurvival"):
                other.fit(X[["marker", "year"]], outcome)


def test_ordered_classes_share_one_score(tmp_path):
    X, y = staged(1500)
    model = MonotoneSVC(random_state=0).fit(X, y)
    assert model.is_ordered_ and model.pos_label_ == "fatal" and list(model.classes_) == sorted(STAGES)
    cumulative = pd.DataFrame(model.predict_proba(X), columns=model.classes_)[STAGES].cumsum(axis=1)
    truth = expit(np.array([-2, 0, 2, np.inf]) - (2 * X.a - X.b).to_numpy()[:, None])
    assert np.abs(cumulative - truth).to_numpy().mean() < 0.04
    assert set(model.strongest_features(1)["class"]) >= {"lower", "higher"}
    mmlit.save(model, tmp_path / "m")
    named = MonotoneSVC(class_order=STAGES, random_state=0).fit(X, y.astype(str))
    assert np.array_equal(mmlit.load(tmp_path / "m").predict_proba(X), named.predict_proba(X))
    for draw in (plot.plot_effects, plot.plot_features, plot.plot_explanation):
        assert draw(model, X) is not None
    plt.close("all")


def test_a_false_order_is_dropped():
    X, y = staged(300)
    model = MonotoneSVC(class_order=["mild", "fatal", "none", "severe"], random_state=0).fit(X, y.astype(str))
    assert not model.is_ordered_
    assert np.array_equal(
        model.predict_proba(X), MonotoneSVC(random_state=0).fit(X, y.astype(str)).predict_proba(X)
    )
    with pytest.raises(ValueError, match="class_order must list each"):
        MonotoneSVC(class_order=STAGES[1:]).fit(X, y)
    with pytest.raises(ValueError, match="Ordered classes need"):
        MonotoneSVC(class_order=STAGES, temperature=1).fit(X, y)
    assert model.freeze().fit(X, y).score(X, y) > 0.4


@pytest.mark.parametrize(("about", "sign"), [(None, 1), ("none", -1)])
def test_directions_hold_for_every_stage(about, sign):
    X, y = staged(200)
    model = MonotoneSVC(monotonic_cst={"a": sign}, pos_label=about, random_state=0).fit(X, y)
    line = (0 * X).assign(a=np.sort(X.a))
    at_most = pd.DataFrame(model.predict_proba(line), columns=model.classes_)[STAGES].cumsum(axis=1)
    assert (at_most.diff()[1:] <= 1e-9).all().all() and at_most.none.iloc[0] > 0.5


def test_the_command_line_takes_times_and_stages(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y, _ = cohort(120)
    X.assign(died=y.event.astype(int), years=y.time).to_csv("times.csv", index=False)
    assert main("fit times.csv --time years --event died -o model --folds 0".split()) == 0
    model = mmlit.load("model")
    assert set(model.feature_names_in_) == set(X)
    assert main("predict model times.csv --at 2 -o out.csv".split()) == 0
    assert np.allclose(pd.read_csv("out.csv").survival_2, model.predict_survival(X, 2)[:, 0])
    assert main("fit times.csv --time years -o model".split()) == 1
    assert "go together" in capsys.readouterr().err
    X, y = staged(120)
    X.assign(stage=y).to_csv("stages.csv", index=False)
    assert (
        main(f"fit stages.csv --label stage --class-order {','.join(STAGES)} -o model --folds 0".split()) == 0
    )
    assert mmlit.load("model").class_order_ == STAGES
