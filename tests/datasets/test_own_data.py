"""Users' files, as they are really saved, give the clean file's data set or a message that names the place."""

import functools
import http.server
import io
import threading

import numpy as np
import pandas as pd
import pytest
from harness import study
from hypothesis import given
from hypothesis import strategies as st
from tables import read, settled

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets import ozone
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.reader import read_entry
from swarmsweep.study import identity

_source = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "mass": _source.normal(2000, 900, 30).round(2),
        "size": np.where(np.arange(30) % 9 == 4, np.nan, _source.normal(size=30).round(1)),
        "colour": _source.choice(["dark red", "grün", "blue"], 30),
        "kind": [*_source.choice(["cat", "dog"], 28), "owl", "owl"],
    }
)
CSV = CLEAN.to_csv(index=False)


def written(method, frame=CLEAN, **options):
    getattr(frame, method)(stream := io.BytesIO(), **options)
    return stream.getvalue()


def lines(change):
    rows = CSV.splitlines()
    return "\n".join(change(rows) or rows) + "\n"


def with_cell(line, column, text):
    rows = [row.split(",") for row in CSV.splitlines()]
    rows[line - 1][column - 1] = text
    return "\n".join(map(",".join, rows))


ARFF = (
    "% pets\n@relation p\n@attribute mass numeric\n@attribute size real\n"
    "@attribute colour {'dark red',grün,blue}\n@attribute kind {owl,dog,cat}\n@data\n"
)
SAVED = {
    "semicolons.csv": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "thousands.csv": CLEAN.assign(mass=[f"{m:,.2f}".translate({44: 46, 46: 44}) for m in CLEAN["mass"]]).to_csv(
        index=False, sep=";", decimal=","
    ),
    "quoted.csv": CLEAN.to_csv(index=False, quoting=1, decimal=","),
    "tabs.tsv": CLEAN.to_csv(index=False, sep="\t", na_rep="NA"),
    "aligned.txt": CLEAN.to_csv(index=False, sep=" ", na_rep="?").replace(" -", "   -").replace("\n", "  \n  "),
    "windows.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.txt": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "title.csv": "Pets, measured in 2026\n\n" + CSV,
    "footer.csv": CSV + "\nTotal,12.5,,\nSource: the vet\n",
    "empty.csv": lines(
        lambda rows: [f",{row},," for row in rows[:9]] + ["", ",,,,,,"] + [f",{row},," for row in rows[9:]]
    ),
    "repeated.csv": lines(lambda rows: rows.insert(15, rows[0])),
    "case.csv": with_cell(30, 4, " OWL ").replace("OWL", "Owl").replace(" Owl ", "owl ").replace("dog", "DOG", 1),
    "accents.csv": CSV.replace("ü", "u\u0308").replace("blue", "blue\0", 1).replace("kind", "kind\u200b"),
    "subtotal.csv": lines(lambda rows: rows.insert(15, "Subtotal,12.5,,")),
    "dashes.csv": lines(lambda rows: rows.insert(1, "kg,-,-,-")),
    "units.csv": lines(lambda rows: rows.insert(1, "kg/m^3,m2,name,name")),
    "hashes.csv": CLEAN.set_axis([f"#{n}" for n in range(30)]).to_csv(index_label="order"),
    "serials.csv": CLEAN.assign(
        sample_no=np.arange(30) * 7, day=20240101 + np.arange(30) % 9, term=["2024Q1", "2024Q2"] * 15
    ).to_csv(index=False),
    "index.csv": CLEAN.to_csv(),
    "extras.csv": CLEAN.assign(
        pet_id=_source.permutation(30) * 7,
        seen=pd.date_range("2020", periods=30),
        farm=3,
        note=[f"a {n} b" for n in range(30)],
    ).to_csv(index=False),
    "book.xlsx": written("to_excel", index=False, startrow=2, startcol=1),
    "columns.parquet": written("to_parquet"),
    "weka.arff": ARFF + CLEAN.to_csv(index=False, header=False, na_rep="?").replace("dark red", "'dark red'"),
}


def test_the_clean_file_has_the_right_values(tmp_path):
    data, notes, *_ = read(tmp_path, CSV)
    np.testing.assert_array_equal(data.inputs[:, :2], CLEAN[["mass", "size"]])
    assert [data.categories[2][int(code)] for code in data.inputs[:, 2]] == CLEAN["colour"].tolist()
    assert [data.classes[int(code)] for code in data.targets[:, 0]] == CLEAN["kind"].tolist()
    assert notes == ["These classes have under three rows, so training may miss them: owl"]


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_data_set(tmp_path, name):
    reader = settled if name in ("hashes.csv", "serials.csv", "extras.csv") else read
    # As release 0.2.0 named the clean file, so that its runs are reused.
    assert identity.dataset_id(reader(tmp_path, SAVED[name], name).data) == "88f1012c68031a670c8f"


