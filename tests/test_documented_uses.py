"""Programs written from the user docs of the first release still work.

Change one only for a break from which users gain, and give its upgrade step in CHANGELOG.md.
"""

import warnings
from importlib.metadata import entry_points
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.datasets import make_circles
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import mmlit
from mmlit import datasets, explore, plot, solvers

X, y = datasets.make_distorted(120, distortion="exponential", random_state=0)
X_NEW, y_NEW = datasets.make_distorted(300, random_state=1)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def mail():
    """Training rows, test rows, training labels and test labels."""
    spam = datasets.load_spambase(as_frame=True)
    labels = spam.target_names[spam.target]
    return train_test_split(spam.data, labels, train_size=300, test_size=300, stratify=labels, random_state=0)


@pytest.fixture(scope="module")
def spam_filter(mail):
    return mmlit.MonotoneSVC(random_state=0).fit(mail[0], mail[2])


# Estimators


def test_the_quick_start(mail, spam_filter):
    _, rows, _, labels = mail
    assert spam_filter.score(rows, labels) > 0.85
    likeliest = spam_filter.classes_[spam_filter.predict_proba(rows).argmax(axis=1)]
    assert_array_equal(likeliest, spam_filter.predict(rows))
    assert (np.diff(spam_filter.curve_([0, 0.1, 1, 10, 100])) >= 0).all()
    assert spam_filter.transform(rows).shape == rows.shape
    assert spam_filter.coef_.shape == (1, spam_filter.n_features_in_)
    assert list(spam_filter.feature_names_in_) == list(rows)
    assert len(spam_filter.strongest_features(3)) >= 3


def test_a_frozen_model_keeps_what_was_learned(mail, spam_filter):
    frozen = spam_filter.freeze().fit(mail[0], mail[2])
    for name in ("C_", "idf_", "spread_", "row_norm_", "relevance_", "temperature_"):
        assert getattr(frozen, name) == pytest.approx(getattr(spam_filter, name))
    assert_allclose(frozen.curve_([0.1, 1, 10]), spam_filter.curve_([0.1, 1, 10]), rtol=1e-4)


def test_a_grid_of_fixed_curves_in_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(), mmlit.MonotoneSVC(random_state=0))
    search = GridSearchCV(pipeline, {"monotonesvc__curve": [0.5, np.log1p, "learn"]}, cv=2).fit(X, y)
    assert search.best_params_ == {"monotonesvc__curve": "learn"}


def test_regression_with_intervals_gaps_and_a_target_curve():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(1, 1.5, (600, 4)))
    price = np.exp(np.log1p(counts) @ [0.5, -0.3, 0.2, 0] + rng.normal(0, 0.2, 600))
    measured = np.where(counts == 0, np.nan, counts)
    model = mmlit.MonotoneSVR(target_curve="learn", random_state=0).fit(measured[:300], price[:300])
    low, high = model.predict_interval(measured[300:], level=0.9).T
    assert 0.8 < np.mean((low <= price[300:]) & (price[300:] <= high)) < 0.97
    assert np.corrcoef(model.target_curve_(price), np.log(price))[0, 1] > 0.95


def test_a_table_with_text_and_a_constraint():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.lognormal(size=150), "site": rng.choice(["north", "south"], 150)})
    response = np.log(table.dose) + 2 * (table.site == "north") + rng.normal(0, 0.2, 150)
    model = mmlit.MonotoneSVR(monotonic_cst={"dose": 1}, random_state=0).fit(table, response)
    north, south = (model.predict(pd.DataFrame({"dose": [0.5, 1, 2], "site": s})) for s in ("north", "south"))
    assert (np.diff(north) > 0).all()
    assert_allclose(north - south, 2, atol=0.3)


def test_a_kernel_separates_circles():
    model = mmlit.MonotoneSVC(kernel="learn", random_state=0)
    model.fit(*make_circles(120, factor=0.5, noise=0.08, random_state=0))
    assert model.kernel_weight_ > 0
    assert model.score(*make_circles(200, factor=0.5, noise=0.08, random_state=1)) > 0.95


