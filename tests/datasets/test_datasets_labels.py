"""Labels in a file of their own, unknown cells, doubtful tags, and formats that are not read."""

import bz2
import csv
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import io as scipy_io
from scipy import sparse

from fastorder.datasets import load, load_features

pytestmark = pytest.mark.filterwarnings("error")

X = np.array([[0.5, 0, 0], [0, 0, 0], [0, 2, 0]])
Y = np.array([[1, 1], [0, 0], [0, 1]])
ARFF = "@relation 'r: -C -2'\n@attribute f real\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"


def to_bytes(save, *arguments, **named):
    save(stream := io.BytesIO(), *arguments, **named)
    return stream.getvalue()


FEATURES = {
    "x.txt": "3 3\n0:0.5\n\n1:2\n",
    "x.npy": to_bytes(np.save, np.float32(X)),
    "x.npz": to_bytes(sparse.save_npz, sparse.csr_array(X)),
    "x.csv": "p,q,r\n0.5,0,0\n0,0,0\n0,2,0\n",
}
LABELS = {
    "y.txt": "3 2\n0:1 1:1.0\n\n1:1\n",
    "y.npy": to_bytes(np.save, Y.astype(bool)),
    "y.npz": to_bytes(sparse.save_npz, sparse.csc_array(Y)),
    "named.npz": to_bytes(np.savez, Y=Y),
    "y.csv": "y0,y1\n1,1\n0,0\n0,1\n\n",
    "tags.csv": 'tags\n"y0,y1"\n""\ny1\n',
    "y.jsonl": '{"t": ["y0", "y1"]}\n{"t": []}\n{"t": ["y1"]}\n',
}


@pytest.fixture
def write(tmp_path):
    def write(name, content=None):
        content = (FEATURES | LABELS)[name] if content is None else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def read_cells(write):
    def read_cells(*cells, **options):
        csv.writer(stream := io.StringIO()).writerows([["f", "t"], *enumerate(cells)])
        return load(write("a.csv", stream.getvalue()), "t", **options)

    return read_cells


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def refused(message):
    return pytest.raises(ValueError, match=re.escape(message))


def warns(message):
    return pytest.warns(UserWarning, match=re.escape(message))


class TestTwoFiles:
    @pytest.mark.parametrize("features", FEATURES)
    @pytest.mark.parametrize("labels", LABELS)
    def test_any_two_formats(self, write, features, labels):
        data = load(write(features), label_file=write(labels))
        assert_array_equal(dense(data.X), X, strict=True)
        assert (data.Y.tolist(), data.label_names) == (Y.tolist(), ["y0", "y1"])
        assert sparse.issparse(data.X) == features.endswith(("txt", "npz"))
        assert_array_equal(load(write(features), label_file=write(labels), like=data).Y, Y)
        assert_array_equal(dense(load_features(write(features), data.feature_names)), X)

    @pytest.mark.parametrize("labels", [None, 2, -2, ["a", "b"]])
    def test_identifiers_in_both(self, write, labels):
        features = write("x.csv", "id,f\nu,1\nv,2\n")
        options = {"label_file": write("y.csv", "id,a,b\nu,1,0\nv,0,1\n"), "drop": "id"}
        assert load(features, labels, **options).Y.tolist() == [[1, 0], [0, 1]]
        write("y.csv", "id,a,b\nv,0,1\nu,1,0\n")
        with refused("y.csv: line 2, column 'id': 'v' is 'u' in the file of the features"):
            load(features, labels, **options)

    def test_identifiers_are_compared_even_if_they_are_not_dropped(self, write):
        features = write("x.csv", "id,f\n007,1\n8,2\n")
        labels = write("y.jsonl", '{"id": 7, "t": ["a"]}\n{"id": 8, "t": []}\n')
        assert load(features, "t", label_file=labels).Y.tolist() == [[1], [0]]
        with refused("line 2, column 'id': '8' is '007'"):
            load(features, "t", label_file=write("y.csv", "id,t\n8,\n7,a\n"))

    def test_blank_rows_keep_their_places(self, write):
        features = write("x.csv", "f,g\n1,2\n,\n3,4\n,\n5,6\n,\n")
        data = load(features, label_file=write("y.csv", "tags\na\nb\n\n\nb\n\n\n"))
        assert_array_equal(data.X, [[1, 2], [nan, nan], [3, 4], [5, 6]])
        assert data.Y.tolist() == [[1, 0], [0, 1], [0, 0], [0, 1]]

    def test_faults(self, write):
        with pytest.raises(ValueError, match=r"x.npy has 3 rows, but .*y.txt has 2"):
            load(write("x.npy"), label_file=write("y.txt", "2 2\n0:1\n1:1\n"))
        with refused("y.txt: line 3, column 'y1': 0.5 is not a label value"):
            load(write("x.npy"), label_file=write("y.txt", "3 2\n0:1\n1:0.5\n\n"))
        with refused("there is no column 'id'"):
            load(write("x.csv"), label_file=write("y.csv"), drop="id")
        with refused("or a file of the labels with `label_file`"):
            load(write("x.txt"))
        with refused("Object arrays cannot be loaded"):
            load(write("x.npy"), label_file=write("y.npy", to_bytes(np.save, Y.astype(object))))
        for name, text in {"a.arff": ARFF + "1,0,1\n", "a.svm": "1 0:1\n"}.items():
            with refused("has labels of its own"):
                load(write(name, text), label_file=write("y.npy"))

    def test_a_wider_matrix_is_not_cut_in_silence(self, write):
        with warns("ignored the new features 'x2'"):
            load_features(write("x.npy"), ["x0", "x1"])


