"""What the report says of columns, diagnoses, stages and times, and which estimators it takes."""

import re
import warnings
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import cohen_kappa_score, recall_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.svm import SVC

import mmlit
from mmlit import MonotoneSurvival, MonotoneSVC, MonotoneSVR
from mmlit._evaluation import outcomes, scores
from mmlit._outcomes.censored import censored_brier

pytestmark = pytest.mark.usefixtures("small_forest")


def evaluate(*data, **options):
    return mmlit.evaluate(*data, **{"baselines": False, "random_state": 0, "verbose": False} | options)


rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(240, 4)), columns=["up", "down", "age", "idle"])
z = 1.5 * X.up - X.down + rng.logistic(size=240) / 2
y = np.where(z > 0, "CRC", "control")
THREE = np.digitize(z, [-1, 1])
SITE = np.arange(240) % 3


def test_the_features_describe_the_kernel_and_a_category_as_a_whole():
    Z = pd.DataFrame(rng.normal(size=(400, 6)), columns=["up", "hump", "p", "q", "idle", "rest"])
    Z["smoking"] = rng.choice(["never", "former", "current"], 400)
    target = Z.up - Z.hump**2 + 1.5 * np.sign(Z.p * Z.q) + 2.5 * (Z.smoking == "current")
    result = evaluate(MonotoneSVR(kernel="learn"), Z, target, cv=2)
    assert set(result.features.index[:5]) == {"up", "hump", "p", "q", "smoking"}
    assert list(result.features.direction[["up", "hump", "p"]]) == ["rises", "mixed", "mixed"]
    assert re.search("strongest pair is “[pq]” and “[pq]”", result._repr_html_())


def test_a_column_that_is_always_selected_has_the_frequency_one():
    features = evaluate(make_pipeline(SelectKBest(k=2), MonotoneSVC()), X, y, cv=2).features
    assert features.frequency.to_dict() == {"up": 1, "down": 1, "age": 0, "idle": 0}


@pytest.mark.parametrize(
    ("given", "label", "direction"), [(None, "CRC", "rises"), ("control", "control", "falls")]
)
def test_the_report_is_about_the_class_of_interest(given, label, direction):
    result = evaluate(MonotoneSVC(), X, y, cv=2, pos_label=given, threshold=0.3)
    assert result.pos_label == label and result.features.direction["up"] == direction
    called = result.predictions[f"probability_{label}"] >= 0.3
    assert result.scores.value["MonotoneSVC", "sensitivity"] == pytest.approx(
        recall_score(y == label, called)
    )
    assert f"Decision curve for “{label}”" in result._repr_html_() and f"“{label}”" in str(result)


def test_a_cohort_of_cases_has_a_sensitivity_and_a_shifted_one_an_intercept():
    labels = np.where((SITE == 0) | (SITE == 1) & (z > -2), "CRC", y)
    result = evaluate(LogisticRegression().fit(X, y), X, labels, cv="prefit", studies=SITE)
    ours = result.by_study.xs("LogisticRegression", level="method")
    assert {"sensitivity", "brier"} <= set(ours.loc[0].index) and "specificity" not in ours.loc[0].index
    assert ours.low[1, "calibration_intercept"] > 0 > ours.low[2, "calibration_intercept"]
    assert "scores are too good" in result.verdict


def test_the_verdict_names_a_covariate_that_whole_studies_lack():
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        model = MonotoneSVC(covariates=["age"])
        result = evaluate(model, X.assign(age=X.age.where(SITE == 0)), y, studies=SITE, baselines=True)
        assert "160, in 160 samples" in result._repr_html_()
    assert "“age” is missing throughout 2 of the 3 studies" in result.verdict


def test_the_page_quotes_no_cell_and_draws_any_alphabet():
    class Talkative(LogisticRegression):
        def predict(self, X):
            warnings.warn("The column 'age' holds 'Jane Doe'.", stacklevel=1)
            return super().predict(X)

    names = np.array(["北京", "x" * 40 + "1" + "x" * 40, "x" * 40 + "2" + "x" * 40])
    with pytest.warns(UserWarning, match="Jane Doe"):
        result = evaluate(Talkative(), X, y, studies=names[SITE])
    result._notes = ["The column 'age' holds 'Jane Doe'."]
    with warnings.catch_warnings(action="error"):
        page = result._repr_html_()
    assert "Jane" not in page and "&#x27;age&#x27;" in page
    forest = b64decode(re.search('base64,([^"]*)', page)[1]).decode()
    assert "北京" in forest and len(set(re.findall(">(.*), n = 80<", forest))) == 3


