"""read_table gives the right values for files as people save them, or says what is wrong and where."""

import bz2
import gzip
import lzma
import os
import pickle
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import mmwrite
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmlit import MonotoneSVC, TableWarning, align, read_table

pytestmark = pytest.mark.filterwarnings("ignore::mmlit.TableWarning")

CLEAN = "id,age,dose,status\ns1,34,1200.5,ill\ns2,51,0.25,well\ns3,29,-3.125,ill\ns4,60,7,well\n"
VALUES = [[34, 1200.5], [51, 0.25], [29, -3.125], [60, 7]]
LABELS = ["ill", "well", "ill", "well"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
TURNED = "gene,s1,s2,s3,s4\nage,34,51,29,60\ndose,1200.5,0.25,-3.125,7\n"
SAMPLES = "site,sample,status\nA,s4,well\nB,s3,ill\nA,s9,ill\nB,s1,ill\nA,s2,well\n"


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def assert_is_the_study(table):
    assert table.X.tolist() == VALUES
    assert table.y.tolist() == LABELS
    assert [name.lower() for name in table.feature_names] == ["age", "dose"]
    assert table.sample_ids.tolist() == ["s1", "s2", "s3", "s4"]


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200,5", "1.200,5"),
    "thousands spaces": EUROPEAN.replace("1200,5", "1\u202f200,5"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "accountant's minus": CLEAN.replace("-3.125", "(3.125)"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": ("\xc9tude\n" + CLEAN).encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "title": "Trial 7, spring\n\n" + CLEAN,
    "padded title": "Trial 7;;;\nExported;2024;;\n;;;\n" + EUROPEAN,
    "group names": "Who,Values,,\n" + CLEAN,
    "comments": '# made by "a tool", v2, 3, 4\n' + CLEAN + "# end\n",
    "commented header": "# " + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": CLEAN.replace("\ns1", "\n,years,mg,\ns1"),
    "totals": CLEAN + "Total,174,1204.625,\n",
    "footnote": CLEAN + "Measured twice\n",
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("l\n", "l,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "capitals": CLEAN.replace("id,age,dose,status", "ID,AGE,DOSE,Status"),
    "R's short header": CLEAN.removeprefix("id,"),
    "pandas' index": "\n".join(f"{i - 1 if i else ''},{row}" for i, row in enumerate(CLEAN.split())),
    "samples in columns": TURNED + "status,ill,well,ill,well\n",
    "labels in the second row": TURNED.replace("\nage", "\nstatus,ill,well,ill,well\nage"),
}


@pytest.mark.parametrize("form", SAME)
def test_saved_forms_read_like_the_clean_file(write, form):
    assert_is_the_study(read_table(write(SAME[form]), label="status"))


REFUSED = {
    "": "the file is empty",
    "id,age,status\n": "no rows of data",
    CLEAN.replace("51", "<5"): r"'<5' \(line 3, column 'age'\)",
    CLEAN.replace("51", "5_1"): r"'5_1' \(line 3, column 'age'\)",
    CLEAN.replace("51", "inf"): r"'inf' \(line 3, column 'age'\)",
    CLEAN.replace("51", "NA"): "missing value at line 3, column 'age'",
    CLEAN.replace("0.25", "0,25"): "line 3 has 5 fields",
    CLEAN.replace("51,", ""): "line 3 has 3 fields",
    CLEAN[:-8]: "line 5 has 2 fields",
    CLEAN.replace("0.25,", '0.25,"'): "line 3 opens a quote",
    CLEAN.replace("status", "state"): "label='status' is not a column.*'state'",
    CLEAN.replace("dose", "status"): "names 2 columns",
    CLEAN.replace("dose", ""): "has no name",
    EUROPEAN.replace("0,25", "0.25"): r"'1200,5' \(line 2",
    "id;a;status\ns1;1.234;x\ns2;5;y\n": r"'1.234' \(line 2, column 2\).*decimal=",
    'id,a,status\ns1,"1,234",x\ns2,5,y\n': r"'1,234' \(line 2, column 2\).*decimal=",
    "id\ta\tstatus\ns1\t1.030\tx\ns2\t865\ty\n": r"'1.030' \(line 2, column 2\).*decimal=",
    "id,note,status\ns1,a,x\ns2,b,y\n": "found no numbers",
    gzip.compress(CLEAN.encode(), mtime=0)[:-12]: "damaged or cut off",
    b"\xd0\xcf\x11\xe0" + bytes(600): "save it as .xlsx",
    b"PK\x03\x04" + bytes(60): "damaged or cut off|needs openpyxl",
    b"<!DOCTYPE html><html>": "web page",
    np.random.default_rng(0).bytes(4000): "binary file",
    "1 1:2\n-1 2:x\n": "line 2 is not",
    "1 1:2\n-1 99999999999999:1\n": "line 2 is not",
    "1 1:2\n-1 2000000000:1\n": "too large",
    "1 1:2\n-1 2:nan\n": "feature '2' of sample '2'",
    "%%MatrixMarket matrix coordinate real general\n9000000000 9 1\n1 1 1\n": "too large",
    "%%MatrixMarket matrix coordinate real general\n9 9 9000000000\n1 1 1\n": "too large",
    "%%MatrixMarket matrix array real general\n900000 900000\n1\n": "too large",
    "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n": "damaged or cut off",
    "%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n": "damaged or cut off",
    "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1,5\n": "kind of number",
    "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 1.5\n": "kind of number",
}


@pytest.mark.parametrize("content", REFUSED, ids=[f"{i} {text}" for i, text in enumerate(REFUSED.values())])
def test_faults_name_their_cause_and_place(write, content):
    with pytest.raises((ValueError, ImportError), match=REFUSED[content]):
        read_table(write(content), label="status")


def test_options_settle_what_the_file_cannot(write):
    path = write("id;a\ns1;1.234\ns2;5\n")
    assert read_table(path, decimal=".").X.ravel().tolist() == [1.234, 5]
    assert read_table(path, decimal=",").X.ravel().tolist() == [1234, 5]
    path = write("id,a,b\ns1,,1\ns2,5,2\n")
    assert read_table(path, missing="zero").X.tolist() == [[0, 1], [5, 2]]
    assert np.isnan(read_table(path, missing="keep").X[0, 0])
    path = write("id,ген\ns1,1\ns2,5\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251").feature_names.tolist() == ["ген"]
    path = write("7,3\n1,2\n5,4\n")
    assert read_table(path).X.shape == (3, 2)
    assert read_table(path, header=1).feature_names.tolist() == ["7", "3"]
    assert read_table(write(CLEAN.replace(",", ":")), separator=":").X.tolist() == VALUES


@pytest.mark.parametrize(
    "options", [{"samples": "genes"}, {"layer": "counts"}, {"label": 3}, {"exclude": "agee"}, {"header": 99}]
)
def test_a_wrong_option_is_not_ignored(write, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        read_table(write(CLEAN), **options)


def test_ids_and_text_are_reported_and_never_features(write):
    path = write("sample_id,x,patientId,sex,batch,y\n007,5,31,f,1,a\n008,6,31,m,1,b\n009,2,40,f,2,a\n")
    with pytest.warns(TableWarning, match="'patientId', 'sex'") as caught:
        table = read_table(path, label="y", exclude="batch")
    assert len(caught) == 1
    assert table.feature_names.tolist() == ["x"]
    assert table.sample_ids.tolist() == ["007", "008", "009"]
    assert table.metadata["batch"].tolist() == [1, 1, 2]
    assert "patientId" in read_table(path, label="y", include="patientId").feature_names


def test_words_and_measurements_named_like_ids_stay_features(write):
    words = read_table(write("id,name,patient,y\n0,0,2,a\n1,0,0,b\n0,3,0,a\n0,0,0,b\n"), label="y")
    assert words.feature_names.tolist() == ["id", "name", "patient"]
    foods = read_table(write("fat,protein,y\n3,12,a\n4,7,b\n9,30,a\n"), label="y")
    assert foods.feature_names.tolist() == ["fat", "protein"]


def test_rows_that_only_resemble_comments_units_or_faults_are_kept(write):
    text = 'id,a,b,note\ns1,,,x\n#2,1,3,\ns3,4,5,"two\nlines, with, three, commas\n"\ns4,,,\n'
    assert read_table(write(text), missing="zero").X.tolist() == [[0, 0], [1, 3], [4, 5], [0, 0]]


def test_a_first_column_that_counts_is_an_id_unless_it_holds_years(write):
    for start, names in (1001, ["b"]), (1990, ["a", "b"]):
        text = "a,b\n" + "".join(f"{start + i},{i % 2}\n" for i in range(6))
        assert read_table(write(text)).feature_names.tolist() == names


def test_a_clean_file_gives_no_warning(write):
    with warnings.catch_warnings(action="error"):
        assert read_table(write(CLEAN), label="status").notes == []


def test_files_without_a_header_or_with_a_numeric_one_lose_no_row(write):
    table = read_table(write("5.1,3.5,case\n4.9,3,case\n6.2,2.9,control\n"), label="3")
    assert table.X.tolist() == [[5.1, 3.5], [4.9, 3], [6.2, 2.9]]
    assert read_table(write("0,1,2\n5,3,4\n9,1,1\n")).X.tolist() == [[5, 3, 4], [9, 1, 1]]
    spectra = read_table(write("400.5,401.5,402.5,kind\n5,3,4,a\n9,1,1,b\n"), label="kind")
    assert spectra.feature_names.tolist() == ["400.5", "401.5", "402.5"]


def test_repeated_feature_names_are_kept_apart(write):
    table = read_table(write("gene,s1,s2\n1-Mar,1,2\nTP53,3,4\n1-Mar,5,6\n"))
    assert table.to_frame().loc["s2"].to_dict() == {"1-Mar": 2, "TP53": 4, "1-Mar.1": 6}


def test_a_read_counters_coordinates_are_not_samples(write):
    path = write(
        "# counts\nGeneid\tChr\tStart\tLength\ta.bam\tb.bam\ng1\t1\t11\t90\t3\t4\ng2\t1\t70\t50\t0\t9\n"
    )
    table = read_table(path)
    assert table.X.tolist() == [[3, 0], [4, 9]]
    assert table.feature_metadata["Length"].tolist() == [90, 50]


@pytest.mark.parametrize("data", [TURNED, "\n".join(row.rsplit(",", 1)[0] for row in CLEAN.split())])
@pytest.mark.parametrize(
    "samples", [SAMPLES, SAMPLES.upper().replace("ILL", "ill").replace("WELL", "well"), SAMPLES + "A,s2,well"]
)
def test_a_label_file_is_joined_by_id(write, data, samples):
    table = read_table(write(data), label="status", label_file=write(samples, "samples.csv"))
    assert_is_the_study(table)
    assert table.metadata.iloc[:, 0].tolist() == ["B", "A", "B", "A"]


def test_a_copy_of_the_labels_in_the_data_is_not_a_feature(write):
    data = write(TURNED + "status,1,0,1,0\n")
    assert_is_the_study(read_table(data, label="status", label_file=write(SAMPLES, "samples.csv")))


def test_a_label_file_needs_no_header(write):
    assert_is_the_study(
        read_table(write(TURNED), label_file=write("s2,well\ns1,ill\ns4,well\ns3,ill", "y.csv"))
    )


def test_unlabelled_samples_are_left_out_and_listed(write):
    labels = write("sample,status\ns1,ill\ns2,NA\ns4,None\n", "y.csv")
    with pytest.warns(TableWarning, match="2 of 4 samples with no label: 's2', 's3'"):
        table = read_table(write(TURNED), label_file=labels)
    assert table.unlabelled == ["s2", "s3"]
    assert table.y.tolist() == ["ill", "None"]
    assert table.X.tolist() == [VALUES[0], VALUES[3]]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("status\nill\nwell\nill\nwell\n", "never joined by position"),
        ("sample,status\nt1,ill\nt2,well\n", "no sample id is in the label file"),
        (SAMPLES + "A,s2,ill\n", "'s2' two labels"),
        ("a,b,status\ns1,s2,ill\ns2,s1,well\n", "label_id="),
    ],
)
def test_a_doubtful_join_is_refused(write, labels, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(TURNED), label="status", label_file=write(labels, "y.csv"))


def test_row_numbers_never_stand_in_for_ids(write):
    labels = write(",patient,status\n1,3,c\n2,1,a\n3,2,b\n", "y.csv")
    table = read_table(write("gene,1,2,3\ng,5,6,7\nh,1,0,1\n"), label="status", label_file=labels)
    assert table.y.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="found no sample ids"):
        read_table(write("a,b\n5,1\n6,0\n7,1\n"), label="status", label_file=labels)


def test_a_label_function_finds_the_samples_or_asks(write):
    path = write(",wt_1,wt_2,ko_1\nab,1,2,3\nac,4,5,6\nbc,7,8,0\n")
    assert read_table(path, label=lambda name: name.split("_")[0]).y.tolist() == ["wt", "wt", "ko"]
    with pytest.raises(ValueError, match="samples='rows' or samples='columns'"):
        read_table(path, label=lambda name: name[0])
    assert read_table(path, label=lambda name: name[0], samples="columns").y.tolist() == ["w", "w", "k"]


def test_labels_that_look_alike_are_merged_or_reported(write):
    table = read_table(write("x,y\n1,caf\xe9\n2,cafe\u0301 \n3,Tea\n0,tea\n"), label="y")
    assert table.y.tolist() == ["caf\xe9", "caf\xe9", "Tea", "tea"]
    assert "'Tea', 'tea' differ only" in table.notes[-1]


def test_a_workbook_reads_like_its_csv(write, tmp_path):
    pytest.importorskip("openpyxl")
    study, path = pd.read_csv(write(CLEAN)), tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="notes", index=False)
        study.assign(dose=[1200.5, "0.25", -3.125, 7]).to_excel(book, index=False, startrow=2, startcol=1)
    assert_is_the_study(read_table(path, label="status"))
    with pd.ExcelWriter(path) as book:
        study.drop(columns="status").to_excel(book, sheet_name="counts", index=False)
        study[["id", "status", "age"]][::-1].to_excel(book, sheet_name="samples", index=False)
    with pytest.raises(ValueError, match="'counts', 'samples' with sheet="):
        read_table(path)
    assert_is_the_study(read_table(path, sheet="counts", label="status", label_file=path))


