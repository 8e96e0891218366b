"""The global solver's bounds, with scikit-learn's SVM as the judge."""

import itertools

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from test_solvers import random_problem

import mmlit
from mmlit import GreedyMappingSVC, Ramps, solvers
from mmlit._bench import store
from mmlit._mappings.curves import ramp_values
from mmlit._solvers import branch_and_bound
from mmlit._solvers.problem import mixed_designs
from mmlit._svm.dual import SVMFit
from mmlit.datasets import load_spambase
from mmlit.plot import plot_history


def value(problem, arrays, m):
    """F(m), as libsvm's dual value."""
    total = 0
    for task, Phi in zip(problem.tasks, arrays, strict=True):
        rows = task.cost > 0
        svm = SVC(kernel="linear", tol=1e-6).fit(Phi[rows] @ m, task.y[rows], task.cost[rows])
        total += np.abs(svm.dual_coef_).sum() - np.sum(svm.coef_**2) / 2
    return total


def noise(seed, J):
    """Random labels, on which F has several valleys."""
    rng = np.random.default_rng(seed)
    X = rng.random((24, 4))
    knots = np.linspace(0, 1, J + 1)
    problem = solvers.make_problem(X, np.arange(24) % 2, mappings=Ramps(knots=knots), C=20)
    return problem, [ramp_values(X, knots)]


def grid(J, steps):
    points = [p for p in itertools.product(range(steps + 1), repeat=J) if sum(p) == steps]
    return np.array(points) / steps


@pytest.fixture(scope="module")
def trap():
    X, y = load_digits(return_X_y=True)
    return X[y >= 8], y[y >= 8]


@pytest.mark.parametrize(("J", "steps"), [(2, 60), (3, 15)])
@pytest.mark.parametrize("seed", range(3))
def test_the_bounds_enclose_the_least_value_on_a_grid_from_the_worst_start(seed, J, steps):
    problem, arrays = noise(seed, J)
    points = grid(J, steps)
    values = [value(problem, arrays, m) for m in points]
    solution = solvers.solve_global(problem, start=points[np.argmax(values)])
    assert solution.status == "converged" and solution.gap <= 1e-3
    assert solution.lower_bound <= min(values) * (1 + 1e-6)
    assert solution.objective <= min(values) * (1 + 1.1e-3)
    assert solution.objective == pytest.approx(value(problem, arrays, solution.mixture), rel=1.1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_no_mixture_is_below_the_bound_with_weights_classes_and_tasks(seed):
    problem, arrays = random_problem(seed)
    solution = solvers.solve_global(problem, tol=0.01, max_iter=60)
    J = problem.n_mappings
    mixtures = [solution.mixture, *np.eye(J), *np.random.default_rng(seed).dirichlet(np.full(J, 0.5), 6)]
    assert solution.lower_bound <= min(value(problem, arrays, m) for m in mixtures) * (1 + 1e-5)
    assert solution.objective <= solvers.solve_greedy(problem).objective
    assert (np.diff([entry["lower_bound"] for entry in solution.history]) >= 0).all()


def test_the_bound_holds_while_the_incumbent_is_trapped_and_the_svms_are_wrong(monkeypatch):
    problem, arrays = noise(0, 3)
    points = grid(3, 10)
    values = [value(problem, arrays, m) for m in points]
    worst = solvers.solve_greedy(problem, start=points[np.argmax(values)], max_iter=1)
    assert worst.objective > 1.05 * min(values)
    solve_svm = branch_and_bound.solve_svm

    def infeasible(*arguments):
        fit = solve_svm(*arguments)
        return SVMFit(fit.w, fit.alpha * np.where(problem.tasks[0].y > 0, 1.5, 1.1), fit.offset)

    monkeypatch.setattr(branch_and_bound, "solve_greedy", lambda *_, **__: worst)
    monkeypatch.setattr(branch_and_bound, "solve_svm", infeasible)
    assert 0.8 * min(values) < solvers.solve_global(problem, max_iter=60).lower_bound <= min(values)


def test_forgetting_cuts_costs_only_time(monkeypatch):
    problem, _ = noise(1, 3)
    full = solvers.solve_global(problem, tol=0.01)
    monkeypatch.setattr(branch_and_bound, "CUT_NUMBERS", 1)
    assert len(branch_and_bound.Cuts(problem).G) == branch_and_bound.LEAST_CUTS
    forgetful = solvers.solve_global(problem, tol=0.01)
    assert forgetful.status == "converged" and forgetful.lower_bound <= full.objective


def test_one_mapping_and_a_callback():
    assert solvers.solve_global(noise(0, 1)[0], tol=1e-6).gap <= 1e-6
    stopped = solvers.solve_global(noise(0, 3)[0], callback=lambda entry: entry["iteration"] == 2)
    assert stopped.status == "callback" and len(stopped.history) == 2


def test_stopping_short_warns_of_the_gap_and_keeps_a_valid_bound(trap, capsys):
    best = GreedyMappingSVC(Ramps(3), C=1.0, solver="global", tol=0.01).fit(*trap)
    with pytest.warns(ConvergenceWarning, match=r"max_iter at a relative gap of 0\.\d+"):
        early = GreedyMappingSVC(Ramps(3), C=1.0, solver="global", max_iter=1, verbose=1).fit(*trap)
    assert 0 < early.lower_bound_ <= best.objective_ < 0.96 * early.objective_
    assert "lower_bound" in capsys.readouterr().err


def test_a_global_fit_is_saved_and_plotted_with_its_bound_and_a_local_one_has_none(trap, tmp_path):
    model = GreedyMappingSVC(Ramps(3), C=1.0, solver="global", tol=0.01).fit(*trap)
    mmlit.save(model, tmp_path / "model.mmlit")
    loaded = mmlit.load(tmp_path / "model.mmlit")
    assert loaded.lower_bound_ == model.lower_bound_
    assert "gap" in plot_history(loaded).get_title()
    assert not hasattr(model.set_params(solver="gradient").fit(*trap), "lower_bound_")


def test_a_learned_c_and_tasks_get_the_bound_of_the_final_problem(trap):
    X, y = trap
    estimator = GreedyMappingSVC({"root": np.sqrt, "log": np.log1p}, C="learn", solver="global", tol=0.01)
    joint = mmlit.MultiTaskSVC(estimator).fit([X[:40], X[40:80, :30]], [y[:40], y[40:80]])
    assert 0.99 * joint.objective_ <= joint.lower_bound_ <= joint.objective_


def test_a_record_of_the_benchmark_is_reproduced():
    record = store.load("global_cost").query("data == 'Spambase' and ramps == 10").squeeze()
    X, y = load_spambase(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))[:200]
    problem = solvers.make_problem(X[rows], y[rows])
    (equal,) = mixed_designs(problem, np.full((10, 1), 0.1))
    model = GreedyMappingSVC(
        Ramps(knots=problem.mappings.knots_), C=10 / equal.moments.variance, solver="global", tol=0.01
    ).fit(X[rows], y[rows])
    assert model.lower_bound_ <= record["objective"] and record["lower_bound"] <= model.objective_
    assert model.n_iter_ < 2 * record["nodes"]


def test_restarts_are_refused(trap):
    with pytest.raises(ValueError, match="takes no n_restarts"):
        GreedyMappingSVC(C=1.0, solver="global", n_restarts=2).fit(*trap)
