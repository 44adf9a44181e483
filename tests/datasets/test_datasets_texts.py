"""Encodings, files without a header, columns of texts and groups, and rows to predict."""

import csv
import io
import re
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from pyarrow import parquet

from fastorder.datasets import load, load_column, load_features
from fastorder.datasets._formats import read_table
from fastorder.datasets._request import Request

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = ['"Well, no." she said', "", "NA", "two\nlines; one, text", "42", "5\" of rain | it's wet"]
TAGS = ["4,27", "4", "27", "", "4", "27"]
Y = [[1, 1], [0, 1], [1, 0], [0, 0], [0, 1], [1, 0]]


@pytest.fixture
def write(tmp_path):
    def write(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def refused(message):
    return pytest.raises(ValueError, match=re.escape(message))


def to_csv(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


class TestEncoding:
    @pytest.mark.parametrize(
        ("tag", "encoding"),
        [
            ("café", "cp1252"),
            ("żółć", "cp1250"),
            ("кот", "cp1251"),
            ("红色", "gbk"),
            ("猫", "cp932"),
        ],
    )
    def test_other_encodings_must_be_named(self, write, tag, encoding):
        path = write(f"f,t\r\n1,a\r\n2,{tag}\r\n".encode(encoding))
        with pytest.raises(
            ValueError, match=r"line 3 is not UTF-8.*encoding= \(--encoding\).*Excel"
        ):
            load(path, "t")
        assert load(path, "t", encoding=encoding).label_names == ["a", tag]
        assert load_column(path, "t", encoding=encoding) == ["a", tag]

    def test_one_stray_byte_in_a_long_file(self, write):
        path = write(b"f,t\n" + "1,café\n".encode() * 100_000 + b"2,caf\xe9\n")
        with refused("line 100002 is not UTF-8 text"):
            load(path, "t")

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_a_byte_order_mark_wins(self, write, encoding):
        path = write("f,t\n1,café\n".encode(encoding))
        assert load(path, "t", encoding="cp1252").label_names == ["café"]

    def test_utf_16_without_a_mark(self, write):
        path = write("f,t\n1,café\n".encode("utf-16-le"))
        with refused("encoding="):
            load(path, "t")
        assert load(path, "t", encoding="utf-16-le").label_names == ["café"]

    @pytest.mark.parametrize("encoding", ["klingon", "hex"])
    def test_an_unknown_name(self, write, encoding):
        with refused(f"is '{encoding}', which is no text encoding"):
            load(write("f,t\n1,a\n"), "t", encoding=encoding)


class TestTexts:
    @pytest.mark.parametrize("separator", ",;\t")
    @pytest.mark.parametrize("has_header", [False, True])
    def test_as_the_csv_module_writes_them(self, write, separator, has_header):
        rows = [["text", "tags", "id"]] * has_header + list(zip(TEXTS, TAGS, "uvwxyz", strict=True))
        path = write(to_csv(rows, separator))
        options = {"text": "text", "drop": "id", "columns": ["text", "tags", "id"]}
        data = load(path, "tags", **options)
        assert (data.texts, data.X.shape, data.feature_names) == (TEXTS, (6, 0), [])
        assert (data.label_names, data.Y.tolist()) == (["27", "4"], Y)
        assert load(path, "tags", like=data, **options).texts == TEXTS

    def test_quotes_are_text_between_tabs_unless_they_enclose_cells(self, write):
        texts = ['"Well" she said', 'a 5" nail', '"never closed']
        path = write("".join(f"{text}\t{row}\n" for row, text in enumerate(texts)), "a.tsv")
        assert load(path, "t", text="x", columns=["x", "t"]).texts == texts

    @pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
    def test_beside_features_and_groups(self, tmp_path, suffix):
        frame = pd.DataFrame({"note": ["a b", None], "f": [1.5, 2], "y": [1, 0], "who": [7, 8]})
        path = tmp_path / f"a.{suffix}"
        if suffix == "csv":
            frame.to_csv(path, index=False)
        elif suffix == "parquet":
            frame.to_parquet(path)
        else:
            frame.to_json(path, orient="records", lines=True)
        data = load(path, -1, text="Note", groups="who")
        assert (data.texts, data.groups) == (["a b", ""], ["7", "8"])
        assert (data.X.tolist(), data.label_names) == ([[1.5], [2]], ["y"])
        rows = Request(like=data, text="note", identifier="who").read_features(path)
        assert (rows.X.tolist(), rows.texts) == ([[1.5], [2]], ["a b", ""])
        assert rows.identifiers.to_pylist() == (["7", "8"] if suffix == "csv" else [7, 8])

    @pytest.mark.parametrize("rows", ["'a, b',1\n'',0\n", "{0 'a, b',1 1}\n{}\n"])
    def test_strings_in_arff(self, write, rows):
        path = write(f"@attribute s string\n@attribute y {{0,1}}\n@data\n{rows}", "a.arff")
        assert load(path, -1, text="s").texts == ["a, b", ""]

    @pytest.mark.parametrize(("header", "columns"), [("text\n", None), ("", ["text"])])
    def test_one_text_on_each_line(self, write, header, columns):
        train = load(write("text,y\nhello,1\n"), -1, text="text")
        path = write(f'{header}yes, well\n\n"no", never\n\n', "new.txt")
        rows = Request(like=train, text="text", columns=columns).read_features(path)
        assert rows.texts == ["yes, well", "", '"no", never']

    @pytest.mark.parametrize(
        "texts",
        [
            ["what a fine day", "I do not like it", "42"],
            ["今天天气很好我们去公园吧", "这部电影一点也不好看"],
            [f"word{row}" for row in range(20)],
        ],
    )
    def test_free_text_is_no_feature(self, write, texts):
        with pytest.raises(ValueError, match=r"column 'note'.*text=\"note\" \(--text \"note\"\)"):
            load(write(to_csv([("note", "y"), *((text, 1) for text in texts)])), -1)

    def test_long_values_that_recur_are_nominal(self, write):
        path = write("answer,y\n" + "I do not agree,1\nI agree in part,0\n" * 2)
        assert load(path, -1).X.tolist() == [[1], [0], [1], [0]]

    def test_faults(self, write):
        path = write("note,who,y\nhello there you,u,1\nbye for now,,0\n")
        with refused("there is no column 'notes' (asked for as text)"):
            load(path, -1, text="notes")
        with refused("line 3, column 'who': the group is missing"):
            load(path, -1, text="note", groups="who")
        with refused("the training data has texts; name their column with text="):
            load(path, like=load(path, -1, text="note"))
        with refused("all the labels are dropped or put to another use"):
            load(path, "y", text="y")


class TestColumns:
    def test_the_error_without_a_header_names_the_option(self, write):
        with refused("columns= (--columns"):
            load(write("It is fine.\t27\tab1\nIt is not.\t4,27\tab2\n", "a.tsv"), -1)

    def test_lines_count_from_the_first_row(self, write):
        with refused("line 2, column 'y': 5 is not a label value"):
            load(write("1.5,1\n2.5,5\n"), -1, columns=["f", "y"])
        assert load_features(write("1.5,1\n2.5,5\n"), ["f"], columns=["f", "y"]).shape == (2, 1)

    @pytest.mark.parametrize(
        ("name", "content", "columns", "message"),
        [
            ("a.csv", "1,2,1\n", ["f", "y"], "line 1 has 3 cells, but columns= (--columns) has 2"),
            ("a.csv", "1,1\n", "f,y", "must list names"),
            ("a.csv", "1,1\n", ["f", "f"], "both named 'f'"),
            ("a.jsonl", '{"a": 1, "b": 1}', ["f", "y"], "the file names its columns itself"),
        ],
    )
    def test_faults(self, write, name, content, columns, message):
        with refused(message):
            load(write(content, name), -1, columns=columns)


class TestRowsToPredict:
    @pytest.mark.parametrize("names", [["f"], ["f", "g"]])
    def test_rows_without_any_value_stay(self, write, names):
        frame = pd.DataFrame({"f": [nan, 1, nan, nan], "g": [nan, 2, nan, nan]})[names]
        path = write(frame.to_csv(index=False) + "\n\n")
        assert_array_equal(load_features(path, names), frame)
        assert len(load_column(path, "f")) == 4

    def test_an_empty_line_is_a_row_only_of_one_column(self, write):
        assert_array_equal(load_features(write("f\n1\n\n2\n"), ["f"]), [[1], [nan], [2]])
        assert load_features(write("f,g\n1,1\n\n \n2,2\n"), ["f"]).tolist() == [[1], [2]]

    def test_pandas_is_not_imported(self, write):
        path = write("id,f,shade,note\n7,1.5,red,a\n8,,blue,b\n\n")
        program = (
            "import sys; from fastorder import datasets\n"
            "datasets.load_features(sys.argv[1], ['f', 'shade'], {'shade': ['blue', 'red']})\n"
            "datasets.load_column(sys.argv[1], 'id')\n"
            "print({'pandas', 'pooch', 'sklearn'} & set(sys.modules))"
        )
        assert subprocess.check_output([sys.executable, "-c", program, path]).strip() == b"set()"


def test_new_tags_can_be_kept_after_the_known_ones(write):
    train = load(write("f,t\n1,b|d\n"), "t")
    test = Request("t", like=train, keeps_new_tags=True).read(write("f,t\n1,D|a\n2,\n"))
    assert (test.label_names, test.Y.tolist()) == (["b", "d", "a"], [[0, 1, 1], [0, 0, 0]])


@pytest.mark.parametrize("mark", "|;")
def test_without_a_header_a_tags_separator_is_not_taken_for_that_of_the_cells(write, mark):
    rows = f"good day,a{mark}b\nbad day,b{mark}c\n"
    options = {"labels": "tags", "text": "text", "columns": ["text", "tags"]}
    with refused(f"whether '{mark}' or ',' separates them"):
        load(write(rows), **options)
    for first_line in ("sep=,\n", "text,tags\n"):
        data = load(write(first_line + rows), **options)
        assert (data.texts, data.label_names) == (["good day", "bad day"], ["a", "b", "c"])


def test_cells_as_they_are_typed(write):
    table = read_table(write("Title\n1,2,3\n 007 ,NA\n\na,b,c\n"), is_ragged=True)
    assert (table.names, table.lines.tolist()) == (["1", "2", "3"], [3, 5])
    assert list(map(table.read_texts, range(3))) == [["007", "a"], ["NA", "b"], ["", "c"]]


class TestParquetOfPandas:
    FRAME = pd.DataFrame({"f": [1.5, 2.5], "y": [1, 0]})

    def test_durations_are_refused(self, tmp_path):
        self.FRAME.assign(wait=pd.to_timedelta([1, 2], "s")).to_parquet(tmp_path / "a.parquet")
        with refused("column 'wait' holds dates or durations"):
            load(tmp_path / "a.parquet", ["y"])

    def test_an_index_without_metadata_is_no_feature(self, tmp_path):
        table = pa.table({"f": [1.5, 2.5], "y": [1, 0], "__index_level_0__": [5, 3]})
        parquet.write_table(table, tmp_path / "a.parquet")
        assert load(tmp_path / "a.parquet", -1).feature_names == ["f"]

    def test_an_index_that_counts_up_is_found(self, tmp_path):
        self.FRAME.set_axis(pd.RangeIndex(10, 14, 2, name="id")).to_parquet(tmp_path / "a.parquet")
        assert load_column(tmp_path / "a.parquet", "id") == ["10", "12"]
        assert load(tmp_path / "a.parquet", -1).feature_names == ["f"]

    def test_a_folder_of_parts(self, tmp_path):
        with refused("this is a folder, not a file; join the parts"):
            load(tmp_path, -1)
