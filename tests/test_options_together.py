"""Whatever options a model was fitted with, each of its methods works on it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

from mmlit import MonotoneSVC, MonotoneSVR, load, save

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.negative_binomial(1, 0.1, (400, 12)).astype(float)).add_prefix("gene")
PEOPLE = COUNTS.assign(age=RNG.uniform(20, 80, 400), ward=RNG.choice(list("abc"), 400))
SCORE = np.log((1 + PEOPLE.gene0) / (1 + PEOPLE.gene1)) + PEOPLE.age / 20 + (PEOPLE.ward == "a")
SCORE += RNG.normal(0, 0.3, 400)
INPUTS = {
    "numbers": PEOPLE.drop(columns="ward"),
    "raw": PEOPLE.assign(gene2=PEOPLE.gene2.mask(RNG.random(400) < 0.1)),
}
OPTIONS = [
    {"monotonic_cst": {"age": 1, "gene1": -1}},
    {"monotonic_cst": {"age": 1}, "covariates": ["age"], "normalize": "rank"},
    {"monotonic_cst": {"gene0": 1}, "feature_groups": "columns"},
    {"monotonic_cst": {"gene0": 1}, "curve": 0.5},
    {"covariates": ["age"], "normalize": True, "kernel": "learn"},
    {"covariates": ["age"], "normalize": "rank", "kernel": "learn"},
    {"kernel": "learn"},
]


@pytest.mark.parametrize(("name", "options"), list(itertools.product(INPUTS, OPTIONS)), ids=str)
@pytest.mark.parametrize(
    ("kind", "y", "own"),
    [
        (MonotoneSVC, SCORE > SCORE.median(), {}),
        (MonotoneSVR, np.exp(SCORE / 3), {"target_curve": "learn"}),
    ],
    ids=["classes", "numbers"],
)
def test_a_model_explains_saves_and_freezes(name, options, kind, y, own, tmp_path):
    X, new, y, new_y = INPUTS[name][:300], INPUTS[name][300:], y[:300], y[300:]
    model = kind(random_state=0, **options, **own).fit(X, y)
    assert model.score(new, new_y) > 0.7
    assert model.freeze().fit(X, y).score(new, new_y) > model.score(new, new_y) - 0.05

    save(model, tmp_path / "model")
    opened = load(tmp_path / "model")
    for method in ["predict_proba", "novelty"] if is_classifier(model) else ["predict", "predict_interval"]:
        assert_allclose(getattr(opened, method)(new), getattr(model, method)(new))

    terms = model.explain(new, background=X[:20])
    assert list(terms.columns[:-1]) == list(X.columns)
    assert_allclose(terms.sum(axis=1), model.explain(new).sum(axis=1), rtol=1e-4, atol=1e-4)
