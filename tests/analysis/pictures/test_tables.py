"""Tables of points as people save them."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.analysis.pictures import table_file
from attention_mnist.analysis.pictures.maps import Size
from attention_mnist.analysis.pictures.names import match_names
from attention_mnist.analysis.pictures.points import Picture
from attention_mnist.analysis.pictures.table_file import read_points
from attention_mnist.analysis.pictures.tables import load_table
from attention_mnist.core.errors import UserError

PICTURES = dict.fromkeys(["a.jpg", "b.png"], Picture(Size(2000, 100), None))
HEADER = "image,viewer,x_px,y_px\n"
CLEAN = HEADER + "a.jpg,1,10.5,20\na.jpg,2,1234,40.25\nb.png,1,5,6\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="points.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_table(tmp_path / name, name, PICTURES, "pictures")

    return from_text


def found(points):
    return {name: (each.viewers, each.pixels.tolist()) for name, each in points.viewed.items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        "Image x y data, 2024\n\n" + CLEAN + ",,,\n",
        CLEAN.replace("b.png", HEADER + "b.png"),
        CLEAN.replace("1234", '"1,234"'),
        "sep=;\nStimulus;Subject ID;X (px);Y (px)\nA;s1;10,5;20\na;s2;1.234;40,25\nb;s1;5;6\n",
        '"","y","x","user","file"\n1,20,10.5,u,C:\\pics\\a.JPG\n2,40,1234,v,pics/a.jpg\n3,6,5,u,b.png\n',
        "RECORDING_SESSION_LABEL\timage\tCURRENT_FIX_X\tCURRENT_FIX_Y\tCURRENT_FIX_INDEX\n"
        "p\ta.jpg\t10.5\t20\t1\nq\ta.jpg\t1234\t40\t1\np\tb.png\t5\t6\t1\n",
    ],
)
def test_every_form_reads_the_same(read, text):
    [points] = read(text)
    assert found(points) == {"a.jpg": (2, [[10, 20], [1234, 40]]), "b.png": (1, [[5, 6]])}
    assert not points.notes


def test_parquet_reads_as_csv_does(read, tmp_path):
    [clean] = read(CLEAN)
    [points] = read(pd.read_csv(tmp_path / "points.csv").to_parquet(), "points.parquet")
    assert found(points) == found(clean)


def test_what_is_left_out_is_counted(read):
    [points] = read(CLEAN + "a.jpg,1,NA,3\na.jpg,1,-0.5,3\na.jpg,1,2000,3\nc.jpg,1,1,2\n")
    assert found(points) == found(read(CLEAN)[0])
    for words in (
        "1 row without x or y",
        "2 points off the picture",
        "1 point on 1 picture not in pictures: c",
    ):
        assert words in " ".join(points.notes)


def test_conditions_stay_apart_and_simulated_points_stay_marked(read):
    rows = "a,1,2,big,simulated,1\na,3,4,small,simulated,1\na,5,6,small,simulated,0\n"
    big, small = read("image,x,y,condition,kind,usable\n" + rows)
    assert (small.name, found(small)) == ("points.csv (simulated), small", {"a.jpg": (1, [[3, 4]])})
    assert not big.has_viewers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no usable row"),
        ("image,left,top\na,1,2\n", "no column x_px or y_px among 'image, left, top'"),
        ("image,gaze_x,mouse_x,y\na,1,2,3\n", "both 'gaze_x' and 'mouse_x' could be the column x_px"),
        (HEADER + "a,1,10,5,20,5\n", "line 2: 6 values under 4 column names"),
        ("Title\n" + HEADER + "a,1,1,2\na,1,3,ten\n", "line 4: y_px is 'ten'"),
        (HEADER + "a,1,1.234,20\n", "line 2: x_px is '1.234', which may be decimals or thousands"),
        (CLEAN + ",1,2,3\n", "line 5: image is empty"),
        (CLEAN + 'a,1,"2,3\n', "cut short"),
        (HEADER + "a,1,0.5,0.25\n", "shares, from 0 to 1"),
        (HEADER + "a,1,-30,20\n", "off their pictures, as on line 2: x -30, y 20 on 2000×100"),
        (HEADER + "z,1,2,3\n", "No picture that"),
        (HEADER + "cats/a.jpg,1,2,3\ndogs/a.jpg,1,2,3\n", "are in different folders"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(text)


def test_spreadsheets_and_endless_tables_are_refused(read, monkeypatch):
    with pytest.raises(UserError, match="is a spreadsheet"):
        read(b"PK", "points.xlsx")
    monkeypatch.setattr(table_file, "MOST_ROWS", 2)
    with pytest.raises(UserError, match="over 2 rows"):
        read(CLEAN)


def test_names_find_their_pictures():
    known = ["cats/1.jpg", "dogs/1.jpg", "0012.jpg", "e\u0301.png", "x.png", "x.jpg", "old/x.jpg", "v1.2.png"]
    meant = {
        "data\\dogs\\1.JPG": "dogs/1.jpg",
        "cats/1": "cats/1.jpg",
        "12.0": "0012.jpg",
        "é": "e\u0301.png",
        "x.jpg": "x.jpg",
        "all/old/x.jpg": "old/x.jpg",
        "v1.2": "v1.2.png",
    }
    assert match_names([*meant, "birds/1.jpg"], known, "table") == meant
    for name in ("1.jpg", "x"):
        with pytest.raises(UserError, match="could be"):
            match_names([name], known, "table")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(-99_999, 999_999), min_size=1, max_size=4), st.booleans(), st.booleans())
def test_numbers_read_back_in_either_notation(tmp_path_factory, hundredths, commas, grouped):
    marks = str.maketrans(".,", ",." if commas else ".,")
    written = [format(each / 100, ",.2f" if grouped else ".2f").translate(marks) for each in hundredths]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("image;x;y\n" + "".join(f"a;{each};1\n" for each in written))
    assert read_points(path)["x_px"].tolist() == pytest.approx([each / 100 for each in hundredths])
