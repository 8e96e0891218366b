"""The start that nearly every notebook shares, which the fork server of `notebook_runner` makes once."""

# ruff: noqa: F401
import cvxpy
import IPython.core.interactiveshell
import matplotlib.backends.backend_agg
import matplotlib.pyplot
import numba
import pandas
import pytest
import scipy.optimize
import sklearn.datasets
import sklearn.model_selection
import sklearn.pipeline
import sklearn.svm

import mmlit

numba.njit(lambda x: x + 1)(1)  # the first call sets up the compiler
