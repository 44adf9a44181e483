import gzip
import io
import os
import re
import zipfile

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from fastorder.datasets import _text, load, load_features

pytestmark = pytest.mark.filterwarnings("error")

# One data set in several formats.
X = [[1.5, 2000], [nan, -0.25], [0, 3]]
Y = [[1, 0], [0, 1], [0, 0]]
CSV = "höhe,mass [kg],süß,sour\n1.5,2000,1,0\n,-0.25,0,1\n0,3,0,0\n"
HEADER = """@relation 'fruit: -C -2'
@attribute höhe numeric
@attribute 'mass [kg]' real
@attribute süß {0,1}
@attribute sour {0,1}
@data
"""
DENSE = HEADER + "1.5,2000,1,0\n?,-0.25,0,1\n0,3,0,0\n"
SPARSE = HEADER + "{0 1.5,1 2000,2 1}\n{0 ?,1 -0.25,3 1}\n{1 3}\n"
SVM = "0 0:1.5 1:2000\n1 0:nan 1:-0.25\n 1:3\n"
GERMAN = CSV.replace(",", ";").replace(".", ",")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def check(data, features=X, labels=Y):
    assert (data.X.dtype, data.Y.dtype) == (np.float64, np.int32)
    assert_array_equal(dense(data.X), np.array(features, float), strict=True)
    assert data.Y.tolist() == labels


def check_fruit(data):
    check(data)
    assert data.feature_names == ["höhe", "mass [kg]"]
    assert data.label_names == ["süß", "sour"]
    assert data.categories == {}


def refused(message):
    return pytest.raises(ValueError, match=re.escape(message))


def npz(**arrays):
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def parts(name, matrix):
    return {f"{name}_{p}": getattr(matrix, p) for p in ("data", "indices", "indptr", "shape")}


def xml(*names):
    labels = "".join(f'<label name="{name}"/>' for name in names)
    return f'<labels xmlns="http://mulan.sourceforge.net/labels">{labels}</labels>'


FORMATS = {
    "a.csv": (CSV, -2),
    "a.tsv": (CSV.replace(",", "\t"), -2),
    "dense.arff": (DENSE, None),
    "sparse.arff": (SPARSE, None),
    "a.svm": (SVM, None),
    "extreme.svm": ("3 2 2\n" + SVM, None),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: f"\n{text}\n\n".encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_every_text_format_however_it_is_saved(write, name, save):
    text, labels = FORMATS[name]
    for spelling in (name, f"{name}.gz".upper(), "unknown.txt"):
        data = load(write(spelling, save(text)), labels)
        (check if name.endswith("svm") else check_fruit)(data)
        assert sparse.issparse(data.X) == name.endswith(("svm", "sparse.arff"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "a.csv: there are no rows of data"),
        (b"a,b,c\n", "there are no rows of data"),
        (b"a,b,c\n1,0,\x81", "line 2 is not UTF-8 text"),
        (b"a,b,c\n1,\0,0", "line 2 has a zero byte"),
        (b"PK\x03\x04\x14\x00", "save a workbook as CSV"),
        (gzip.compress(CSV.encode())[:-9], "damaged or cut short"),
    ],
)
def test_files_that_hold_no_table(write, content, message):
    with refused(message):
        load(write("a.csv", content), -1)