def test_whatever_is_left_out_is_named(tmp_path):
    notes = " ".join(settled(tmp_path, "My pets\n" + SAVED["extras.csv"] + "the end\n").notes)
    assert all(words in notes for words in ("Line 1 ", "Line 33 ", "'farm'"))
    assert "pet_id" in settled(tmp_path, SAVED["extras.csv"], keep=["pet_id"], ignore=1).data.input_names


def test_a_headerless_uci_file_is_read_by_position(tmp_path):
    text = "".join(
        f'{84230 + n * n}  {n % 2 + 1}.  {n / 7:.3f}   {"?" if n == 0 else n * 3 % 11}\t"car {n}"\n' for n in range(30)
    )
    data, *_ = settled(tmp_path, text, "cars.data", target=2)
    assert (data.input_names, data.classes, data.inputs.shape) == (["column 3", "column 4"], ["1", "2"], (30, 2))


def test_round_thousands_follow_the_files_decimal_comma(tmp_path):
    data, *_ = read(tmp_path, "x;y;kind\n1.000;0,5;a\n25.000;0,7;b\n500;0,2;a\n")
    assert data.inputs[:, 0].tolist() == [1000, 25000, 500]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["Luë Vénü-Miçbütî", "São Paulo", "Größe"])
def test_accents_are_not_taken_for_another_script(tmp_path, word, encoding):
    assert word in read(tmp_path, CSV.replace("grün", word).encode(encoding)).data.categories[2]


def test_dashes_in_a_row_of_units_are_not_gaps(tmp_path):
    text = "a,b,kind\nkg,-,-\n" + "".join(f"{n / 3},{n / 5},{n / 7}\n" for n in range(9))
    assert len(read(tmp_path, text).data.inputs) == 9


def test_a_late_category_is_not_a_footer(tmp_path):
    text = "kind,x\n" + "".join(f"{'good' if n < 250 else 'average'},{n / 7}\n" for n in range(260))
    assert len(read(tmp_path, text).data.inputs) == 260


def test_a_series_that_runs_backwards_gets_a_note(tmp_path):
    text = "year,kind\n" + "".join(f"{2020 - n},{n / 7}\n" for n in range(9))
    assert "run backwards" in read(tmp_path, text, lags=1).notes[-1]


def test_a_double_spaced_column_has_no_gaps(tmp_path):
    assert len(read(tmp_path, "kind\r\r\n1\r\r\n2\r\r\n4\r\r\n8\r\r\n", lags=1).data.inputs) == 3