def test_anndata_gives_the_chosen_layer(tmp_path):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    obs = pd.DataFrame(
        {"status": pd.Categorical(LABELS)}, index=pd.Index(["s1", "s2", "s3", "s4"], dtype=object)
    )
    data = anndata.AnnData(np.array(VALUES), obs, pd.DataFrame(index=pd.Index(["age", "dose"], dtype=object)))
    data.raw = data
    data = data[:, :1].copy()
    data.layers["counts"] = sp.csc_matrix(2 * data.X)
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    assert_is_the_study(read_table(path, label="status", layer="raw"))
    assert read_table(path, layer="counts").X.toarray().ravel().tolist() == [68, 102, 58, 120]
    assert "'raw', 'counts'" in read_table(path).notes[0]
    with pytest.raises(ValueError, match="no matrix 'count'"):
        read_table(path, layer="count")
    with h5py.File(path, "r+") as file:
        file["layers/counts"].attrs["shape"] = [10**12, 1]
    with pytest.raises(ValueError, match="too large"):
        read_table(path, layer="counts")


def test_a_10x_folder_stays_sparse_and_checks_its_names(write, tmp_path):
    mmwrite(tmp_path / "GSM1_matrix.mtx", sp.coo_matrix(np.array(VALUES).T))
    write("age\tA\ndose\tD\n", "GSM1_genes.tsv")
    write(gzip.compress(b"s1\ns2\ns3\ns4\n"), "GSM1_barcodes.tsv.gz")
    table = read_table(tmp_path, label="status", label_file=write(SAMPLES))
    assert sp.issparse(table.X) and table.X.toarray().tolist() == VALUES and table.y.tolist() == LABELS
    assert table.feature_metadata["symbol"].tolist() == ["A", "D"]
    write("age\n", "GSM1_genes.tsv")
    with pytest.raises(ValueError, match="4 barcodes and 1 features"):
        read_table(tmp_path)