def test_ordered_classes_stay_ordered_and_have_their_scores():
    stage = pd.Series(pd.Categorical.from_codes(THREE, ["low", "middle", "high"], ordered=True))
    result = evaluate(MonotoneSVC(monotonic_cst={"up": 1}), X, stage, cv=2)
    guess = stage.cat.categories.get_indexer(result.predictions.predicted)
    ours = result.scores.value["MonotoneSVC"]
    assert ours["weighted_kappa"] == pytest.approx(cohen_kappa_score(THREE, guess, weights="quadratic"))
    assert (
        ours["ranked_probability_score"]
        < 0.6 * result.scores.value["trivial guess", "ranked_probability_score"]
    )
    assert result.pos_label == "high" and list(result.features.direction[:2]) == ["rises", "falls"]
    assert "weighted κ" in result._repr_html_()


@pytest.mark.parametrize("studies", [None, SITE])
def test_censored_times(studies):
    onset, leaving = np.exp(-z), np.random.default_rng(0).exponential(3, 240)
    outcome = pd.DataFrame({"time": np.minimum(onset, leaving), "event": onset < leaving})
    model = MonotoneSurvival(covariates=["age"])
    result = evaluate(model, X, outcome, studies=studies, cv=3, horizon=1, baselines=True)
    ours, table = result.scores.value["MonotoneSurvival"], result.predictions
    assert ours["concordance"] > 0.75 and "measurements add" in result.verdict
    assert (
        list(result.features.direction[:2]) == ["rises", "falls"]
        and "Kaplan–Meier curves" in result._repr_html_()
    )
    if studies is None:
        assert np.ptp(table.observed.groupby(table.fold).sum()) <= 1
        theirs = censored_brier(
            table.observed.values > 0, table.time.values, 1 - table.probability_event.values, 1
        )
        assert ours["brier"] == pytest.approx(theirs) and "concordance" in str(result)
    else:
        assert (result.features_by_study.loc["up"] > 0.3).all()
    with pytest.raises(TypeError, match="needs a MonotoneSurvival"):
        evaluate(MonotoneSVR(), X, outcome)


@pytest.mark.parametrize("options", [{"threshold": 50}, {"horizon": 1}, {"pos_label": "crc"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        evaluate(MonotoneSVC(), X, y, **options)


def simulated(kind, n, rng):
    """The intervals of a fixed model that is too sure of itself, on n new rows."""
    rows, risk = np.arange(n), rng.normal(size=n)
    latent = 1.5 * risk + rng.logistic(size=n)
    cuts = [-1, 1] if kind == "stages" else [0.5]
    p = np.diff(expit(np.subtract(cuts, 2 * risk[:, None])), prepend=0, append=1)
    labels, predicted = np.digitize(latent, cuts), p.argmax(axis=1)
    roles = {"ranks": np.arange(3)} if kind == "stages" else {"positive": 1, "threshold": 0.3}
    if kind == "times":
        onset, leaving = np.exp(-latent), rng.exponential(4, n)
        labels, predicted = 1 * (onset < leaving), risk
        roles = {"times": np.minimum(onset, leaving), "horizon": 1}
    test = scores.TestSet(labels, rows, rows, 0 * rows, 0 * rows, 1, **roles)
    found = outcomes.estimates(test, {"model": scores.Predictions(predicted, p, True)})
    return np.array(list(scores.score_rows(found, test).values()))


@pytest.mark.parametrize("kind", ["diagnosis", "stages", "times"])
def test_the_intervals_cover(kind):
    rng = np.random.default_rng(0)
    value, low, high = np.array([simulated(kind, 150, rng) for _ in range(200)]).transpose(2, 0, 1)
    truth = simulated(kind, 8000, rng)[:, 0]
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() > 0.88
    assert (np.median(high - low, axis=0) < 5 * value.std(axis=0)).all()


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(TargetEncoder(), MonotoneSVR()),
        GridSearchCV(make_pipeline(MonotoneSVR()), {"monotonesvr": [MonotoneSVR(idf=0.0)]}, cv=2),
        make_pipeline(SequentialFeatureSelector(Ridge(), n_features_to_select=1), Ridge()),
        RidgeCV(store_cv_results=True),
    ],
)
@pytest.mark.filterwarnings("ignore:Equal rows")
def test_groups_with_other_estimators(model):
    assert evaluate(model, X.round(), z, np.arange(240) // 3, 2).scores.value.iloc[0] > 0.3


def test_pairwise_scores_precomputed_kernels_and_class_weights():
    assert evaluate(SVC(decision_function_shape="ovo"), X, THREE, cv=2).scores.value["SVC", "roc_auc"] > 0.8
    assert evaluate(SVC(kernel="precomputed"), X.values @ X.values.T, y, cv=2).scores.value.iloc[0] > 0.75
    forest = RandomForestClassifier(10, class_weight="balanced_subsample")
    assert "random forest" in evaluate(forest, X, y, cv=2, baselines=True).scores.index


def test_the_seed_reaches_splitters():
    search = GridSearchCV(Ridge(), {"alpha": np.logspace(-1, 1, 20)}, cv=KFold(3, shuffle=True))
    assert len({evaluate(search, X[:40], z[:40], cv=2).scores.iloc[0, 0] for _ in range(3)}) == 1
