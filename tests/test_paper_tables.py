"""The paper's estimators under their defaults, on tables and on tasks in a column."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV

import mmlit
from mmlit.datasets import make_distorted
from mmlit.plot import plot_curve, plot_effects, plot_features

each = pytest.mark.parametrize(
    "kind", [mmlit.GreedyMappingSVC, mmlit.ConvexMappingSVC, mmlit.KernelMixtureSVC]
)


def table(n=400):
    """Mixed units, negative values, a category, a date and gaps."""
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(n, 3))
    X = pd.DataFrame(Z * [0.05, 9000, 4] + [7.4, 40000, -2], columns=["ph", "income", "change"])
    X["town"] = rng.choice(["north", "south"], n)
    X["day"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, n), unit="D")
    X.loc[::20, "income"] = np.nan
    return X, Z[:, 0] + Z[:, 2] + 2 * (X.town == "north").to_numpy() + rng.normal(0, 0.3, n) > 1


@each
def test_a_raw_frame_is_fitted_explained_drawn_and_saved(kind, tmp_path):
    X, y = table()
    model = kind(mmlit.Ramps(5), tol=0.01).fit(X[:250], y[:250])
    assert model.score(X[250:], y[250:]) > 0.87 and log_loss(y[250:], model.predict_proba(X[250:])) < 0.3
    explained = model.explain(X)
    assert list(explained)[:-1] == list(X)
    assert explained.sum(axis=1).to_numpy() == pytest.approx(model.decision_function(X))
    assert model.drift(X.assign(ph=X.ph + 1)).index[0] == "ph"
    for plot in (plot_curve, plot_effects, plot_features):
        plot(model, X, ax=Figure().subplots())
    mmlit.save(model, tmp_path / "model.mmlit")
    np.testing.assert_array_equal(
        mmlit.load(tmp_path / "model.mmlit").predict_proba(X), model.predict_proba(X)
    )


def test_each_column_has_the_shared_curve_on_its_own_knots():
    X, y = load_wine(return_X_y=True)
    model = mmlit.GreedyMappingSVC().fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.93
    mapped = np.column_stack([curve(column) for curve, column in zip(model.curves_, X.T, strict=True)])
    assert model.transform(X) == pytest.approx(mapped)


@each
def test_a_rare_class_is_ranked_and_keeps_its_frequency(kind):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.04
    X = rng.lognormal(np.outer(y, [0.8] * 4 + [0] * 2), 1)
    p = kind(mmlit.Ramps(4), tol=0.01).fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
    assert roc_auc_score(y[600:], p) > 0.78 and p.mean() == pytest.approx(y[:600].mean(), abs=0.015)


def test_given_knots_are_refused_for_categories():
    with pytest.raises(ValueError, match="Given knots"):
        mmlit.GreedyMappingSVC(mmlit.Ramps(knots=[0, 1])).fit(*table())


def test_a_family_in_a_list_stands_for_its_members():
    X, y = make_distorted(100, random_state=0)
    alone, listed = (mmlit.GreedyMappingSVC(m, C=10).fit(X, y) for m in (mmlit.Ramps(3), [mmlit.Ramps(3)]))
    assert listed.objective_ == pytest.approx(alone.objective_, rel=1e-3)
    assert (
        len(mmlit.GreedyMappingSVC([mmlit.Ramps(3), mmlit.Powers(), np.tanh], C=10).fit(X, y).mixture_) == 7
    )


def test_tasks_in_a_column_are_the_tasks_of_a_list():
    X, y = make_distorted(180, random_state=0)
    site = np.array(list("qp"))[np.arange(180) % 2]
    y = np.where((site == "q") & (X[:, 0] > np.quantile(X[:, 0], 0.8)), 5, y)  # a class that p lacks
    plain = pd.DataFrame(X, columns=["a", "b"])
    frame = plain.assign(site=site)
    estimator = mmlit.GreedyMappingSVC(mmlit.Ramps(4))
    model = mmlit.MultiTaskSVC(estimator, task_column="site").fit(frame, y)
    rows = [site == task for task in model.tasks_]
    listed = mmlit.MultiTaskSVC(estimator).fit([plain[own] for own in rows], [y[own] for own in rows])
    for own, predicted in zip(rows, listed.predict([plain[own] for own in rows]), strict=True):
        np.testing.assert_array_equal(model.predict(frame)[own], predicted)
    for scores in (model.predict_proba(frame), model.decision_function(frame)):
        np.testing.assert_array_equal(model.classes_[scores.argmax(axis=1)], model.predict(frame))
    assert GridSearchCV(model, {"estimator__C": [0.001, 100]}, cv=2).fit(frame, y).best_estimator_.C_ == 100
    with pytest.raises(ValueError, match=r"\['r'\], which training did not see"):
        model.predict(frame.assign(site="r"))


def test_tasks_in_a_column_are_evaluated_and_saved(tmp_path):
    X, y = table(160)
    model = mmlit.MultiTaskSVC(mmlit.GreedyMappingSVC(mmlit.Ramps(3)), task_column="town")
    result = mmlit.evaluate(model, X, y, cv=2, random_state=0, verbose=False)
    assert (result.predictions.observed == result.predictions.predicted).mean() > 0.7
    mmlit.save(model.fit(X, y), tmp_path / "model.mmlit")
    np.testing.assert_array_equal(mmlit.load(tmp_path / "model.mmlit").predict(X), model.predict(X))