def test_small_archives_of_huge_content_are_refused(write, monkeypatch):
    monkeypatch.setenv("MMLIT_LIMIT_SCALE", "0.001")
    for content in gzip.compress(b"0" * 2**21), "a,b\n" + "1,2\n" * 60_000:
        with pytest.raises(ValueError, match="too large.*MMLIT_LIMIT_SCALE"):
            read_table(write(content))
    pytest.importorskip("openpyxl")
    with zipfile.ZipFile(path := write(""), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 2**21)
    with pytest.raises(ValueError, match="too large"):
        read_table(path)


@pytest.mark.parametrize("content", [CLEAN, "1 1:2 2:3\n-1 2:5\n"])
def test_names_follow_rows_but_not_changed_columns(write, content):
    X = read_table(write(content)).X
    for same in X[[1, 0]], X[:1, :], X.copy(), pickle.loads(pickle.dumps(X)):
        assert same.feature_names.tolist() == X.feature_names.tolist()
    for changed in X[:, [1, 0]], X[..., ::-1], X.T, X @ np.eye(2):
        assert getattr(changed, "feature_names", None) is None


@pytest.mark.parametrize("kind", ["csv", "svmlight"])
def test_a_model_fitted_on_a_table_checks_names_even_inside_a_search(write, kind):
    X, y = np.random.default_rng(0).poisson(3, (30, 3)) + 1, np.arange(30) % 2
    if kind == "csv":
        table = read_table(
            write(pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv(index=False)), label="y"
        )
    else:
        table = read_table(
            write("".join(f"{c} 1:{a} 2:{b} 3:{d}\n" for c, (a, b, d) in zip(y, X, strict=True)))
        )
    with warnings.catch_warnings(action="error"):
        search = GridSearchCV(MonotoneSVC(random_state=0), {"idf": [0]}, cv=2).fit(table.X, table.y)
        assert search.predict(align(table, search).X).tolist() == search.predict(table.X).tolist()
    other = read_table(write("c,b,a\n1,2,3\n"))
    with pytest.raises(ValueError, match="feature names should match"):
        search.predict(other.X)


