"""A saved model comes back whole, in every later release, and a bad file gets a clear error."""

import datetime
import io
import json
import os
import pickle
import zipfile
from dataclasses import fields, is_dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from saved_models import FOLDER, fit_examples, outputs
from sklearn import config_context, model_selection
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import mmlit
from mmlit import GreedyMappingSVC, load, save
from mmlit._saving.encoding import MODELS, OBJECTS, decode, encode
from mmlit._saving.migrations import FORMAT_VERSION
from mmlit.plot import plot_curve, plot_effects, plot_features

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def examples():
    return fit_examples()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mmlit"


@pytest.fixture
def saved(examples, path):
    save(examples[1]["convex"], path)
    return path


def assert_same(a, b, where="model"):
    """Deep equality, which knows nothing of how models are stored."""
    if isinstance(a, float | str):
        assert isinstance(b, float | str) and (a == b or (a != a and b != b)), where
        return
    assert type(a) is type(b), where
    if isinstance(a, np.ndarray | pd.Series | pd.Index):
        assert a.dtype == b.dtype and a.shape == b.shape, where
        np.testing.assert_array_equal(a, b, err_msg=where)
    elif isinstance(a, dict):
        assert a.keys() == b.keys(), where
        for key in a:
            assert_same(a[key], b[key], f"{where}.{key}")
    elif isinstance(a, list | tuple):
        for x, y in zip(a, b, strict=True):
            assert_same(x, y, where)
    elif hasattr(a, "toarray"):
        assert_same(a.toarray(), b.toarray(), where)
    elif isinstance(a, np.random.RandomState):
        assert_same(a.get_state(), b.get_state(), where)
    elif is_dataclass(a):
        for field in fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name), f"{where}.{field.name}")
    elif hasattr(a, "__dict__") and not isinstance(a, type):
        assert_same(vars(a), vars(b), where)
    else:
        assert a == b, where


def test_every_example_comes_back_whole(examples, path):
    X, models = examples
    for model in [*models.values(), *models["multitask_monotone"].estimators_]:
        save(model, path)
        first, loaded = path.read_bytes(), load(path)
        assert_same(model, loaded)
        assert outputs(loaded, X) == outputs(model, X) == outputs(pickle.loads(pickle.dumps(loaded)), X)
        save(loaded, path)
        assert path.read_bytes() == first


LABELS = [
    np.array([-1, 1, 7], dtype=np.int8),
    np.array([0, 2**63, 5], dtype=np.uint64),
    np.array([0.0, 1.0, 2.0], dtype=np.float32),
    np.array([True, False, True]),
    np.array(["é", "=1", "猫\n"]),
    np.array(["a", "b", "nan"], dtype=object),
]


@pytest.mark.parametrize("seed", range(24))
def test_random_models_come_back_whole_and_refit_alike(seed, path):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    classes = LABELS[seed % len(LABELS)][: pick(2, 3)]
    y = classes[np.arange(24) % len(classes)]
    X = rng.poisson(2, (24, 3)) * pick(1, 1e-9, -1e9)
    X = pick(X, sp.csr_array(X), pd.DataFrame(X, columns=["µ", "b", ""]))
    mappings = pick(None, mmlit.Ramps(np.int64(3)), mmlit.Ramps(knots=range(5)), mmlit.Powers([0, 0.1]))
    state = pick(3, np.int32(4), np.random.RandomState(seed))
    halves = [(np.arange(12), np.arange(12, 24)), (np.arange(12, 24), np.arange(12))]
    cv = pick(3, halves, model_selection.StratifiedKFold(2, shuffle=True, random_state=1))
    model = [
        GreedyMappingSVC(mappings, C=1.0, random_state=state, init=pick("uniform", "random"), max_iter=3),
        mmlit.ConvexMappingSVC(mappings, C=1.0, max_iter=3),
        mmlit.KernelMixtureSVC(mappings, C=1.0, max_iter=3),
        mmlit.MonotoneSVC(cv=cv, random_state=state),
    ][seed // len(LABELS)]
    model.set_params(class_weight=pick(None, "balanced", {classes[0]: 2.5}, {classes.tolist()[1]: 3}))
    if pick(False, False, True):
        model, X, y = mmlit.MultiTaskSVC(model), [X, X], [y, y[::-1]]
    save(model.fit(X, y), path)
    loaded = load(path)
    assert_same(model, loaded)
    assert_same(model.predict(X), loaded.predict(X))
    assert_same(model.decision_function(X), loaded.decision_function(X))
    assert_same(clone(model).fit(X, y).decision_function(X), clone(loaded).fit(X, y).decision_function(X))


def splitters():
    needs = {"LeavePOut": [2], "LeavePGroupsOut": [2], "PredefinedSplit": [[0, 1, -1]]}
    made = [cls(*needs.get(name, [])) for name, cls in OBJECTS.items() if hasattr(cls, "split")]
    return [
        *made,
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=np.random.RandomState(1)),
    ]