class TestArff:
    @pytest.mark.parametrize(
        "text",
        [
            DENSE.replace(",", " , "),
            SPARSE.replace(",", " ,  "),
            HEADER + "1.5\t2000\t1\t0\n? -0.25 0 1\n0 3 0 0",
            HEADER + "1.5,2e3,'1',\"0\" % ripe\n% none\n\n{3 1,1 -0.25,0 ?}\n0,3,0,0",
            DENSE.replace("@attribute", "@ATTRIBUTE\t").replace("@data", "@Data % rows"),
            DENSE.replace("{0,1}", "{1, 0}"),
            DENSE.replace(" {0,1}", "{0,1}"),
            DENSE.replace("{0,1}", "integer"),
            HEADER.replace("0,1", "yes,no") + "1.5,2000,YES,no\n?,-0.25,no,yes\n0,3,no,no",
            HEADER.replace("0,1", "1,0") + "{0 1.5,1 2000,3 0}\n{0 ?,1 -0.25,2 0}\n{1 3,2 0,3 0}",
            SPARSE.replace("{0,1}", "{-1,1}"),
        ],
    )
    def test_spellings(self, write, text):
        check_fruit(load(write("a.arff", text)))

    def test_equals_scipy(self, write):
        values = np.random.default_rng(0).normal(size=20).tolist()
        header = "@relation r\n@attribute x real\n@attribute c {p,q,r}\n@attribute y {0,1}\n@data\n"
        rows = [f"{value!r},{'rqp'[i % 3]},{i % 2}" for i, value in enumerate(values)]
        path = write("a.arff", header + "\n".join(rows))
        data, (expected, _) = load(path, -1), arff.loadarff(path)
        assert_array_equal(data.X[:, 0], expected["x"])
        assert_array_equal(
            np.array(data.categories["c"], "S")[data.X[:, 1].astype(int)], expected["c"]
        )
        assert_array_equal(data.Y[:, 0], expected["y"].astype(int))

    def test_nominal_features(self, write):
        text = r"""@relation 'r: -C 1'
            @attribute m\'u {0,1}
            @attribute 'it\'s' {pale,'a, {b} %','?'}
            @attribute level {5,3}
            @attribute version {1.1,1.10}
            @data
            {1 'a, {b} %',2 3}
            {0 1,1 '?',3 1.10}
            {1 ?}
            {}"""
        data = load(write("a.arff", text))
        check(data, [[1, 3, 0], [2, 5, 1], [nan, 5, 0], [0, 5, 0]], [[0], [1], [0], [0]])
        assert data.label_names == [r"m\'u"]
        assert data.categories == {"it's": ["pale", "a, {b} %", "?"], "version": ["1.1", "1.10"]}
        assert (data.X.format, data.X.indices.dtype) == ("csr", np.int32)

    def test_labels_argument_beats_xml_which_beats_the_relation(self, write):
        path = write("set-train.arff", DENSE.replace("-C -2", "-C 2"))
        with refused("line 7, column 'höhe': 1.5 is not a label value"):
            load(path)
        write("set.xml", xml("sour", "süß"))
        check_fruit(load(path))
        write("set-train.XML", f"<labels><label name='Sour'>{xml('süß')}</label></labels>")
        write("set.xml", "broken")
        check_fruit(load(path))
        write("set-train.XML", "broken")
        assert load(path, ["sour"]).label_names == ["sour"]

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (xml("sour", "salty"), "there is no column 'salty' (a label in a.xml)"),
            ("<other/>", "a.xml does not list labels"),
            ("<labels>", "cannot read the labels in a.xml"),
        ],
    )
    def test_bad_xml(self, write, content, message):
        write("a.xml", content)
        with refused(message):
            load(write("a.arff", DENSE))

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            (HEADER + "1,5,2,1,0", "line 7: 5 values for 4 attributes"),
            (HEADER + "1,2,1", "line 7: 3 values for 4 attributes"),
            (HEADER + "1,1_0,1,0", "line 7, column 'mass [kg]': '1_0' is not a number"),
            (HEADER + "1,,1,0", "line 7, column 'mass [kg]': '' is empty"),
            (HEADER + "1,2,2,0", "line 7, column 'süß': '2' is not among the declared values"),
            (DENSE.replace("real", "{2000,3}"), "'-0.25' is not among the declared values"),
            (HEADER + "1,2,1,?", "line 7, column 'sour': the label is missing"),
            (HEADER + "{}\n{1 1e999}", "line 8, column 'mass [kg]': the value is infinite"),
            (HEADER + "1,2,1,0,{5}", "instance weights are not supported"),
            (HEADER + "1,'2,1,0", "is never closed"),
            (HEADER + "{0 1,1", "line 7: the line does not end with the brace"),
            (HEADER + "{4 1}", "line 7: column index '4' is out of range"),
            (HEADER + "{-1 1}", "'-1' is not the index of a column"),
            (HEADER + "{1 1,1 2}", "line 7: index 1 occurs twice"),
            (HEADER + "{1}", "not an index followed by a value"),
            (HEADER, "there are no rows of data"),
            (HEADER.replace("@data", ""), "there is no @data line"),
            (DENSE.replace("@data\n", ""), "line 6: expected @relation, @attribute, then @data"),
            (DENSE.replace("real", "date"), "column 'mass [kg]' holds dates"),
            (DENSE.replace("real", "relational"), "line 3: attribute 'mass [kg]' has the type"),
            (DENSE.replace("sour", "süß"), "columns 3 and 4 are both named 'süß'"),
            (DENSE.replace("-2'", "99999999999'"), "cannot take 99999999999 of 4 columns"),
            (DENSE.replace(": -C -2", ""), "does not say which columns are labels. Give `labels`"),
        ],
    )
    def test_faults(self, write, text, message):
        with refused(message):
            load(write("a.arff", text))