def test_series_and_several_targets(tmp_path):
    data, *_ = read(tmp_path, "level\n1,5\n2,5\n4\n8\n16\n32\n", target="level", lags=[3, 1])
    assert (data.inputs.tolist(), data.targets.tolist()) == ([[1.5, 4], [2.5, 8], [4, 16]], [[8], [16], [32]])
    data, *_ = read(tmp_path, CLEAN.fillna(0).to_csv(index=False), target=["mass", 2])
    assert (data.task, data.targets.shape, data.coded_inputs) == ("regression", (30, 2), 6)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (with_cell(7, 1, "12O.5"), {}, "line 7, column 'mass': '12O.5' is not a number"),
        (with_cell(2, 2, "big"), {}, "line 2, column 'size'"),
        (with_cell(9, 4, "?"), {}, "line 9, column 'kind': the target is missing"),
        (with_cell(9, 1, "inf"), {}, "line 9, column 'mass'"),
        (with_cell(5, 3, "a,b"), {}, "line 5 has 5 cells"),
        (with_cell(5, 3, '"blue'), {}, "line 5 has a quotation mark"),
        (with_cell(9, 1, "#DIV/0!"), {}, "line 9, column 'mass'"),
        ('x,c,kind\n1,a,p\n2,",q\n3,",p\n4,b,q\n5,a,p\n6,b,q\n', {}, "line 3 has a quotation mark"),
        ("kind\n1\n2\n\n4\n8\n9\n", {"lags": 1}, "line 4 is empty"),
        ("kind\nabout 1.5\n2\n4\n8\n9\n", {"lags": 1}, "line 2, column 'kind'"),
        ("x;y;kind\n1,234;0.5;a\n2,500;0.7;b\n1,5;0.2;a\n", {}, "line 4, column 'x'"),
        ("2019,2020,2021\n1.5,2,3\n4,5.5,6\n7,8,9.5\n", {"target": -1}, "line 1 could be a header"),
        (CSV + "12.5,1", {}, "line 32 has 2 cells"),
        ("x;kind\n1,234;a\n2,500;b\n7;a\n", {}, "line 2, column 'x': 1,234 could have a decimal comma"),
        ("x,kind\n" + "0.5,1\n0.7,2\n0.9,3\n" * 3, {}, "classes or amounts"),
        (CSV, {"target": "knid"}, "Did you mean 'kind'"),
        (CSV, {"target": 9}, "position from 1 to 4"),
        (CSV, {"task": "regression"}, "line 2, column 'kind'"),
        (CSV, {"target": "mass", "task": "classification"}, "cannot be a class"),
        (CSV, {"task": "series"}, "needs lags"),
        (CSV, {"path": "e.csv"}, "no such file. Did you mean 'd.csv'"),
        (CSV, {"name": "d.xlsx"}, "not a spreadsheet"),
        (CSV, {"name": "d.parquet"}, "not a Parquet file"),
        (CSV, {"name": "d.arff"}, "not valid ARFF"),
        ("mass,kind\n", {}, "no rows"),
        ("\n", {}, "empty"),
        ("x," * 20_000 + "kind\n" + "1," * 20_000 + "a\n", {}, "the limit is 10,000"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_faulty_or_ambiguous_file_names_the_place(tmp_path, content, options, message):
    with pytest.raises(SwarmsweepError, match=f"(?i){message}"):
        read(tmp_path, content, **options)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(600_000_000)
    with pytest.raises(SwarmsweepError, match="the limit is 500,000,000"):
        read_entry(Entry.read({"path": "big.csv", "target": 1}), tmp_path)


@given(st.lists(st.text('01.,;\t "a?-#', max_size=9), max_size=9).map("\n".join))
def test_any_text_is_a_data_set_or_a_clear_refusal(tmp_path_factory, text):
    try:
        data, *_ = read(tmp_path_factory.getbasetemp(), text, target=-1)
    except SwarmsweepError as error:
        assert str(error).startswith("d.csv: ")
    else:
        assert np.isfinite(data.targets).all()


def test_own_data_runs_on_workers_and_predicts_in_its_own_labels(cluster):
    (cluster.folder / "sub").mkdir()
    cluster.write(SAVED["semicolons.csv"], "sub/pets.csv")
    assert "30 rows, 3 inputs (5 once one-hot coded), 3 missing cells" in cluster.ok(
        "datasets", "check", "sub/pets.csv", "--target", "kind"
    )
    text = study(
        datasets='[{ path = "pets.csv", target = "kind" }]', iterations=200, more='split = "ordered"\nensemble_size = 3'
    )
    cluster.ok("submit", cluster.write(text, "sub/study.toml"))
    (cluster.folder / "sub/pets.csv").rename(cluster.folder / "moved.csv")  # workers need no file
    cluster.worker("--exit-when-idle", "--idle-seconds", 0).wait()

    run_id, rate = cluster.sql("SELECT run_id, error_rate FROM results ORDER BY 1")[0]
    answers = pd.read_csv(io.StringIO(cluster.ok("predict", run_id, "moved.csv")))
    assert (answers["kind"] != CLEAN["kind"])[20:].mean() == pytest.approx(rate)
    cluster.write("COLOUR,size,mass\npink,?,100\n", "new.csv")
    assert cluster.ok("predict", run_id, "new.csv").split()[1] in ("cat", "dog", "owl")
    assert "no column 'size'" in cluster.refused(
        "predict", run_id, cluster.write("mass,colour\n1,blue\n2,blue\n", "bad.csv")
    )

    cluster.write(with_cell(3, 1, "77"), "sub/pets.csv")
    assert "2 new, 0 reused" in cluster.ok("submit", "sub/study.toml")
    assert cluster.sql("SELECT DISTINCT study FROM results") == [("s@1",)]


def test_ozone_is_fetched_once_checked_and_cached(tmp_path, monkeypatch):
    (tmp_path / "served").mkdir()
    text = "".join(f"1/{day}/1998,{day / 3:.1f},{'?' if day == 2 else day % 5},{day % 2}.\n" for day in range(1, 29))
    expected = read(tmp_path / "served", text, "onehr.data", target=-1, ignore=1).data
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(ozone, "URL", f"http://127.0.0.1:{server.server_port}/onehr.data")
        with pytest.raises(SwarmsweepError, match="does not hold the values"):
            ozone.load()
        monkeypatch.setattr(ozone, "VALUES_DIGEST", ozone.digest(expected))
        assert ozone.load().inputs.shape == (28, 2)
        server.shutdown()
    assert ozone.load().inputs.shape == (28, 2)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    with pytest.raises(SwarmsweepError, match="name the folder in SWARMSWEEP_DATA"):
        ozone.load()
    monkeypatch.setenv("SWARMSWEEP_DATA", str(tmp_path / "served"))
    assert ozone.load().inputs.shape == (28, 2)