def test_align_reorders_drops_and_fills_only_on_request(write):
    first = read_table(write(CLEAN), label="status")
    second = read_table(write("id,DOSE,extra,age\nt1,1,2,3\nt2,4,5,6\n"))
    with pytest.warns(TableWarning, match=r"2 of the model's 2 features \(100%\).*'extra'"):
        assert align(second, first).X.tolist() == [[3, 1], [6, 4]]
    assert second.X.tolist() == [[1, 2, 3], [4, 5, 6]]
    with pytest.raises(ValueError, match="lacks 1 .*'extra'.*fill_missing"):
        align(first, second)
    filled = align(first, second, fill_missing="zero")
    assert filled.X[0].tolist() == [1200.5, 0, 34] and filled.y.tolist() == LABELS
    assert filled.feature_metadata["found"].tolist() == [True, False, True]
    with pytest.raises(ValueError, match="no feature is shared"):
        align(read_table(write("p,q\n1,2\n")), first, fill_missing=True)
    with pytest.raises(ValueError, match="no feature names"):
        align(first, object())


def test_align_matches_svmlight_files_by_their_written_index(write):
    train, test = read_table(write("1 0:1 3:2\n-1 1:5\n")), read_table(write("1 1:7 2:8\n"))
    assert align(test, train).X.toarray().tolist() == [[0, 7, 8, 0]]


