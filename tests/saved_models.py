"""The models that tests/models/ keeps for each format version.

`python tests/saved_models.py` writes the current version's files. Files of a released version must never
change, so it refuses to replace any: to write an unreleased version again, delete its folder first.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import mmlit
from mmlit._saving.migrations import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"


def fit_examples():
    """A matrix, and models fitted on it that between them use every attribute that is ever stored."""
    rng = np.random.RandomState(0)
    y = np.arange(36) % 3
    X = pd.DataFrame(rng.poisson(1 + 4 * np.eye(3, 4)[y]).astype(float), columns=list("abcd"))
    words, ramps, powers = np.array(["x", "y", "z"])[y], mmlit.Ramps(3), mmlit.Powers((0.5, 1))
    models = {
        "greedy": mmlit.GreedyMappingSVC(ramps, C=1.0, class_weight={"x": 2}).set_output(transform="pandas"),
        "alternating": mmlit.GreedyMappingSVC(powers, C=1.0, solver="alternating"),
        "convex": mmlit.ConvexMappingSVC(ramps, C=1.0, tol=0.1),
        "extragradient": mmlit.ConvexMappingSVC(ramps, solver="extragradient", C=0.01, tol=0.1),
        "kernel_mixture": mmlit.KernelMixtureSVC(powers, C=1.0, tol=0.1),
        "monotone": mmlit.MonotoneSVC(cv=StratifiedKFold(3), random_state=0),
        "monotone_groups": mmlit.MonotoneSVC(feature_groups=["p", "p", "q", "q"], random_state=0),
        "monotone_fixed": mmlit.MonotoneSVC(curve=0.5, normalize=True, random_state=0),
    }
    models = {name: model.fit(X, words) for name, model in models.items()}
    for name, model in (
        ("convex", mmlit.ConvexMappingSVC(C=1.0, tol=0.1)),
        ("monotone", mmlit.MonotoneSVC(random_state=0)),
    ):
        models[f"multitask_{name}"] = mmlit.MultiTaskSVC(model).fit([X, X], [y, y == 0])
    gappy = X.mask(rng.rand(*X.shape) < 0.1)
    models["monotone_gaps"] = mmlit.MonotoneSVC(random_state=0).fit(gappy.assign(d=1e3 * X.d), words)
    models["convex_table"] = mmlit.ConvexMappingSVC(ramps, tol=0.1).fit(X.assign(d=1e3 * X.d), words)
    models["regressor"] = mmlit.MonotoneSVR(random_state=0).fit(X, y + rng.rand(36))
    models["kernel"] = mmlit.MonotoneSVC(kernel="learn", random_state=0).fit(gappy, words)
    models["kernel_frozen"] = models["kernel"].freeze().fit(X, words)
    ranked = mmlit.MonotoneSVC(normalize="rank", covariates=["a"], random_state=0)
    models["frame"] = ranked.fit(X.astype({"d": "category"}), words)
    curved = mmlit.MonotoneSVR(target_curve="learn", monotonic_cst={"a": -1}, random_state=0)
    models["target_curve"] = curved.fit(X, np.exp(y + rng.rand(36)))
    outcome = pd.DataFrame({"event": np.arange(36) % 4 > 0, "time": y + rng.rand(36)})
    models["survival"] = mmlit.MonotoneSurvival(random_state=0).fit(X, outcome)
    ordered = mmlit.MonotoneSVC(class_order=["y", "x", "z"], monotonic_cst={"c": 1}, random_state=0)
    models["ordered"] = ordered.fit(X, words)
    return X, models


def outputs(model, X):
    """Everything that a model computes from `X`, as plain lists."""
    if hasattr(model, "estimators_"):
        return {
            f"{t} {k}": v for t, task in enumerate(model.estimators_) for k, v in outputs(task, X).items()
        }
    methods = [
        name
        for name in ("predict", "decision_function", "predict_proba", "predict_interval", "transform")
        if hasattr(model, name)
    ] + ["novelty"] * bool(getattr(model, "novelty_", None))
    return {name: np.asarray(getattr(model, name)(X)).tolist() for name in methods}


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the new rows are made up
    folder = FOLDER / f"version_{FORMAT_VERSION}"
    X, models = fit_examples()
    folder.mkdir(parents=True)
    for name, model in models.items():
        mmlit.save(model, folder / f"{name}.mmlit")
    X = X[:4] * [1.3, 1.3, 1.3, 1]
    expected = {
        "X": X.to_dict("list"),
        "outputs": {name: outputs(model, X) for name, model in models.items()},
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