class TestCsv:
    @pytest.mark.parametrize(
        "text",
        [
            GERMAN,
            "sep=;\n" + GERMAN,
            "Fruit, 2024;;;\n;;;\n" + GERMAN + ";;;\n",
            GERMAN.replace(";", "\t"),
            CSV.replace(",", "|"),
            CSV.replace(",", " , "),
            "Fruit; weighed\nDate,2024-01-01\n\n" + CSV,
            "Fruit, weighed, tasted\n" + CSV,
            CSV.replace("\n", "\n,,,\n\n"),
            CSV.replace("\n", ",,\n"),
            "," + CSV.replace("\n", "\n,"),
            CSV.replace("1.5", '"1,5"').replace("-0.25", '"\N{MINUS SIGN}0,25"'),
            "höhe,mass [kg],süß,sour\n1.5,2E3,Yes,no\nNA,-.25,FALSE,true\n0,+3,0.0,N\n",
            "höhe,mass [kg],süß,sour\n1.5,2000,+1,-1\n?,-0.25,-1,1\n0,3,-1,-1\n",
        ],
    )
    def test_spellings(self, write, text):
        check_fruit(load(write("a.csv", text), -2))

    def test_nominal_and_boolean_features(self, write):
        text = "shade,ripe,age,y\nred,TRUE,18-25,1\nBlue,no,65+,0\n,,18-25,1\nNA,yes,65+,0\n"
        data = load(write("a.csv", text), -1)
        check(data, [[2, 1, 0], [0, 0, 1], [nan, nan, 0], [1, 1, 1]], [[1], [0], [1], [0]])
        assert data.categories == {"shade": ["Blue", "NA", "red"], "age": ["18-25", "65+"]}

    def test_letter_case_is_merged_with_a_warning(self, write):
        path = write("a.csv", "shade,y\nRED,1\nred,0\nblue,0\nred,1\n")
        with pytest.warns(UserWarning, match="column 'shade': read 'RED' as 'red'") as caught:
            assert load(path, -1).X.tolist() == [[1], [1], [0], [1]]
        assert caught[0].filename == __file__

    def test_identifiers(self, write):
        rows = [f"id{row},1\n" for row in range(1001)]
        with refused("column 'id' differs in every row"):
            load(write("a.csv", "".join(["id,y\n", *rows[:30]])), -1)
        with refused("column 'id' differs in every row"):
            load(write("a.csv", "".join(["id,y\n", *rows])), -1)
        with refused("column 'id' is past the limit of 1,000 values"):
            load(write("a.csv", "".join(["id,y\n", *rows * 2])), -1)

    def test_names_that_are_numbers_or_formulas(self, write):
        data = load(write("a.csv", "400,410.5,'=y\n1,2,1\n"), -1)
        assert (data.feature_names, data.label_names) == (["400", "410.5"], ["=y"])

    @pytest.mark.parametrize(
        ("text", "value"),
        [
            ("a;y\n1,234;1", 1.234),
            ("a,y\n1.234,1", 1.234),
            ("a;b;y\n1.234;0.5;1", 1.234),
            ("a\tb\ty\n1,234\t0,5\t1", 1.234),
        ],
    )
    def test_three_decimals(self, write, text, value):
        assert load(write("a.csv", text), -1).X[0, 0] == value

    def test_more_rows_than_one_chunk(self, write):
        values = np.random.default_rng(0).normal(size=(35_000, 1))
        text = "a,y\n" + "".join(f"{value!r},1\n" for value in values[:, 0].tolist())
        check(load(write("a.csv", text), -1), values, [[1]] * len(values))

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("1.5,2,0\n2.5,3,1", "line 1 holds values such as '1.5', not names"),
            ("red,NA,yes\nblue,3,no", "line 1 holds values such as 'yes', not names"),
            ("red,Y,N\nblue,Y,N", "line 1 holds values such as 'Y', not names"),
            ("a,b,y\n1,2,0\n1,0", "line 3 has 2 cells, but the header on line 1 has 3"),
            ("a,b,y\n1,5,2,0", "line 2 has 4 cells"),
            ("a,y,\n1,1,0", "line 2, column 3: '0' is in a column that has no name"),
            (",a,y\n0,5,1", "line 2, column 1: '0' is in a column that has no name"),
            ("a,a,y\n1,2,0", "columns 1 and 2 are both named 'a'"),
            ("a,y\n1,0\n\n1O,1", "line 4, column 'a': '1O' is not a number, but line 2 has"),
            ("a,y\n1,0\n1_0,1", "line 3, column 'a': '1_0' is not a plain number"),
            ('a,y\n"1,234.5",0', "line 2, column 'a': '1,234.5' is not a plain number"),
            ("a,y\n3 kg,0\n12 kg,1", "'3 kg' is not a plain number"),
            ("a,y\n5%,0", "'5%' is not a plain number"),
            ("a,y\n2024-01-31,0", "'2024-01-31' is not a plain number"),
            ('a,y\n"1,234",0\n12,1', "line 2, column 'a': the comma in '1,234' may be a decimal"),
            ("a;y\n1.234;0", "write 1.2340 or 1234"),
            ("a;b;y\n1,5;1.200;0", "line 2, column 'b': '1.200' and '1,5' mix points"),
            ("a,y\n-inf,0", "line 2, column 'a': the value is infinite"),
            ("a,y\n1,0\n2,", "line 3, column 'y': the label is missing"),
            ("a,y\n1,0\n2,2", "line 3, column 'y': 2 is not a label value"),
            ("a,y\n1,0\n2,-1", "line 3, column 'y': -1 beside 0 may mean absent or unknown"),
            ('a,y\n1,0\n"2,1\n3,0', "line 3: a quote is unclosed"),
            ('a,y\n"p,1\nq",0', "line 2, column 'a': 'p,1\\nq' spans several lines"),
            ("a b y\n1 2 0", "the columns are 'a b y'"),
        ],
    )
    def test_faults(self, write, text, message):
        with refused(message):
            load(write("a.csv", text), -1)


