"""Every line of frozen/surface.txt still holds: the public surface may only grow.

`python tests/test_public_surface.py` adds the lines of new names. It never removes one.
"""

import argparse
import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier, is_regressor

import mmlit
from mmlit._cli.arguments import make_parser

STORED = Path(__file__).parent / "frozen" / "surface.txt"
MODULES = ("mmlit", "mmlit.datasets", "mmlit.explore", "mmlit.plot", "mmlit.solvers")


def parameters(name, function):
    """A line for each parameter: its name, any place that it can be given in, and any plain default."""
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name} at {place})"
        yield f"{name}({parameter.name})"
        if isinstance(parameter.default, str | int | float | tuple | None):
            yield f"{name}({parameter.name}={parameter.default!r})"


def members(name, cls):
    yield from (
        f"{name}.{field.name}" for field in dataclasses.is_dataclass(cls) and dataclasses.fields(cls) or ()
    )
    for key, member in inspect.getmembers(cls, inspect.isfunction):
        if not key.startswith("_") and member.__module__.startswith("mmlit"):
            yield from parameters(f"{name}.{key}", member)


def fitted_attributes(name, model, *data):
    model.fit(*data)
    keys = (key for key in dir(model) if key.endswith("_") and not key.startswith("_"))
    return [f"{name}.{key}" for key in {*keys, *getattr(model, "_JOINT", ())} if hasattr(model, key)]


def flags(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, own in action.choices.items():
                yield from flags(f"{name} {command}", own)
        else:
            yield from (f"{name} {flag}" for flag in action.option_strings or [action.dest])


def surface():
    X, y = np.random.default_rng(0).poisson(3, (30, 4)), np.arange(30) % 2
    yield from flags("$ mmlit", make_parser())
    for module in map(import_module, MODULES):
        for key in module.__all__:
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            is_plain = not callable(value) or inspect.isclass(value) and issubclass(value, Warning)
            yield from [name] if is_plain else parameters(name, value)
            if inspect.isclass(value):
                yield from members(name, value)
            if key == "MultiTaskSVC":
                for inner in (mmlit.GreedyMappingSVC(), mmlit.ConvexMappingSVC()):
                    yield from fitted_attributes(name, value(inner), [X, X], [y, y])
            elif key.endswith(("SVC", "SVR")):
                assert is_classifier(value()) or is_regressor(value())
                yield from fitted_attributes(name, value(), X, y)


def test_nothing_public_is_lost_or_changed():
    assert sorted(set(STORED.read_text().splitlines()) - set(surface())) == []


if __name__ == "__main__":
    lines = {*surface(), *(STORED.read_text().splitlines() if STORED.exists() else ())}
    STORED.write_text("\n".join(sorted(lines)) + "\n")
