"""What could be data counts, or one message asks about all of it."""

import io

import numpy as np
import pandas as pd
import pytest
from harness import study
from tables import question, read, rows, settled

from swarmsweep.core.errors import SwarmsweepError


def x(n):
    return round(n * 7 % 23 / 4 + 0.11, 2)


def test_a_space_after_each_comma_is_no_separator(tmp_path):
    text = rows("wing span, tail length, body mass", 12, lambda n: f"{1 + n / 13:.3f}, {x(n):.3f}, {x(n * n):.3f}")
    data = read(tmp_path, text, target="body mass").data
    assert (data.input_names, data.inputs[1].tolist()) == (["wing span", "tail length"], [1.077, x(1)])


def test_columns_like_a_row_number_or_an_id_are_asked_about_together(tmp_path):
    text = rows("week,NO,kind", 24, lambda n: f"{n},{n * 11 % 37},{x(n)}")
    message = question(tmp_path, text)
    assert 'Add ignore = ["week"] or keep = ["week"]' in message
    assert 'Add ignore = ["NO"] or keep = ["NO"]' in message
    assert read(tmp_path, text, keep=["week", "NO"]).data.input_names == ["week", "NO"]


def test_total_is_a_category_or_a_verified_sum_or_a_question(tmp_path):
    text = rows("cover,x,kind", 20, lambda n: f"{'total' if n in (7, 15) else 'thin'},{x(n)},{n * n % 17}.5")
    assert read(tmp_path, text).data.inputs.shape == (20, 2)
    text = rows("cover,x,kind", 20, lambda n: f"{'ab'[n % 2]},{x(n)},{n * n % 17}.5")
    sums = f"Total,{sum(map(x, range(20))):.2f},{sum(n * n % 17 + 0.5 for n in range(20))}\n"
    assert len(read(tmp_path, text + sums).data.inputs) == 20
    assert 'skip = [22] or keep = ["cover"]' in question(tmp_path, text + "total,1.5,2.5\n")
    assert len(read(tmp_path, text + "total,1.5,2.5\n", keep="cover").data.inputs) == 21


def test_a_comment_with_as_many_words_as_columns_is_no_header(tmp_path):
    text = rows("# Taken at dawn\n#\n# by two wardens", 20, lambda n: f"{x(n)} {x(n + 5)} {x(n * n)}")
    assert read(tmp_path, text, "d.txt", target=3).data.input_names == ["column 1", "column 2"]


def test_a_code_for_a_missing_value_is_asked_about(tmp_path):
    text = rows("x,kind", 20, lambda n: f"{-999 if n == 4 else x(n)},{'ab'[n % 2]}")
    assert np.flatnonzero(np.isnan(settled(tmp_path, text).data.inputs)).tolist() == [4]
    assert read(tmp_path, text, keep="x").data.inputs[4] == -999
    assert np.isnan(read(tmp_path, text.replace("-999", "-999.0"), missing=-999).data.inputs[4])


def test_na_can_be_a_label_while_other_missing_values_stay_missing(tmp_path):
    text = rows("zone,hue,x,kind", 21, lambda n: f"{['NA', 'EU', 'SA'][n % 3]},{'?ab'[n % 7 % 3]},{x(n)},{n % 2}")
    data = settled(tmp_path, text.replace(f",{x(3)},", ",NA,")).data
    assert data.categories[:2] == [["EU", "NA", "SA"], ["a", "b"]]
    assert np.isnan(data.inputs[3, 2])
    assert settled(tmp_path, text, target="zone").data.classes == ["EU", "NA", "SA"]
    assert read(tmp_path, text, missing=["NA"]).data.categories[0] == ["EU", "SA"]


def test_a_series_leaves_out_the_windows_over_a_gap(tmp_path):
    text = rows("month,kind", 9, lambda n: f"2001-0{n + 1},{'' if n == 4 else n}")
    data, notes, *_ = read(tmp_path, text, lags=2)
    assert np.hstack([data.inputs, data.targets]).tolist() == [[0, 1, 2], [1, 2, 3], [5, 6, 7], [6, 7, 8]]
    assert "3 windows" in notes[-1]


def test_labels_that_differ_by_a_dot_are_merged_only_on_request(tmp_path):
    text = rows("x,kind", 24, lambda n: f"{x(n)},{['wet', 'dry'][n % 2]}{'.' * (n > 15)}")
    assert settled(tmp_path, text).data.classes == ["dry", "wet"]
    assert len(read(tmp_path, text, keep="kind").data.classes) == 4


def test_genotypes_keep_their_letter_case(tmp_path):
    text = rows("x,kind", 24, lambda n: f"{x(n)},{['AA', 'Aa', 'aa'][n % 3]}")
    assert len(read(tmp_path, text, keep="kind").data.classes) == 3


def test_a_row_of_units_with_dashes_makes_no_class(tmp_path):
    text = rows("site,x,y,kind\n,-,-,-", 12, lambda n: f"{'ns'[n % 2]},{x(n)},{x(n + 3)},{['fir', 'yew'][n // 6]}")
    assert read(tmp_path, text).data.classes == ["fir", "yew"]


@pytest.mark.parametrize(
    "row", [lambda n: f"{x(n)},{n % 2},{['no', 'yes'][n % 2]}", lambda n: f"{x(n + 5)},{x(n) * 2.54:.4f},{x(n)}"]
)
def test_a_column_that_gives_the_target_away_is_asked_about(tmp_path, row):
    assert "'copy' gives the target away" in question(tmp_path, rows("x,copy,kind", 20, row))


def test_rows_without_a_target_go_only_on_request(tmp_path):
    text = rows("x,kind", 12, lambda n: f"{x(n)},{'' if n == 2 else 'ab'[n % 2]}")
    assert settled(tmp_path, text).data.inputs[:3, 0].tolist() == [x(0), x(1), x(3)]