class TestLabels:
    def test_count_and_names(self, write):
        path = write("a.csv", "p,x,Q\n1,0,0\n0,1,1\n1,1,1\n")
        assert load(path, np.int64(1)).feature_names == ["x", "Q"]
        data = load(path, ("q", "p"))
        check(data, [[0], [1], [1]], [[0, 1], [1, 0], [1, 1]])
        assert data.label_names == ["Q", "p"]
        assert load(path, "p").label_names == ["p"]

    @pytest.mark.parametrize(
        "cells",
        [
            ['"round, red"', "", "round"],
            ["red|round|red", " ", "round|"],
            ["red;round", "", "round"],
            ["\"['red', 'round']\"", "[]", "['round']"],
        ],
    )
    def test_tags(self, write, cells):
        text = "tags,x\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells))
        data = load(write("a.csv", text), "Tags")
        check(data, [[0], [1], [2]], [[1, 1], [0, 0], [0, 1]])
        assert data.label_names == ["red", "round"]

    def test_tags_that_are_numbers_or_differ_in_case(self, write):
        assert load(write("a.csv", 'x,t\n1,"1,2"\n2,3'), "t").label_names == ["1", "2", "3"]
        with pytest.warns(UserWarning, match="read 'Red' as 'red'"):
            data = load(write("a.csv", "x,t\n1,Red\n2,red|big\n3,red"), "t")
        assert (data.label_names, data.Y.tolist()) == (["big", "red"], [[0, 1], [1, 1], [0, 1]])

    def test_numbers_as_tags_in_arff(self, write):
        text = "@attribute x real\n@attribute t {3,7}\n@data\n1,7\n2,3"
        assert load(write("a.arff", text), "t").Y.tolist() == [[0, 1], [1, 0]]

    def test_tags_in_sparse_arff(self, write):
        text = "@relation r\n@attribute x real\n@attribute t string\n@data\n{1 'b,a'}\n{0 2}\n{1 b}"
        check(load(write("a.arff", text), "t"), [[0], [2], [0]], [[1, 1], [0, 0], [0, 1]])

    @pytest.mark.parametrize(
        ("labels", "message"),
        [
            (None, "does not say which columns are labels"),
            (0, "cannot take 0 of 4 columns"),
            (-4, "cannot take 4 of 4 columns"),
            (True, "labels must be a count"),
            (1.0, "labels must be a count"),
            ([], "labels must be a count"),
            ([0], "labels must be a count"),
            (["y", "z"], "there is no column 'z'"),
            (["y", "Y"], "column 'y' is asked for twice"),
            ("unknown", "line 3, column 'unknown': the tags are missing"),
            ("empty", "column 'empty' holds no tags"),
        ],
    )
    def test_faults(self, write, labels, message):
        with refused(message):
            load(write("a.csv", "x,y,unknown,empty\n1,0,red,\n2,1,NA,\n"), labels)


