import io
import json
import zipfile

import numpy as np
import openpyxl
import pytest
from gibbs_models import Hierarchical, Midge, Multivariate, Probit, Pumps, Regression, Visitors
from helpers import Store
from hypothesis import given
from hypothesis import strategies as st

import gibbs
from gibbs import GibbsError
from gibbs.reading import table


@pytest.fixture
def read(tmp_path):
    def read(content, model=Visitors, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return gibbs.from_file(model, tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "week,visitors\n1,500\n2,1523\n3,481\n",
        "visitors\n500\n1523\n481",
        '"","visitors"\n"1",500\n"2",1523\n"3",481\n',
        "Week;Visitors ;Note\r\n1;500,0;\r\n2;1.523,0;café fermé\r\n3;481,0;\r\n;;\r\n".encode("cp1252"),
        "\ufeffWeekly visitors report,\n,\nweek,VISITORS\n1,500\n,\n2,1523\n3,481\n",
        "Visitors\nweek,visitors\n1,500\n2,1523\n3,481\n",
        "week   visitors\n   1        500\n   2\t1523\n   3        481\n",
        "week\tvisitors\r1\t500\r2\t1\xa0523\r3\t481\r".encode("utf-16"),
        "week,visitors,\n1,500.0,\n2,1.523e3,\n3, 481 ,\n",
        'note,visitors\n"closed, early",500\n"two\nlines",1523\n,481\n',
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content).visitors.tolist() == [500, 1523, 481]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("week,visitors\n1,500\n2,5O3\n", r"data.csv: line 3, column `visitors`: `5O3` is not a number"),
        ("week,visitors\n1,500\n2,-12\n", r"data.csv: line 3, `visitors`: counts can't be negative"),
        ("week,customers\n1,500\n", "`visitors` is missing.*week, customers.*--column visitors=NAME"),
        ("1,500\n2,523\n", "no header"),
        ('week,visitors\n1,"1,200"\n2,950\n', "line 2.*ambiguous: it could be 1200 or 1.2"),
        ("week;visitors\n1;950\n2;1.200\n", "line 3.*ambiguous"),
        ("visitors\n1.000\n2.000\n", "ambiguous"),
        ("visitors\n950\n1,200\n", "line 3 has 2 cells"),
        ("week,visitors,note\n1,950,\n2,1,200,\n", "line 3.*1,200 could be one number or two"),
        ("week visitors\n1 950\n2 1 200\n", "line 3 has 3 cells"),
        ("week visitors sales\n1 950 10\n2 11\n", "line 3 has 2 of the 3"),
        ("week,visitors\n1,500\n2,523\nTotal,1023\n", "line 4.*a summary"),
        ("week,visitors\n1,500\n2,524\nMittel,512\n", "line 4.*a summary"),
        ("week,visitors\n1,500\n2,523\n,1023\n", "line 4.*the total"),
        ("visitors\n500\n523\n481\n1504\n", "line 5.*the total"),
        ("week,visitors\n1,500\n2,523\nSource: the door,\n", "line 4.*a note"),
        ("visitors,visitors\n1,2\n", "twice"),
        ('week,visitors\n1,"500\n2,523\n', "line 2.*quotation"),
        ("week,visitors\n", "no rows"),
        ("", "empty"),
        (b"\x00\x01\x02", "not a text file"),
    ],
)
def test_nothing_is_silently_misread(read, content, message):
    with pytest.raises(GibbsError, match=message):
        read(content)


@given(
    values=st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=3),
    places=st.integers(0, 4),
    marks=st.sampled_from([".,", ",."]),
    grouped=st.booleans(),
)
def test_a_number_is_read_right_or_refused(tmp_path_factory, values, places, marks, grouped):
    numbers = [value / 10**places for value in values]
    cells = [f"{x:{',' * grouped}.{places}f}".translate(str.maketrans(".,", marks)) for x in numbers]
    path = tmp_path_factory.mktemp("numbers") / "y.csv"
    path.write_text("i;y\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells)))
    try:
        assert gibbs.from_file(Midge, path).y.tolist() == numbers
    except GibbsError as error:
        assert "ambiguous" in str(error)


def test_missing_values(read):
    np.testing.assert_array_equal(read("week,visitors\n1,5\n2,\n3,NA\n4,7").visitors, [5, np.nan, np.nan, 7])
    np.testing.assert_array_equal(read('visitors\n5\n""\n7').visitors, [5, np.nan, 7])
    with pytest.warns(UserWarning, match="blank line 3"):
        assert read("visitors\n5\n  \n7\n\n").visitors.tolist() == [5, 7]


def test_matrices_labels_and_single_numbers(read):
    assert read("x2,y,x1\n1,2.125,3\n4,5.250,6", Regression).x.tolist() == [[1, 3], [4, 6]]
    named = read("a,b,w\n1,2,3\n4,5,6", Regression, columns={"y": "w", "x": ["b", "a"]}, sd0=3)
    assert (named.x.tolist(), named.a, named.sd0) == ([[2, 1], [5, 4]], 1, 3)
    assert read("group,y\nSüd,−1.5\nNord,2\nSüd,3", Hierarchical).group.names == ("Nord", "Süd")
    assert read("group,y\n10,1\n9,2", Hierarchical).group.tolist() == [1, 0]
    assert read("week1\n450", Store).week1 == 450
    with pytest.raises(GibbsError, match=r"line 3.*nearly the same label as `North`"):
        read("group,y\nNorth,1\nnorth,2", Hierarchical)


def test_default_data_is_never_mixed_in(read):
    with pytest.raises(GibbsError, match="`time` is missing"):
        read("failures\n" + "1\n" * 10, Pumps)
    with pytest.raises(GibbsError, match="`time` is missing"):
        read(json.dumps({"failures": [1] * 10}), Pumps, "data.json")


def test_json(read):
    assert read('{"visitors": [5, null], "a": 3, "week": [1, 2]}', name="d.json") == Visitors(visitors=[5, None], a=3)
    assert read('[{"n": 5}, {"n": 6}]', name="d.json", columns={"visitors": "n"}).visitors.tolist() == [5, 6]
    assert read('{"y": [1, 2], "x1": [3, 4], "x2": [5, 6]}', Regression, "d.json").x.tolist() == [[3, 5], [4, 6]]
    for text, message in {
        '{"visitors": [5], "schem": 1}': "Did you mean",
        "[5]": "an object",
        "{": "not valid",
    }.items():
        with pytest.raises(GibbsError, match=message):
            read(text, name="d.json")


def test_workbooks(tmp_path):
    def read(*sheets, **options):
        book = openpyxl.Workbook()
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"s{number}")
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return gibbs.from_file(Midge, tmp_path / "data.xlsx", **options).y

    rows = [["Wings"], [], ["id", "Y"], [1, 1.125], [2, None], [3, 950]]
    np.testing.assert_array_equal(read([["notes"]], rows), [1.125, np.nan, 950])
    assert read(rows, [["y"], [7]], sheet="s1").tolist() == [7]
    with pytest.raises(GibbsError, match="Choose one with --sheet"):
        read(rows, rows)
    with pytest.raises(GibbsError, match=r"line 3, column `y`: `=1\+1` is not a number"):
        read([["y"], [1], ["=1+1"]])
    (tmp_path / "data.xlsx").write_text("y\n1")
    with pytest.raises(GibbsError, match="not a readable xlsx"):
        gibbs.from_file(Midge, tmp_path / "data.xlsx")