def test_the_papers_estimators_with_each_kind_of_mapping():
    ramps = mmlit.GreedyMappingSVC(mmlit.Ramps(4), C=10).fit(X, y)
    assert ramps.score(X_NEW, y_NEW) > 0.85
    assert_allclose(ramps.curve_(ramps.curve_.knots), ramps.curve_.values)
    powers = mmlit.GreedyMappingSVC(mmlit.Powers((0.5, 6)), C=10).fit(X, y)
    own = mmlit.GreedyMappingSVC({"root": np.sqrt, "sixth power": lambda X: X**6}, C=10).fit(X, y)
    for model in (powers, own):
        assert model.mixture_.shape == (2,) and model.score(X_NEW, y_NEW) > 0.8
    convex = mmlit.ConvexMappingSVC(mmlit.Ramps(4), C=10).fit(X, y)
    assert convex.lower_bound_ <= convex.objective_ <= 1.01 * ramps.objective_
    assert convex.mixture_matrix_.shape == (4, 4)


def test_a_mixture_of_transformers():
    views = {"raw": FunctionTransformer(), "quadratic": PolynomialFeatures(2, include_bias=False)}
    circles = make_circles(100, factor=0.5, noise=0.08, random_state=0)
    assert mmlit.KernelMixtureSVC(views, C=10).fit(*circles).score(*circles) > 0.95


def test_tasks_share_a_curve():
    model = mmlit.MultiTaskSVC(mmlit.GreedyMappingSVC(C=10)).fit([X[:60], X[60:]], [y[:60], y[60:]])
    for member in model.estimators_:
        assert_allclose(member.curve_([0.25, 0.75]), model.curve_([0.25, 0.75]))
        assert member.score(X_NEW, y_NEW) > 0.8


# Studies, files and the command line


def test_an_evaluation_and_its_report(mail):
    rows, _, labels, _ = mail
    options = {"cv": 2, "baselines": False, "random_state": 0, "verbose": False}
    result = mmlit.evaluate(mmlit.MonotoneSVC(), rows, labels, **options)
    first = result.scores.iloc[0]
    assert 0.8 < first.low < first.value < first.high
    assert (result.predictions["predicted"].loc[rows.index] == labels).mean() > 0.8
    assert {"effect", "class", "frequency"} <= set(result.features)
    assert set(result.features.index) <= set(rows)
    assert list(result.curve) == ["value", "low", "high"]
    assert result.by_study.empty and "seed 0" in result.methods
    assert result.verdict.split()[0] in str(result)
    result.to_html("report.html")
    assert "<img" in Path("report.html").read_text("utf-8")


def test_a_saved_model_predicts_a_file_with_its_columns_in_another_order(mail, spam_filter):
    rows = mail[1][:20]
    rows.iloc[:, ::-1].rename_axis("id").to_csv("new.csv")
    mmlit.save(spam_filter, "spam.mmlit")
    model = mmlit.load("spam.mmlit")
    aligned = mmlit.align(mmlit.read_table("new.csv"), model)
    assert_allclose(model.predict_proba(aligned.to_frame()), spam_filter.predict_proba(rows))


def test_a_table_is_read_and_a_pipeline_can_refuse_a_partial_one():
    path = Path("counts.csv")
    path.write_text("id,diagnosis,TP53,EGFR\np1,tumour,12,340\np2,normal,85,20\np3,tumour,7,512\n")
    table = mmlit.read_table(path, label="diagnosis")
    assert isinstance(table, mmlit.Table) and list(table.y) == ["tumour", "normal", "tumour"]
    assert table.to_frame().loc["p2", "TP53"] == 85
    path.write_text("id,diagnosis,TP53\np1,tumour,12\np2,normal,85\np3,,7\n")
    with warnings.catch_warnings(action="error", category=mmlit.TableWarning):
        with pytest.raises(mmlit.TableWarning):
            mmlit.read_table(path, label="diagnosis")