class TestSvmlight:
    @pytest.mark.parametrize("zero_based", [True, False])
    def test_equals_scikit_learn(self, tmp_path, zero_based):
        rng = np.random.default_rng(0)
        features, labels = rng.integers(-1, 2, (30, 6)) / 8, rng.integers(0, 2, (30, 4))
        path = str(tmp_path / "a.svm")
        dump_svmlight_file(
            features, labels, path, zero_based=zero_based, multilabel=True, comment="c"
        )
        data = load(path)
        check(data, load_svmlight_file(path, multilabel=True)[0].toarray(), labels.tolist())
        assert data.feature_names[0] == ("x0" if zero_based else "x1")
        features[[0, 7, 29]] = labels[[0, 7, 29]] = 0
        dump_svmlight_file(features, labels, path, zero_based=zero_based, multilabel=True)
        check(load(path), features, labels.tolist())

    def test_the_header_settles_sizes_and_blank_lines(self, write):
        data = load(write("a.txt", "3 3 3\n1, 2 1:5 # one\n\n1\n\n"))
        check(data, [[0, 5, 0], [0, 0, 0], [0, 0, 0]], [[0, 1, 1], [0, 0, 0], [0, 1, 0]])
        check(load(write("a.txt", "2 1 1\n\n0 0:2\n\n0:3\n")), [[2], [3]], [[1], [0]])

    def test_blank_lines_without_a_header_get_a_warning(self, write):
        with pytest.warns(UserWarning, match="skipped empty lines, the first on line 2"):
            data = load(write("a.svm", "1 1:2\n\n2 1:3\n"))
        check(data, [[2], [3]], [[1, 0], [0, 1]])
        assert data.label_names == ["y1", "y2"]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("3 2 2\n0 0:1\n", "the header announces 3 rows, but 1 lines hold data"),
            ("1 2 2\n0 0:1\n1 0:1", "the header announces 1 rows, but 2 lines hold data"),
            ("1 2 2\n0 2:1", "line 2: feature index '2' is out of range"),
            ("1 2 2\n2 0:1", "line 2: label index '2' is out of range"),
            ("-1 0:1", "line 1: '-1' is not the index of a label"),
            ("0 0:1,5", "line 1: '1,5' is not a number"),
            ("0 0:1 1", "line 1: '1' is not an index, a colon and a number"),
            ("0 0:1 0:2", "line 1: index 0 occurs twice"),
            ("0 0:inf", "line 1, column 'x0': the value is infinite"),
            (" 0:1", "no row has a label"),
            ("0", "there are no features"),
        ],
    )
    def test_faults(self, write, text, message):
        with refused(message):
            load(write("a.svm", text))

    def test_labels_argument_is_not_ignored(self, write):
        with refused("keeps its labels apart from its features"):
            load(write("a.svm", SVM), 1)