def test_a_file_over_the_limit_is_refused(read):
    with pytest.raises(GibbsError, match="limit of 10,000,000 cells"):
        read("visitors" + ",x" * 99 + "\n" + "1\n" * (table.MOST_CELLS // 100 + 5))


@pytest.mark.parametrize(
    "content",
    [
        '"week" "visitors"\n"1" 1 500\n"2" 2 1523\n"3" 3 481\n',  # R's write.table
        '"visitors"\n"Jan 1" 500\n"Jan 8" 1523\n"Jan 15" 481\n',
        '"visitors","note"\n"1",500,"a"\n"5",1523,"b"\n"9",481,"c"\n',
        "visitors\n1\t500\n2\t1523\n3\t481\n",
        "visitors\nJan 1\t500\nJan 8\t1523\nJan 15\t481\n",
        "500\n1523\n481\n",
        "\ufeff500\r\n1523\r\n481",
    ],
)
def test_row_names_and_bare_numbers(read, content):
    assert read(content).visitors.tolist() == [500, 1523, 481]


def test_bare_numbers_are_read_only_if_their_meaning_is_plain(read):
    for content in ("1,2.5\n3,NA\n", "1 2.5\n3 NA\n", "1;2,5\n3;NA\n"):
        np.testing.assert_array_equal(read(content, Multivariate).y, [[1, 2.5], [3, np.nan]])
    for content, model in (("5\n1\n", Pumps), ("1 500\n2 523\n", Visitors), ("1,5\n2,5\n", Midge)):
        with pytest.raises(GibbsError, match="no header"):
            read(content, model)


def test_yes_and_no(read):
    assert read("y,x\nYes,1\nno,2\nNO,4\n", Probit).y.tolist() == [1, 0, 0]
    with pytest.raises(GibbsError, match="`No` is not a number"):
        read("visitors\n5\nNo\n")


def test_a_missing_covariate_is_named_by_line_and_column(read):
    class Slope(gibbs.Model):
        y: gibbs.Vector
        x: gibbs.Matrix
        first = property(lambda self: self.x[::-1].sum(axis=1))
        joint = gibbs.Joint(b=lambda: gibbs.Flat(), y=lambda b, first: gibbs.Normal(mean=b * first, sd=1))

    for model in (Regression, Slope):
        with pytest.raises(GibbsError, match=r"line 3, `height`: .*missing"):
            read("y,age,height\n1,2,3\n2,3,NA\n4,4,4\n", model, columns={"x": ["age", "height"]})


def test_merged_cells_empty_formulas_and_decimal_labels(tmp_path):
    def read(merged):
        book = openpyxl.Workbook()
        for row in (["group", "y"], [1.125, 1], [1.125, 2], [2.5, 3], [None, '=IF(A5="","",A5)']):
            book.active.append(row)
        book.active.merge_cells(merged)
        book.save(draft := io.BytesIO())
        with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "data.xlsx", "w") as new:
            for part in old.namelist():  # a spreadsheet saves the formula's result, as empty text
                new.writestr(part, old.read(part).replace(b'<c r="B5"', b'<c r="B5" t="str"'))
        return gibbs.from_file(Hierarchical, tmp_path / "data.xlsx")

    model = read("A2:A3")
    assert (model.y.tolist(), model.group.tolist(), model.group.names) == ([1, 2, 3], [0, 0, 1], ("1.125", "2.5"))
    with pytest.raises(GibbsError, match="B2:B3 are merged"):
        read("B2:B3")


def test_a_column_is_read_for_a_vector_whose_default_is_one_number(tmp_path):
    class Rates(gibbs.Model):
        y: gibbs.Counts
        exposure: gibbs.Vector = 1

    (tmp_path / "rates.csv").write_text("y,exposure\n3,2.5\n4,7\n")
    assert gibbs.from_file(Rates, tmp_path / "rates.csv").exposure.tolist() == [2.5, 7]
