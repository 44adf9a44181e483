"""Files as pandas, NumPy, R, Weka and MOA write them, and the options that go with them."""

import collections
import csv
import gzip
import io
import os
import re
import threading

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import LabelBinarizer

from fastorder.datasets import load, load_column, load_features

pytestmark = pytest.mark.filterwarnings("error")

ATTRIBUTES = "@attribute f numeric\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
ARFF = f"@relation 'r: -C -2'\n{ATTRIBUTES}"
ROWS = "1.5,1,0\n2.5,0,1\n"
XML = '<labels><label name="b"/><label name="a"/></labels>'


@pytest.fixture
def write(tmp_path):
    def write(content, name="a.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read_cells(write):
    def read_cells(cells, **options):
        stream = io.StringIO()
        csv.writer(stream).writerows([["f", "t"], *enumerate(cells)])
        return load(write(stream.getvalue()), "t", **options)

    return read_cells


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def check(data, X=((1.5,), (2.5,)), Y=((1, 0), (0, 1)), label_names="ab"):
    assert_array_equal(dense(data.X), np.array(X, float), strict=True)
    assert_array_equal(dense(data.Y), np.array(Y, np.int32), strict=True)
    assert data.label_names == list(label_names)


def refused(message):
    return pytest.raises(ValueError, match=re.escape(message))


class TestTags:
    @pytest.mark.parametrize(
        "spell",
        [
            list,
            tuple,
            set,
            frozenset,
            collections.deque,
            lambda tags: dict.fromkeys(tags).keys(),
            np.array,
            lambda tags: repr(np.array(tags)),
            lambda tags: repr(np.array(tags, object)),
            lambda tags: list(np.array(tags)),
            lambda tags: tuple(np.array(tags)),
            lambda tags: "[{}]".format(",".join(f'"{tag}"' for tag in tags)),
            lambda tags: f"c{tuple(tags)}".replace(",)", ")") if tags else "character(0)",
        ],
    )
    @pytest.mark.parametrize("names", [("red", "round"), ("a, b (c)", "it's [d]; e|f")])
    def test_collections(self, read_cells, spell, names):
        data = read_cells([spell(tags) for tags in (names[::-1], names[1:], ())])
        check(data, [[0], [1], [2]], [[1, 1], [0, 1], [0, 0]], names)

    @pytest.mark.parametrize(
        "cell", ["red\nround", "red\r\nround\r\n", "[red, round]", "{red,round}", "(red, round)"]
    )
    def test_tags_without_quotes(self, read_cells, cell):
        check(read_cells([cell, "round"]), [[0], [1]], [[1, 1], [0, 1]], ["red", "round"])

    def test_escapes(self, read_cells):
        cells = [r'["caf\u00e9", "\ud83c\udf4e"]', repr(["both ' and \""])]
        assert read_cells(cells).label_names == ["both ' and \"", "café", "🍎"]

    def test_brackets_that_belong_to_a_tag(self, read_cells):
        assert read_cells(["(none)", "[a]|[b]"]).label_names == ["(none)", "[a]", "[b]"]

    @pytest.mark.parametrize(
        "spell",
        [
            list,
            tuple,
            np.array,
            lambda row: np.array(row, float),
            lambda row: np.array(row, bool),
            lambda row: repr(np.array(row, np.int8)),
            lambda row: list(np.array(row)),
            lambda row: list(np.array(row, bool)),
            lambda row: list(map(float, row)),
            lambda row: list(map(bool, row)),
            lambda row: list(map(str, row)),
            lambda row: [2 * value - 1 for value in row],
            *(lambda row, s=s: s.join(map(str, row)) for s in (",", " ", "|", ";")),
        ],
    )
    @pytest.mark.parametrize(
        "Y", [[[1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 0, 0]], [[1, 0], [0, 1], [1, 0], [0, 1]]]
    )
    def test_a_value_for_each_label_is_not_two_tags(self, read_cells, spell, Y):
        names = ["y0", "y1", "y2"][: len(Y[0])]
        check(read_cells(map(spell, Y)), [[0], [1], [2], [3]], Y, names)

    @pytest.mark.parametrize("spell", [list, np.array, lambda row: list(np.array(row))])
    def test_lists_of_label_numbers_are_tags(self, read_cells, spell):
        data = read_cells(map(spell, [[0, 2], [1], [0, 1]]))
        check(data, [[0], [1], [2]], [[1, 0, 1], [0, 1, 0], [1, 1, 0]], "012")

    @pytest.mark.parametrize(
        ("cell", "message"),
        [
            ("[1, 0]", "there are 2 label values, but other rows have 3"),
            ("", "there are 0 label values"),
            ("[1, 0, 2]", "2 is not a label value"),
            ("[1, 0.5, 0]", "0.5 is not a label value"),
            ("[1, nan, 0]", "the label is missing"),
            ("[1, None, 0]", "the label is missing"),
            ("<Array> ['a']", "\"<Array> ['a']\" is not a flat and whole list"),
            ("[1 0 ... 0 1]", "'[1 0 ... 0 1]' is not a flat and whole list"),
            ("{'a': 1}", "\"{'a': 1}\" is not a flat and whole list"),
            ("[['a'], ['b']]", "\"[['a'], ['b']]\" is not a flat and whole list"),
            ("['a', 'b", "\"['a', 'b\" is not a flat and whole list"),
        ],
    )
    def test_faults(self, read_cells, cell, message):
        with refused(f"line 4, column 't': {message}"):
            read_cells(["[1, 0, 0]", "[0, 1, 1]", cell])

    @pytest.mark.parametrize("cells", [["10", "11", "01"], ["10", "11"], ["1,0", "0,0"]])
    def test_digits_that_may_be_labels_or_tags(self, read_cells, cells):
        with refused(f"line 2, column 't': '{cells[0]}' can be read in two ways"):
            read_cells(cells)
        assert read_cells(cells, tag_separator="|").label_names == sorted(cells)

    @pytest.mark.parametrize("separator", [" ", "/", "\t", "::", "."])
    def test_separator(self, read_cells, separator):
        data = read_cells([f"a,b{separator}c", "c"], tag_separator=separator)
        check(data, [[0], [1]], [[1, 1], [0, 1]], ["a,b", "c"])

    def test_spaces_separate_only_on_request(self, read_cells):
        cells = ["rot", "blight rot", "mildew"]
        with pytest.warns(UserWarning, match="'blight rot' as one tag.*tag_separator.*--tag-sep"):
            assert read_cells(cells).label_names == ["blight rot", "mildew", "rot"]
        assert read_cells(cells, tag_separator=" ").label_names == ["blight", "mildew", "rot"]
        assert read_cells(["a b\nc"], tag_separator=" ").label_names == ["a", "b", "c"]
        assert read_cells(["red wine, tea"]).label_names == ["red wine", "tea"]
        assert read_cells(["red wine"], tag_separator=",").label_names == ["red wine"]


class TestColumns:
    TEXT = 'id,note,f,a,b\n007,"Hello,\n\nthere",1.5,1,0\n"k,2","He said ""no""",2.5,0,1\n'

    @pytest.mark.parametrize("labels", [-2, ["a", "b"]])
    def test_dropped_columns_may_hold_anything(self, write, labels):
        check(load(write(self.TEXT), labels, drop=["id", "Note"]))

    def test_a_count_passes_over_dropped_columns(self, write):
        check(load(write("id,a,b,f,z\nk,1,0,1.5,\nl,0,1,2.5,\n"), 2, drop=["id", "z"]))
        check(load(write("f,a,b,id\n1.5,1,0,k\n2.5,0,1,l\n"), -2, drop="id"))

    @pytest.mark.parametrize(
        "rows",
        [
            "'k 1','2024-01-31 10:00',1.5,1,0\nk2,?,2.5,0,1\n",
            "{0 'k 1',1 2024-01-31,2 1.5,3 1}\n{2 2.5,4 1}\n",
        ],
    )
    def test_drop_in_arff(self, write, rows):
        extra = "@attribute id string\n@attribute day date 'yyyy-MM-dd'\n@attribute f"
        path = write(ARFF.replace("@attribute f", extra) + rows, "a.arff")
        check(load(path, drop=["id", "day"]))
        check(load(path, drop=["id", "day", "a"]), Y=[[0], [1]], label_names="b")

    def test_drop_in_svmlight(self, write):
        check(
            load(write("0,2 0:7 1:1.5\n1 1:2.5\n", "a.svm"), drop=["x0", "y2"]),
            label_names=["y0", "y1"],
        )

    def test_faults(self, write):
        with refused("there is no column 'nope' (named to be dropped)"):
            load(write(self.TEXT), -2, drop="nope")
        with refused("line 2, column 'note': 'Hello,\\n\\nthere' spans several lines"):
            load(write(self.TEXT), -2, drop="id")
        with refused("there are no features"):
            load(write(self.TEXT), ["a", "b"], drop=["id", "note", "f"])

    def test_identifiers_stay_text(self, write):
        assert load_column(write(self.TEXT), "id") == ["007", "k,2"]
        assert load_column(write("n,m\n1.50,1\n12345678901234567890,2\nNA,3\n"), "n") == [
            "1.50",
            "12345678901234567890",
            "NA",
        ]

    @pytest.mark.parametrize("index", [["apple", "bean", "plum", "fig"], [0, 1, 2, 3]])
    @pytest.mark.parametrize("names", [["colour", "shape", "sweet"], ["colour", "sweet"]])
    def test_the_index_of_a_data_frame(self, write, index, names):
        columns = {"colour": list("rgbp"), "shape": list("olfd"), "sweet": list("ynyn")}
        path = write(pd.DataFrame(columns, index)[names].to_csv())
        with refused(f"line 2, column 1: '{index[0]}' is in a column that has no name"):
            load(path, -1)
        data = load(path, -1, drop="Unnamed: 0")
        assert (data.feature_names, data.Y.ravel().tolist()) == (names[:-1], [1, 0, 1, 0])
        assert_array_equal(load_features(path, data.feature_names, data.categories), data.X)
        assert load_column(path, "Unnamed: 0") == list(map(str, index))

    @pytest.mark.parametrize(
        "text",
        [
            "colour,shape,sweet\napple,red,round,y\nbean,green,long,n\nplum,blue,flat,y\n",
            "colour,sweet\napple,red,y\nbean,green,n\n",
            ",,colour,sweet\nu,apple,red,y\nv,bean,green,n\n",
            ",,,colour,sweet\nu,p,apple,red,y\nv,q,bean,green,n\n",
            ",sweet\napple,y\nbean,n\n",
            "colour,,sweet\nred,round,y\ngreen,long,n\n",
        ],
    )
    def test_a_header_with_fewer_names_than_columns_is_no_title(self, write, text):
        with pytest.raises(ValueError, match=r"no name|the header on line 1|holds values"):
            load(write(text), -1)


class TestWeka:
    @pytest.mark.parametrize(
        "rows",
        [
            "1.5,1,0,\n2.5,0,1,\n",
            "1.5,1,0, \n2.5,0,1\n",
            "1.5 1,0\n2.5,0 1\n",
            "{0 1.5,1 1,}\n{0 2.5 2 1}\n",
        ],
    )
    @pytest.mark.parametrize("values", ["{0,1}", "{0 1}", "{0,1,}", "{'0' '1'}"])
    def test_spaces_and_last_commas(self, write, rows, values):
        check(load(write(ARFF.replace("{0,1}", values) + rows, "a.arff")))

    def test_a_value_after_the_last_comma_is_not_lost(self, write):
        with refused("line 6: 4 values for 3 attributes"):
            load(write(ARFF + "1.5,1,0,7\n2.5,0,1,\n", "a.arff"))

    @pytest.mark.parametrize("name", [r"'caf\351'", r'"c\141f\351"', "café"])
    def test_escapes(self, write, name):
        check(
            load(write(ARFF.replace(" a ", f" {name} ") + ROWS, "a.arff")),
            label_names=["café", "b"],
        )

    @pytest.mark.parametrize(
        "relation",
        [
            "'r: -C -2 -split-percentage 50'",
            '"r:-C -2"',
            "'r: -C -2-weka.filters.unsupervised.attribute.AddNoise -C 1'",
            "'r-weka.filters.unsupervised.attribute.AddNoise -C 1: -C -2'",
        ],
    )
    def test_options_of_meka(self, write, relation):
        check(load(write(f"@relation {relation}\n{ATTRIBUTES}{ROWS}", "a.arff")))

    @pytest.mark.parametrize(
        "relation",
        [
            "r",
            "'r -C 1'",
            "'r-weka.filters.MultiFilter-Fweka.filters.unsupervised.attribute.AddNoise -C 1 -P 10'",
            "'study: r-weka.filters.unsupervised.attribute.AddNoise -C 1'",
            "'r-weka.filters.unsupervised.attribute.Add-Nh:m -C 1'",
        ],
    )
    def test_other_options_are_not_those_of_meka(self, write, relation):
        with refused("does not say which columns are labels"):
            load(write(f"@relation {relation}\n{ATTRIBUTES}1,1,0\n0,0,1\n", "a.arff"))

    @pytest.mark.parametrize("name", ["set-train-sparse", "Set_sparse_test", "set-fold3-train"])
    def test_the_xml_of_a_part_is_found(self, write, name):
        write(XML, "set.xml")
        check(load(write(f"@relation r\n{ATTRIBUTES}{ROWS}", f"{name}.arff")))

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-2"])
    def test_a_named_xml_in_its_own_encoding(self, write, encoding):
        text = f'<?xml version="1.0" encoding="{encoding}"?>' + XML.replace('"a"', '"żal"')
        xml, path = write(text.encode(encoding), "other.xml"), write(f"f,żal,b\n{ROWS}")
        check(load(path, xml=xml), label_names=["żal", "b"])
        with refused("give `labels` or `xml`, not both"):
            load(path, -2, xml=xml)


@pytest.mark.parametrize(
    ("name", "header", "labels", "message"),
    [
        ("a.csv", "f,a,b\n", ["a", "c"], "there is no column 'c'"),
        ("a.csv", "f,a,b\n", "tags", "there is no column 'tags'"),
        ("a.csv", "f,a,b\n", 3, "cannot take 3 of 3 columns"),
        ("a.csv", "f,a,b\n", None, "does not say which columns are labels"),
        ("a.arff", ARFF, -5, "cannot take 5 of 3 columns"),
    ],
)
def test_wrong_labels(write, name, header, labels, message):
    with refused(message):
        load(write(header + ROWS, name), labels)


class TestLongFiles:
    """Several pieces and blocks, some of which Arrow refuses."""

    X = np.random.default_rng(0).normal(size=(30_000, 2))
    Y = (X > 0).astype(int)
    LINES = tuple(f"{x!r},{z!r},{a},{b}\n" for (x, z), (a, b) in zip(X.tolist(), Y, strict=True))

    def write_lines(self, write, name, changes, encoding="utf-8"):
        header = "e,f,a,b\n" if name == "a.csv" else "@attribute e real\n" + ATTRIBUTES
        lines = [changes.get(row, "{}").format(line) for row, line in enumerate(self.LINES)]
        return write((header + "".join(lines)).encode(encoding), name), header.count("\n")

    @pytest.mark.parametrize("name", ["a.csv", "a.arff"])
    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
    def test_loose_rows_here_and_there(self, write, name, encoding):
        changes = {7: "\n{}", 9_000: "  {}", 20_000: " \n\n{}", 29_999: "{}\n"}
        check(load(self.write_lines(write, name, changes, encoding)[0], -2), self.X, self.Y)

    @pytest.mark.parametrize("name", ["a.csv", "a.arff"])
    @pytest.mark.parametrize(
        ("row", "message"),
        [
            ("1,x,0,1", ", column 'f': 'x' is not a number"),
            ("1,1e999,0,1", ", column 'f': the value is infinite"),
            ("1,2,0,5", ", column 'b': (5 is not a label value|'5' is not among the declared)"),
            ("1,2,0", "( has|:) 3"),
        ],
    )
    def test_a_late_fault_has_its_line(self, write, name, row, message):
        path, above = self.write_lines(write, name, {500: "\n\n{}", 28_000: f"{row}\n"})
        with pytest.raises(ValueError, match=f"line {above + 28_003}{message}"):
            load(path, -2)

    def test_text_and_numbers_that_first_come_late(self, write):
        text = "note,f,shade,a\n" + f"{'x' * 99},,red,1\n" * 12_000 + 'x,"0,5",grün,0\n'
        data = load(write(text.encode("cp1252")), -1, drop="note", encoding="cp1252")
        assert data.categories == {"shade": ["grün", "red"]}
        assert_array_equal(data.X[-2:], [[nan, 1], [0.5, 0]])

    @pytest.mark.parametrize("late", ["NA", "01", "2", ""])
    def test_text_that_starts_as_0_and_1(self, write, late):
        cells = ["0", "1"] * 20_000 + [late, "1"]
        path = write("n,f\n" + "".join(f"{cell},5\n" for cell in cells))
        assert load_column(path, "n") == cells

    def test_svmlight(self, write):
        stream = io.BytesIO()
        dump_svmlight_file(self.X[:5000].round(3), self.Y[:5000], stream, multilabel=True)
        text = stream.getvalue() + b"1 1:2\t0:3\n"
        X, Y = [*self.X[:5000].round(3), [3, 2]], [*self.Y[:5000], [0, 1]]
        check(load(write(text, "a.svm")), X, Y, ["y0", "y1"])
        with refused("line 5002: '1:' is not an index, a colon and a number"):
            load(write(text + b"0 1: 2:1\n", "a.svm"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    writer = threading.Thread(target=path.write_bytes, args=[gzip.compress((ARFF + ROWS).encode())])
    writer.start()
    check(load(path))
    writer.join()


class TestLike:
    TRAIN = "f,shade,t\n1,red,a|b\n2,blue,c\n"

    def test_tags_and_codes_are_those_of_the_training_data(self, write):
        train = load(write(self.TRAIN), "t")
        with pytest.warns(UserWarning, match="ignored the new labels 'd'"):
            test = load(write("t,id,shade,f\nC|d,k,red,3\n,l,red,4\n"), "t", like=train)
        check(test, [[3, 1], [4, 1]], [[0, 0, 1], [0, 0, 0]], "abc")
        assert (test.feature_names, test.categories) == (train.feature_names, train.categories)

    def test_label_columns_are_found_by_name_and_must_all_be_there(self, write):
        train = load(write(f"f,a,b\n{ROWS}"), -2)
        check(load(write("b,f,a\n0,1.5,1\n1,2.5,0\n"), like=train))
        with refused("there is no column 'a' (a label)"):
            load(write("f,c,b\n1.5,1,0\n"), -2, like=train)

    def test_svmlight_need_not_mention_every_index(self, write):
        train = load(write("0 0:1\n1,2 2:1\n", "a.svm"))
        check(
            load(write("1 1:5\n", "a.svm"), like=train), [[0, 5, 0]], [[0, 1, 0]], train.label_names
        )


class TestManyLabels:
    @pytest.mark.parametrize(
        ("text", "name", "labels"),
        [
            (f"f,a,b\n{ROWS}", "a.csv", -2),
            ("f,t\n1.5,a\n2.5,b\n", "a.csv", "t"),
            (ARFF + "{0 1.5,1 1}\n{0 2.5,2 1}\n", "a.arff", None),
        ],
    )
    def test_sparse_labels(self, write, text, name, labels):
        data = load(write(text, name), labels, sparse_labels=True)
        check(data)
        assert (data.Y.format, data.Y.nnz) == ("csr", 2)

    @pytest.mark.parametrize("sparse_labels", [False, True])
    def test_scikit_learn_counts_the_labels_rightly(self, write, sparse_labels):
        n_labels = 2**15 + 1
        text = f"2 1 {n_labels}\n0,200 0:1\n{n_labels - 1} 0:2\n"
        Y = load(write(text, "a.svm"), sparse_labels=sparse_labels).Y
        assert_array_equal(LabelBinarizer(sparse_output=True).fit_transform(Y).toarray(), dense(Y))