class TestNpz:
    def test_dense(self, write):
        names = {"feature_names": ["höhe", "mass [kg]"], "label_names": ["süß".encode(), b"sour"]}
        content = npz(X=np.float32(X), y=np.array(Y, bool), **names)
        check_fruit(load(write("a.npz", content)))
        check_fruit(load(write("a.npz.gz", gzip.compress(content))))
        check_fruit(load(write("unknown", content)))

    def test_sparse(self, write):
        content = npz(**parts("X", sparse.csr_array(X)), **parts("Y", sparse.csr_array(Y)))
        data = load(write("a.npz", content))
        check(data)
        assert sparse.issparse(data.X)
        assert (data.feature_names, data.label_names) == (["x0", "x1"], ["y0", "y1"])

    @pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
    def test_one_scipy_matrix(self, tmp_path, kind):
        sparse.save_npz(tmp_path / "a.npz", kind(np.hstack([X, Y])))
        check(load(tmp_path / "a.npz", -2))

    def test_nothing_is_unpickled(self, write, tmp_path):
        class Marker:
            def __reduce__(self):
                return os.mkdir, (str(tmp_path / "unpickled"),)

        for name in ("X", "Y", "label_names"):
            with refused(f"cannot read array {name}: Object arrays cannot be loaded"):
                load(write("a.npz", npz(**{"X": X, "Y": Y, name: np.array([Marker()])})))
        assert not (tmp_path / "unpickled").exists()

    @pytest.mark.parametrize(
        ("arrays", "message"),
        [
            ({"features": X}, "there is no array X; there are 'features'"),
            ({"X": X}, "does not say which columns are labels"),
            ({"X": X, "Y": Y[:2]}, "X has 3 rows, but Y has 2"),
            ({"X": X, "Y": [0, 1, 1]}, "Y must have rows and columns"),
            ({"X": X, "Y": [[0], [1], [2]]}, "row 3, column 'y0': 2 is not a label value"),
            ({"X": X, "Y": Y, "label_names": ["a"]}, "label_names has 1 names, but Y has 2"),
            ({"X": X, "feature_names": np.uint32([2**31, 97]).view("U1")}, "array feature_names"),
            (parts("X", sparse.eye_array(2).tocsr()) | {"X_indices": [0, 9]}, "do not fit"),
            (parts("X", sparse.eye_array(2).tocsr()) | {"X_indptr": [0, 99, 0]}, "do not fit"),
            (parts("X", sparse.eye_array(2).tocsr()) | {"X_shape": [2, 2**60]}, "past the limit"),
        ],
    )
    def test_faults(self, write, arrays, message):
        with refused(message):
            load(write("a.npz", npz(**arrays)))

    def test_a_header_that_claims_an_absurd_shape(self, tmp_path):
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**6)}
        with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("X.npy", "w") as f:
            np.lib.format.write_array_header_1_0(f, header)
        with refused("cannot read array X"):
            load(tmp_path / "a.npz")


class TestLimits:
    @pytest.mark.parametrize(
        ("text", "message"),
        [
            (f"{'9' * 5000} 2 2\n", "line 1: past the limit of 20,000,000 rows"),
            ("1 99999999999 2\n0 0:1", "line 1: past the limit of 5,000,000 columns"),
            ("1 2 9999999\n0 0:1", "line 1: 9999999 labels is past the limit"),
            ("3000 2 100000\n" + "0 0:1\n" * 3000, "250,000,000 cells in Y; give sparse_labels"),
            ("0 99999999999:1", "it must be below 5,000,000"),
            ("9999999 0:1", "label index '9999999' is out of range"),
        ],
        ids=range(6),
    )
    def test_absurd_sizes(self, write, text, message):
        with refused(message):
            load(write("a.svm", text))

    @pytest.mark.parametrize("name", ["a.csv", "dense.arff", "sparse.arff", "extreme.svm"])
    @pytest.mark.parametrize("unit", ["bytes", "lines", "columns", "cells"])
    def test_each_limit_holds_in_each_format(self, write, monkeypatch, name, unit):
        monkeypatch.setitem(_text.LIMITS, unit, 1)
        with refused(f"past the limit of 1 {unit}"):
            load(write(name, FORMATS[name][0]), FORMATS[name][1])

    def test_a_long_row(self, write, monkeypatch):
        path = write("a.csv", f"f,note,a\n1,{'x' * 2**20},1\n")
        assert load(path, -1, drop="note").X.tolist() == [[1]]
        monkeypatch.setitem(_text.LIMITS, "bytes in a row", 1000)
        with refused("past the limit of 1,000 bytes in a row"):
            load(path, -1, drop="note")

    def test_the_size_after_decompression_counts(self, write, monkeypatch):
        monkeypatch.setitem(_text.LIMITS, "bytes", 10_000)
        for name, content in {
            "a.csv.gz": gzip.compress(b"1" * 100_000),
            "a.npz": npz(X=np.zeros((100, 100))),
        }.items():
            with refused("past the limit of 10,000 bytes"):
                load(write(name, content))

    def test_the_members_of_a_gzip_file_count_together(self, write, monkeypatch):
        path = write("a.csv.gz", gzip.compress(b"x,a\n") + gzip.compress(b"1,0\n" * 999) * 2)
        monkeypatch.setitem(_text.LIMITS, "bytes", 7996)
        assert load(path, -1).Y.shape == (1998, 1)
        monkeypatch.setitem(_text.LIMITS, "bytes", 7995)
        with refused("past the limit of 7,995 bytes"):
            load(path, -1)


