"""Seeded fits of every estimator give the scores in frozen/fits.json.

A change that is meant to move a method's results rewrites that method's entries, as in
`python tests/test_frozen_fits.py monotone`, and says why in its commit.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

import mmlit

STORED = Path(__file__).parent / "frozen" / "fits.json"
MODELS = {
    "greedy": mmlit.GreedyMappingSVC(),
    "alternating": mmlit.GreedyMappingSVC(mmlit.Powers(), solver="alternating"),
    "lowrank": mmlit.ConvexMappingSVC(C=0.1, tol=1e-6),
    "extragradient": mmlit.ConvexMappingSVC(mmlit.Ramps(4), C=0.1, solver="extragradient"),
    "kernel_mixture": mmlit.KernelMixtureSVC(C=0.1, tol=1e-6),
    "multitask_convex": mmlit.MultiTaskSVC(mmlit.ConvexMappingSVC(C=0.1, tol=1e-6)),
    "monotone": mmlit.MonotoneSVC(random_state=0),
    "monotone_normalized": mmlit.MonotoneSVC(normalize=True, class_weight="balanced", random_state=0),
    "monotone_columns": mmlit.MonotoneSVC(feature_groups="columns", random_state=0),
    "monotone_multitask": mmlit.MultiTaskSVC(mmlit.MonotoneSVC(random_state=0)),
}
DATA = ("counts", "signed", "sparse")


def make_data(kind):
    rng = np.random.RandomState(0)
    y = np.arange(128) % (3 if kind == "sparse" else 2)
    if kind == "signed":
        return np.sinh(rng.normal(size=(128, 5)) + y[:, None] * [1, -1, 0.5, 0, 0]), y
    X = rng.poisson(rng.lognormal(-0.5, 0.7, (3, 30))[y] * rng.lognormal(0, 0.8, (128, 30)))
    return sp.csr_array(X) if kind == "sparse" else X, y


def scores(name, kind):
    (X, y), model = make_data(kind), clone(MODELS[name])
    if isinstance(model, mmlit.MultiTaskSVC):
        model = model.fit([X[:60], X[60:120]], [y[:60], y[60:120]]).estimators_[1]
    else:
        model.fit(X[:120], y[:120])
    return model.decision_function(X[120:]).ravel()


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("name", MODELS)
def test_a_seeded_fit_gives_its_stored_scores(name, kind):
    expected = np.array(json.loads(STORED.read_text())[f"{name} {kind}"])
    # Another processor orders sums differently, and so agrees only to the solvers' tolerance.
    np.testing.assert_allclose(scores(name, kind), expected, atol=0.02 * np.abs(expected).max())


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    for name in (name for name in MODELS if name.startswith(tuple(sys.argv[1:]))):
        stored |= {f"{name} {kind}": scores(name, kind).round(6).tolist() for kind in DATA}
    STORED.write_text("{\n" + ",\n".join(f'"{key}": {value}' for key, value in stored.items()) + "\n}\n")