PASSENGERS = rows(
    "GuestId,name,ticket,day,age,fare,kind",
    60,
    lambda n: (
        f'{n + 1},"Guest, No. {n}",{"B " * (n % 4 == 0)}{7000 + n * n},2024-03-{n % 28 + 1:02},'
        f"{-99 if n % 9 == 0 else 20 + n * 7 % 31},{x(n)},{'+-'[n * n % 7 > 1]}"
    ),
)


def test_one_round_settles_a_file_and_its_entry_runs_and_predicts(user):
    user.write(PASSENGERS, "guests.csv")
    message = user.refused("datasets", "check", "guests.csv", "--target", "kind")
    assert [line.count("Add ") for line in message.splitlines() if line.startswith("- ")] == [1] * 5
    shown = user.ok("datasets", "check", message.splitlines()[-1])
    assert "60 rows, 2 inputs, 7 missing cells" in shown
    user.ok("run", user.write(study(datasets=shown.splitlines()[-1].removeprefix("datasets = "), seeds=1)))
    run_id = user.one("SELECT run_id FROM results")
    user.ok("predict", run_id, user.write("age,fare\n-99,1\n?,1\n", "new.csv"), "--out", "answers.csv")
    assert (user.folder / "answers.csv").read_text() in ("kind\n+\n+\n", "kind\n-\n-\n")


def test_a_series_with_a_gap_is_predicted_around_it(user):
    user.write(rows("month,level", 30, lambda n: f"{n},{-99.9 if n == 20 else x(n)}"), "s.csv")
    user.ok("run", user.write(study(datasets='[{ path = "s.csv", target = "level", lags = 2, missing = -99.9 }]')))
    text = user.ok("predict", user.one("SELECT min(run_id) FROM results"), "s.csv")
    answers = pd.read_csv(io.StringIO(text), skip_blank_lines=False)["level"]
    assert (len(answers), np.flatnonzero(answers.isna()).tolist()) == (31, [0, 1, 21, 22])


def test_skip_must_name_lines(tmp_path):
    with pytest.raises(SwarmsweepError, match="skip"):
        read(tmp_path, PASSENGERS, skip=["total"])


def test_spaces_within_dates_do_not_separate(tmp_path):
    text = rows("Levels\nday,kind", 12, lambda n: f"{n + 1} May 2020,{x(n)}")
    assert read(tmp_path, text, lags=1).data.targets[0] == x(1)


def test_infinity_can_be_declared_missing(tmp_path):
    text = rows("x,kind", 12, lambda n: f"{'Inf' if n == 3 else x(n)},{'ab'[n % 2]}")
    assert np.isnan(settled(tmp_path, text).data.inputs[3])


@pytest.mark.parametrize("sign", ["−", "≥", "₹"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, sign):
    text = rows("x,kind", 4, lambda n: f"{x(n)},{sign * (n % 2)}a")
    assert read(tmp_path, text).data.classes == ["a", f"{sign}a"]


def test_a_row_of_empty_cells_may_be_a_gap_in_a_series_but_a_blank_line_is_none(tmp_path):
    text = rows("y,kind", 9, lambda n: "," if n == 4 else f"{x(n)},{n}")
    assert settled(tmp_path, text, lags=2).data.targets[:, 0].tolist() == [2, 3, 7, 8]
    assert len(read(tmp_path, text.replace("\n,\n", "\n\n"), lags=2).data.targets) == 6


def test_labels_that_are_equal_as_numbers_are_asked_about(tmp_path):
    text = rows("x,kind", 12, lambda n: f"{x(n)},{['3.1', '3.9', '3.10'][n % 3]}")
    assert "'3.1' and '3.10'" in question(tmp_path, text, task="classification")
    assert read(tmp_path, text, task="classification", keep="kind").data.classes == ["3.1", "3.10", "3.9"]


def test_yes_or_blank_is_not_constant(tmp_path):
    text = rows("x,flag,kind", 12, lambda n: f"{x(n)},{'yes' * (n % 3 == 0)},{'ab'[n % 2]}")
    assert "'flag' has one value and missing cells" in question(tmp_path, text)
    assert read(tmp_path, text, keep="flag").data.inputs[:4, 1].tolist() == [0, 1, 1, 0]


def test_sodium_can_be_a_class(tmp_path):
    assert settled(tmp_path, rows("x,kind", 12, lambda n: f"{x(n)},{['Na', 'Mg'][n % 2]}")).data.classes == ["Mg", "Na"]


def test_a_question_names_every_column_that_its_answer_changes(tmp_path):
    text = rows("age,balance,kind", 20, lambda n: f"{-99 if n == 3 else 20 + n % 7},{n * 37 % 400 - 173},{n % 2}")
    assert "missing in balance too" in question(tmp_path, text)


def test_mixed_currencies_are_asked_about(tmp_path):
    text = rows("x,kind", 9, lambda n: f"{'$€'[n % 2]}{x(n)},{n % 2}")
    assert "mixes numbers with $ and €" in question(tmp_path, text)


def test_predict_falls_back_on_the_training_files_decimal_mark(user):
    user.write(rows("a;b;y", 20, lambda n: f"{n * 7 % 9 + 1}.200;{n % 4},5;{n * 7 % 9 + n % 3},25"), "de.csv")
    user.ok("run", user.write(study(datasets='[{ path = "de.csv", target = "y" }]', seeds=1)))
    run_id = user.one("SELECT run_id FROM results")
    plain = user.ok("predict", run_id, user.write("a;b\n1200;2\n4500;3\n", "plain.csv"))
    assert user.ok("predict", run_id, user.write("a;b\n1.200;2\n4.500;3\n", "new.csv")) == plain
