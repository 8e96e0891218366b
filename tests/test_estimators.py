"""The scikit-learn contract of the paper's classifiers, alone and under MultiTaskSVC."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mmlit import ConvexMappingSVC, GreedyMappingSVC, KernelMixtureSVC, MultiTaskSVC, Ramps
from mmlit.datasets import make_distorted

CLASSES = [GreedyMappingSVC, ConvexMappingSVC, KernelMixtureSVC]
VARIANTS = [
    GreedyMappingSVC(C=1.0),
    GreedyMappingSVC(C=1.0, solver="alternating"),
    ConvexMappingSVC(C=1.0),
    ConvexMappingSVC(C=1.0, solver="extragradient"),
    ConvexMappingSVC(Ramps(4), C=1.0, solver="sdp"),
    KernelMixtureSVC(C=1.0),
]


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = X.iloc[::2, :5], np.array(["red", "rosé", "white"])[y[::2]]
    return (X - X.min()) / (X.max() - X.min()), y


@parametrize_with_checks([estimator() for estimator in CLASSES])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", CLASSES)
def test_works_in_a_calibrated_grid_search_over_a_pipeline(wine, estimator):
    step = estimator.__name__.lower()
    search = GridSearchCV(
        make_pipeline(MinMaxScaler(), estimator()), {f"{step}__mappings__n_ramps": [2, 3]}, cv=2
    )
    best = search.fit(*wine).best_estimator_
    assert len(best[-1].mixture_matrix_) == search.best_params_[f"{step}__mappings__n_ramps"]
    assert CalibratedClassifierCV(best, cv=2).fit(*wine).score(*wine) > 0.8


def test_set_output_keeps_the_index_and_the_names(wine):
    X, y = wine
    Z = GreedyMappingSVC(C=1.0).set_output(transform="pandas").fit_transform(X, y)
    assert Z.index.equals(X.index) and Z.columns.equals(X.columns)
    model = (
        GreedyMappingSVC([lambda X: X[:, :2], lambda X: X[:, 2:4]], C=1.0)
        .set_output(transform="pandas")
        .fit(X, y)
    )
    assert list(model.transform(X).columns) == ["mapped0", "mapped1"] and model.predict(X).shape == y.shape


@pytest.mark.parametrize("estimator", VARIANTS, ids=repr)
def test_threads_pickling_and_one_task_change_nothing(wine, estimator):
    X, y = wine
    alone = clone(estimator).fit(X, y)
    joint = MultiTaskSVC(clone(estimator).set_params(n_jobs=2)).fit([X], [y])
    assert joint.objective_ == alone.objective_
    for scores in (
        joint.decision_function([X])[0],
        pickle.loads(pickle.dumps(joint)).decision_function([X])[0],
    ):
        assert np.array_equal(scores, alone.decision_function(X))


@pytest.mark.parametrize("estimator", VARIANTS, ids=repr)
def test_tasks_may_differ_in_rows_columns_and_labels(wine, estimator):
    Xs, ys = zip(wine, make_distorted(50, random_state=0), strict=True)
    joint = MultiTaskSVC(estimator).fit(Xs, ys, sample_weight=[None, np.full(50, 20.0)])
    first, second = joint.estimators_
    assert (
        np.array_equal(first.mixture_matrix_, second.mixture_matrix_) and first.objective_ == joint.objective_
    )
    assert (first.n_features_in_, second.n_features_in_) == (5, 2) and len(first.classes_) == 3
    assert joint.score(Xs, ys) > 0.8 and not hasattr(estimator, "classes_")
    assert hasattr(joint, "lower_bound_") == (not isinstance(estimator, GreedyMappingSVC))


def test_multitask_mistakes_name_the_task(wine):
    X, y = wine
    model = MultiTaskSVC(GreedyMappingSVC(C=1.0))
    with pytest.raises(NotFittedError):
        model.predict([X])
    with pytest.raises(ValueError, match="X must be a non-empty list"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="each of the 2 tasks, but has 1"):
        model.fit([X, X], [y])
    with pytest.raises(ValueError, match="Task 1: y holds only one class"):
        model.fit([X, X], [y, np.zeros(len(y))])
    with pytest.raises(ValueError, match="takes no groups"):
        model.fit([X], [y], groups=[y])
    with pytest.raises(ValueError, match=r"mappings\[1\] is not elementwise"):
        MultiTaskSVC(GreedyMappingSVC([np.sqrt, StandardScaler()], C=1.0)).fit([X, X.iloc[:, :2]], [y, y])


@pytest.mark.parametrize("estimator", CLASSES)
def test_class_weights_are_sample_weights(wine, estimator):
    X, y = wine
    balanced = len(y) / 3 / pd.Series(y).map(pd.Series(y).value_counts())
    for class_weight, weight in [({"rosé": 4}, np.where(y == "rosé", 4, 1)), ("balanced", balanced)]:
        by_class = estimator(C=1, class_weight=class_weight).fit(X, y)
        assert by_class.objective_ == pytest.approx(
            estimator(C=1).fit(X, y, sample_weight=weight).objective_, rel=2e-3
        )


def test_restarts_are_seeded_and_never_worse():
    X, y = make_distorted(80, noise=0.1, random_state=0)
    model = GreedyMappingSVC(C=100, solver="alternating", init="identity", random_state=0)
    once = clone(model).fit(X, y)
    first, again = (clone(model).set_params(n_restarts=4).fit(X, y) for _ in range(2))
    assert first.objective_ < once.objective_ and np.array_equal(first.mixture_, again.mixture_)


@pytest.mark.parametrize("estimator", VARIANTS, ids=repr)
def test_running_out_of_iterations_warns_once_with_the_remedy(wine, estimator):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        model = clone(estimator).set_params(max_iter=1).fit(*wine)
    assert len(caught) == 1 and caught[0].filename == __file__ and model.n_iter_ == 1
    if hasattr(model, "lower_bound_"):
        assert f"gap of {1 - model.lower_bound_ / model.objective_:.2g}" in str(caught[0].message)


@pytest.mark.parametrize("verbose", [0, 1])
def test_verbose_shows_a_progress_bar(wine, capsys, verbose):
    ConvexMappingSVC(C=1.0, verbose=verbose).fit(*wine)
    assert ("lower_bound" in capsys.readouterr().err) == bool(verbose)


def test_the_sdp_refuses_a_large_problem_and_names_the_solver_to_use():
    X = np.random.default_rng(0).random((400, 3000))
    with pytest.raises(ValueError, match=r'would need about .* GiB.*solver="lowrank"'):
        ConvexMappingSVC(C=1.0, solver="sdp").fit(X, np.arange(400) % 2)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"C": 0}, "C must be a finite number above 0"),
        ({"tol": "small"}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be an integer of at least 1"),
        ({"solver": "sdp"}, "solver must be one of 'gradient', 'alternating'"),
        ({"init": "best"}, "init must be one of"),
        ({"init": [1, 2]}, "one weight for each of the 10 mappings"),
        ({"init": -np.ones(10)}, "non-negative"),
        ({"n_restarts": -1}, "n_restarts must be"),
        ({"class_weight": {"rose": 2}}, r"names \['rose'\], which are not among"),
    ],
)
def test_a_bad_parameter_is_named_and_the_earlier_fit_survives(wine, parameters, message):
    X, y = wine
    model = GreedyMappingSVC(C=1.0).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(X.iloc[:, :3], np.char.upper(y))
    assert np.array_equal(model.predict(X), before)