def test_a_models_features_reveal_the_orientation(write):
    first = read_table(write(CLEAN), label="status")
    assert read_table(write(TURNED.replace("gene", "")), like=first).X.tolist() == VALUES


INDEXED = ",sample,a\n0,s1,5\n1,s2,6\n2,s3,2\n"


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        (INDEXED, ",sample,status\n0,t3,x\n1,t1,y\n2,t2,x\n"),
        (INDEXED, ",status\n0,x\n1,y\n2,x\n"),
        (",sample,a\n2,s1,5\n0,s2,6\n3,s3,2\n", "Unnamed: 0,who,status\n3,t3,x\n0,t1,y\n2,t2,x\n"),
        (",a\n0,5\n1,6\n2,2\n", ",sample,visits,status\n0,t3,7,x\n1,t1,2,y\n2,t2,9,x\n"),
    ],
)
def test_saved_indexes_do_not_join_files_whose_ids_differ(write, data, labels):
    with pytest.raises(ValueError, match="no sample id is in the label file.*''"):
        read_table(write(data), label="status", label_file=write(labels, "y.csv"))


def test_saved_indexes_join_on_request_or_as_a_last_resort(write):
    labels = write(",sample,status\n2,t3,z\n0,t1,x\n1,t2,y\n", "y.csv")
    table = read_table(write(INDEXED), label="status", label_file=labels, id_column="", label_id="")
    assert table.y.tolist() == ["x", "y", "z"]
    table = read_table(write(",a\n0,5\n1,6\n2,2\n"), label_file=write(",status\n2,z\n0,x\n1,y\n", "y.csv"))
    assert table.y.tolist() == ["x", "y", "z"] and "row numbers" in table.notes[-1]
    table = read_table(write(",a\n0,5\n1,6\n2,2\n"), label_file=write("id,status\n2,z\n0,x\n1,y\n", "y.csv"))
    assert "row numbers" in table.notes[-1]


ID_HEADINGS = "PTID,Sample #,ID#,patient_num,Sample_Identifier,subjid,USUBJID,eid,pid,SEQN,animal_no,tweetid"


@pytest.mark.parametrize("heading", ID_HEADINGS.split(","))
def test_numbers_under_an_id_heading_are_no_feature(write, heading):
    table = read_table(write(f"acid,{heading},lipid,BID,y\n3,17,4,8,a\n5,12,9,2,b\n1,40,6,7,a\n"), label="y")
    assert table.feature_names.tolist() == ["acid", "lipid", "BID"]
    assert table.sample_ids.tolist() == ["17", "12", "40"]


@pytest.mark.parametrize(
    ("heading", "ids"), [("sample_id", "1.1 1.2 2.1"), ("ID", "1.1 1.2 2.1"), ("PTID", "0 0 1")]
)
def test_an_explicit_id_heading_wins_over_its_values(write, heading, ids):
    text = f"{heading},a\n" + "".join(f"{name},5\n" for name in ids.split())
    assert read_table(write(text)).sample_ids.tolist() == ids.split()


