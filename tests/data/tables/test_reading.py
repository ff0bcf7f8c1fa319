import datetime
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tinygrad_edu import data
from tinygrad_edu.data.tables import TableError, grid

CLEAN = """\
name,city,joined,income,score,member
Ann,Zürich,2024-01-15,52000.5,-0.25,true
Bob,São Paulo,2024-02-03,1234567.25,0.5,false
Cy,Zürich,2023-12-25,,1.125,true
Dee,Köln,2023-07-04,43000,2.75,false
Eve,Zürich,2022-11-30,980.75,-3.5,true
"""
EXPECTED = pd.DataFrame(
    {
        "name": ["Ann", "Bob", "Cy", "Dee", "Eve"],
        "city": ["Zürich", "São Paulo", "Zürich", "Köln", "Zürich"],
        "joined": np.array(
            ["2024-01-15", "2024-02-03", "2023-12-25", "2023-07-04", "2022-11-30"], "datetime64[us]"
        ),
        "income": [52000.5, 1234567.25, np.nan, 43000, 980.75],
        "score": [-0.25, 0.5, 1.125, 2.75, -3.5],
        "member": [True, False, True, False, True],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return data.read_table(path, **options)

    return read


def with_dates(form):
    text = CLEAN
    for day in EXPECTED["joined"]:
        text = text.replace(day.strftime("%Y-%m-%d"), day.strftime(form))
    return text


RESPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "bars": CLEAN.replace(",", "|"),
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in [HEADER, "---," * 5 + "---", *BODY.splitlines()]
    ),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234567", "1.234.567").replace("43000", "43.000"),
    "thousands spaces": EUROPEAN.replace("1234567", "1\u202f234\u202f567"),
    "thousands commas": CLEAN.replace("1234567.25", '"1,234,567.25"').replace("43000", '"43,000"'),
    "currency": CLEAN.replace("52000.5", '"$52,000.50"').replace("43000", "$43000"),
    "negatives": CLEAN.replace("-0.25", "(0.25)").replace("-3.5", "−3.5"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Members, by city\n\n" + CLEAN,
    "padded title": "Members,,,,,\n,,,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,5\n# by hand\n" + CLEAN,
    "group names": "Who,,,Money,,\n" + CLEAN,
    "units": f"{HEADER}\n,,,EUR,(points),\n{BODY}",
    "total": CLEAN + "Total,,,1330548.5,0.625,\n",
    "footers": CLEAN + "\nSource: the club, 2024\nPrinted on Monday,,,,,\n",
    "unlabelled total": CLEAN + ",,,1330548.5,0.625,\n",
    "statistics": CLEAN + "Mean,,,332637,0.125,\nMax,,,1234567.25,2.75,\n",
    "count below": CLEAN + "\nRows,5\n5 rows\n",
    "fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("Cy", "\n,,,,,\n  \nCy") + ",,,,,\n",
    "joined files": CLEAN.replace("Cy", HEADER + "\nCy"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("São ", "São\xa0"),
    "letter case": CLEAN.replace("Eve,Zürich", "Eve,ZÜRICH").replace("true", "TRUE"),
    "decomposed accents": CLEAN.replace("Cy,Zü", "Cy,Zu\u0308"),
    "aligned": "".join(
        "".join(f"{cell:<13}" for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()
    ),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ["?", "NA", "n/a", "-", "#DIV/0!"]},
    **{
        form: with_dates(form)
        for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", '"%B %d, %Y"']
        + ["%Y-%m-%dT05:30+05:30", "%m/%d/%Y 12:00 AM"]
    },
}


@pytest.mark.parametrize("name", RESPELLINGS)
def test_a_respelling_reads_as_the_clean_file(read, name):
    pd.testing.assert_frame_equal(read(RESPELLINGS[name]), EXPECTED)


def test_an_empty_row_among_the_data_is_reported(read):
    assert read("x,y\n1,2\n,\n3,4\n\n").attrs["notes"] == [
        "skipped line 3, with nothing in any cell"
    ]


def test_skipped_rows_are_reported(read, capsys):
    notes = read("Members\n" + CLEAN + "Total,,,1330548.5,0.625,\n").attrs["notes"]
    assert "line 1" in notes[0] and "'Members'" in notes[0]
    assert "line 8" in notes[1] and "Total" in notes[1]
    assert capsys.readouterr() == ("", "".join(f"note: {note}\n" for note in notes))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n3,4\n", {"0": [1, 3], "1": [2, 4]}),
        ("1,2,3\n4,5,7\n8,8,8\n", {"0": [1, 4, 8], "1": [2, 5, 8], "2": [3, 7, 8]}),
        ("1,5;2,5\n3,5;4\n", {"0": [1.5, 3.5], "1": [2.5, 4]}),
        ('1.5  2\t"a b"\n3.5  4\t"c d e"\n', {"0": [1.5, 3.5], "1": [2, 4], "2": ["a b", "c d e"]}),
        ("p,x\ne,x\np,y\n", {"0": ["p", "e", "p"], "1": ["x", "x", "y"]}),
        ("a,?\nb,2\nc,4\n", {"0": list("abc"), "1": [np.nan, 2, 4]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("x,y\n?,?\n1,2\n", {"x": [np.nan, 1], "y": [np.nan, 2]}),
        ("x,y\n,NA\n", {"x": [np.nan], "y": [np.nan]}),
        ("x,y\na,unknown\nb,2\nc,3\n", {"x": list("abc"), "y": [np.nan, 2, 3]}),
        ("x,y\na,1\nb,2\nc,\n", {"x": list("abc"), "y": [1, 2, np.nan]}),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("city\nNew York\nLos Angeles\n", {"city": ["New York", "Los Angeles"]}),
        ("land,2019,2020\nA,1,5\nB,3,4\n", {"land": ["A", "B"], "2019": [1, 3], "2020": [5, 4]}),
        ("0,1,2\n.5,1,4\n.7,3,9\n", {"0": [0.5, 0.7], "1": [1, 3], "2": [4, 9]}),
        ("Rows,2\nYear,2024\n\nx,y\n1,2\n3,4\n5,6\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("Sales report\nx y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("# made by hand\n# x y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ('"x" "y"\n"a" 1 2\n"b" 3 4\n', {"0": ["a", "b"], "x": [1, 3], "y": [2, 4]}),
        ("n,x,y\nAl,1,2\nMax,3,4\n", {"n": ["Al", "Max"], "x": [1, 3], "y": [2, 4]}),
        ("n,x\nUp,1\nTotal Recall,3\n", {"n": ["Up", "Total Recall"], "x": [1, 3]}),
        ("1,2,A/5\n3,5,77\n6,4,78\n", {"0": [1, 3, 6], "1": [2, 5, 4], "2": ["A/5", "77", "78"]}),
        (
            "  fixed acid  pH\n         7.4   3\n         7.8   4\n",
            {"fixed acid": [7.4, 7.8], "pH": [3, 4]},
        ),
        ("#,x\n1,5\n2,6\n", {"#": [1, 2], "x": [5, 6]}),
        ("x,x\n1,2\n3,5\n", {"x": [1, 3], "x (2)": [2, 5]}),
        (
            "kind,n\nTotal,1\nPart,2\nTotal,3\n",
            {"kind": ["Total", "Part", "Total"], "n": [1, 2, 3]},
        ),
        ('x,y\n"a\nb",1\n"c ""d""",2\n', {"x": ["a\nb", 'c "d"'], "y": [1, 2]}),
    ],
)
def test_layouts(read, content, expected):
    pd.testing.assert_frame_equal(read(content), pd.DataFrame(expected), check_dtype=False)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["None", "Mild", "-"], None),
        (["NA", "EU", "AS"], None),
        (["AA", "Aa", "aa"], None),
        (["01234", "10001", "00501"], None),
        (["9007199254740993", "9007199254740995"], None),
        (["2019_01", "2019_02"], None),
        (["1.2.10", "1.3.11"], None),
        (["10k", "500", "20k"], None),
        (["$5", "€5"], None),
        (["2", "4", "more"] * 3, None),
        (["2024-02-30", "2024-02-01"], None),
        (["2024-13-01", "2024-02-01"], None),
        (["£5", "£1.50"], [5, 1.5]),
        (["15%", "2.5 %"], [0.15, 0.025]),
        (["5 kg", "7.5kg"], [5, 7.5]),
        (["1'234.5", "１２", "1e3"], [1234.5, 12, 1000]),
    ],
)
def test_cells_keep_their_meaning(read, cells, expected):
    table = read("n,x\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert table["x"].tolist() == (expected or cells)


def test_a_word_among_measurements_is_missing_but_a_mistyped_number_is_kept(read):
    numbers = "n,x\n" + "".join(f"{n},{n}.5\n" for n in range(20))
    marked = read(numbers + "20,NR\n")
    assert marked["x"].isna().tolist() == [False] * 20 + [True]
    assert "'NR'" in marked.attrs["notes"][0]
    mistyped = read(numbers + "20,about 7\n")
    assert mistyped["x"].iloc[-1] == "about 7"
    assert "line 22" in mistyped.attrs["notes"][0]
    assert read(numbers + "20,about 7\n", missing="about 7")["x"].sum() == 200


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        ("x;n\n1.234;1\n5.678;2\n", "'1.234' on line 2.*--decimal", {"decimal": ","}, 1234),
        ("x;n\n1,234;1\n5,678;2\n", "'1,234' on line 2.*--decimal", {"decimal": ","}, 1.234),
        ("x\tn\n1,234\t1\n5,678\t2\n", "--decimal", {"decimal": "."}, 1234),
        (
            "x,n\n01/02/2024,1\n03/04/2024,2\n",
            "'01/02/2024' on line 2.*--dayfirst",
            {"dayfirst": True},
            datetime.datetime(2024, 2, 1),
        ),
        ("x,n\n13/02/2024,1\n02/13/2024,2\n", "--text", {"text": "x"}, "13/02/2024"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, message, options, first):
    with pytest.raises(TableError, match=message):
        read(content)
    assert read(content, **options)["x"][0] == first


def test_another_column_settles_an_ambiguous_one(read):
    table = read("x;y;a;b\n1.234;0,5;01/02/2024;25/02/2024\n5.678;1,5;03/04/2024;26/02/2024\n")
    assert table["x"].tolist() == [1234, 5678]
    assert table["a"].dt.month.tolist() == [2, 4]


def test_options_override_what_would_be_inferred(read):
    assert read("7,9\n1,2\n3,4\n", header=1).columns.tolist() == ["7", "9"]
    assert read("x,y\na,b\n", header=0).shape == (2, 2)
    assert len(read(CLEAN + "Total,,,1,2,\n", footer=0)) == 6
    assert len(read(CLEAN, footer=2)) == 3
    assert read("x:y\n1:2\n", separator=":").to_dict("list") == {"x": [1], "y": [2]}
    assert read("x,y\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["x"][0] == "Łódź"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("x,y\n", "no rows"),
        (bytes(range(256)) * 8, "binary"),
        (b"PK\x03\x04 cut off", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0 old", "save it as xlsx"),
        (CLEAN.replace("Köln", "Köln, DE"), "line 5 has 7 fields where the table has 6"),
        (CLEAN.replace("Köln", '"Köln'), "line 5 opens a quote"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "line 3 has 2 fields"),
        ("x," * 10_001, "limit of 10,000 columns"),
    ],
    ids=range(10),
)
def test_bad_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(grid.MAX_BYTES + 1)
    with pytest.raises(TableError, match="limit of 1,000 MB"):
        data.read_table(tmp_path / "huge.csv")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_as_the_clean_file(tmp_path):
    rows = [[None, *row] for row in [HEADER.split(","), *EXPECTED.to_numpy().tolist()]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], members=[["Members"], [], *rows])
    pd.testing.assert_frame_equal(data.read_table(path), EXPECTED)


def test_a_stored_number_is_never_ambiguous(tmp_path):
    path = workbook(tmp_path / "a.xlsx", a=[["x", "y"], [1.234, "0,5"], [5.678, "1,5"]])
    assert data.read_table(path).to_dict("list") == {"x": [1.234, 5.678], "y": [0.5, 1.5]}


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["x", "y"], [1, 2]], new=[["x", "y"], [3, 4]])
    with pytest.raises(TableError, match="'old', 'new'.*--sheet"):
        data.read_table(path)
    assert data.read_table(path, sheet="new")["x"].tolist() == [3]


def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "0" * 2 * 10**6)
    with pytest.raises(TableError, match="limit of 1 MB"):
        data.read_table(tmp_path / "a.xlsx")


def test_public_tables_read_with_no_options(shared_data):
    cases = json.loads((shared_data / "expected.json").read_text())
    tables = [case for name, case in cases.items() if name.startswith("table_")]
    assert len(tables) >= 8
    for case in tables:
        table = data.read_table(shared_data / case["files"][0])
        assert [*table.shape, table.isna().sum().sum()] == case["recomputed"]
        means = table.select_dtypes("number").mean().to_dict()
        assert means == pytest.approx(case["column_means"], rel=1e-12)


def test_a_big5_table_with_numbered_columns(shared_data):
    table = data.read_table(shared_data / "lee" / "pm25_train.csv")
    assert table.shape == (4320, 27)
    assert table.columns[:4].tolist() == ["日期", "測站", "測項", "0"]
    hours = table.iloc[:, 3:]
    assert (table["測項"].nunique(), hours.isna().sum().sum(), (hours < 0).sum().sum()) == (
        18,
        5388,
        113,
    )
