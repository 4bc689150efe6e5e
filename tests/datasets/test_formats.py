"""Every format gives the table that was written in it."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import study
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import read, rows

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables import formats
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.reader import read_entry

WORDS = ["fir", "old oak", "größe", "it's", "a,b", "x;y", 'say "hi"', "50%+", "p|q", "{z}"]


def random_table(seed, plain):
    source = np.random.default_rng(seed)
    count, table = source.choice([12, 40, 320]), {}
    for index in range(source.integers(1, 6)):
        if plain or index == 0 or source.random() < 0.6:
            values = (source.normal(size=count) * 10.0 ** source.integers(0, 6)).round(source.integers(1, 3))
            values[source.random(count) < 0.2] = 0
        else:
            values = np.resize(source.choice(WORDS, 3, replace=False), count).astype(object)
        if not plain and source.random() < 0.4:
            values[source.integers(count)] = np.nan
        table[f"c{index}"] = values
    return pd.DataFrame(table | {"kind": source.permutation(np.resize([1, 2] if plain else ["up", "down"], count))})


def as_bytes(table, method, **options):
    getattr(table, method)(stream := io.BytesIO(), **options)
    return stream.getvalue()


def as_arff(table, sparse=False, keel=False):
    def cell(value):
        return (
            "?" if pd.isna(value) else "'" + value.replace("'", "\\'") + "'" if isinstance(value, str) else str(value)
        )

    def kind(values):
        return "real" if values.dtype == float else "{" + ",".join(map(cell, values.dropna().unique())) + "}"

    lines = ["@RELATION t", *(f"@attribute {name} {kind(values)}" for name, values in table.items())]
    lines += [f"@inputs {', '.join(table.columns[:-1])}", "@outputs kind"] * keel + ["@data"]
    for row in table.itertuples(index=False):
        given = ", ".join(f"{index} {cell(value)}" for index, value in enumerate(row) if value != 0)
        lines.append(f"{{{given}}}" if sparse else ",".join(map(cell, row)))
    return "\n".join(lines)


def as_libsvm(table):
    features = (" ".join(f"{i}:{v}" for i, v in enumerate(row[:-1], 1) if v) for row in table.to_numpy())
    return "\n".join(f"{label} {row}" for label, row in zip(table["kind"], features, strict=True))


def as_proben(table, validation=2, test=4):
    counts = f"training_examples={len(table) - validation - test}\nvalidation_examples={validation}\n"
    coded = table.drop(columns="kind").assign(a=(table["kind"] == 1) * 1, b=(table["kind"] == 2) * 1)
    head = f"bool_in=0\nreal_in={table.shape[1] - 1}\nbool_out=2\nreal_out=0\n{counts}test_examples={test}\n"
    return head + coded.to_csv(sep=" ", header=False, index=False)


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


FORMS = {
    "t.csv": lambda t: t.to_csv(index=False),
    "index.csv": lambda t: t.to_csv(quoting=1, lineterminator="\r\n"),
    "european.csv": lambda t: t.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "t.tsv": lambda t: t.to_csv(index=False, sep="\t", na_rep="NaN").encode("utf-16"),
    "spaces.txt": lambda t: t.to_csv(index=False, sep=" ", na_rep="?"),
    "t.data": lambda t: t.to_csv(index=False, header=False, na_rep="?"),
    "t.xlsx": lambda t: as_bytes(t, "to_excel", index=False),
    "t.parquet": lambda t: as_bytes(t, "to_parquet"),
    "t.arff": as_arff,
    "sparse.arff": lambda t: as_arff(t, sparse=True),
    "t.dat": lambda t: as_arff(t, keel=True),
    "t.libsvm": as_libsvm,
    "t.dt": as_proben,
}


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=20)
@given(seed=st.integers(0, 10**9), archive=st.sampled_from(["", ".gz", ".zip"]))
def test_any_table_reads_back_the_same(tmp_path_factory, name, seed, archive):
    table = random_table(seed, plain=name in ("t.libsvm", "t.dt"))
    content = content.encode() if isinstance(content := FORMS[name](table), str) else content
    content = {"": content, ".gz": gzip.compress(content), ".zip": zipped({name: content, "README": "x"})}[archive]
    target = None if name in ("t.dat", "t.libsvm", "t.dt") else -1
    data = read(tmp_path_factory.getbasetemp(), content, name + archive, target=target).data
    labels = [*(data.categories or [()] * len(data.input_names)), data.classes]
    for (_, written), found, names in zip(table.items(), [*data.inputs.T, *data.targets.T], labels, strict=True):
        if names:
            assert [None if np.isnan(c) else names[int(c)] for c in found] == [
                None if pd.isna(value) else str(value) for value in written
            ]
        else:
            np.testing.assert_array_equal(found, written)


def test_arff_is_read_as_weka_reads_it(tmp_path):
    head = "@relation r\n@attribute on date 'dd.MM.yyyy'\n@attribute n integer [0,9]\n@attribute kind {NA,b}\n@data"
    data = read(
        tmp_path, rows(head, 6, lambda n: f"0{n + 1}.01.1970,{n * n}.75,{['NA', 'b'][n % 2]},{{2}}"), "d.arff"
    ).data
    assert (data.inputs[2].tolist(), data.classes) == ([2 * 86_400_000, 4.75], ["b", "NA"])
    with pytest.raises(SwarmsweepError, match="line 6, column 'kind': 'c' is not among"):
        read(tmp_path, f"{head}\n01.01.1970,1,c\n", "d.arff")


def test_keel_names_its_inputs_and_its_target(tmp_path):
    table = random_table(1, True).iloc[:, [-1, 0]].assign(spare=0.5, other=lambda t: t["c0"] ** 2)
    text = as_arff(table).replace("@data", "@inputs c0\n@outputs kind\n@data")
    data = read(tmp_path, text, "d.dat", target=None).data
    assert (data.input_names, data.target_names) == (["c0"], ["kind"])


def test_proben_gives_its_split_and_hides_all_its_outputs(user):
    table = random_table(2, True).head(12)
    assert read(user.folder, as_proben(table), "d.dt", target=-1).data.inputs.shape == (12, table.shape[1] - 1)
    user.ok("run", user.write(study(datasets='[{ path = "d.dt" }]', seeds=1)))
    assert user.sql("SELECT split, train_fraction * 12, validation_fraction * 8 FROM results") == [("ordered", 8, 2)]


def test_libsvm_rows_to_predict_may_lack_the_last_features(user):
    user.write(rows("", 12, lambda n: f"{n % 2} 1:{n * 5 % 7}.5 3:{n % 5}"), "d.svm")
    user.ok("run", user.write(study(datasets='[{ path = "d.svm" }]', seeds=1)))
    run_id = user.one("SELECT run_id FROM results")
    full = user.ok("predict", run_id, user.write("0 1:2 3:0\n0 1:6 3:0\n", "full.svm"))
    assert user.ok("predict", run_id, user.write("0 1:2\n0 1:6\n", "short.svm")) == full


def test_a_zip_with_several_tables_needs_member(tmp_path):
    content = zipped({f"{n}.csv": random_table(n, False).to_csv(index=False) for n in (1, 2)})
    with pytest.raises(SwarmsweepError, match=r"member: 1\.csv, 2\.csv"):
        read(tmp_path, content, "d.zip")
    assert read(tmp_path, content, "d.zip", member="2.csv").entry.name == "2"


@pytest.mark.parametrize("name", ["d.csv.gz", "d.zip", "d.xlsx"])
def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(formats, "MAX_BYTES", 100_000)
    text = b"1,2\n" * 100_000
    with pytest.raises(SwarmsweepError, match="the limit is 100,000"):
        read(tmp_path, gzip.compress(text) if name.endswith("gz") else zipped({"d.csv": text}), name)


@pytest.mark.parametrize("name", ["d.csv.gz", "d.zip"])
def test_a_cut_archive_is_named(tmp_path, name):
    text = random_table(3, False).to_csv().encode()
    with pytest.raises(SwarmsweepError, match="not an archive that can be read"):
        read(tmp_path, (gzip.compress(text) if name.endswith("gz") else zipped({"d.csv": text}))[:-20], name)


def test_a_dataframe_may_have_any_ordinary_dtype():
    numbers = pd.Series([0, 1.5, 0, 4, 2, 0, 7, 3] * 2)
    columns = {
        "cut": pd.cut(numbers, [-1, 1, 9]),
        "sparse": numbers.astype(pd.SparseDtype(float, 0)),
        "nullable": (numbers * 2).astype("Int64").mask(numbers == 4),
        "half": numbers.astype("float16"),
        "arrow": numbers.astype("double[pyarrow]"),
        "truth": (numbers > 2).astype("boolean"),
        "mixed": pd.Series([1, "2.5", None, 4.0] * 4, dtype=object),
        "wait": pd.to_timedelta(numbers, "h"),
        "kind": list("aab") * 5 + ["b"],
    }
    data = read_entry(Entry.read({"data": pd.DataFrame(columns), "target": "kind"}), Path()).data
    assert data.categories[0] == ["(-1, 1]", "(1, 9]"]
    np.testing.assert_array_equal(data.inputs[3, :-1], [1, 4, np.nan, 4, 4, 1, 4])
    assert data.inputs[3, -1] == 4 * 3600
