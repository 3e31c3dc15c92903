import csv
from contextlib import suppress
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.documents.sheets.amounts import read_amount
from coterie.storage.documents.sheets.dates import readings
from coterie.storage.documents.sheets.totals import work_out
from coterie.storage.errors import CoterieError
from tests.support.documents import write_workbook

CSV = """Date,Category,Amount
2031-03-02,Travel,"1,200.50"
2031-03-09,Food,30.25
2031-04-01,travel,99.25
2031-04-20,Books,(10.00)
"""


def answer(path, question):
    return " ".join(passage.text for passage in work_out(path.resolve(), question))


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CSV.encode("utf-16"),
        ("Expenses of 2031\n\n" + CSV + ",Total,1320.00\n").encode(),
        b"Date;Category;Amount\n2031-03-02;Caf\xe9;1.200,50\n2031-03-09;Food;119,50\n",
        b"sep=|\nCategory|Amount\nTravel|1200.5\nFood|119.5\n",
    ],
)
def test_a_total_is_the_same_however_the_file_was_saved(tmp_path, content):
    (tmp_path / "costs.csv").write_bytes(content)
    assert "The total Amount is 1,320.00," in answer(
        tmp_path / "costs.csv", "Total this spreadsheet"
    )


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How much did I spend on travel?", "1,299.75, over 2 rows"),
        ("Total for April", "89.25, over 2 rows where Date is in April"),
        ("Total without travel", "20.25"),
        ("Total by category", "Travel: 1,299.75."),
        ("Average amount", "330.00"),
        ("Which is the largest amount?", "1,200.50, for row 2"),
        ("How many rows are over 50?", "There are 2 rows"),
        ("Total for rent", "could not pick rows by “rent”"),
        ("Total of amounts under 2000", "1,320.00, over 4 rows"),
        ("Total over 50 and under 100", "99.25, over 1 row"),
        ("Total of no more than 50", "20.25, over 2 rows"),
        ("Total over 1.2k", "1,200.50, over 1 row"),
        ("Total for March and April", "over 4 rows where Date is in March or April"),
        ("Total except in April", "1,230.75, over 2 rows where Date is not in April"),
        ("Total without travel in April", "-10.00, over 1 row"),
        ("Total before 2031", "could not pick rows by “before 2031”"),
    ],
)
def test_questions(tmp_path, question, said):
    (tmp_path / "costs.csv").write_text(CSV)
    assert said in answer(tmp_path / "costs.csv", question)


def test_a_workbook_is_totalled_over_every_row_and_odd_cells_are_named(tmp_path):
    rows = [["Order ID", "Units"], *([n, 3] for n in range(5000)), [9, "unknown"]]
    text = answer(write_workbook(tmp_path / "a.xlsx", Orders=rows), "Total this spreadsheet")
    assert text.startswith("The total Units is 15,000, over 5,000 rows.")
    assert "“unknown” in row 5002" in text


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from(["{}", "${}", "{} €", "R$ {}"]))
def test_amounts_read_back_in_either_convention(value, form):
    english = f"{value:,}"
    other = english.translate(str.maketrans(",.", ".,"))
    assert read_amount(form.format(english)).value(".") == Decimal(value)
    assert read_amount(form.format(other)).value(",") == Decimal(value)


@pytest.mark.parametrize(
    "dates",
    [
        ("04/03/2031", "19/04/2031"),
        ("3/4/31", "4/19/31"),
        ("04.03.2031 09:30", "19.04.2031 17:00"),
        ("4 Mar 2031", "19 Apr 2031"),
        ("March 4th, 2031", "April 19th, 2031"),
    ],
)
def test_a_month_is_found_however_dates_are_written(tmp_path, dates):
    (file := tmp_path / "costs.csv").write_text("Date;Amount\n{};5\n{};7\n".format(*dates))
    assert "is 7, over 1 row where Date is in April" in answer(file, "Total for April")


def test_dates_that_read_two_ways_are_refused_only_where_it_matters(tmp_path):
    (file := tmp_path / "costs.csv").write_text("Date,Amount\n04/03/2031,5\n05/04/2031,7\n")
    assert "is 12," in answer(file, "Total for 2031")
    with pytest.raises(CoterieError, match="day first or month first"):
        answer(file, "Total for April")


def test_accented_labels_are_read_and_grouped_as_written(tmp_path):
    rows = "Name,Amount\nMeë Nôvä-Guçtévé,5\nMeë Nôvä-Guçtévé,7\n"
    (file := tmp_path / "costs.csv").write_bytes(rows.encode())
    assert "Meë Nôvä-Guçtévé: 12." in answer(file, "Total by name")
    file.write_bytes("Name,Amount\nCaf\xe9,5\nCafe\u0301,7\n".encode())
    assert "Café: 12." in answer(file, "Total by name")


def test_small_averages_keep_their_digits_and_a_blank_is_not_zero(tmp_path):
    (file := tmp_path / "doses.csv").write_text("Drug,Dose\nIron,0.002\nZinc,0.004\nSalt,\n")
    assert "is 0.003," in answer(file, "Average dose")
    assert "is 0.002, for Iron" in answer(file, "Which drug has the lowest dose?")


def test_empty_cells_at_the_end_of_a_row_do_not_count(tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "Item,Cost\n" + "Tea,1\n" * 1000 + "Jam,2" + "," * 10_000
    )
    assert "is 1,002," in answer(file, "Total")
    file.write_text(file.read_text() + "stray")
    with pytest.raises(CoterieError, match="over 10,000,000 cells"):
        answer(file, "Total")


@pytest.mark.parametrize("corner", ["CV100001", "XFD1048576"])
def test_a_sheet_with_too_many_cells_is_named_as_such(tmp_path, corner):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = 5
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(CoterieError, match="over 10,000,000 cells"):
        answer(tmp_path / "a.xlsx", "Total")


@given(
    st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y 09:30", "%d %b %Y", "%B %d, %Y"]),
)
def test_one_reading_of_a_column_of_dates_is_the_one_meant(days, form):
    cells = {day.strftime(form): day for day in days}
    assert cells in readings(cells)


@given(
    rows=st.lists(st.tuples(st.text('ab ,;"\n'), st.integers(-999, 999)), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    words=st.lists(
        st.sampled_from(["by item", "not", "over 5", "in May", "2031", "a", "lowest", "average"])
    ),
)
def test_any_csv_is_totalled_and_any_question_answered(tmp_path_factory, rows, separator, words):
    file = tmp_path_factory.getbasetemp() / "any.csv"
    with file.open("w") as output:
        writer = csv.writer(output, delimiter=separator, quoting=csv.QUOTE_STRINGS)
        writer.writerows([("Item", "Cost"), *((f"x{item}", cost) for item, cost in rows)])
    assert f"The total Cost is {sum(cost for _, cost in rows):,}," in answer(file, "Total")
    with suppress(CoterieError):
        assert answer(file, " ".join(words))
