"""The command line, used as people use it."""

import csv
import html
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import mmlit
from mmlit._cli import main

pytestmark = pytest.mark.usefixtures("small_forest")

NAMES = [f"g{j}" for j in range(6)]


@pytest.fixture(scope="module")
def study():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    frame = pd.DataFrame(
        rng.poisson(2 + 9 * np.eye(2, 6)[y]), [f"{'NT'[c]}{i}" for i, c in enumerate(y)], NAMES
    )
    return frame.rename_axis("id"), np.array(["-ve", "tumeur é"])[y]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, study):
    monkeypatch.chdir(tmp_path)
    study[0].assign(status=study[1]).to_csv("data.csv")


@pytest.fixture(scope="module")
def fitted(study):
    return mmlit.MonotoneSVC(random_state=0).fit(*study)


@pytest.fixture
def model(folder, fitted):
    mmlit.save(fitted, "model")
    return fitted


def error_of(method, printed):
    """In percent, from the table's accuracy."""
    return 100 - 100 * float(re.search(rf"{method} +([\d.]+) \(", printed)[1])


def test_fit_reports_errors_and_saves_what_python_would_fit(study, fitted, capsys):
    assert (
        main("fit data.csv --label Status -o model --plot curve.png --report r.html --folds 2".split()) == 0
    )
    printed = capsys.readouterr()
    assert printed.err == ""  # no progress bar in a file
    assert max(error_of(name, printed.out) for name in ("MonotoneSVC", "on logs", "forest")) < 20
    assert "AUC" in printed.out and "better than the trivial guess" in Path("r.html").read_text("utf-8")
    assert error_of("trivial guess", printed.out) == 50
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_array_equal(mmlit.load("model").predict_proba(study[0]), fitted.predict_proba(study[0]))


def test_a_terminal_gets_progress_and_the_word_on_the_kernel(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    rows = np.random.default_rng(0).normal(size=(80, 2))
    pd.DataFrame(rows, columns=["a", "b"]).assign(y=rows.prod(axis=1) > 0).to_csv("data.csv", index=False)
    assert main("fit data.csv --label y -o model --kernel --folds 2 --no-baseline".split()) == 0
    printed = capsys.readouterr()
    assert "Cross-validating" in printed.err and "holds training rows" in printed.out


def test_a_report_needs_no_model_file_and_tells_the_whole_story(study, capsys):
    site = np.array(["Oslo", "Lima"])[np.arange(40) // 20]
    study[0].assign(status=[None, *study[1][1:]], site=site, mouse=np.arange(40) // 2).to_csv("data.csv")
    assert (
        main(
            "fit data.csv --label status --groups mouse --studies site --report r.html --no-baseline".split()
        )
        == 0
    )
    printed, page = capsys.readouterr(), Path("r.html").read_text("utf-8")
    assert sorted(os.listdir()) == ["data.csv", "r.html"] and "2 folds, by site" in printed.out
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
    facts = [
        "File data.csv",
        "“status”",
        "Features 6",
        "“mouse”: 20",
        "“site”: 2",
        "Left out 1 ",
        "Lima 20",
        "Oslo 19",
    ]
    notes = [line.removeprefix("mmlit: note: ") for line in printed.err.splitlines()]
    assert not [fact for fact in facts if fact not in text]
    assert "'N0'" in notes[0] and "'N0'" not in text and notes[0].replace("'N0'", "…") in text
    scores = re.search(r"^MonotoneSVC +(\d.*)", printed.out, re.M)[1]
    assert all(re.sub("[()]", "", score) in text for score in scores.split("  "))


@pytest.mark.parametrize("labels_apart", [False, True])
def test_groups_expose_a_model_that_only_remembers_patients(capsys, labels_apart):
    patient = np.repeat(np.arange(40), 3)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.poisson(3, (40, 60))[patient] + rng.poisson(0.2, (120, 60))).add_prefix("g")
    labels = pd.DataFrame({"mouse": patient * 7 % 40, "status": patient % 2})
    data.index = labels.index = pd.Index([f"s{i}" for i in range(120)], name="id")
    (data.T if labels_apart else data.join(labels)).to_csv("data.csv")
    labels[::-1].to_csv("labels.csv")
    command = (
        "fit data.csv --label status -o model --folds 3 -q --no-baseline".split()
        + ["--label-file=labels.csv"] * labels_apart
    )
    assert main([*command, "--exclude", "mouse"]) == 0
    flattering = error_of("MonotoneSVC", capsys.readouterr().out)
    assert main([*command, "--groups", "mouse"]) == 0
    printed = capsys.readouterr().out
    assert error_of("MonotoneSVC", printed) > 30  # the labels are noise
    assert flattering < error_of("MonotoneSVC", printed) - 10
    assert "mouse" not in mmlit.load("model").feature_names_in_


def test_copies_stay_in_one_fold(capsys):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.poisson(3, (40, 60))).add_prefix("g").assign(status=np.arange(40) % 2)
    pd.concat([data] * 6).to_csv("data.csv", index=False)
    assert main("fit data.csv --label status -o model -q --no-baseline".split()) == 0
    printed = capsys.readouterr().out
    assert error_of("MonotoneSVC", printed) > 30 and "no better than the trivial guess" in printed


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--kernel", {"kernel": "learn"}),
        ("--normalize", {"normalize": True}),
        ("--normalize False --balanced", {"normalize": False, "class_weight": "balanced"}),
        ("--set C=0.1 --set kernel=linear --set curve=0.5", {"C": 0.1, "kernel": "linear", "curve": 0.5}),
        ("--positive=-ve --set monotonic_cst={'g1':1}", {"pos_label": "-ve", "monotonic_cst": {"g1": 1}}),
        ("--feature-groups columns", {"feature_groups": "columns"}),
        ("--feature-groups g([01])", {"feature_groups": ["0", "1", *["other"] * 4]}),
    ],
)
def test_a_flag_gives_the_model_of_its_parameter(study, flags, expected):
    assert main(f"fit data.csv --label status -o model --folds 0 -q {flags}".split()) == 0
    model = mmlit.MonotoneSVC(random_state=0, **expected).fit(*study)
    np.testing.assert_array_equal(mmlit.load("model").predict_proba(study[0]), model.predict_proba(study[0]))