def test_a_row_under_an_id_heading_is_no_feature(write):
    path = write(TURNED + "patient_id,7,7,9,9\nstatus,ill,well,ill,well\n")
    assert_is_the_study(table := read_table(path, label="status"))
    assert table.metadata["patient_id"].tolist() == [7, 7, 9, 9]
    forced = read_table(path, label="status", include="patient_id")
    assert (
        "patient_id" in forced.feature_names and "patient_id" in read_table(path, like=forced).feature_names
    )


@pytest.mark.parametrize("separator", ["\t", ","])
def test_stray_quotes_do_not_merge_rows(write, separator):
    text = 'id|title|a|y\ns1|"Best ever|1|p\ns2|fine|2|q\n\ns3|12"|3|p\ns4|good|4|q\n'.replace("|", separator)
    with pytest.raises(ValueError, match="line 2 opens a quote"):
        read_table(write(text), label="y")


@pytest.mark.parametrize("text", ["a,b,y\n5,1,2,p\n5,3,4,q\n", "a,b,y\n5.5,1,2,p\n", "id,b,y\ns1,1,2,p\n"])
def test_a_header_that_lost_a_name_is_not_taken_for_rs(write, text):
    with pytest.raises(ValueError, match="header on line 1 is one name short"):
        read_table(write(text), label="y")


def test_rs_short_header_is_read(write):
    for text in "a,y\n1,5,p\n2,6,p\n", "id,a,y\n1,s1,5,p\n2,s2,6,p\n", "y,a\ns1,p,5\ns2,p,6\n":
        table = read_table(write(text), label="y")
        assert table.X.tolist() == [[5], [6]] and "one name short" not in str(table.notes)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("y,a,b\nSD,1,2\nPD,3,4\nPR,5,9\nSD,7,1\n", "y"),
        ("y,a,b\nSD,1,2\nPD,3,4\nPR,5,9\nSD,7,1\n", None),
        ("y,a,b\nPD,1,2\nPD,3,4\nPR,5,9\nSD,7,1\n", "y"),
        ("initials,a,b,y\nAB,1,2,p\nJK,3,4,q\nMM,5,9,p\nSD,7,1,q\n", "y"),
        ("y,id,a,b\nPD,s1,1,2\nPD,s2,3,4\nPR,s3,5,9\nSD,s4,7,1\n", None),
        ("gene,SD,PD,PR,SD\na,1,3,5,7\nb,2,4,9,1\n", None),
    ],
)
def test_a_sample_titled_like_a_summary_is_kept(write, text, label):
    assert read_table(write(text), label=label).X.tolist() == [[1, 2], [3, 4], [5, 9], [7, 1]]


@pytest.mark.parametrize(
    "text", ["y,a,b\n0,1,2\n1,3,4\nTotal,4,6\n", "id,a,b,y\nu,1,2,0\nv,3,4,1\nTotal,4,6,1\n"]
)
def test_a_row_that_adds_up_is_a_total_whatever_its_label(write, text):
    assert read_table(write(text), label="y").y.tolist() == [0, 1]


def test_a_first_sample_without_numbers_is_not_a_row_of_units(write):
    text = "id,a,b,c,y\nAnn,ND,ND,ND,p\nBo,1,2,3,q\nCy,4,5,6,p\n"
    labels = write("id,z\nAnn,p\nBo,q\nCy,p\n", "y.csv")
    numbered = text.replace("Ann", "s1").replace("Bo", "s2")
    for content, options in (text, {"label": "y"}), (text, {"label_file": labels}), (numbered, {}):
        with pytest.raises(ValueError, match=r"'ND' \(line 2"):
            read_table(write(content), **options)


def test_align_refuses_another_index_base(write):
    one, zero = read_table(write("1 1:1 3:2\n-1 2:5\n")), read_table(write("1 0:1 2:2\n-1 1:5\n"))
    narrow, pandas = read_table(write("1 0:1\n-1 1:5\n")), read_table(write("0,1,2\n5,3,4\n"))
    for new, old in (zero, one), (one, zero), (narrow, one), (pandas, one):
        with pytest.raises(ValueError, match="zero-based.*one-based|one-based.*zero-based"):
            align(new, old, fill_missing=True)


