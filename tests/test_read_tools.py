"""Tables from proteomics and metabolomics, with their makers' headings, and the general rules behind them."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mmlit import align, read_table

pytestmark = pytest.mark.filterwarnings("ignore::mmlit.TableWarning")

VALUES = {"A": [5, 0, 9], "B": [7, 2, 1]}  # of the features f, g and h


@pytest.fixture
def write(tmp_path):
    def write(text, name="data"):
        "In text, ~ stands for a tab."
        (tmp_path / name).write_text(text.replace("~", "\t"))
        return tmp_path / name

    return write


def wide(headings, cells, *measures, tail=("", "")):
    "A row for each feature, which is {} in `cells`. Only the first measure has the right values."
    columns = {name.format(s): np.add(VALUES[s], 10 * k) for k, name in enumerate(measures) for s in VALUES}
    rows = [[cells.format(f, i), *(str(v[i]) for v in columns.values())] for i, f in enumerate("fgh")]
    return (
        "~".join([headings, *columns]) + tail[0] + "\n" + "".join("~".join(r) + tail[1] + "\n" for r in rows)
    )


FRAGPIPE = "Protein~Protein ID~Entry Name~Gene~Protein Length~Protein Probability~"
MSDIAL = (
    "~~~~~~Class~ill~well~NA~NA\n~~~~~~File type~Sample~Sample~NA~NA\n~~~~~~Injection order~1~2~NA~NA\n"
    "~~~~~~Batch ID~1~1~Average~Stdev\n"
) + wide(
    "Alignment ID~Average Rt(min)~Metabolite name~MS/MS assigned~Formula~Dot product~MS/MS spectrum",
    "{}~4.4~name {}~False~null~88~50.1:7 61.2:9",
    "{}",
    tail=("~A~A", "~3.5~0.5"),
)
MWTAB = (
    '#METABOLOMICS WORKBENCH STUDY_ID:ST0\nST:STUDY_SUMMARY    ~"A quote, which\nST:STUDY_SUMMARY    ~ends" here\n'
    "SUBJECT_SAMPLE_FACTORS  ~-~B~Class:well | Sex:f~\nSUBJECT_SAMPLE_FACTORS  ~-~A~Class:ill | Sex:m~\n"
    "MS_METABOLITE_DATA:UNITS~pg/ml\nMS_METABOLITE_DATA_START\nSamples~A~B\n"
    "Factors~Class:ill | Sex:m~Class:well | Sex:f\nf~5~7\ng~0~2\nh~9~1\nMS_METABOLITE_DATA_END\n"
    "METABOLITES_START\nmetabolite_name~moverz_quant\nf~100\nMETABOLITES_END\n#END\n"
)
NMR = (
    re.sub("Factors.*\n", "", MWTAB)
    .replace("MS_METABOLITE", "NMR_BINNED")
    .replace("Samples", "Bin range(ppm)")
)
TABLES = {
    "Philosopher": wide(
        f"Protein Group~SubGroup~{FRAGPIPE}Unique Stripped Peptides~Summarized Razor Spectral Count",
        "1~a~sp|{0}|X~{0}~X{1}~G~227~0.99~4~85",
        *["{} Razor Intensity", "{} Total Intensity", "{} Unique Intensity", "{} Razor Spectral Count"],
        tail=("~Indistinguishable Proteins", "~"),
    ),
    "FragPipe": wide(
        f"{FRAGPIPE}Combined Total Peptides~Combined Spectral Count",
        "sp|{0}|X~{0}~X{1}~G~227~0.99~4~85",
        *["{} MaxLFQ Intensity", "{} Intensity", "{} MaxLFQ Total Intensity", "{} Spectral Count"],
    ),
    "FragPipe without intensities": wide(
        f"{FRAGPIPE}Combined Spectral Count~A Intensity~B Intensity",
        "sp|{0}|X~{0}~X{1}~G~227~0.99~85~0~0",
        *["{} Spectral Count", "{} Unique Spectral Count"],
    ),
    "FragPipe's peptides": wide(
        "Peptide Sequence~Start~End~Charges~Protein~Protein ID~Entry Name~Gene",
        "{}~3~12~2~sp|P|X~P~X~G",
        *["{} Intensity", "{} Spectral Count"],
    ),
    "TMT-Integrator": wide(
        "Index~Gene~ProteinID~Start~End~MaxPepProb~ReferenceIntensity",
        "{}~G{}~P~3~12~1~24.5",
        "{}",
        tail=("~RefInt_1", "~20.5"),
    ),
    "DIA-NN's proteins": wide(
        "Protein.Group~Protein.Names~Genes~First.Protein.Description~N.Sequences~N.Proteotypic.Sequences",
        "{}~X{}~~~4~3",
        "D:\\runs\\{}.raw",
    ),
    "DIA-NN's precursors": wide(
        "Protein.Group~First.Protein.Description~Proteotypic~Modified.Sequence~Precursor.Charge~Precursor.Id",
        "P~actin~1~K{1}~2~{0}",
        "/runs/{}.d",
    ),
    "DIA-NN's genes": wide("Genes~N.Sequences~N.Proteotypic.Sequences", "{}~4~3", "{}.mzML.dia"),
    "Spectronaut": wide(
        "PG.Genes~PG.ProteinGroups~PG.Qvalue", "G{1}~{0}~0.01", "[1] {}.htrms.PG.Quantity", "[1] {}.PG.IBAQ"
    ).replace("~0~", "~Filtered~"),
    "Proteome Discoverer": wide(
        "Checked~Accession~# AAs~calc. pI",
        "FALSE~{}~393~6.5",
        "Abundances (Normalized): F1: {}",
        "Abundance: F1: {}",
    ),
    "MaxQuant's peptides": wide("Sequence~Score~id", "{}~7.5~{}", "LFQ intensity {}", "Intensity {}"),
    "MZmine's heights": wide("row m/z~row ID~row retention time", "100.5~{}~1.5", "{}.mzML Peak height"),
    "MZmine's areas and heights": wide(
        "row ID~row m/z~correlation group ID", "{}~100.5~4", "{}.mzML Peak area", "{}.mzML Peak height"
    ),
    "MZmine 3": wide(
        "id~area~rt~mz_range:min~mz", "{}~40~1.5~99~100.5", "datafile:{}.mzML:area", "datafile:{}.mzML:height"
    ),
    "MS-DIAL": MSDIAL,
    "mwTab": MWTAB,
    "mwTab's results file": MWTAB[MWTAB.index("Samples~") : MWTAB.index("MS_METABOLITE_DATA_END")],
    "files as headings": wide("Code Class~Name", "Endogenous~{}", "{}.RCC"),
    "mwTab's bins": NMR,
    "MZmine through R": wide("row.ID~row.m.z~row.retention.time", "{}~100.5~1.5", "{}.mzML.Peak.height"),
    "MS-DIAL through R, without spectra": wide(
        "Alignment.ID~Average.Rt.min.~Fill..~Dot.product~S.N.average", "{}~4.4~0.5~88~9.5", "{}"
    ),
    "TMT-Integrator with row numbers": wide("~Index~NumberPSM~ReferenceIntensity", "{1}~{0}~3~24.5", "{}"),
    "Spectronaut's fragment level": wide("PG.ProteinGroups~PG.Cscore", "{}~1.5", "[1] {}.raw.PG.MS2Quantity"),
    "Spectronaut's precursors": wide(
        "PG.ProteinGroups~EG.PrecursorId",
        "P~{}",
        "[1] {}.d.EG.TotalQuantity (Settings)",
        "[1] {}.d.EG.Qvalue",
    ),
    **{
        f"Proteome Discoverer's {measure}": wide(
            "Accession~Sum PEP Score~# AAs~calc. pI", "{}~9.5~393~6.5", measure, "# Peptides (by engine): {}"
        )
        for measure in (
            "Abundances_{}",
            "Abundances (Scaled): F1: {}",
            "Abundances (Grouped): {}",
            "{}: Area",
        )
    },
    "MetaboLights": wide(
        "database_identifier~chemical_formula~metabolite_identification~reliability~smallmolecule_abundance_sub",
        "CHEBI:{1}~CH4~{0}~3~",
        "{}",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_only_the_samples_are_read_and_they_join_their_labels(write, name):
    table = read_table(write(TABLES[name]), missing="zero")
    assert table.X.tolist() == list(VALUES.values()) and table.feature_names.tolist() == list("fgh")
    labels = write("sample~age~y\nB~1~well\nA~2~ill\n", "labels")
    table = read_table(write(TABLES[name]), label="y", label_file=labels, missing="zero")
    assert table.y.tolist() == ["ill", "well"] and table.feature_names.tolist() == list("fgh")


@pytest.mark.parametrize(("text", "header"), [(MSDIAL, None), (MSDIAL, 5), (MWTAB, None), (NMR, None)])
def test_rows_above_the_samples_give_labels(write, text, header):
    table = read_table(write(text), label="class", header=header)
    assert table.y.tolist() == ["ill", "well"] and table.X.tolist() == list(VALUES.values())


def test_olinks_limits_and_quality_checks_are_no_data(write):
    text = (
        "A study;NPX Signature;;;;;\nNPX data;;;;;;\nPanel;I;I;II;I;I;I\n"
        "Assay;IL6;TNF;IL6;Plate ID;QC Warning;QC Deviation from median\nUniprot ID;P1;P2;P1;;;Inc Ctrl\n"
        "OlinkID;OID01;OID02;OID03;;;\n;;;;;;\nA;5;0;9;1;Pass;0.02\nB;7;2;1;1;Warning;0.4\n;;;;;;\n"
        "Max LOD;0.4;0.2;0.6;;;\nMissing Data freq.;21%;3%;0%;;;\nNormalization;IPC;IPC;IPC;;;\n"
    )
    table = read_table(write(text))
    assert table.to_frame().T.to_dict("list") == VALUES and table.metadata.loc["B", "QC Warning"] == "Warning"
    assert table.feature_metadata["Assay"].to_dict() == {"OID01": "IL6", "OID02": "TNF", "OID03": "IL6"}


def test_a_programs_features_have_the_same_names_in_every_study(write):
    text = TABLES["DIA-NN's proteins"].replace("\ng~", "\nf;g~")
    first, second = read_table(write(text)), read_table(write(text.replace("\nh~", "\nf~")))
    assert second.feature_names.tolist() == ["f", "f;g", "f.1"] and "stacked" not in str(first.notes)
    assert align(second, first, fill_missing=True).X[:, :2].tolist() == first.X[:, :2].tolist()


def long(headings, cells, repeats=1):
    "Samples {0} and features {1}, whose value is {2}."
    rows = [
        cells.format(f"s{i}", f"f{j}", 10 * i + j, i, j, k)
        for i in range(4)
        for j in range(6)
        for k in range(repeats)
    ]
    return "\n".join([headings, *rows])


LONG = {
    "Olink": long(
        "SampleID;Index;OlinkID;Assay;Panel;LOD;Count;ExtNPX;NPX", "{0};{3};{1};a{4};I;0.{4};9{2};1{2};{2}"
    ),
    "Spectronaut": long(
        "R.Condition~R.FileName~PG.ProteinGroups~PG.Qvalue~PG.Quantity~EG.PrecursorId~FG.Quantity",
        "c~{0}~{1}~0.0{2}~{2}~K{4}{5}~{2}{5}",
        repeats=3,
    ),
    "DIA-NN": long("Run~Protein.Group~Genes~PG.Quantity~Q.Value~RT", "{0}~{1}~G{4}~{2}~0.{2}{5}~{2}{5}", 2),
    "MSstats": long("ProteinName,Charge,BioReplicate,Run,Intensity", "{1},2,{3},{3},{2}"),
    "Skyline": long("Protein,Replicate,Precursor Mz,Area,Background", "{1},{0},9{4}.5,{2},1{2}"),
    "melted": long("who,age,what,level", "{0},6{3},{1},{2}"),
    "features first": long("gene,library,n", "{1},{0},{2}"),
}


@pytest.mark.parametrize("name", LONG)
def test_a_long_table_is_refused_with_the_call_that_fixes_it(write, name):
    with pytest.raises(ValueError, match="long table") as caught:
        read_table(path := write(LONG[name]))
    frame = eval(
        re.search(r"frame\.pivot.*\)", str(caught.value))[0],
        {"frame": pd.read_csv(path, sep=None, engine="python")},
    )
    assert read_table(frame).X.tolist() == np.add.outer([0, 10, 20, 30], range(6)).tolist()
    assert len(read_table(path, samples="rows").X) == LONG[name].count("\n")


def test_the_pivot_keeps_the_label(write):
    with pytest.raises(ValueError, match=r"index=\['sample', 'y'\]"):
        read_table(write(long("sample,y,gene,value", "{0},c{3},{1},{2}")), label="y")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (long("patient,visit,a,b,y", "{0},{1},{2},1{2},c{3}"), {"label": "y"}),
        (long("cell,compound,a,b,y", "{0},{1},{2},1{2},{4}"), {"label": "y"}),
        (long("cell,compound,a", "{0},{1},{2}"), {"like": SimpleNamespace(feature_names_in_=["a"])}),
        (long("barcode,sample,gene,a,b", "x{2},{0},{1},{2},1{2}"), {"id_column": "barcode"}),
        (long("run,cell,gene,area", "r,c{2},{1},{2}"), {}),
        (long("compound,replicate,area,b", "{1},{0},{2},1{2}"), {}),
        (long("site,kind,a", "{0},{1},1{2}{5}", repeats=2), {}),
    ],
)
def test_repeated_ids_alone_do_not_make_a_table_long(write, text, options):
    assert len(read_table(write(text), **options).X) == text.count("\n")


REFUSED = {
    "Kraken.*one sample": "100.00~900~0~R~1~root\n 90.00~900~50~D~2~  Bacteria\n",
    "Kraken report.*one sample": "  1.00~9~9~0~0~U~0~unclassified\n 99.00~900~0~70~60~R~1~root\n",
    "NanoString.*one sample": "<Header>\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count\nE,f,X,8\n",
    "unlike.*columns=": "Gene ID~Reference~Start~End~Coverage~FPKM~TPM\nf~c1~1~9~2.5~3.5~4\ng~c1~3~8~1~2~3\n",
    "unlike": "Protein~Protein ID~Entry Name~Total Peptides~Total Spectral Count"
    "~Razor Intensity\nsp|f~f~F~3~4~500\nsp|g~g~G~1~2~300\n",
    "'genomeSize'.*columns=": "taxon~taxID~genomeSize~numReads~abundance\nf~7~900~5~0.5\ng~8~800~5~0.5\n",
    "Progenesis.*several measures": ",,Normalised abundance,Raw abundance\nCompound,m/z,A,A\nf,9.5,5,6\n",
    "one sample.*'count'": "gene,count\nf,5\ng,0\n",
    "'A_count', 'B_count' are unlike": "gene,A_count,A_tpm,B_count,B_tpm\nf,5,0.5,7,0.7\ng,1,0.1,2,0.2\n",
    "one sample.*'NPX'": "SampleID;OlinkID;LOD;NPX\nA;OID1;0.5;5\nA;OID2;0.4;7\n",
    "one sample.*'PG.Quantity'": "R.FileName~PG.ProteinGroups~PG.Quantity~F.PeakArea\nA~f~5~1\nA~f~5~2\n",
    "mwTab.*no values": MWTAB[: MWTAB.index("MS_METABOLITE_DATA:")],
    "mwTab.*cut off": MWTAB[: MWTAB.index("h~9")],
    "line 3 has 2 fields where the table has 4": "id,a,b,c\ns1,1,2,3\ns2,4\ns3,5\ns4,6\n",
    "line 4 has 4 fields where the table has 3": "id,a,b\ns1,1,2\ns2,3,4\ns3,5,5,6\ns4,7,5,8\ns5,9,5,1\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_be_misread_is_refused_with_its_cause(write, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(REFUSED[message]))


def test_the_caller_overrules_the_headings(write):
    path = write("gene,count\nf,5\ng,0\n")
    for options in {"samples": "columns"}, {"like": SimpleNamespace(feature_names_in_=["f", "g"])}:
        assert read_table(path, **options).X.tolist() == [[5, 0]]
    path = write("gene,mz,N,T\nf,95.5,1,2\ng,100.1,3,4\n")
    assert read_table(path, include="mz").sample_ids.tolist() == ["mz", "N", "T"]
    assert read_table(path, exclude="mz").sample_ids.tolist() == ["N", "T"]
    assert read_table(path, label_file=write("id,y\nN,a\nT,b\n", "labels")).y.tolist() == ["a", "b"]


def peaks(names):
    rng = np.random.default_rng(0)
    values = rng.lognormal(9, 1.5, (30, 1)) * rng.lognormal(0, 0.3, (30, len(names)))
    return pd.DataFrame(values.round(), pd.Index([f"acid {j}" for j in range(30)], name="metabolite"), names)


@pytest.mark.parametrize("column", [np.linspace(90.5, 700, 30), np.arange(30) % 7, np.arange(30) * 311 + 900])
@pytest.mark.parametrize("place", [0, 4])
def test_unknown_annotation_is_refused_with_the_call_that_settles_it(column, place):
    samples = peaks(["N1", "N2", "T1", "T2"])
    frame = samples.copy()
    frame.insert(place, "novel", column)
    with pytest.raises(ValueError, match="'novel' are unlike") as caught:
        read_table(frame)
    pattern = eval(re.search(r"columns=('.*?')", str(caught.value))[1])
    assert read_table(frame, columns=pattern).to_frame().T.equals(samples)


def test_samples_have_any_name_and_a_total_adds_up():
    frame = peaks(["RT", "Score", "WT", "mass"])
    assert read_table(frame.assign(Everything=frame.sum(axis=1))).sample_ids.tolist() == list(frame)


def test_columns_names_the_samples_and_their_ids():
    frame = peaks(["Area A", "Height A", "Area B", "Height B"])
    table = read_table(frame, columns="Area (.+)")
    assert table.sample_ids.tolist() == ["A", "B"] and table.X[1].tolist() == frame["Area B"].tolist()
    assert read_table(frame, columns=["Height B"]).X.tolist() == [frame["Height B"].tolist()]
    for wrong in "Volume.*", "(", ["Area C"]:
        with pytest.raises(ValueError, match="columns="):
            read_table(frame, columns=wrong)


def test_lines_that_lost_their_trailing_tabs_end_in_missing_values(write):
    path = write("Protein.Group~First.Protein.Description~A~B~C\nf~x~1~~2\ng~x\nh~x~3~4\ni~x\n")
    assert read_table(path, missing="zero").X.T.tolist() == [[1, 0, 2], [0, 0, 0], [3, 4, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "text",
    ["id;a;b;,,\nA;5;0;\nB;7;2;\n;;;,,\n", "id,a,b\nA,5,0\nNA,NA,NA\nB,7,2\n"],
)
def test_empty_rows_are_never_samples(write, text):
    assert read_table(write(text)).X.tolist() == [[5, 0], [7, 2]]


@pytest.mark.parametrize(
    ("ours", "theirs", "joins"),
    [
        ("runs/{}/aligned/all.bam", "{}", True),
        ("Area liver_{}", "liver_{}.wiff", True),
        ("{}", "/data/{}/quant.sf", True),
        ("{}.raw", "{}.mzML", True),
        ("tumour_{}", "normal_{}", False),
    ],
)
def test_ids_join_through_what_one_list_adds_to_all(write, ours, theirs, joins):
    labels = write(f"sample~y\n{theirs.format('B')}~well\n{theirs.format('A')}~ill\n", "labels")
    if joins:
        assert read_table(write(wide("gene", "{}", ours)), label_file=labels).y.tolist() == ["ill", "well"]
    else:
        with pytest.raises(ValueError, match="no sample id"):
            read_table(write(wide("gene", "{}", ours)), label_file=labels)


def test_an_affix_never_outranks_the_ids_or_makes_row_numbers(write):
    labels = write("patient,sample,y\nA,B_T,well\nB,A_T,ill\n", "labels")
    assert read_table(write(wide("gene", "{}", "{}_T")), label="y", label_file=labels).y.tolist() == [
        "ill",
        "well",
    ]
    with pytest.raises(ValueError, match="no sample id"):
        read_table(write("gene,m_1,m_2\nf,5,7\ng,1,0\n"), label_file=write("id,y\n1,a\n2,b\n", "labels"))


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("peaks.bed", "# id=x\nchr1~100~190\nchr1~200~290\n", "chr1:100-190"),
        ("motifs.tsv", "M1~Arnt\nM2~Ahr\n", "M1"),
    ],
)
def test_cell_ranger_atacs_features(write, tmp_path, name, text, first):
    write("%%MatrixMarket matrix coordinate integer general\n2 3 1\n1 3 4\n", "matrix.mtx")
    write("A\nB\nC\n", "barcodes.tsv"), write(text, name)
    assert read_table(tmp_path).to_frame().loc["C", first] == 4