@pytest.mark.parametrize(
    ("step", "flags", "kind", "is_noted"),
    [
        (0.5, "", "SVR", False),
        (0.5, "--model MonotoneSVR", "SVR", False),
        (1, "", "SVC", True),
        (3, "--task regression", "SVR", False),
        (3, "--task classification", "SVC", False),
    ],
)
def test_fractions_are_a_quantity_and_whole_numbers_may_be(capsys, step, flags, kind, is_noted):
    data = pd.DataFrame(np.random.default_rng(0).poisson(9, (66, 6)), columns=NAMES)
    data.assign(age=np.arange(66) % (11 if flags else 10) * step).to_csv("data.csv", index=False)
    assert main(f"fit data.csv --label age -o model --folds 0 -q {flags}".split()) == 0
    assert type(mmlit.load("model")).__name__ == f"Monotone{kind}"
    assert ("--task regression" in capsys.readouterr().err) == is_noted


def test_a_regression_with_gaps_is_scored_and_predicts_intervals(study, capsys):
    X = study[0].mask(study[0] == 1)
    X.assign(dose=np.log1p(study[0].g0)).to_csv("data.csv")
    assert main("fit data.csv --label dose -o model -q --no-baseline".split()) == 0
    assert float(re.search(r"MonotoneSVR +([\d.]+)", capsys.readouterr().out)[1]) > 0.8
    assert main("predict model data.csv -o out.csv".split()) == 0
    out, model = pd.read_csv("out.csv"), mmlit.load("model")
    np.testing.assert_allclose(out["prediction"], model.predict(X))
    np.testing.assert_allclose(out[["low_90", "high_90"]], model.predict_interval(X))


def test_predict_scores_a_second_cohort_and_keeps_the_csv_clean(study, model, capsys):
    labels = np.append(study[1][:10][::-1], study[1][10:])
    study[0].assign(status=labels).to_csv("new.csv")
    assert main("predict model new.csv".split()) == 0
    plain = capsys.readouterr().out
    assert main("predict model new.csv --label status --report r.html".split()) == 0
    printed = capsys.readouterr()
    assert printed.out == plain and Path("r.html").exists()
    assert error_of("MonotoneSVC", printed.err) == pytest.approx(100 - 100 * model.score(study[0], labels))
    assert "held-out" not in printed.err + Path("r.html").read_text("utf-8")