def test_align_takes_columns_without_names_in_order_or_not_at_all(write):
    numbered = read_table(write("p,5.5,3,1\nq,4.5,2,7\np,1.5,9,2\n"), label="1")
    named = read_table(write("c,b,a\n1,2,3\n"))
    for model in numbered, named:
        with pytest.warns(TableWarning, match="taken in order"):
            aligned = align(read_table(write("7.5,4,6\n2.5,8,1\n"), like=model), model)
        assert aligned.X.tolist() == [[7.5, 4, 6], [2.5, 8, 1]]
        assert aligned.feature_names.tolist() == model.feature_names.tolist()
        for text in (
            "7.5,4\n2.5,8\n",
            "7.5,4,6,1\n2.5,8,1,3\n",
            "%%MatrixMarket matrix array real general\n1 2\n1\n2\n",
        ):
            with pytest.raises(ValueError, match="no feature names") as caught:
                align(read_table(write(text)), model, fill_missing=True)
            assert "fill_missing" not in str(caught.value)
    assert align(aligned, read_table(write("a,b\n1,2\n"))).X.tolist() == [[6, 4], [1, 8]]
    with pytest.raises(ValueError, match="missing value at line 1"):
        read_table(write("NA,4,6,1\n2.5,8,1,3\n1.5,2,2,2\n"), like=numbered, header=False)


def test_align_says_how_to_give_a_pipeline_names(write):
    table = read_table(write(CLEAN), label="status")
    with pytest.raises(ValueError, match=r"to_frame\(\).*align\(new, training_table\)"):
        align(table, make_pipeline(StandardScaler()).fit(table.X))
    assert align(table, make_pipeline(StandardScaler()).fit(table.to_frame())).X.tolist() == VALUES


def test_align_reports_repeated_names(write):
    table = read_table(write("gene,s1,s2\n1-Mar,1,2\nTP53,3,4\n1-Mar,5,6\n"))
    with pytest.warns(TableWarning, match="order of appearance.*'1-Mar'"):
        align(table, table)