def test_the_command_line_fits_and_predicts(mail):
    command = entry_points(group="console_scripts")["mmlit"].load()
    rows, new, labels, _ = mail
    rows.assign(kind=labels).to_csv("mail.csv", index=False)
    new.to_csv("new.csv", index=False)
    assert command("fit mail.csv --label kind -o spam.mmlit --folds 2 --no-baseline --quiet".split()) == 0
    assert command("predict spam.mmlit new.csv -o predictions.csv".split()) == 0
    assert_array_equal(pd.read_csv("predictions.csv")["prediction"], mmlit.load("spam.mmlit").predict(new))


# Solvers, data sets, plots and explorers


def test_the_solvers_as_a_library():
    problem = solvers.make_problem(X[:40], y[:40], mappings=mmlit.Ramps(3), C=10)
    assert (len(problem.tasks), problem.n_mappings) == (1, 3)
    relaxed = solvers.solve_lowrank(problem)
    assert relaxed.gap < 0.01
    for name in ("greedy", "alternating", "global", "kernel_mixture", "sdp"):
        assert getattr(solvers, f"solve_{name}")(problem).objective >= 0.999 * relaxed.lower_bound
    early = solvers.solve_extragradient(problem, callback=lambda entry: entry["lower_bound"] > 0)
    assert early.status == "callback" and early.lower_bound <= relaxed.objective
    program = solvers.compact_sdp(problem)
    assert (
        program.problem(program.variables["M"] >= 0).solve(solver="CLARABEL") >= 0.999 * relaxed.lower_bound
    )


def test_the_data_sets():
    assert datasets.load_spambase(return_X_y=True)[0].shape == (4601, 57)
    assert (np.diff(datasets.true_curve("exponential")(np.linspace(0, 1, 9))) > 0).all()
    for colour in ("blue", "red"):
        Path(colour).mkdir()
        Image.new("RGB", (8, 8), colour).save(f"{colour}/1.png")
    histograms, labels = datasets.load_image_folder(".", bins=2, return_X_y=True)
    assert histograms.shape == (2, 8) and list(labels) == ["blue", "red"]
    assert_allclose(histograms.sum(axis=1), 1)


def test_each_plot_draws_on_the_axes_that_it_is_given(mail, spam_filter):
    convex = mmlit.ConvexMappingSVC(C=10, tol=0.01).fit(X, y)
    axes = plt.subplots(1, 9)[1]
    plot.plot_curve({"convex": convex, "truth": datasets.true_curve("exponential")}, X, ax=axes[0])
    plot.plot_boundary(convex, X, y, ax=axes[1:3])
    plot.plot_mixture(convex, ax=axes[3:5])
    plot.plot_history(convex, ax=axes[5])
    plot.plot_features(spam_filter, n=5, ax=axes[6])
    plot.plot_explanation(spam_filter, mail[1][:1], background=mail[0], n=7, ax=axes[7])
    plot.plot_effects(spam_filter, mail[0], n=1, ax=axes[8:])
    assert [k for k, ax in enumerate(axes) if not ax.has_data()] == []
    assert {label.get_text() for label in axes[6].get_yticklabels()} <= set(mail[0])


def test_the_explorers_give_their_numbers():
    shape = explore.ShapeExplorer()
    assert shape.numbers["validation error"] > shape.solve().numbers["validation error"]
    mix = explore.MixExplorer(X, y, mappings={"root": np.sqrt, "square": np.square})
    assert 0 <= mix.numbers["validation error"] < 0.5
    solver = explore.SolverExplorer(X, y, solver="lowrank")
    assert solver.numbers["gap"] < 0.05 and solver.run.n_iter_ > 0
    assert min(explore.CompareExplorer(X, y).numbers.values()) < 0.2