def test_another_scale_is_noted_once(study, model, capsys):
    study[0].div(study[0].sum(axis=1), axis=0).assign(status=study[1]).to_csv("new.csv")
    assert main("predict model new.csv --label status -o out.csv".split()) == 0
    errors = capsys.readouterr().err
    assert errors.count("out of range") == 1


def test_a_sample_without_a_group_is_refused(study, capsys):
    study[0].assign(status=study[1], site=[None, *"abc" * 13]).to_csv("data.csv")
    assert main("fit data.csv --label status --groups site -o model".split()) == 1
    assert re.search("error: .*groups", capsys.readouterr().err)


def test_two_groups_are_enough(study, capsys):
    study[0].assign(status=study[1], site=np.arange(40) // 20).to_csv("data.csv")
    assert main("fit data.csv --label status --groups site -o model -q --no-baseline".split()) == 0
    assert "2 folds, by site" in capsys.readouterr().out


def test_labels_can_come_from_the_ids(study):
    study[0].T.rename_axis("gene").to_csv("genes.csv")
    assert main("fit genes.csv --label-pattern ^[NT] -o model --folds 0 -q".split()) == 0
    assert mmlit.load("model").classes_.tolist() == ["N", "T"]


def test_too_few_samples_give_a_model_but_no_error_estimate(study, capsys):
    study[0].assign(status=["rare"] + ["common"] * 39).to_csv("data.csv")
    assert main("fit data.csv --label status -o model -q".split()) == 0
    assert "No error is reported" in capsys.readouterr().err and Path("model").exists()
    Path("r.html").touch()
    assert main("fit data.csv --label status -o second --report r.html -q".split()) == 1
    assert "no report was written" in capsys.readouterr().err and Path("second").exists()


def test_predict_matches_features_by_name_in_either_orientation(study, model):
    new = study[0][NAMES[::-1]].assign(other=[np.nan, 1] * 20)
    for frame in new, new.T:
        frame.to_csv("new.csv")
        assert main("predict model new.csv -o out.csv".split()) == 0
        out = pd.read_csv("out.csv", index_col="sample_id", float_precision="round_trip")
        assert out.index.tolist() == study[0].index.tolist()
        assert out.columns.tolist() == ["prediction", "probability_-ve", "probability_tumeur é", "novelty"]
        assert out["prediction"].str.lstrip("'").tolist() == model.predict(study[0]).tolist()
        np.testing.assert_array_equal(out.iloc[:, 1:3], model.predict_proba(study[0]))


def test_predict_fills_missing_features_only_on_request(study, model, capsys):
    study[0][NAMES[:4]][:1].to_csv("new.csv")
    assert main("predict model new.csv".split()) == 1
    assert re.search("'g4', 'g5'.* --fill-missing", capsys.readouterr().err)
    assert main("predict model new.csv --fill-missing".split()) == 0
    printed = capsys.readouterr()
    assert "Found 4 of the model's 6" in printed.err and len(printed.out.splitlines()) == 2
    for flag, value in ("--fill-missing", np.nan), ("--fill-zero", 0):
        assert main(f"predict model new.csv {flag} -o out.csv".split()) == 0
        expected = model.predict_proba(study[0][:1].assign(g4=value, g5=value))
        np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, 2:4], expected)


def test_columns_names_the_samples(study):
    study[0].T.add_prefix("Area ").assign(mz=np.arange(6) + 0.5).rename_axis("peak").to_csv("peaks.csv")
    assert (
        main(["fit", "peaks.csv", "--columns", "Area (.+)", *"--label-pattern ^[NT] --folds 0 -o m".split()])
        == 0
    )
    assert mmlit.load("m").feature_names_in_.tolist() == NAMES


def test_file_names_may_start_with_a_tilde():
    os.rename("data.csv", "~data.csv")
    assert main("fit ~data.csv --label status -o ~model.mmlit --folds 0 -q".split()) == 0
    assert main("predict ~model.mmlit ~data.csv -o ~out.csv".split()) == 0
    assert len(pd.read_csv("./~out.csv")) == 40


def test_predict_takes_a_file_without_a_header_in_order(study, capsys):
    study[0].set_axis(study[1]).to_csv("data.csv", header=False)
    study[0].to_csv("new.csv", header=False, index=False)
    assert main("fit data.csv --header 0 --label 1 -o model --folds 0 -q".split()) == 0
    assert main("predict model new.csv -o out.csv".split()) == 0
    assert "taken in order" in capsys.readouterr().err
    assert (pd.read_csv("out.csv")["prediction"].str.lstrip("'") == study[1]).mean() > 0.9