class TestLoadFeatures:
    NAMES, CATEGORIES = ("size", "shade"), {"shade": ["pale", "7", "red"]}
    ARFF = "@relation r\n@attribute shade {red,7,unused}\n@attribute size real\n@data\n"

    @pytest.mark.parametrize(
        ("name", "text"),
        [
            ("a.csv", "size,shade\n1.5,red\n2,7\n3,\n"),
            ("a.csv", 'note;SHADE;y;Size\n"two\nlines";Red;;1,5\n1.5;7;?;2\n$5;NA;;3\n'),
            ("a.arff", ARFF + "red,1.5\n7,2\n?,3"),
            ("a.arff", ARFF + "{1 1.5}\n{0 7,1 2}\n{0 ?,1 3}"),
        ],
    )
    def test_columns_are_matched_by_name_and_encoded_as_before(self, write, name, text):
        features = load_features(write(name, text), self.NAMES, self.CATEGORIES)
        assert_array_equal(dense(features), [[1.5, 2], [2, 1], [3, nan]])

    def test_a_nominal_column_that_happens_to_hold_only_numbers(self, write):
        path = write("a.csv", "size,shade\n1,7\n")
        assert load_features(path, self.NAMES, self.CATEGORIES).tolist() == [[1, 1]]

    def test_a_name_in_another_style_matches_only_if_it_is_unique(self, write):
        path = write("a.csv", "Mass Kg,pH,PH\n1,2,3\n")
        assert load_features(path, ["PH", "mass_kg"]).tolist() == [[3, 1]]
        with refused("there is no column 'ph'"):
            load_features(path, ["ph"])

    def test_warnings(self, write):
        path = write("a.csv", "size,shade\n1,red\n,\n2,blue\n")
        with pytest.warns(UserWarning, match="a.csv") as caught:
            features = load_features(path, self.NAMES, self.CATEGORIES)
        assert_array_equal(features, [[1, 2], [nan, nan], [2, nan]])
        assert [str(warning.message).removeprefix(f"{path}: ") for warning in caught] == [
            "line 4, column 'shade': new values, such as 'blue', are read as missing",
        ]

    def test_svmlight_indices_keep_their_meaning(self, write):
        names = load(write("train.svm", "0 0:1 3:1")).feature_names
        assert dense(load_features(write("a.svm", "2:5"), names)).tolist() == [[0, 0, 5, 0]]
        with pytest.warns(UserWarning, match="ignored the new features 'x9'"):
            features = load_features(write("a.svm", "1:5 9:1"), names)
        assert dense(features).tolist() == [[0, 5, 0, 0]]

    @pytest.mark.parametrize(
        ("name", "text", "message"),
        [
            ("a.csv", "size,colour\n1,red", "there is no column 'shade' (a feature)"),
            ("a.svm", "0 0:1 1:2", "there is no column 'size', 'shade'"),
            ("a.csv", "size,shade\nbig,red", "line 2, column 'size': 'big' is not a number"),
            ("a.arff", ARFF.replace("{red,7,unused}", "real") + "1,1", "'shade' holds numbers"),
        ],
    )
    def test_faults(self, write, name, text, message):
        with refused(message):
            load_features(write(name, text), self.NAMES, self.CATEGORIES)


