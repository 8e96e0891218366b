"""Seeded properties of the solvers on random small problems, with cvxpy as the judge."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.svm import SVC

from mmlit import Powers, Ramps, solvers
from mmlit._core.design import Design
from mmlit._core.rows import as_csr
from mmlit._mappings.curves import ramp_values
from mmlit._solvers.descent import MixtureValue, SVMs, descend
from mmlit._solvers.greedy import greedy_model
from mmlit._solvers.problem import Record
from mmlit._svm import proximal_newton as newton
from mmlit._svm.dual import Dual
from mmlit._svm.hinge import solve_svm

CONVEX = [solvers.solve_lowrank, solvers.solve_extragradient, solvers.solve_sdp]
GREEDY = [solvers.solve_greedy, solvers.solve_alternating]
SLACK = 1e-6  # cvxpy's own relative accuracy


def random_problem(seed):
    """One to three data sets of two or three classes, with weights, and each task's literal N × D × J array."""
    rng = np.random.default_rng(seed)
    Xs, ys, weights = [], [], []
    for _ in range(1 + seed % 3):
        N, D, n_classes = rng.integers(9, 30), rng.integers(1, 6), 2 + seed % 2
        y = np.arange(N) % n_classes
        X = rng.normal(size=(N, D)) + rng.normal(size=(n_classes, D))[y]
        Xs.append(rng.poisson(np.exp(X)) if seed % 4 < 2 else X * (rng.random((N, D)) < 0.8))
        ys.append(y)
        weights.append(rng.uniform(0.2, 3, N) * ((np.arange(N) < 3) | (rng.random(N) < 0.9)))
    mappings = Powers() if seed % 5 == 4 else Ramps(int(rng.integers(2, 6)))
    problem = solvers.make_problem(
        Xs, ys, mappings=mappings, C=10 ** rng.uniform(-1.5, 2), sample_weight=weights
    )
    if isinstance(mappings, Powers):
        arrays = [np.sign(X)[..., None] * np.abs(X)[..., None] ** [0.25, 0.5, 1] for X in Xs]
    else:
        arrays = [ramp_values(X, problem.mappings.knots_) for X in Xs]
    return problem, [Phi for Phi in arrays for _ in range(1 if seed % 2 == 0 else 3)]


def primal(problem, arrays, weights, biases, diagonal):
    """The objective as a cvxpy expression, of variables or of constants."""
    W = cp.vstack(weights)
    norm = cp.sum(cp.norm(W, axis=0)) if diagonal else cp.normNuc(W)
    total = cp.square(norm) / 2
    for task, Phi, W, b in zip(problem.tasks, arrays, weights, biases, strict=True):
        scores = Phi.reshape(len(Phi), -1) @ cp.vec(W, order="C") + b
        total += task.cost @ cp.pos(1 - cp.multiply(task.y, scores))
    return total


def optimum(problem, arrays, diagonal):
    weights = [cp.Variable(Phi.shape[1:]) for Phi in arrays]
    objective = primal(problem, arrays, weights, cp.Variable(len(arrays)), diagonal)
    return cp.Problem(cp.Minimize(objective)).solve("CLARABEL")


@pytest.mark.parametrize("seed", range(15))
def test_convex_solvers_bracket_the_optimum_even_when_stopped_early(seed):
    problem, arrays = random_problem(seed)
    for diagonal, methods in [(False, CONVEX), (True, [solvers.solve_kernel_mixture])]:
        best = optimum(problem, arrays, diagonal)
        for solve in methods:
            full, early = solve(problem), solve(problem, max_iter=1 + seed % 3)
            assert full.status == "converged" and full.gap <= 1e-3, solve.__name__
            for s in (full, early):
                assert s.lower_bound <= best * (1 + SLACK) and best * (1 - SLACK) <= s.objective
                value = primal(problem, arrays, s.weights, s.intercepts, diagonal).value
                assert s.objective == pytest.approx(value, rel=SLACK)
                assert np.trace(s.mixture) == pytest.approx(1) and np.linalg.eigvalsh(s.mixture)[0] > -1e-12


@pytest.mark.parametrize("seed", range(15, 35))
def test_convex_is_below_kernel_mixture_is_below_greedy(seed):
    problem, arrays = random_problem(seed)
    convex, kernels = solvers.solve_lowrank(problem), solvers.solve_kernel_mixture(problem)
    assert convex.lower_bound <= kernels.objective
    for solve in GREEDY:
        s = solve(problem)
        assert s.status == "converged" and kernels.lower_bound <= s.objective * (1 + 1e-12)
        assert s.mixture.min() >= 0 and s.mixture.sum() == pytest.approx(1)
        assert (np.diff([entry["objective"] for entry in s.history]) <= 0).all()
        weights = [np.outer(w, s.mixture) for w in s.weights]
        assert s.objective == pytest.approx(primal(problem, arrays, weights, s.intercepts, True).value)