def test_a_name_may_start_with_a_tilde(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(TURNED, "~data.csv"), write(SAMPLES, "~$samples.csv")
    assert_is_the_study(read_table("~data.csv", label="status", label_file="~$samples.csv"))


def test_a_column_that_the_label_file_lists_is_a_sample(write):
    labels = write("id,y\nAB,p\nJK,q\nSD,p\n", "y.csv")
    assert read_table(write("gene,AB,JK,SD\na,1,3,7\nb,2,4,1\n"), label_file=labels).y.tolist() == list("pqp")


def test_summaries_below_one_that_adds_up_are_no_classes(write):
    assert read_table(write("y,a,b\np,1,2\nq,3,4\nMean,2,3\nSD,1.4,1.4\n"), label="y").y.tolist() == [
        "p",
        "q",
    ]


def test_rows_named_by_common_words_stay_features(write):
    table = read_table(write("gene,s1,s2\nNO,1,2\nname,3,4\nId-1,5,6\npatient,7,8\n"))
    assert table.feature_names.tolist() == ["NO", "name", "Id-1"]


def test_numbered_samples_in_a_label_file_without_a_header_are_real_ids(write):
    table = read_table(write("id,v\n1,5\n2,6\n3,1\n"), label_file=write("1,a\n3,b\n2,c\n", "y.csv"))
    assert table.y.tolist() == ["a", "c", "b"] and table.notes == []


@pytest.mark.parametrize("seed", range(30))
def test_any_table_in_any_dialect_reads_back_exactly(write, seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n, d = rng.integers(2, 12, size=2)
    X = pick(rng.poisson(0.5, (n, d)), rng.normal(size=(n, d)) * 10.0 ** rng.integers(-12, 12, d))
    pattern = pick("s{}", "0{}", "{}", "é {}", "a,b;{}", "1_{}", 'q"{}')
    ids = [pattern.format(i) for i in rng.permutation(n) + 11]
    names = [pick("g{}", "µ {}", "x;y,{}").format(j) for j in range(d)]
    classes = pick(["a", "b"], ["très bien", "so, so"], [0, 1], [-1, 1])
    y = [classes[i % 2] for i in range(n)]
    frame = pd.DataFrame(X, ids, names).astype(object if X.dtype.kind == "i" else float)
    separator, decimal = pick((",", "."), ("\t", "."), ("\t", ","), (";", ","), (";", "."))
    options, turned = {"label": "class"}, pick(False, True)
    if turned or pick(False, True):
        labels = pd.DataFrame({"Class": y}, ids).sample(frac=1, random_state=seed)
        options["label_file"] = write(labels.to_csv(sep=pick(",", "\t", ";")), "y.txt")
    else:
        frame.insert(int(rng.integers(d + 1)), "CLASS", y)
    text = (frame.T if turned else frame).to_csv(
        sep=separator, decimal=decimal, index_label=pick("id", "", False), lineterminator="\n"
    )
    text = (pick("", "A title\n\n", "# a comment\n") + text).replace("\n", pick("\n", "\r\n", "\n\n"))
    content = pick(bytes, gzip.compress)(text.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    table = read_table(write(content), **options)
    assert table.X.tolist() == X.tolist()
    assert (table.y.tolist(), table.sample_ids.tolist(), table.feature_names.tolist()) == (y, ids, names)


@pytest.mark.parametrize("damage", ["", *',;\t\n"#.-: 0x'])
def test_damage_to_one_value_changes_no_other_or_is_refused_with_its_place(write, damage):
    cell = f"5{damage}1"
    path = write(CLEAN.replace("51", cell))
    if damage in ("", ".", "0"):
        assert read_table(path, label="status").X.tolist() == [VALUES[0], [float(cell), 0.25], *VALUES[2:]]
    else:
        with pytest.raises(ValueError, match="line 3"):
            read_table(path, label="status")


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write, seed):
    rng = np.random.default_rng(seed)
    market = "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 1.5\n2 3 4\n"
    sources = [text for text in SAME.values() if isinstance(text, str)] + ["1 1:2 3:4\n-1 2:5\n", market] * 4
    n_read = 0
    for _ in range(40):
        text = sources[rng.integers(len(sources))]
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(text) + 1)
            text = text[:at] + rng.choice(["", *',;\t\n"#.-: 0x']) + text[at + rng.choice([0, 1, 9, 99]) :]
        try:
            table = read_table(write(text), label=[None, "status"][rng.integers(2)])
        except ValueError as error:
            assert str(error).startswith("data.csv: ") and "\n" not in str(error)
        else:
            assert table.X.shape == (len(table.sample_ids), len(table.feature_names))
            assert np.isfinite(table.to_frame().to_numpy()).all()
            n_read += 1
    assert 0 < n_read < 40


FILES = Path(os.environ.get("MMLIT_DATA", "/nowhere")).parent / "files"
REAL = [
    ("cervical_mirna_counts.tsv", lambda name: name[0], None, (58, 714), 13_701_148, [29, 29]),
    ("golub_genes_in_rows.csv", "cancer", "golub_labels.csv", (38, 3000), 76_610_129, [27, 11]),
    ("heart_scale.svmlight", None, None, (270, 13), -666.40086, [150, 120]),
    (
        "moving_pictures_feature-table.tsv",
        "body-site",
        "moving_pictures_sample-metadata.tsv",
        (34, 770),
        153_807,
        [8, 8, 9, 9],
    ),
    ("sc_celseq2.count.csv", "cell_line", "sc_celseq2.metadata.csv", (274, 1000), 1499, [114, 81, 79]),
    ("tenx", None, None, (1107, 507), 41_549, None),
]


@pytest.mark.skipif(not FILES.is_dir(), reason="needs a folder of real files beside MMLIT_DATA")
@pytest.mark.parametrize(
    ("name", "label", "labels", "shape", "total", "sizes"), REAL, ids=[r[0] for r in REAL]
)
def test_real_files_read_correctly(name, label, labels, shape, total, sizes):
    table = read_table(FILES / name, label=label, label_file=labels and FILES / labels)
    assert table.X.shape == shape
    assert table.X.sum() == pytest.approx(total, abs=1e-4)
    assert sizes is None or np.unique(table.y, return_counts=True)[1].tolist() == sizes
    if name.startswith("moving"):  # its ids hold the answer: lane 1 is the gut
        assert [sample.startswith("L1") for sample in table.sample_ids] == (table.y == "gut").tolist()


@pytest.mark.parametrize("content", ["a,b,label\n1,,0.5\n2,3,2.25\n", "0.5 1:1 2:nan\n2.25 1:2 2:3\n"])
def test_gaps_are_kept_on_request_and_fractional_labels_are_floats(write, content):
    with pytest.raises(ValueError, match="missing='keep'"):
        read_table(write(content), label="label")
    table = read_table(write(content), label="label", missing="keep")
    regressor = LinearRegression().fit(table.to_frame().fillna(0).iloc[:, ::-1], table.y)
    aligned = align(read_table(write(content), label="label", missing="keep", like=regressor), regressor)
    np.testing.assert_array_equal(aligned.to_frame(), [[np.nan, 1], [3, 2]])
    assert table.y.dtype == float and table.y.tolist() == [0.5, 2.25]