class TestSharedFiles:
    @pytest.mark.parametrize(
        ("name", "labels", "shape", "labels_are_first"),
        [
            ("GpositivePseAAC", None, (519, 440, 4), False),
            ("VirusPseAAC", None, (207, 440, 6), False),
            ("PlantPseAAC", None, (978, 440, 12), False),
            ("CHD_49", 6, (555, 49, 6), True),
            ("Water-quality", 14, (1060, 16, 14), True),
            ("Yeast", 14, (2417, 103, 14), True),
            ("emotions", None, (593, 72, 6), False),
            ("scene-train", None, (1211, 294, 6), False),
            ("scene-test", None, (1196, 294, 6), False),
            ("enron", None, (1702, 1001, 53), False),
            ("medical", None, (978, 1449, 45), False),
            ("flags", None, (194, 19, 7), False),
            ("foodtruck", None, (407, 21, 12), False),
            ("bibtex", None, (7395, 1836, 159), False),
            ("cal500", None, (502, 68, 174), False),
            ("corel5k", None, (5000, 499, 374), False),
            ("delicious", None, (16105, 500, 983), False),
        ],
    )
    def test_data(self, shared, name, labels, shape, labels_are_first):
        path = shared / "data" / f"{name}.arff"
        data, text = load(path, labels), path.read_text()
        assert (*data.X.shape, data.Y.shape[1]) == shape
        assert sparse.issparse(data.X) == ("\n{" in text)
        names = re.findall(r"(?im)^@attribute\s+(\S+)", text)
        expected = names[: shape[2]] if labels_are_first else names[-shape[2] :]
        assert data.label_names == expected
        if labels:
            with refused("does not say which columns are labels"):
                load(path)

    @pytest.mark.parametrize(
        ("name", "labels", "label_names", "features", "present"),
        [
            ("sparse-meka.arff", None, "a b", [[0.5], [0], [0]], [[0, 1], [1, 0], [0, 0]]),
            ("sparse-nominal.arff", None, "a b", [[1], [0]], [[0, 1], [1, 0]]),
            ("spaced.arff", None, "żal joy", [[1.5], [nan]], [[1, 0], [0, 1]]),
            ("scattered.arff", None, "b a", [[2.5], [3.5]], [[1, 0], [0, 1]]),
            ("spreadsheet.csv", -2, "süß =sauer", [[1.5, 2.25], [2.5, nan]], [[1, 0], [0, 1]]),
            ("tags.csv", "tags", "red round", [[1, 2], [3, 4], [5, 6]], [[1, 1], [0, 0], [0, 1]]),
            (
                "unlabelled-row.svm",
                None,
                "y0 y1 y2",
                [[1, 0, 0, 0.25], [0, 0, 0, 0.5], [0, 2, 0, 0]],
                [[1, 0, 1], [0, 0, 0], [0, 1, 0]],
            ),
        ],
    )
    def test_inputs(self, shared, name, labels, label_names, features, present):
        encoding = "cp1252" if name == "spreadsheet.csv" else None
        data = load(shared / "inputs" / name, labels, encoding=encoding)
        check(data, features, present)
        assert data.label_names == label_names.split()
        assert sparse.issparse(data.X) == name.startswith(("sparse", "unlabelled"))
        assert data.categories == ({"shade": ["pale", "dark red"]} if "nominal" in name else {})

    @pytest.mark.parametrize(
        ("name", "options", "label_names", "present"),
        [
            *(
                (f"{kind}-tags.csv", {"labels": "tags"}, "red round", "11 01 00")
                for kind in ("tuple", "set", "npstr")
            ),
            ("newline-tags.csv", {"labels": "labels"}, "red round", "11 01"),
            ("indicator-lists.csv", {"labels": "labels"}, "y0 y1 y2", "100 011 001 000"),
            (
                "space-tags.csv",
                {"labels": "labels", "tag_separator": " "},
                "blight mildew rot",
                "100 110 011 001 111 010",
            ),
            ("multiline-text.csv", {"labels": -2, "drop": ["id", "note"]}, "rude spam", "10 01"),
            ("text-index.csv", {"labels": -1, "drop": "Unnamed: 0"}, "sweet", "1 0 1 0"),
            ("trailing-comma.arff", {}, "a b", "10 01"),
            ("weka-loose.arff", {}, "café b", "10 01"),
            ("split-train-sparse.arff", {}, "a b", "10 01"),
        ],
    )
    def test_the_labels_of_exports(self, shared, name, options, label_names, present):
        data = load(shared / "inputs" / name, **options)
        assert data.label_names == label_names.split()
        assert data.Y.tolist() == [list(map(int, row)) for row in present.split()]

    @pytest.mark.parametrize("name", ["unmarked.arff", "weka-filter.arff"])
    def test_unmarked_input(self, shared, name):
        with refused("Give `labels` (--labels)"):
            load(shared / "inputs" / name)