def test_a_users_text_is_never_a_formula(study, model, capsys):
    formulas = ["=1+1", "+a", "-b", "@c", "-5+A1", "-2-3", "=5"]
    plain = ["007", "-5", "+1.5e3", "+", "+/-"]
    study[0][:12].set_axis(formulas + plain).to_csv("new.csv")
    assert main("predict model new.csv".split()) == 0
    rows = list(csv.reader(capsys.readouterr().out.splitlines(), quoting=csv.QUOTE_NONNUMERIC))
    assert [row[0] for row in rows[1:]] == [f"'{text}" for text in formulas] + plain
    assert rows[1][1] == "'-ve"


def test_a_model_without_names_or_probabilities_gives_scores(study, capsys):
    model = mmlit.GreedyMappingSVC(mmlit.Ramps(3), C=1.0).fit(study[0].to_numpy(), np.arange(40) % 2 * 2 - 1)
    mmlit.save(model, "model")
    assert main("predict model data.csv -o out.csv".split()) == 0
    assert "taken in order" in capsys.readouterr().err
    out = pd.read_csv("out.csv")
    assert set(out["prediction"]) == {-1, 1}
    np.testing.assert_allclose(out["score_1"], model.decision_function(study[0].to_numpy()))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("fit data.csv --label status", "--output"),
        ("fit data.csv --label status -o out --folds x", "invalid int"),
        ("fit data.csv --label status -o out --folds 1", "at least 2"),
        ("fit data.csv --label status -o out --seed -1", "between 0 and"),
        ("fit absent.csv --label status -o out", "absent.csv: No such file"),
        ("fit data.csv -o out", "say where the labels are"),
        ("fit data.csv --label state -o out", "--label 'state' is not a column"),
        ("fit data.csv --label status --groups site -o out", "--groups 'site' is not a column"),
        ("fit data.csv --label status --studies site -o out", "--studies 'site' is not a column"),
        ("fit data.csv --label g0 -o out", "--task regression if they are a quantity"),
        ("fit data.csv --label-pattern ( -o out", "regular expression"),
        ("fit data.csv --label id -o out", "not classes"),
        ("fit data.csv --label status -o absent/out", "folder is missing"),
        ("fit data.csv --label status -o data.csv", "would overwrite"),
        ("fit data.csv --label status -o out --plot curve.doc", "must end in"),
        ("fit data.csv --label status -o out --report out", "would overwrite"),
        ("fit data.csv --label status -o out --report r.html --folds 0", "--report"),
        ("fit data.csv --label status -o out --task regression", "must hold numbers"),
        ("fit data.csv --label g0 -o out --task regression --balanced", "no parameter 'class_weight'"),
        ("fit data.csv --label status -o out --set gamma=1", "no parameter 'gamma', only 'C'"),
        ("fit data.csv --label status -o out --set C", "got ''"),
        ("fit data.csv --label status -o out --set C=exit()", "got 'exit()'"),
        ("fit data.csv --label status -o out --set mappings=3", "mappings"),
        ("fit data.csv --label status -o out --jobs 0", "n_jobs"),
        ("fit data.csv --label status -o out --positive yes", "--positive is 'yes', which is not among"),
        ("fit data.csv --label status -o out --model SVC", "MonotoneSVR"),
        ("fit data.csv --label status -o data.csv --force", "would overwrite"),
        ("fit data.csv --label status -o data.csv/out", "folder is missing"),
        ("fit data.csv --label status -o out --feature-groups assay", "all features in one group"),
        ("predict model data.csv --label-pattern ^[NT] -o out", "not among the model's classes"),
        ("predict model data.csv --report r.html -o out", "say where the labels are"),
        ("predict data.csv data.csv -o out", "not an mmlit model"),
        ("predict model . -o out", "must hold one .mtx"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(model, capsys, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as stop:
        sys.exit(main(command.split()))
    errors = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("mmlit: note:")]
    assert stop.value.code and len(errors) == 1 and message in errors[0]
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_fit_without_a_traceback_or_a_file():
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.poisson(3, (2000, 100))).add_prefix("g").to_csv("data.csv", index=False)
    process = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "mmlit",
            *"fit data.csv --label g0 --task classification -o model --folds 100".split(),
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    try:
        assert process.stdout.readline().startswith(b"Table of")
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=20)[1]
    finally:
        process.kill()
    assert process.returncode == -signal.SIGINT and b"Traceback" not in errors
    assert os.listdir() == ["data.csv"]


