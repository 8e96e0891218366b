"""Seeded fits of every estimator give the scores in frozen/fits.json.

A change that is meant to move a method's results rewrites that method's entries, as in
`python tests/test_frozen_fits.py monotone`, and says why in its commit.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone, is_regressor

import mmlit

STORED = Path(__file__).parent / "frozen" / "fits.json"
MODELS = {
    "greedy": mmlit.GreedyMappingSVC(C=1.0),
    "alternating": mmlit.GreedyMappingSVC(mmlit.Powers(), C=1.0, solver="alternating"),
    "lowrank": mmlit.ConvexMappingSVC(C=0.1, tol=1e-6),
    "extragradient": mmlit.ConvexMappingSVC(mmlit.Ramps(4), C=0.1, solver="extragradient"),
    "kernel_mixture": mmlit.KernelMixtureSVC(C=0.1, tol=1e-6),
    "multitask_convex": mmlit.MultiTaskSVC(mmlit.ConvexMappingSVC(C=0.1, tol=1e-6)),
    "monotone": mmlit.MonotoneSVC(random_state=0),
    "monotone_normalized": mmlit.MonotoneSVC(normalize=True, class_weight="balanced", random_state=0),
    "monotone_columns": mmlit.MonotoneSVC(feature_groups="columns", random_state=0),
    "monotone_multitask": mmlit.MultiTaskSVC(mmlit.MonotoneSVC(random_state=0)),
    "monotone_kernel": mmlit.MonotoneSVC(kernel="learn", random_state=0),
    "monotone_covariates": mmlit.MonotoneSVC(covariates=[0], random_state=0),
    "monotone_constrained": mmlit.MonotoneSVC(monotonic_cst=[1, 1, 0, 0, -1], random_state=0),
    "regressor": mmlit.MonotoneSVR(random_state=0),
    "regressor_kernel": mmlit.MonotoneSVR(kernel="learn", random_state=0),
    "regressor_target_curve": mmlit.MonotoneSVR(target_curve="learn", random_state=0),
}
ARRAYS, TABLES = ("counts", "signed", "sparse"), ("frame", "gaps")
DATA = dict.fromkeys(MODELS, ARRAYS) | {
    "monotone": ARRAYS + TABLES,
    "monotone_kernel": ("rings", *ARRAYS, *TABLES),
    "monotone_covariates": ("counts",),
    "monotone_constrained": ("signed",),
    "regressor": ARRAYS + TABLES,
    "regressor_kernel": ("rings", *TABLES),
    "regressor_target_curve": ("signed",),
}


def make_data(kind):
    rng = np.random.RandomState(0)
    y = np.arange(128) % (3 if kind == "sparse" else 2)
    if kind == "rings":  # the classes differ in the length of a row, which takes a kernel to see
        X = rng.normal(size=(128, 3))
        return X / np.linalg.norm(X, axis=1, keepdims=True) * rng.normal(1 + y, 0.3)[:, None], y
    if kind in ("signed", *TABLES):
        X = np.sinh(rng.normal(size=(128, 5)) + y[:, None] * [1, -1, 0.5, 0, 0])
        if kind == "gaps":
            X[rng.uniform(size=X.shape) < 0.1 + 0.2 * y[:, None]] = np.nan
        if kind == "frame":
            site = np.array(["north", "east", "south"])[y + rng.randint(2, size=128)]
            X = pd.DataFrame(X, columns=list("abcde")).assign(site=site, flag=rng.uniform(size=128) < 0.5)
        return X, y
    X = rng.poisson(rng.lognormal(-0.5, 0.7, (3, 30))[y] * rng.lognormal(0, 0.8, (128, 30)))
    return sp.csr_array(X) if kind == "sparse" else X, y


def scores(name, kind):
    (X, y), model = make_data(kind), clone(MODELS[name])
    if is_regressor(model):
        amounts = np.exp(y + np.random.RandomState(1).normal(0, 0.3, len(y)))
        return model.fit(X[:120], amounts[:120]).predict(X[120:])
    if isinstance(model, mmlit.MultiTaskSVC):
        model = model.fit([X[:60], X[60:120]], [y[:60], y[60:120]]).estimators_[1]
    else:
        model.fit(X[:120], y[:120])
    return model.decision_function(X[120:]).ravel()


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name in MODELS for kind in DATA[name]])
def test_a_seeded_fit_gives_its_stored_scores(name, kind):
    expected = np.array(json.loads(STORED.read_text())[f"{name} {kind}"])
    # Another processor orders sums differently, and so agrees only to the solvers' tolerance.
    np.testing.assert_allclose(scores(name, kind), expected, atol=0.02 * np.abs(expected).max())


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    for name in (name for name in MODELS if name.startswith(tuple(sys.argv[1:]))):
        stored |= {f"{name} {kind}": scores(name, kind).round(6).tolist() for kind in DATA[name]}
    STORED.write_text("{\n" + ",\n".join(f'"{key}": {value}' for key, value in stored.items()) + "\n}\n")
