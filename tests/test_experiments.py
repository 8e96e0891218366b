"""A small live version of each experiment, which asserts its finding."""

import numpy as np
import pytest
from sklearn.base import clone

from mmlit import ConvexMappingSVC, GreedyMappingSVC, MonotoneSVC, MultiTaskSVC
from mmlit._bench import scaling
from mmlit._bench.clock import cost
from mmlit._bench.data import available_sets, load_set
from mmlit._bench.protocol import METHODS, TEST, TRAIN, VALIDATE, Task, evaluate, pair_tasks
from mmlit.datasets import make_distorted

ON_RAW_VALUES = ["Linear", "Poly", "RBF"]


def total(method, tasks):
    return np.mean(evaluate(method, tasks, (1, 10))[0]["errors"])


def test_no_pair_trains_on_a_row_that_another_pair_tests():
    X, y, _ = load_set("digits")
    X = X.tolil()
    X[:, 0] = 1 + np.arange(len(y))[:, None]  # a row's identity
    tasks = pair_tasks(X.tocsr(), y, repetition=9)
    trained, tested = ({i for t in tasks for i in t.X[t.part == part, 0].data} for part in (TRAIN, TEST))
    assert len(tasks) == 45 and len(tested) == len(y) // 10 and not trained & tested


@pytest.fixture(scope="module")
def spam():
    X, y, _ = load_set("spambase")
    rows = np.random.default_rng(0).permutation(len(y))[:2000]
    return [Task(X[rows], 2 * y[rows] - 1, np.repeat([TRAIN, VALIDATE, TEST], [300, 200, 1500]))]


@pytest.mark.parametrize("method", [method for method in METHODS if method not in ON_RAW_VALUES])
def test_every_curve_cuts_the_error_on_long_tails_to_under_two_fifths(spam, method):
    assert total(method, spam) < 0.4 * total("Linear", spam)


@pytest.mark.parametrize("method", ["Poly", "RBF"])
def test_the_fixed_kernels_separate_what_no_line_can(method):
    X, _, _ = load_set("digits")
    X = X[:900, [42, 43]]
    y = np.where((X[:, 0].toarray() > 7) == (X[:, 1].toarray() > 7), 1, -1).ravel()
    tasks = [Task(X, y, np.tile([TRAIN, VALIDATE, TEST], 300))]
    assert total(method, tasks) < 0.4 * total("Linear", tasks)


@pytest.mark.parametrize(
    "model", [GreedyMappingSVC(C=100), ConvexMappingSVC(C=100), MonotoneSVC(random_state=0)], ids=repr
)
def test_small_tasks_gain_from_sharing_a_mapping(model):
    tasks = [make_distorted(520, distortion="exponential", random_state=100 + seed) for seed in range(10)]
    Xs, ys = ([task[part][:20] for task in tasks] for part in (0, 1))

    def error(models):
        return np.mean([1 - own.score(X[20:], y[20:]) for own, (X, y) in zip(models, tasks, strict=True)])

    alone = [clone(model).fit(X, y) for X, y in zip(Xs, ys, strict=True)]
    assert error(MultiTaskSVC(model).fit(Xs, ys).estimators_) < 0.75 * error(alone)


@pytest.mark.parametrize(("name", "classes"), [("corel5k_animals7_rgb", 5), ("webkb", 3)])
def test_learned_curves_beat_raw_counts(name, classes):
    if not available_sets([name]):
        pytest.skip(f"needs {name}.npz in the folder named by MMLIT_DATA")
    X, y, _ = load_set(name)
    tasks = pair_tasks(X[y < classes], y[y < classes], repetition=0)
    linear = total("Linear", tasks)
    for method in ["Greedy", "Convex", "Convex multitask"]:
        assert total(method, tasks) < linear


@pytest.mark.parametrize("model", [GreedyMappingSVC(C=0.01), MonotoneSVC(random_state=0)], ids=repr)
def test_memory_does_not_grow_with_the_number_of_ramps(model):
    X, y = scaling.make_counts(5000, 500, per_row=100, classes=2)
    X.data += np.random.default_rng(0).uniform(size=X.nnz)  # enough distinct values for every knot
    few, many = (
        cost(lambda n=n: model.set_params(mappings__n_ramps=n).fit(X, y), memory=True)["megabytes"]
        for n in (4, 64)
    )
    if few is None:
        pytest.skip("peak memory is measured on Linux only")
    assert many - few < 6 * X.data.nbytes / 1e6  # a copy for each further ramp would make this 60