def test_predicting_needs_nowhere_to_write_and_no_heavy_import(model):
    # Permissions do not stop root, so a plain file stands wherever a cache folder could be made.
    package = shutil.copytree(
        Path(mmlit.__file__).parent, "mmlit", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in {path.parent for path in Path(package).rglob("*.py")}:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.path.abspath("data.csv/none"))
    script = """if True:
        import os, sys, mmlit._cli
        assert mmlit.__file__.startswith(os.getcwd())
        assert mmlit._cli.main(["predict", "model", "data.csv"]) == 0
        assert not {"cvxpy", "matplotlib", "ipywidgets"} & set(sys.modules)
    """
    before = sorted(Path().rglob("*"))
    environment = os.environ | blocked | {"PYTHONPATH": os.getcwd()}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert len(done.stdout.splitlines()) == 41 and sorted(Path().rglob("*")) == before


def test_categories_are_fitted_and_followed(study, capsys):
    counts, status = study
    kinds = counts.iloc[:, 2:].assign(ward=np.where(status == "-ve", "east", "west"))
    kinds.assign(status=status).to_csv("kinds.csv")
    kinds.iloc[:, ::-1].to_csv("new.csv")
    assert main("fit kinds.csv --label status --folds 2 -o model --report r.html".split()) == 0
    assert error_of("MonotoneSVC", capsys.readouterr().out) == 0
    assert main("predict model new.csv -o out.csv".split()) == 0
    assert pd.read_csv("out.csv").prediction.str.lstrip("'").tolist() == status.tolist()


def test_a_date_in_a_file_is_a_date():
    days = np.random.default_rng(0).permutation(200)
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    sales = pd.DataFrame({"area": 50 + days % 7, "sold": sold, "price": days + 0.5})
    sales[:150].to_csv("old.csv", index_label="id")
    sales[150:].to_csv("new.csv", index_label="id")
    assert main("fit old.csv --label price --folds 0 -o model".split()) == 0
    assert main("predict model new.csv -o out.csv".split()) == 0
    assert np.abs(pd.read_csv("out.csv").prediction - sales.price[150:].to_numpy()).mean() < 3


def test_covariates_come_from_a_label_file_that_later_has_no_labels(study, capsys):
    counts, status = study
    counts.to_csv("counts.csv")
    people = pd.DataFrame({"age": 30 + np.arange(40) % 7, "sex": list("ffmm") * 10}, counts.index)[::-1]
    people.assign(status=status[::-1]).to_csv("labels.csv")
    people.to_csv("people.csv")
    fit = "fit counts.csv --label-file labels.csv --label status --covariates age,sex --folds 2 -o model"
    assert main([*fit.split(), "--normalize", "rank", "--report", "r.html"]) == 0
    assert "So the measurements add to the covariates" in " ".join(capsys.readouterr().out.split())
    model = mmlit.load("model")
    assert model.normalize == "rank" and main("predict model counts.csv".split()) == 1
    assert "also needs the columns 'age', 'sex'" in capsys.readouterr().err
    assert main("predict model counts.csv --label-file people.csv --unassigned 0.5 -o out.csv".split()) == 0
    written, novelty = pd.read_csv("out.csv"), model.novelty(counts.join(people))
    np.testing.assert_allclose(written.novelty, novelty)
    assert ((written.prediction == "unassigned") == (novelty > 0.5)).all() and 0 < np.mean(novelty > 0.5) < 1


@pytest.mark.parametrize("name", ["GreedyMappingSVC", "ConvexMappingSVC", "KernelMixtureSVC"])
def test_the_papers_models_are_fitted_as_in_python(study, name):
    study[0].assign(status=study[1], mouse=np.arange(40) // 4).to_csv("data.csv")
    flags = f"--model {name} --set mappings=Ramps --set mappings__n_ramps=3 --set C=0.5 --groups mouse"
    assert main(f"fit data.csv --label status -o model --folds 2 --no-baseline {flags}".split()) == 0
    expected = getattr(mmlit, name)(mmlit.Ramps(3), C=0.5).fit(*study).decision_function(study[0])
    assert main("predict model data.csv -o out.csv".split()) == 0
    np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, 2], expected)


