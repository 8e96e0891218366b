"""C="learn" on the paper's estimators."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold

import mmlit
import mmlit.solvers
from mmlit.datasets import make_distorted

KINDS = [mmlit.GreedyMappingSVC, mmlit.ConvexMappingSVC, mmlit.KernelMixtureSVC]


def distorted(n=150, seed=0):
    return make_distorted(n, distortion="exponential", random_state=seed)


def weak_signal(seed=0, n=120):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    return rng.normal(size=(n, 40)) + 0.25 * y[:, None], y


@pytest.mark.parametrize("kind", KINDS)
def test_the_fit_is_that_of_the_chosen_C_and_is_accurate(kind):
    (X, y), test = distorted(), distorted(3000, seed=1)
    learned, default = kind().fit(X, y), kind(C=1).fit(X, y)
    assert default.C_ == 1 and learned.C == "learn" and learned.C_ > 10
    assert learned.score(*test) > max(0.98, default.score(*test) - 0.005)
    fixed = kind(C=learned.C_).fit(X, y)
    link = learned.model_.link
    assert learned.objective_ == fixed.objective_ and not hasattr(fixed, "predict_proba")
    assert learned.decision_function(X) == pytest.approx(
        fixed.decision_function(X) / link.temperature + link.offsets
    )


@pytest.mark.parametrize("solver", ["lowrank", "extragradient"])
def test_the_certificate_brackets_the_sdp_optimum_at_the_chosen_C(solver):
    X, y = make_distorted(60, noise=0.1, random_state=0)
    model = mmlit.ConvexMappingSVC(mmlit.Ramps(4), C="learn", solver=solver).fit(X, y)
    problem = mmlit.solvers.make_problem(X, y, mappings=mmlit.Ramps(4), C=model.C_)
    optimum = mmlit.solvers.compact_sdp(problem).problem().solve("CLARABEL")
    assert model.lower_bound_ * (1 - 1e-6) <= optimum <= model.objective_ * (1 + 1e-6)
    assert model.objective_ - model.lower_bound_ <= model.tol * model.objective_


def test_the_choice_follows_the_scale_of_the_features_and_of_the_weights():
    X, y = distorted()
    model = mmlit.GreedyMappingSVC(mmlit.Powers((1,)), C="learn")
    C = model.fit(X, y).C_
    assert model.fit(1000 * X, y).C_ == pytest.approx(C / 1e6)
    assert model.fit(X, y, sample_weight=np.full(len(y), 0.01)).C_ == pytest.approx(100 * C)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("factor", [0.37, 1000])
def test_scaling_unequal_weights_changes_no_score(kind, factor):
    X, y = distorted()
    weight = np.random.default_rng(0).integers(1, 4, len(y))
    plain = kind(mmlit.Ramps(4), C="learn").fit(X, y, sample_weight=weight)
    scaled = kind(mmlit.Ramps(4), C="learn").fit(X, y, sample_weight=factor * weight)
    assert scaled.C_ * factor == pytest.approx(plain.C_)
    assert scaled.decision_function(X) == pytest.approx(plain.decision_function(X), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_does_not_leave_the_path_on_the_plateau_of_small_C(seed):
    X, _ = distorted(4500, seed)
    y = X[:, 0] - X[:, 1] > np.quantile(X[:, 0] - X[:, 1], 0.98)
    model = mmlit.GreedyMappingSVC(C="learn").fit(X[:500], y[:500])
    assert model.predict(X[500:])[y[500:]].mean() > 0.5


def test_the_path_crosses_the_plateau_that_a_large_column_of_noise_makes():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 2
    X = np.column_stack([300 * rng.normal(size=1200), rng.normal(4 * y)])
    model = mmlit.GreedyMappingSVC([lambda X: X], C="learn").fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


@pytest.mark.parametrize("kind", KINDS)
def test_groups_keep_near_copies_from_rewarding_memory(kind):
    groups = np.repeat(np.arange(40), 4)
    X = weak_signal(n=40)[0][groups] + np.random.default_rng(1).normal(0, 0.02, (160, 40))
    y = groups < 20  # unrelated to X, so only memory can lower the held-out loss
    model = kind(mmlit.Ramps(3), C="learn")
    alone = clone(model).fit(X, y, groups=groups).C_
    assert alone < clone(model).fit(X, y).C_
    assert mmlit.MultiTaskSVC(model).fit([X], [y], groups=[groups]).C_ == alone


@pytest.mark.parametrize("kind", KINDS)
def test_tasks_share_one_C_whatever_the_threads(kind):
    X, y = distorted(180)
    Xs, ys = [X[:80], X[80:]], [y[:80], np.digitize(X[80:, 0], np.quantile(X[:, 0], [0.3, 0.7]))]
    joint = mmlit.MultiTaskSVC(kind(mmlit.Ramps(4), class_weight={}, n_jobs=2)).fit(Xs, ys)
    fixed = mmlit.MultiTaskSVC(kind(mmlit.Ramps(4), C=joint.C_)).fit(Xs, ys)
    assert [member.C_ for member in joint.estimators_] == [joint.C_] * 2
    assert joint.objective_ == fixed.objective_ and joint.score(Xs, ys) > 0.8


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_keeps_its_C(kind, tmp_path):
    X, y = weak_signal()
    model = kind(C="learn").fit(X, y)
    mmlit.save(model, tmp_path / "model.mmlit")
    loaded = mmlit.load(tmp_path / "model.mmlit")
    assert (loaded.C, loaded.C_) == ("learn", model.C_)
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))


def test_a_search_with_routing_splits_by_groups_and_hands_them_on_only_if_asked():
    X, y = weak_signal()
    groups = np.arange(len(y)) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        asking = mmlit.GreedyMappingSVC(C=1.0).set_fit_request(groups=True)
        GridSearchCV(mmlit.GreedyMappingSVC(C=1.0), {"C": [1]}, cv=GroupKFold(2)).fit(X, y, groups=groups)
        search = GridSearchCV(asking, {"C": ["learn"]}, cv=GroupKFold(2)).fit(X, y, groups=groups)
        assert search.best_estimator_.C_ == mmlit.GreedyMappingSVC(C="learn").fit(X, y, groups=groups).C_


def test_constant_data_and_a_class_of_one_row_still_fit():
    X, y = weak_signal(n=30)
    assert np.isfinite(mmlit.ConvexMappingSVC(C="learn").fit(np.ones_like(X), y).C_)
    y[0] = 2
    assert len(mmlit.GreedyMappingSVC(C="learn").fit(X, y).classes_) == 3


@pytest.mark.parametrize(
    ("C", "groups", "message"),
    [
        ("auto", None, 'Unless it is "learn"'),
        (1.0, np.arange(120), "takes no groups"),
        ("learn", np.arange(120) % 2, "no fold leaves two classes"),
        ("learn", np.arange(5), "groups"),
    ],
)
def test_bad_input_is_named(C, groups, message):
    with pytest.raises(ValueError, match=message):
        mmlit.GreedyMappingSVC(C=C).fit(*weak_signal(), groups=groups)