@pytest.mark.parametrize(
    "value",
    [
        *splitters(),
        {(1, "a"): {2}, None: b"\x00", datetime.date(2020, 1, 2): [np.nan, -np.inf, 2**80, np.True_]},
        {"type": "array", "value": slice(1, None)},
        np.array([["a", 1], [None, 2.5]], dtype=object),
        pd.Series(["rna", "protein"], index=["g", "p"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameter_values_keep_their_types(value):
    text = json.dumps(encode(value, arrays := []), allow_nan=False)
    assert_same(value, decode(json.loads(text), arrays.__getitem__))


def test_metadata_requests_are_kept(examples, path):
    with config_context(enable_metadata_routing=True):
        model = GreedyMappingSVC(C=1.0).set_fit_request(sample_weight="w").fit(examples[0], np.arange(36) % 2)
    save(model, path)
    assert load(path).get_metadata_routing().fit.requests == {"sample_weight": "w", "groups": False}


def stored_cases():
    for file in sorted(FOLDER.glob("*/expected*.json")):
        expected = json.loads(file.read_text())
        for name, old in expected["outputs"].items():
            path = file.with_name(f"{name}.mmlit")
            yield pytest.param(path, expected["X"], old, id=f"{file.parent.name} {name}")


@pytest.mark.parametrize(("file", "columns", "old"), list(stored_cases()))
@pytest.mark.filterwarnings("ignore::UserWarning")  # a few made-up rows are unlike training's
def test_files_of_every_format_version_predict_explain_plot_and_save_again(file, columns, old, path):
    model = load(file)
    task = getattr(model, "estimators_", [model])[0]
    X = pd.DataFrame(columns)[list(task.feature_names_in_)]
    explained = task.explain(X, background=X)
    new = outputs(model, X) | {"explain": explained.to_numpy()}
    slack = 1e-4 if getattr(task, "kernel_weight_", 0) else 1e-9  # version 2 had single precision
    for method, values in old.items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(new[method], values, rtol=slack, atol=slack, err_msg=method)
        else:
            assert new[method] == values
    if hasattr(task, "classes_") and not getattr(task, "is_ordered_", False):
        np.testing.assert_allclose(explained.sum(axis=1), task.decision_function(X).ravel(), atol=1e-6)
    for plot in (plot_curve, plot_features, partial(plot_effects, n=1)):
        assert np.ravel(plot(task, X, ax=Figure().subplots()))[0].has_data()
    save(model, path)
    assert_same(load(path), model)


def test_every_format_version_has_files():
    assert {file.parent.name for file in FOLDER.glob("*/*.mmlit")} == {
        f"version_{k + 1}" for k in range(FORMAT_VERSION)
    }


def test_a_model_without_values_for_gaps_refuses_them():
    with pytest.raises(ValueError, match="NaN"):
        load(FOLDER / "version_1" / "monotone.mmlit").predict(
            pd.DataFrame([[1, np.nan, 2, 3]], columns=list("abcd"))
        )


def stored_forms(node, archive, where=""):
    """The path and the kind of everything in a model file, whatever its values and sizes."""
    if isinstance(node, list):
        return {form for item in node for form in stored_forms(item, archive, f"{where}[]")}
    if not isinstance(node, dict) or node["type"] in ("float", "scalar"):
        return {where}
    if node["type"] == "array":
        array = np.load(io.BytesIO(archive.read(f"arrays/{node['value']}.npy")))
        return {f"{where}: {array.ndim}-d array of kind {array.dtype.kind}"}
    if node["type"] == "dict":
        parts = dict(node["value"])
    else:
        parts = node.get("parameters", {}) | node.get("attributes", {}) | {"value": node.get("value")}
    return {f for k, v in parts.items() for f in stored_forms(v, archive, f"{where}/{node['type']}.{k}")}


def test_stored_state_does_not_change_without_a_new_format_version(examples, path):
    def forms(path):
        with zipfile.ZipFile(path) as archive:
            return stored_forms(json.loads(archive.read("model.json"))["model"], archive)

    for name, model in examples[1].items():
        save(model, path)
        changed = forms(path) ^ forms(FOLDER / f"version_{FORMAT_VERSION}" / f"{name}.mmlit")
        assert not changed, (
            f"{name} is stored differently: see 'Changing the format' in nbs/source/saving/archive.ipynb"
        )


def test_every_public_estimator_can_be_saved_and_has_an_example(examples):
    public = [getattr(mmlit, name) for name in mmlit.__all__]
    estimators = {
        x for x in public if isinstance(x, type) and issubclass(x, BaseEstimator) and hasattr(x, "fit")
    }
    assert estimators == set(MODELS.values()) == {type(model) for model in examples[1].values()}


def test_a_file_names_no_module(examples, path):
    for model in examples[1].values():
        save(model, path)
        text = zipfile.ZipFile(path).read("model.json")
        assert b"mmlit." not in text and b"sklearn" not in text


class Subclass(GreedyMappingSVC):
    pass


def test_code_is_refused_with_a_pointer_to_pickle_which_works(examples, saved):
    X, y, before = examples[0], np.arange(36) % 2, saved.read_bytes()
    for model in (
        GreedyMappingSVC([np.sqrt, np.log1p], C=1.0),
        make_pipeline(GreedyMappingSVC(C=1.0)),
        Subclass(),
    ):
        with pytest.raises(TypeError, match="Use pickle"):
            save(model.fit(X, y), saved)
        assert_same(pickle.loads(pickle.dumps(model)).decision_function(X), model.decision_function(X))
    with pytest.raises(NotFittedError):
        save(GreedyMappingSVC(C=1.0), saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(examples, saved, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        save(examples[1]["greedy"], saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_saving_follows_a_link_and_keeps_permissions(examples, saved):
    saved.chmod(0o600)
    (link := saved.with_name("latest")).symlink_to(saved)
    save(examples[1]["greedy"], link)
    assert link.is_symlink() and saved.stat().st_mode & 0o777 == 0o600
    assert isinstance(load(saved), GreedyMappingSVC)


def test_a_damaged_file_is_refused_or_unharmed(examples, saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    for end in [0, 2, len(whole) - 1, *rng.integers(len(whole), size=20)]:
        saved.write_bytes(whole[:end])
        with pytest.raises(ValueError, match="cut off"):
            load(saved)
    for at in rng.integers(len(whole), size=150):
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :])
        try:
            loaded = load(saved)
        except ValueError as error:
            assert "model.mmlit" in str(error)
        else:
            assert_same(loaded, examples[1]["convex"])


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(name, content))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f'"format_version": {FORMAT_VERSION}', '"format_version": 999', "version 999.*Upgrade mmlit"),
        ("mmlit model", "other model", "not an mmlit model"),
        ('"ConvexMappingSVC"', '"os.getcwd"', "unknown type 'os.getcwd'"),
        ('"classes_"', '"predict"', "'predict' is not an attribute"),
        ('"n_features_in_": 4', '"n_features_in_": 400', "has shape"),
        ('"weights"', '"other"', "other"),
        ("(4,), }" + " " * 12, "(4000000000000,), }", "not the plain array"),
        ("'<f8'", "'|O8'", "not the plain array"),
    ],
)
def test_a_newer_or_wrongly_written_file_is_refused(saved, old, new, message):
    rewrite(saved, lambda name, content: content.replace(old.encode(), new.encode()))
    with pytest.raises(ValueError, match=message):
        load(saved)


def test_foreign_and_oversized_files_are_refused(examples, saved, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="too large"):
        patch.setenv("MMLIT_LIMIT_SCALE", "1e-7")
        load(saved)
    np.savez(arrays := io.BytesIO(), a=[1])
    foreign = {
        pickle.dumps(examples[1]["greedy"]): ": it is a pickle",
        b"a,b\n1,2\n": "",
        arrays.getvalue(): "",
    }
    for content, why in foreign.items():
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=f"not an mmlit model{why}"):
            load(saved)