@pytest.mark.parametrize("seed", [0, 6, 24])
def test_diagonal_M_mixes_kernels_and_rank_one_M_mixes_mappings(seed):
    problem, (Phi,) = random_problem(seed)
    (task,), m = problem.tasks, np.random.default_rng(seed).dirichlet(np.ones(Phi.shape[2]))
    mixed_kernels, mixed_mappings = np.einsum("adj,j,bdj->ab", Phi, m, Phi), (Phi @ m) @ (Phi @ m).T
    rows = np.flatnonzero(task.cost)
    for L, K in [(np.diag(np.sqrt(m)), mixed_kernels), (m[:, None], mixed_mappings)]:
        K = K[np.ix_(rows, rows)]
        svc = SVC(kernel="precomputed", tol=1e-9).fit(K, task.y[rows], sample_weight=task.cost[rows])
        beta = svc.dual_coef_[0]
        expected = np.abs(beta).sum() - beta @ K[np.ix_(svc.support_, svc.support_)] @ beta / 2
        assert SVMs(problem, 1e-9).solve(L) == pytest.approx(expected, rel=1e-4)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_the_printed_sdp_handles_weights_and_several_tasks():
    problem, arrays = random_problem(10)
    printed = solvers.printed_sdp(problem).problem().solve("CLARABEL")
    assert printed / 2 == pytest.approx(optimum(problem, arrays, False), rel=1e-4)


@pytest.mark.parametrize("solve", [*CONVEX[:2], *GREEDY, solvers.solve_kernel_mixture])
def test_a_callback_sees_the_history_and_can_stop_it(solve):
    seen = []
    solution = solve(random_problem(3)[0], tol=1e-9, callback=lambda entry: seen.append(entry) or True)
    assert solution.status == "callback" and len(seen) == 1 and seen[0] is solution.history[0]


def svm_data(shape, seed):
    rng = np.random.default_rng(seed)
    X = {
        "wide": lambda: rng.poisson(0.02 * rng.lognormal(size=(120, 1)), (120, 900)),
        "narrow": lambda: rng.lognormal(size=(600, 4)),
        "square": lambda: rng.random((90, 40)),
        "short": lambda: rng.normal(100, 10, (20, 300)),
    }[shape]()
    signal = X @ rng.normal(size=X.shape[1])
    y = np.where(signal + signal.std() * rng.normal(size=len(X)) > np.quantile(signal, 0.7), 1.0, -1.0)
    return X, y, rng.uniform(0.5, 2, len(X))


def svm_optimum(X, y, cost):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    objective = cp.sum_squares(w) / 2 + cost @ cp.pos(1 - cp.multiply(y, (X - np.median(X, axis=0)) @ w + b))
    return cp.Problem(cp.Minimize(objective)).solve("CLARABEL", tol_gap_abs=1e-12)


@pytest.mark.parametrize("C", [1e-3, 1e-1, 1e2, 1e4])
@pytest.mark.parametrize("shape", ["wide", "narrow", "square", "short"])
def test_the_svm_agrees_with_cvxpy_cold_and_warm(shape, C):
    X, y, weight = svm_data(shape, 0)
    dual, fit = Dual(y, C * weight, 0.0, np.zeros(len(y))), None
    for features in (X, X**0.9):
        fit = solve_svm(Design.of(as_csr(features)), dual, fit, tol=1e-7)
        assert fit.converged and fit.value(dual) == pytest.approx(
            svm_optimum(features, y, dual.cost), rel=1e-4
        )


def test_newton_falls_back_on_conjugate_gradients(monkeypatch):
    monkeypatch.setattr(newton, "LARGEST_SYSTEM", 5)
    X, y, weight = svm_data("square", 1)
    dual = Dual(y, 1e3 * weight, 0.0, np.zeros(len(y)))
    fit = solve_svm(Design.of(as_csr(X)), dual, tol=1e-6)
    assert fit.newton and fit.value(dual) == pytest.approx(svm_optimum(X, y, dual.cost), rel=1e-4)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_failed_line_search_is_not_convergence():
    problem, _ = random_problem(0)
    svms, record = SVMs(problem, tol=1e-9), Record(0.0, 10**4, None)
    start = np.full(problem.n_mappings, 1 / problem.n_mappings)
    svms.solve(start[:, None])
    record.offer(greedy_model(svms, start))
    steep = 1e6 * record.objective * np.arange(len(start))

    def evaluate(x):  # the gradient promises a fall, but every step rises
        value = record.objective * (1 if x is start else 2)
        return MixtureValue(value, steep, 1.0, record.objective, record.objective)

    descend(svms, evaluate, start, record, 1e-3, simplex=True, local=True)
    assert record.solution().status == "stalled"
