"""Other tools' tables and formats are read rightly or refused by name, and no guess loses numbers in silence."""

import gzip
import io
import json
import warnings
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.io import arff, mmwrite

from mmlit import MonotoneSVC, TableWarning, align, read_table

pytestmark = pytest.mark.filterwarnings("ignore::mmlit.TableWarning")

COUNTS = [[5, 0, 9], [7, 2, 1]]  # of the features f, g and h in the samples A and B
BODY = "f|5|7\ng|0|2\nh|9|1\n"


@pytest.fixture
def write(tmp_path):
    def write(content, name="data"):
        "In text, | stands for a tab."
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.replace("|", "\t").encode())
        return path

    return write


def assert_is_the_counts(table):
    assert table.to_frame().to_numpy().tolist() == COUNTS
    assert table.feature_names.tolist() == ["f", "g", "h"] and table.sample_ids.tolist() == ["A", "B"]


def between(cells):
    "The counts, with these cells after each feature's name."
    return "".join(f"{row[:2]}{cells}|{row[2:]}\n" for row in BODY.split())


GEO = (
    '!Series_title|"A 5" disc, and more"\n!Series_sample_id|"A B "\n\n!Sample_title|"x"|"y"\n'
    '!Sample_characteristics_ch1|"age: 61"|"status: well"\n!Sample_characteristics_ch1|"status: ill"|""\n'
    '!Sample_contact_zip/postal_code|"10027"|"10027"\n!series_matrix_table_begin\n"ID_REF"|"A"|"B"\n'
    f"{BODY}!series_matrix_table_end\n"
)
GCT = "#1.3\n3|2|1|2\nid|group|A|B\nstatus|na|ill|well\ndose|-666|0|10\n" + between("4")
TOOLS = {
    "GEO": GEO,
    "GCT 1.2": "#1.2\n3|2\nName|Description|A|B\n" + between("7157"),
    "GCT 1.3": GCT,
    "HTSeq": f"|A|B\n{BODY}__no_feature|900|800\n__alignment_not_unique|70|80\n",
    "HTSeq, sorted": f"|A|B\n__ambiguous|3|4\n__no_feature|900|800\n{BODY}",
    "HTSeq, transposed in R": "|f|g|h|X__no_feature\nA|5|0|9|900\nB|7|2|1|800\n",
    "early HTSeq": f"|A|B\n{BODY}no_feature|900|800\nambiguous|3|4\nalignment_not_unique|70|80\n",
    "STAR": f"A|B\nN_unmapped|9|8\nN_multimapping|3|4\nN_noFeature|5|5\nN_ambiguous|1|0\n{BODY}",
    "featureCounts": '# Program:featureCounts; Command:"featureCounts" "-a"\nGeneid|Chr|Start|End|Strand|Length|A|B\n'
    + between("1;1|11;70|50;90|+;+|61"),
    "regions": "peak|seqnames|start|end|width|A|B\n" + between("1|11|50|40"),
    "mothur shared": "label|Group|numASVs|f|g|h|\n1|A|3|5|0|9|\n1|B|3|7|2|1|\n",
    "mothur counts": "Representative_Sequence|total|A|B\nf|12|5|7\ng|2|0|2\nh|10|9|1\n",
    "MaxQuant": "Protein IDs|Peptides|Intensity A|Intensity B|LFQ intensity A|LFQ intensity B\n"
    + between("3|66|77")
    + "REV__Q1|1|4|4|3|3\nP1;CON__P2|1|4|4|3|3\n",
    "DIA-NN": "Protein.Group|First.Protein.Description|N.Sequences|A|B\n" + between("actin|4"),
    "Bracken": "name|taxonomy_id|taxonomy_lvl|A_num|A_frac|B_num|B_frac\nf|1|S|5|.4|7|.7\ng|2|S|0|0|2|.2\n"
    "h|3|S|9|.6|1|.1\n",
    "HUMAnN": f"# Gene Family|A|B\nUNMAPPED|900|800\n{BODY}",
    "mothur, retyped": "A title\nLabel | Group | numOTUs|f|g|h\n1|A|3|5|0|9\n1|B|3|7|2|1\n",
    "PLINK": "FID IID PAT MAT SEX PHENOTYPE f g h\n1 A 0 0 1 2 5 0 9\n2 B 0 0 2 1 7 2 1\n",
    "QIIME": "# Constructed from biom file\n#OTU ID|A|B|taxonomy\n" + BODY.replace("\n", "|k__B; p__F\n"),
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("is_resaved", [False, True])
def test_a_tools_bookkeeping_is_never_data(write, tool, is_resaved):
    text = TOOLS[tool]
    if is_resaved:  # by a spreadsheet, which pads the lines
        width = max(line.count("|") for line in text.split("\n")) * (tool != "STAR")
        text = "".join(line + "|" * (width - line.count("|")) + "\r\n" for line in text.splitlines())
        text = text.replace("|", ",") if tool.startswith("GCT") else text
    assert_is_the_counts(table := read_table(write(text)))
    assert table.notes


@pytest.mark.parametrize("text", [GEO, GCT, f"status|ill|well\nsample_id|A|B\n{BODY}"])
def test_a_preamble_gives_labels(write, text):
    assert_is_the_counts(table := read_table(write(text), label="status"))
    assert table.y.tolist() == ["ill", "well"]


def test_a_preamble_gives_metadata_and_counters_can_be_asked_for(write):
    assert read_table(write(GCT), exclude="dose").metadata["dose"].tolist() == [0, 10]
    assert read_table(write(GEO)).metadata.loc["A", "age"] == 61
    assert read_table(write(TOOLS["HTSeq"]), include="__no_feature").X[:, 3].tolist() == [900, 800]


REFUSED = {
    "no values": GEO.replace(BODY, ""),
    "GEO .* cut off": GEO[:-30],
    "GCT .* cut off": GCT[:-8],
    "STAR": "N_unmapped|9|9|9\nN_multimapping|3|3|3\nN_noFeature|5|70|6\nf|5|0|5\n",
    "several levels": "label|Group|numOtus|f\n0.01|A|1|5\n0.01|B|1|7\n0.03|A|1|5\n",
    "compressed mothur": "#Compressed Format: groupIndex,abundance.\n#1,A|2,B\nf|12|1,5|2,7\n",
    "MaxQuant": "Protein IDs|Peptides|Score|Intensity|Intensity A\nf|3|9.5|5|5\n",
    "salmon.*NumReads": "Name|Length|EffectiveLength|TPM|NumReads\nf|900|750.5|2.5|5\n",
    "kallisto": "target_id|length|eff_length|est_counts|tpm\nf|900|750.5|5|2.5\n",
    "RSEM": "gene_id|transcript_id(s)|length|effective_length|expected_count|TPM\nf|t|9|7|5|2.5\n",
    "MetaPhlAn": "#mpa_v30\n#clade_name|NCBI_tax_id|relative_abundance\nk__Bacteria|2|100.0\n",
    "JSON": json.dumps([{"a": 1, "b": 2}] * 3, indent=1),
    "sequence": ">read 1\n" + "ACGT" * 20 + "\n",
    "Feather": b"ARROW1" + bytes(50),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_be_misread_is_refused_by_name(write, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(REFUSED[message]))


def test_the_remedy_for_arff_works(write):
    path = write(
        "@relation r\n@attribute a real\n@attribute y {0,1}\n@attribute z {0,1}\n@data\n1.5,0,1\n2,1,?\n"
    )
    with pytest.raises(ValueError, match="ARFF.*loadarff"):
        read_table(path)
    table = read_table(pd.DataFrame(arff.loadarff(path)[0]), label="y", missing="keep")
    np.testing.assert_array_equal(table.X, [[1.5, 1], [2, np.nan]])
    assert table.y.tolist() == [0, 1]


def test_the_remedy_for_single_samples_works(write):
    columns = {
        name: pd.Series(row, pd.Index(list("fgh"), name="Name"))
        for name, row in zip("AB", COUNTS, strict=True)
    }
    assert_is_the_counts(read_table(pd.concat(columns, axis=1), samples="columns"))


@pytest.mark.parametrize("form", ["json", "hdf5", "gzip", "qza"])
def test_biom_in_every_wrapping(write, form, monkeypatch):
    biom, h5py = pytest.importorskip("biom"), pytest.importorskip("h5py")
    taxa, samples = [{"taxonomy": ["k__B", "p__F"]}] * 3, [{"status": "ill"}, {"status": "well"}]
    source = biom.Table(np.array(COUNTS).T, list("fgh"), list("AB"), taxa, samples)
    with h5py.File(stream := io.BytesIO(), "w") as file:
        source.to_hdf5(file, "a test")
    with zipfile.ZipFile(artifact := io.BytesIO(), "w") as archive:
        archive.writestr("0a-1b/data/feature-table.biom", stream.getvalue())
    forms = dict(json=source.to_json("a test").encode(), hdf5=stream.getvalue(), qza=artifact.getvalue())
    content = forms.get(form) or gzip.compress(stream.getvalue())
    assert_is_the_counts(table := read_table(write(content), label="status"))
    assert sp.issparse(table.X) and table.y.tolist() == ["ill", "well"]
    assert table.feature_metadata["taxonomy"].tolist() == ["k__B; p__F"] * 3
    with pytest.raises(ValueError, match="^data: "):
        read_table(write(content[: len(content) // 2]))


def test_a_claimed_size_is_checked_before_it_is_read(write, tmp_path, monkeypatch):
    h5py, _, _ = map(pytest.importorskip, ["h5py", "biom", "pyarrow"])
    claim = dict(id=None, shape=[10**9, 2], matrix_type="sparse", data=[], rows=[], columns=[])
    with h5py.File(tmp_path / "cells.h5", "w") as file:
        file["matrix/shape"], file["matrix/barcodes"], file["matrix/indptr"] = [3, 1], [b"A"], [0, 1]
        file.create_dataset("matrix/data", (10**12,), "i4", chunks=(100,))
    pd.DataFrame(np.zeros((2000, 3)), columns=list("abc")).to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setenv("MMLIT_LIMIT_SCALE", "0.0001")
    for path in write(json.dumps(claim)), tmp_path / "cells.h5", tmp_path / "rows.parquet":
        with pytest.raises(ValueError, match="too large"):
            read_table(path)


@pytest.mark.parametrize("version", [2, 3])
def test_cell_rangers_hdf5(tmp_path, version):
    h5py, X = pytest.importorskip("h5py"), sp.csr_matrix(COUNTS)
    keys = (
        ["features/id", "features/name", "features/feature_type"] if version == 3 else ["genes", "gene_names"]
    )
    with h5py.File(path := tmp_path / "cells.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update(data=X.data, indices=X.indices, indptr=X.indptr, shape=[3, 2])
        for key, letters in zip(["barcodes", *keys], ["AB", "fgh", "FGH", "xxy"], strict=False):
            group[key] = np.array(list(letters), "S")
    assert_is_the_counts(table := read_table(path))
    assert table.feature_metadata["symbol"].tolist() == ["F", "G", "H"]
    assert ("several types" in str(table.notes)) == (version == 3)


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_frame_or_its_parquet_file(tmp_path, is_saved):
    frame = pd.DataFrame(COUNTS, list("AB"), list("fgh")).astype({"g": "Int64", "h": "float32"})
    source = frame = frame.assign(
        tweet_id=[2**60 + 1, 2**60 + 2], tags=[["a"], []], y=[0.5, 2], ok=[True, False]
    )
    if is_saved:
        pytest.importorskip("pyarrow")
        frame.to_parquet(source := tmp_path / "table.parquet")
    before = frame.copy()
    assert_is_the_counts(table := read_table(source, label="y", exclude="ok"))
    assert table.y.tolist() == [0.5, 2] and table.metadata["tweet_id"].tolist() == [2**60 + 1, 2**60 + 2]
    assert frame.equals(before)


def test_frames_are_turned_and_joined_like_files():
    counts = pd.DataFrame(COUNTS, list("AB"), list("fgh")).T
    assert_is_the_counts(table := read_table(counts, label_file=pd.Series({"B": 1.5, "A": 2.0}, name="age")))
    assert table.y.tolist() == [2, 1.5]
    with pytest.raises(ValueError, match="the DataFrame: a missing value at row 2, column 'A'"):
        read_table(counts.replace(0, np.nan))
    with pytest.raises(TypeError, match="not a ndarray"):
        read_table(counts.to_numpy())


@pytest.mark.parametrize("matrix", [np.array, sp.csr_matrix])
def test_anndata_in_memory_is_not_changed(matrix):
    anndata = pytest.importorskip("anndata")
    obs, var = (pd.DataFrame(index=pd.Index(list(names), dtype=object)) for names in ("AB", "fgh"))
    data = anndata.AnnData(matrix(np.where(COUNTS, COUNTS, np.nan)), obs.assign(status=["ill", "well"]), var)
    assert_is_the_counts(table := read_table(data, label="status", missing="zero"))
    assert table.y.tolist() == ["ill", "well"] and np.isnan(data.X[0, 1])
    assert read_table(data[1:, 1:]).to_frame().to_dict() == {"g": {"B": 2}, "h": {"B": 1}}


@pytest.mark.parametrize(
    ("text", "options", "shape"),
    [
        ("id,a,b,y\n#1,1,2,p\n#2,,,p\n#3,4,5,q\n", {"label": "y", "missing": "zero"}, (3, 2)),
        ("token,d1,d2\nif,1,2\n```,3,4\nelse,5,6\n", {"samples": "columns"}, (2, 3)),
        ("who,a,b,y\nAB,1,2,p\nJK,3,4,p\nMM,9,1,p\nSD,7,7,q\n", {"label": "y"}, (4, 2)),
        ("gene,start,mid,end\nf,1,2,3\ng,4,5,7\n", {}, (3, 2)),
        ("dose,a\n1,7\n2,9\n3,4\n4,4\n5,1\n", {}, (5, 2)),
        ("the,no,index,name\n4,1,2,1\n9,1,3,2\n4,2,2,1\n", {}, (3, 4)),
    ],
)
def test_numbers_that_only_resemble_bookkeeping_stay(write, text, options, shape):
    assert read_table(write(text), **options).X.shape == shape


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.1,0.4,0.5,0.9,1.2,1.3,2.2,3.1\n4,1,0,2,7,1,0,0\n5,5,1,0,0,2,1,9\n", "header=1 or header=False"),
        (",2,3\n4,1,0\n5,5,1\n", "header=1 or header=False"),
        ("id,a,b\ns1,<LOD,1\ns2,<LOD,2\ns3,0.5,3\n", r"'<LOD' \(line 2, column 'a'\)"),
        ("text,label\nthe train was late again today,bad\nwhat a day for a walk,good\n", "CountVectorizer"),
    ],
)
def test_a_doubt_is_refused_with_its_remedy(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(text))


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        ("clade_name,A,B\nk__B,9,9\nk__B;p__F,4,5\nk__B;p__G,5,4\n", {}, "Ranks are stacked: 'k__B'"),
        ("a,y\n1,ill\n2,well\n3,Not applicable\n", {"label": "y"}, "'Not applicable'"),
        ("text,n\nthe train was late again today,3\nwhat a day for a walk,1\n", {}, "CountVectorizer"),
    ],
)
def test_what_is_read_as_written_but_suspect_gets_a_note(write, text, options, note):
    assert note in " ".join(read_table(write(text), **options).notes)


def test_a_matrix_with_exponents_and_no_feature_list(write, tmp_path):
    write("%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 1 1e+05\n3 2 3", "a-matrix.mtx")
    write("A\nB\n", "a-barcodes.tsv")
    table = read_table(tmp_path)
    assert table.X.toarray().tolist() == [[1e5, 0, 0], [0, 0, 3]] and "a-features.tsv" in table.notes[0]


def test_paths_of_alignments_match_their_samples_or_are_shown_apart(write):
    long = "projects/liver/second_batch/{}/aligned/reads/by_position.bam"
    labels = write("id,y\nB,well\nA,ill\n", "labels")
    table = read_table(write(f"gene|runs/A.sorted.bam|runs/B.sorted.bam\n{BODY}"), label_file=labels)
    assert table.y.tolist() == ["ill", "well"]
    with pytest.raises(ValueError, match="/C/.*/D/"):
        read_table(write(f"gene|{long.format('C')}|{long.format('D')}\n{BODY}"), label_file=labels)


@pytest.mark.parametrize("suffix", [".12", ""])
def test_align_does_not_fill_genes_whose_version_differs(write, suffix):
    text = "gene,A,B\nENSG00000000003.4,1,2\nENSG00000000005{},3,4\n"
    old, new = (read_table(write(text.format(end))) for end in (".11", suffix))
    with pytest.raises(ValueError, match="version suffix") as caught:
        align(new, old, fill_missing=True)
    assert "fill_missing" not in str(caught.value)


@pytest.mark.parametrize("name", ["µg", "gène", "½ °C", "ген", "遺伝子", "“x”", "€"])
def test_utf_8_is_never_taken_for_another_encoding(write, name):
    table = read_table(write(f"{name},b\n1,2\n"))
    assert table.feature_names.tolist() == [name, "b"] and not table.notes


def test_a_column_may_change_its_type_far_down_a_long_file(write):
    wide = ",0" * 250
    text = (
        "id,code"
        + "".join(f",g{j}" for j in range(250))
        + "\n"
        + "".join(f"s{i},7{wide}\n" for i in range(2100))
    )
    assert read_table(write(text + f't,"1 234"{wide}\n')).X[-2:, 0].tolist() == [7, 1234]
    with pytest.raises(ValueError, match=r"'x' \(line 2102, column 'code'\)"):
        read_table(write(text + f"t,x{wide}\n"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "shift-jis"])
def test_a_stated_encoding_is_used(write, encoding):
    path = write("遺伝子,b\n1,2\n".encode(encoding))
    assert read_table(path, encoding=encoding).feature_names.tolist() == ["遺伝子", "b"]
    with pytest.raises(ValueError, match="encoding='ascii' does not fit"):
        read_table(path, encoding="ascii")


def test_a_frames_index_is_never_a_feature():
    table = read_table(
        pd.DataFrame({"ward": [1, 1, 2], "bed": [7, 3, 5], "x": 1.5}).set_index(["ward", "bed"])
    )
    assert table.feature_names.tolist() == ["x"] and table.sample_ids.tolist() == ["7", "3", "5"]
    assert table.metadata["ward"].tolist() == [1, 1, 2]


MODEL = SimpleNamespace(feature_names_in_=["h", "new", "f"])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_align_gives_a_frame_back_with_its_types(library):
    frame = pytest.importorskip(library).DataFrame({"f": ["x", "y"], "g": [0, 2], "h": [9, 1]})
    with pytest.raises(ValueError, match="lacks 1 .*'new'"):
        align(frame, MODEL)
    assert np.isnan(align(frame, MODEL, fill_missing=True)["new"].to_numpy()).all()
    aligned = align(frame, MODEL, fill_missing="zero")
    assert type(aligned) is type(frame) and list(aligned.columns) == MODEL.feature_names_in_
    assert (
        aligned.to_numpy().tolist() == [[9, 0, "x"], [1, 0, "y"]] and aligned["h"].dtype == frame["h"].dtype
    )


def test_align_follows_the_training_data_of_any_kind():
    make = pytest.importorskip("anndata").AnnData
    new = pd.DataFrame({"b": [2.0], "c": [3.0], "a": [1.0]}, ["cell"])
    old = new[["a", "b", "c"]]
    assert align(new, old).equals(old) and align(new, make(old)).equals(old)
    assert align(make(new, raw=make(new)).raw, old).to_df().equals(old)


def test_align_takes_a_frames_numbered_or_repeated_columns_in_order():
    with pytest.warns(TableWarning, match="taken in order"):
        assert align(pd.DataFrame(COUNTS, list("AB")), MODEL).loc["B"].to_dict() == {"h": 7, "new": 2, "f": 1}
    frame = pd.DataFrame(COUNTS, columns=list("fgf"))
    with pytest.warns(TableWarning, match="order of appearance"):
        assert align(frame, read_table(frame)).to_numpy().tolist() == COUNTS
    with pytest.raises(TypeError, match="not a ndarray"):
        align(np.array(COUNTS), MODEL)


@pytest.mark.parametrize("matrix", [np.array, sp.csc_matrix])
@pytest.mark.parametrize("is_backed", [False, True])
def test_align_gives_an_anndata_back_whole(matrix, is_backed, tmp_path):
    anndata = pytest.importorskip("anndata")
    obs, var = (pd.DataFrame(index=pd.Index(list(names), dtype=object)) for names in ("AB", "fgh"))
    data = anndata.AnnData(matrix(COUNTS), obs.assign(age=[61, 47]), var.assign(length=[3, 4, 5]))
    assert read_table(data).notes == []
    data.layers["twice"], data.obsm["place"], data.raw = 2 * data.X, np.eye(2), data
    if is_backed:
        data.write_h5ad(tmp_path / "cells.h5ad")
        data = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert align(data, MODEL, fill_missing=True).to_df().isna().sum().tolist() == [0, 2, 0]
    aligned = align(data, MODEL, fill_missing="zero")
    assert aligned.to_df().to_dict("list") == {"h": [9, 1], "new": [0, 0], "f": [5, 7]}
    assert aligned.to_df("twice").equals(2 * aligned.to_df()) and sp.issparse(aligned.X) == (
        matrix != np.array
    )
    assert aligned.var["found"].tolist() == [True, False, True] and aligned.var.loc["h", "length"] == 5
    assert aligned.obs.equals(data.obs) and aligned.obsm["place"].trace() == 2 and aligned.raw.shape == (2, 3)
    assert data.var_names.tolist() == list("fgh")
    aligned.write_h5ad(tmp_path / "aligned.h5ad")


def test_dates_and_durations_are_metadata():
    frame = pd.DataFrame(COUNTS, list("AB"), list("fgh"))
    frame = frame.assign(
        stay=pd.to_timedelta([1.5, None], unit="D"), day=pd.to_datetime(["2020-01-02", None])
    )
    assert_is_the_counts(table := read_table(frame))
    assert (
        table.metadata["stay"].tolist()[0] == pd.Timedelta(hours=36) and table.metadata.loc["B"].isna().all()
    )


def test_text_columns_and_covariates_follow_the_samples(write):
    data = write("id|patient_id|sex|site|f\nA|p1|m|x|5\nC|p1|m|x|6\nB|p2|f|y|7\n")
    labels = write("id|Age|bmi|y\nB|47|n.d.|well\nA|61|22.5|ill\n", "labels")
    table = read_table(data, label="y", label_file=labels, exclude="site")
    assert table.to_frame(text=True).to_dict("list") == {"sex": ["m", "f"], "f": [5, 7]}
    assert table.metadata["Age"].tolist() == [61, 47]
    one = read_table(write("sex|f\nm|5\n"), like=SimpleNamespace(feature_names_in_=["f", "sex"]))
    assert one.metadata["sex"].tolist() == ["m"]


def test_text_dates_and_gaps_come_as_pandas_reads_them(write):
    path = write(
        "day,size,town,rooms,y\n2021-03-01,1.5,EU ,2,a\n2021-03-02,,NA,3,b\n2021-03-04,2.5,EU ,1,a\n"
    )
    found = read_table(path, label="y", missing="keep").to_frame(text=True).reset_index(drop=True)
    expected = pd.read_csv(path).drop(columns="y")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_column_type=False)


def test_amounts_and_marks_for_missing(write):
    text = 'id,rate,GDP,y\nA,90.5%,"US$1,000,000 ","$200.25"\nB,.,"US$2,500,000 ",$3.50\nC,8%,#NULL!,$1\n'
    table = read_table(write(text), label="y", missing="keep")
    np.testing.assert_array_equal(table.X, [[90.5, 1e6], [np.nan, 2.5e6], [8, np.nan]])
    assert table.y.tolist() == [200.25, 3.5, 1]


def test_years_head_a_table_whose_values_rise_too(write):
    table = read_table(write("Source,a bank\n\nland,1960,1961,1962\nPeru,1.5,2,4\nChad,3,5,6\n"))
    assert table.feature_names.tolist() == ["1960", "1961", "1962"] and len(table.X) == 2


def test_rows_that_differ_in_level_are_features_or_a_doubt():
    levels = np.exp(np.arange(150) % 9)[:, None] * np.random.default_rng(0).uniform(0.9, 1.1, (150, 4))
    frame = pd.DataFrame(levels, [f"Ab{i}c" for i in range(150)], ["Q1", "Q2", "Q3", "Q4"])
    assert read_table(frame).X.shape == (4, 150)
    with pytest.raises(ValueError, match="samples='rows' or samples='columns'"):
        read_table(frame.rename_axis("shop"))


def test_a_sparse_study_predicts_as_the_dense_one_when_genes_were_not_measured(write, tmp_path):
    counts = np.random.default_rng(0).poisson(2, (40, 4))
    model = MonotoneSVC(random_state=0).fit(pd.DataFrame(counts, columns=list("abcd")), counts[:, 1] > 2)
    mmwrite(tmp_path / "matrix.mtx", sp.coo_matrix(counts[:, 1:].T))
    write("b\nc\nd\n", "features.tsv")
    sparse = align(read_table(tmp_path), model, fill_missing=True)
    dense = pd.DataFrame(counts, columns=list("abcd")).assign(a=np.nan)
    np.testing.assert_array_equal(sparse.X.toarray(), dense)
    with warnings.catch_warnings(action="ignore"):  # that a column has stopped arriving
        np.testing.assert_allclose(model.decision_function(sparse.X), model.decision_function(dense))


def test_na_is_a_level_where_gaps_are_empty(write):
    table = read_table(write("x,region\n1,NA\n2,EU\n3,\n4,EU\n"))
    assert table.to_frame(text=True)["region"].fillna("gap").tolist() == ["NA", "EU", "gap", "EU"]
    assert (
        read_table(write("x,region\n1,NA\n2,EU\n3,\n4,EU\n"), exclude="region").metadata["region"].iloc[0]
        == "NA"
    )