class TestUnknown:
    EXPECTED = ((1, nan), (nan, 1), (0, 0))

    @pytest.mark.parametrize("sparse_labels", [False, True])
    @pytest.mark.parametrize(
        ("name", "content", "labels"),
        [
            ("a.csv", "f,a,b\n1,1,\n2,?,1\n3,0,0\n", -2),
            ("a.csv", "f;a;b\n1;yes;NA\n2;None;1,0\n3;no;0\n", -2),
            ("a.csv", "f,a,b\n1,1,nan\n2,,1\n3,-1,-1\n", -2),
            ("a.csv", 'f,t\n1,"[1, nan]"\n2,"[None, 1]"\n3,"[0, 0]"\n', "t"),
            ("a.arff", ARFF + "1,1,?\n2,?,1\n3,0,0\n", None),
            ("a.arff", ARFF + "{0 1,1 1,2 ?}\n{0 2,1 ?,2 1}\n{0 3}\n", None),
            ("a.npz", to_bytes(np.savez, X=X, Y=EXPECTED), None),
        ],
        ids=range(7),
    )
    def test_each_reader(self, write, name, content, labels, sparse_labels):
        with refused('give missing="unknown" (--missing unknown)'):
            load(write(name, content), labels)
        data = load(write(name, content), labels, missing="unknown", sparse_labels=sparse_labels)
        assert_array_equal(dense(data.Y), np.array(self.EXPECTED), strict=True)

    def test_a_label_file(self, write):
        path = write("y.txt", "3 2\n0:1 1:nan\n0:nan 1:1\n\n")
        assert_array_equal(
            load(write("x.npy"), label_file=path, missing="unknown").Y, self.EXPECTED
        )
        path = write("y.csv", "a,b\n1,0\n,\n0,1\n")
        with refused("line 3, column 'a'"):
            load(write("x.npy"), label_file=path)
        assert np.isnan(load(write("x.npy"), label_file=path, missing="unknown").Y[1]).all()

    def test_missing_tags_are_unknown_for_every_label(self, read_cells):
        train = read_cells("a|b", "NA", "", missing="unknown")
        assert_array_equal(train.Y, [[1, 1], [nan, nan], [0, 0]])
        test = read_cells("b", "?", missing="unknown", like=train)
        assert_array_equal(test.Y, [[0, 1], [nan, nan]])
        assert_array_equal(read_cells("1", "", "0", missing="unknown").Y, [[1], [nan], [0]])

    def test_other_faults_stay_faults(self, write):
        with refused("line 3, column 'a': -1 beside 0"):
            load(write("a.csv", "f,a\n1,\n2,-1\n3,0\n"), -1, missing="unknown")
        with refused("missing must be one of 'error', 'unknown'"):
            load(write("x.csv"), -1, missing="zero")