@pytest.mark.parametrize(
    ("labels", "word"), [([-1, 1], "-1"), (["+1", "-1"], "+1"), (["1", "x"], "1"), (["+", "-"], "-")]
)
def test_the_positive_class_is_named_as_the_file_spells_it(study, labels, word):
    study[0].assign(status=labels * 20).to_csv("data.csv")
    assert main(f"fit data.csv --label status --positive {word} --folds 0 -o model".split()) == 0
    assert str(mmlit.load("model").pos_label_) == word.removeprefix("+")


def test_only_a_file_of_the_same_kind_is_replaced(model, capsys):
    fit = "fit data.csv --label status --set kernel=linear --set curve=1 --no-baseline --folds 2"
    commands = {
        "second": f"{fit} --folds 0 -o",
        "out.csv": "predict model data.csv -o",
        "r.html": "predict model data.csv --label status --report",
    }
    commands |= {f"curve.{kind}": f"{fit} --folds 0 -o model --plot" for kind in ("png", "svg", "pdf")}
    for name, command in commands.items():
        for other in b"id,g0\na,1\n", b"%PDF-1.5\n", b"<!DOCTYPE html><p>", b"PK\x03\x04" + bytes(40):
            Path(name).write_bytes(other)
            assert main([*command.split(), name]) == 1 and Path(name).read_bytes() == other
            assert "--force replaces it" in capsys.readouterr().err
        assert main([*command.split(), name, "--force"]) == 0
        assert main([*command.split(), name]) == 0
    assert main("predict model data.csv -o second".split()) == 1
    Path("empty").touch()
    assert main("predict model data.csv -o empty".split()) == 0


def test_text_is_used_unless_declined_or_a_copy_of_the_labels(study, capsys):
    study[0].assign(ward=list("aabb") * 10, kind=list("NT") * 20).to_csv("data.csv")
    fit = "fit data.csv --label-pattern ^[NT] --folds 0 -o model"
    assert main(fit.split()) == 1 and "'kind' gives away" in capsys.readouterr().err
    for flags, added in ("--exclude kind --feature-groups g([01])", ["ward"]), ("--no-categories", []):
        assert main(f"{fit} {flags}".split()) == 0
        assert mmlit.load("model").feature_names_in_.tolist() == NAMES + added


def test_a_sparse_file_is_never_made_dense(study, monkeypatch):
    dump_svmlight_file(study[0], np.arange(40) % 2, "data.svm", zero_based=False)
    monkeypatch.delattr(mmlit.Table, "to_frame")
    assert main("fit data.svm --folds 0 -o model".split()) == 0
    assert main("predict model data.svm -o out.csv".split()) == 0


def test_levels_that_look_like_numbers_are_read_as_the_model_knows_them():
    wards = np.array(["01", "1.10", "A", "B", "C"])[np.arange(100) % 5]
    people = pd.DataFrame({"size": np.arange(100) % 7, "ward": wards}).rename_axis("id")
    people.assign(y=10.5 * (np.arange(100) % 5) + np.arange(100) % 3).to_csv("old.csv")
    assert main("fit old.csv --label y --folds 0 -o model".split()) == 0
    for rows in [0, 5], [1, 6], [0, 1, 5, 2]:
        people.iloc[rows].to_csv("new.csv")
        assert main("predict model new.csv -o out.csv".split()) == 0
        np.testing.assert_allclose(
            pd.read_csv("out.csv").prediction, mmlit.load("model").predict(people.iloc[rows])
        )


@pytest.mark.parametrize("source", ["--label status", "--label-file labels.csv"])
def test_the_label_is_no_covariate_in_any_spelling(study, source, capsys):
    pd.Series(study[1], study[0].index, name="status").to_csv("labels.csv")
    assert main(f"fit data.csv {source} --covariates STATUS -o model".split()) == 1
    assert "gives away the labels" in capsys.readouterr().err


def test_a_text_column_that_the_model_uses_is_not_called_metadata(study, capsys):
    study[0].assign(sex=["F", "F", "M", "M"] * 10, status=study[1]).to_csv("data.csv")
    assert main("fit data.csv --label status -o out --folds 0".split()) == 0
    out, err = capsys.readouterr()
    assert "7 features" in out and "metadata: status\n" in out and "include 'sex'" in out and not err
    assert main("fit data.csv --label state -o out".split()) == 1
    assert "'sex', 'status', 'g0'" in capsys.readouterr().err