class TestTags:
    @pytest.mark.parametrize("mark", ["#", "/", "+", "_", " & ", "::", "\N{IDEOGRAPHIC COMMA}"])
    @pytest.mark.parametrize("cells", [("a{}b", "b"), ("a{}b", "b{}c"), ("a{}b", "a,b")])
    def test_an_unknown_separator(self, read_cells, mark, cells):
        cells = [cell.format(mark) for cell in cells]
        if (mark, cells[1]) != ("_", "a,b"):
            with warns(f'give tag_separator="{mark.strip()[0]}"'):
                read_cells(*cells)
        assert read_cells(*cells, tag_separator=mark).Y[0].sum() == 2

    @pytest.mark.parametrize(
        "cells",
        [("c#", "c", "ci/cd", "c++"), ("c#,ci/cd", "ci,sql-server", "sql,server"), ("हिंदी", "ह")],
    )
    def test_tags_with_marks_stay_whole(self, read_cells, cells):
        assert set(read_cells(*cells).label_names) == set(",".join(cells).split(","))

    @pytest.mark.parametrize("mark", "\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}")
    def test_full_width_separators(self, read_cells, mark):
        assert read_cells(f"猫{mark}狗", "狗").label_names == ["狗", "猫"]

    def test_two_kinds_of_separator(self, read_cells):
        cells = "Arts, crafts|Books", "Arts, crafts"
        with warns(
            "at each of ',', '|'; if one of these belongs to a tag, name the other as tag_s"
        ):
            read_cells(*cells)
        assert read_cells(*cells, tag_separator="|").label_names == ["Arts, crafts", "Books"]

    @pytest.mark.parametrize(
        ("cells", "names"),
        [
            (("4;12", "4.0", "[12, nan]"), ["12", "4"]),
            (("[4.0, 12.0, nan]", "[4.0, nan, nan]", "[12.0, nan, nan]"), ["12", "4"]),
            (("4,12", "4,nan", "12"), ["12", "4"]),
            (("['a', 'b']", "['b', nan]", "[None, 'a']"), ["a", "b"]),
            (("250.0,250.1", "250.1", "['250.0']"), ["250.0", "250.1"]),
            (('{"choices": ["a, b", "c"]}', "c", "a, b"), ["a, b", "c"]),
        ],
    )
    def test_as_pandas_and_label_studio_write_them(self, read_cells, cells, names):
        data = read_cells(*cells)
        assert (data.label_names, data.Y.tolist()) == (names, [[1, 1], [0, 1], [1, 0]])


@pytest.mark.parametrize("separator", "\t,;")
def test_an_open_quote_takes_no_rows(write, separator):
    text = 'f,note,a\n1,"12 inch,1\n2,plain,0\n3,7 inch",1\n4,plain,0\n'.replace(",", separator)
    with pytest.raises(ValueError, match=r"line 2, column 'note'.*up to line 4; remove the quote"):
        load(write("a.csv", text), -1, drop="note")


def test_prose_with_the_right_number_of_commas_is_one_cell(write):
    path = write("a.csv", 'f,note,a\n1,"Yes, well\nno, never",1\n')
    assert load(path, -1, drop="note").X.tolist() == [[1]]


@pytest.mark.parametrize(
    "cell",
    ["nan(ind)", "-NaN(x_1)", "0x10", "-0", "+1", "1_0", "\ufeff1", "0" * 30 + "1", "1e", "²"],
)
@pytest.mark.parametrize(
    ("name", "template", "loose"),
    [
        ("a.csv", "f,a\n{0},1\n1,0\n", "\nyes,1\n"),
        ("a.arff", ARFF + "{0},1,0\n", "'2' 1 0\n"),
        ("a.svm", "0 1:{0}\n", "0 1:yes\n"),
    ],
    ids=["csv", "arff", "svmlight"],
)
def test_a_cell_does_not_depend_on_the_rows_near_it(write, cell, name, template, loose):
    """Arrow converts a column of plain numbers, and any other goes word by word."""
    results = []
    for text in (template.replace("{0}", cell) + rest for rest in ("", loose)):
        try:
            data = load(write(name, text), -1 if name == "a.csv" else None)
            results.append(str(dense(data.X)[0].sum()))
        except ValueError as error:
            results.append(str(error))
    assert results[0] == results[1]


FRAME = pd.DataFrame({"f": [1, 2], "a": [0, 1]})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "__label__a one, two\n__label__b __label__a three\n", "fastText's raw text"),
        ("a.csv", "some words __label__a\n", "must be turned into features"),
        ("a.vw", "1,2 |f a:1 b\n2 |f c\n", "Vowpal Wabbit"),
        *(
            ("a.json", FRAME.to_json(orient=orient, indent=indent), "one JSON document")
            for orient in ("records", "columns", "split", "table")
            for indent in (0, 2)
        ),
        ("a.xml", '<?xml version="1.0"?>\n<labels/>', "XML"),
        ("a.feather", to_bytes(FRAME.to_feather), "Feather"),
        ("a.pkl", pickle.dumps([1]), "pickle"),
        ("a.mat", to_bytes(scipy_io.savemat, {"X": X}), "MATLAB"),
        ("a.mtx", to_bytes(scipy_io.mmwrite, X), "Matrix Market"),
        ("a.csv.bz2", bz2.compress(b"f,a\n1,0\n"), "an archive other than gzip"),
        ("a.arff", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.yaml", "rows:\n  - f: 1\n  - f: 2\n", "the formats read are"),
        ("a.bin", b"\x01\0\0\0\x02", "the formats read are"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_a_format_that_is_not_read_is_named(write, name, content, message):
    with refused(message) as caught:
        load(write(name, content))
    assert "`labels`" not in str(caught.value)


class TestSharedFiles:
    @pytest.mark.parametrize(
        ("name", "options", "names", "expected"),
        [
            ("wide-comma-tags.csv", {}, ["圆", "红"], [[1, 1], [1, 0], [0, 0]]),
            ("number-tags.csv", {}, ["3", "7"], [[1, 1], [1, 0], [0, 1]]),
            ("choices.csv", {}, ["red", "round"], [[1, 1], [0, 1], [0, 0]]),
            ("rows.jsonl", {"labels": "label", "drop": "id"}, ["red", "round"], Y),
            (
                "comma-in-tag.csv",
                {"tag_separator": ";"},
                ["Home, garden", "Toys"],
                [[1, 1], [0, 1], [1, 0]],
            ),
            (
                "unknown-cells.csv",
                {"labels": -2, "missing": "unknown"},
                ["a", "b"],
                TestUnknown.EXPECTED,
            ),
        ],
    )
    def test_labels(self, shared, name, options, names, expected):
        data = load(shared / "inputs" / name, **{"labels": "tags"} | options)
        assert data.label_names == names
        assert_array_equal(data.Y, expected)

    def test_the_others(self, shared):
        folder = shared / "inputs"
        data = load(folder / "trn_X_Xf.txt", label_file=folder / "trn_X_Y.txt")
        assert (data.X.shape, data.X.nnz, data.Y.tolist()) == ((3, 4), 4, Y.tolist())
        for name in ("hash-tags.csv", "comma-in-tag.csv"):
            with warns("tag_separator"):
                load(folder / name, "tags")
        with refused("quote"):
            load(folder / "open-quote.tsv", -2, drop="note")
        with refused("fastText's raw text, which must be turned into features first"):
            load(folder / "fasttext.txt")


class TestOneColumnOfTags:
    @pytest.mark.parametrize("separator", ["|", ",", ";", ", "])
    @pytest.mark.parametrize("name", ["y.csv", "y.txt"])
    def test_the_separator_is_that_of_the_tags(self, write, name, separator):
        path = write(name, "tags\na|b\n\nb\n".replace("|", separator))
        data = load(write("x.npy"), label_file=path)
        assert (data.label_names, data.Y.tolist()) == (["a", "b"], Y.tolist())

    def test_only_the_last_row_has_two(self, write):
        data = load(write("x.npy"), label_file=write("y.csv", "tags\nb\na\na|b\n"))
        assert data.Y.tolist() == [[0, 1], [1, 0], [1, 1]]

    def test_a_title_above_a_table_is_no_such_column(self, write):
        path = write("y.csv", "Export\nMay\nid,tags\nu,a|b\nv,\nw,b\n")
        assert_array_equal(load(write("x.npy"), label_file=path, drop="id").Y, Y)


def test_a_row_of_totals(write):
    text = "id,f,g,t\nu,1.5,,a\nv,2.25,1,b\nw,0.1,2,a\n"
    with refused("line 5 holds the sums of the rows above it"):
        load(write("a.csv", text + "Summe,3.85,3,\n"), "t", drop="id")
    assert len(load_features(write("a.csv", text + "Total,3.85,,\n"), ["f", "g"])) == 4
    assert len(load(write("a.csv", text + "x,3.85,4,a\n"), "t", drop="id").X) == 4
    assert len(load(write("a.csv", "f,t\n0,a\n1,a\n2,b\n3,a\n"), "t").X) == 4


def test_a_row_with_labels_is_no_row_of_totals(write):
    tagged = "t,f\na,1\nb,2\nb,3\n"
    assert len(load(write("a.csv", tagged + "a,6\n"), "t").X) == 4
    with refused("line 5 holds the sums"):
        load(write("a.csv", tagged + "Total,6\n"), "t")
    marked = "f,a\n1,0\n2,0\n3,0\n"
    assert len(load(write("a.csv", marked + "6,0\n"), -1).X) == 4
    with refused("line 5 holds the sums"):
        load(write("a.csv", marked + "6,\n"), -1, missing="unknown")


@pytest.mark.parametrize("vector", ["[0.5, -1e-05, 2]", "[ 0.5 -1.\n  2. ]"])
def test_a_vector_as_text_is_no_nominal_value(write, vector):
    with refused("is a vector as text"):
        load(write("a.csv", f'v,a\n"{vector}",1\n'), -1)
    assert load(write("a.csv", 'v,a\n"[0,1.5]",1\n"(1.5,3]",0\n'), -1).X.tolist() == [[1], [0]]
