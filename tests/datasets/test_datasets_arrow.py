"""Parquet and JSON Lines."""

import datetime
import decimal
import gzip
import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from pyarrow import json as arrow_json
from pyarrow import parquet

from fastorder.datasets import _text, load, load_column, load_features

pytestmark = pytest.mark.filterwarnings("error")

FRUIT = {
    "id": ["007", "'=1", "2024-01-31"],
    "mass": [1.5, None, 3],
    "vector": [[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]],
    "shade": ["red", "green", None],
    "ripe": [True, False, True],
    "tags": [["round", "dark, red"], [], ["round"]],
}
X = [[1.5, 0.5, 1.5, 1, 1], [nan, 2.5, 3.5, 0, 0], [3, 4.5, 5.5, nan, 1]]
Y = [[1, 1], [0, 0], [0, 1]]


def refused(message):
    return pytest.raises(ValueError, match=re.escape(message))


def to_lines(columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


@pytest.fixture(params=[".parquet", ".jsonl"])
def write(request, tmp_path):
    def write(**columns):
        path = tmp_path / f"a{request.param}"
        if request.param == ".jsonl":
            path.write_text(to_lines(columns))
        else:
            parquet.write_table(pa.table(columns), path, row_group_size=2)
        return path

    return write


def test_vectors_are_features_and_lists_are_tags(write):
    path = write(**FRUIT)
    packed = path.with_name("no-suffix")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    for data in (load(path, "tags", drop="id"), load(packed, "tags", drop="id")):
        assert_array_equal(data.X, X)
        assert data.feature_names == ["mass", "vector[0]", "vector[1]", "shade", "ripe"]
        assert (data.label_names, data.Y.tolist()) == (["dark, red", "round"], Y)
        assert data.categories == {"shade": ["green", "red"]}
    assert load_column(path, "id") == FRUIT["id"]


def test_later_files_are_matched_by_name(write):
    train = load(write(**FRUIT), "tags", drop="id")
    path = write(**dict(reversed(FRUIT.items())) | {"tags": [["round"], [], []]})
    assert_array_equal(load_features(path, train.feature_names, train.categories), X)
    assert load(path, "tags", like=train).Y.tolist() == [[0, 1], [0, 0], [0, 0]]
    assert_array_equal(load_features(path, ["vector[1]", "mass", "vector[0]"])[0], [1.5, 1.5, 0.5])
    with refused("column 'vector' has 3 numbers, not 2"):
        load_features(
            write(**FRUIT | {"vector": [[1, 2, 3]] * 3}), train.feature_names, train.categories
        )


@pytest.mark.parametrize(
    ("columns", "labels", "names"),
    [
        ({"a": [1, 0, 0], "b": [True, False, True]}, -2, "a b"),
        ({"a": ["yes", "no", "no"], "b": [1.0, 0.0, 1.0]}, ["a", "b"], "a b"),
        ({"t": ["a|b", "", "b"]}, "t", "a b"),
        ({"t": [["b", "a", "b"], [], ["b", None]]}, "t", "a b"),
        ({"t": [[3, 7], [], [7]]}, "t", "3 7"),
        ({"t": [[0, 1], [], [1]]}, "t", "0 1"),
        ({"t": Y}, "t", "y0 y1"),
        ({"t": np.array(Y, bool).tolist()}, "t", "y0 y1"),
        ({"t": np.array(Y, float).tolist()}, "t", "y0 y1"),
    ],
)
def test_forms_of_labels(write, columns, labels, names):
    data = load(write(v=FRUIT["vector"], **columns), labels)
    assert (data.label_names, data.Y.tolist()) == (names.split(), Y)
    assert data.X.tolist() == FRUIT["vector"]


@pytest.mark.parametrize(
    ("columns", "labels", "expected"),
    [
        ({"a": [1, None, 0], "b": ["?", None, "1"]}, -2, [[1, nan], [nan, nan], [0, 1]]),
        ({"t": [["a"], None, ["b"]]}, "t", [[1, 0], [nan, nan], [0, 1]]),
        ({"t": ["a", None, "b"]}, "t", [[1, 0], [nan, nan], [0, 1]]),
        ({"t": [[1, nan], None, [None, 0]]}, "t", [[1, nan], [nan, nan], [nan, 0]]),
    ],
)
def test_unknown_labels(write, columns, labels, expected):
    path = write(f=[1, 2, 3], **columns)
    with refused('missing="unknown"'):
        load(path, labels)
    assert_array_equal(load(path, labels, missing="unknown").Y, expected)


def test_missing_vectors_and_numbers_as_text(write):
    path = write(v=[None, [1, None], [3, 4]], n=["1.5", "", "NA"], y=[1, 0, 1])
    assert_array_equal(load(path, -1).X, [[nan, nan, 1.5], [1, nan, nan], [3, 4, nan]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1, 2], [1, 2], [1]], "row 3, column 'f': the vector has 1 numbers, but the first has 2"),
        ([["a"], ["b"], []], "column 'f': it holds lists of text"),
        ([{"a": 1}] * 3, "column 'f': it holds struct"),
        (["2024-01-31"] * 3, "row 1, column 'f': '2024-01-31' is not a plain number"),
        (["1", "2", "x"], "row 3, column 'f': 'x' is not a number, but row 1 has '1'"),
    ],
)
def test_columns_that_are_no_features(write, cells, message):
    path = write(f=cells, g=[1, 2, 3], y=[1, 0, 1])
    with refused(message):
        load(path, -1)
    assert load(path, -1, drop="f").X.tolist() == [[1], [2], [3]]


def test_identifiers_keep_their_digits(write):
    assert load_column(write(n=[2**62 + 1, 5]), "n") == [str(2**62 + 1), "5"]
    with refused("too many digits"):
        load_column(write(n=[1e19, 5]), "n")
    with refused("holds lists"):
        load_column(write(n=[[1], [2]]), "n")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_bytes_give_data_or_a_value_error(write):
    path, rng, n_refused = write(**FRUIT), np.random.default_rng(0), 0
    sound = np.frombuffer(path.read_bytes(), np.uint8)
    for place in rng.integers(len(sound), size=150):
        damaged = sound.copy()
        damaged[place] = rng.choice(sound)
        path.write_bytes(damaged.tobytes())
        try:
            data = load(path, "tags", drop="id")
            assert len(data.X) == len(data.Y) <= 3
        except ValueError:
            n_refused += 1
    assert n_refused > 10


def test_a_column_of_lists_is_named_alone(write):
    with refused("name it alone as `labels`"):
        load(write(f=[1, 2, 3], t=Y), -1)


class TestParquet:
    @pytest.mark.parametrize("index", [[5, 3, 9], pd.Index(list("uvw"), name="key")])
    def test_a_data_frame(self, tmp_path, index):
        frame = pd.DataFrame(FRUIT, index).astype({"shade": "category", "mass": "Float32"})
        frame["vector"] = list(np.float32(FRUIT["vector"]))
        frame.to_parquet(path := tmp_path / "a.parquet")
        assert_array_equal(load(path, "tags", drop="id").X, X)
        assert load(path, -1, drop=["id", "tags"]).label_names == ["ripe"]

    def test_other_types(self, tmp_path):
        columns = {
            "half": pa.array(np.float16([0.5, 2])),
            "fixed": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
            "large": pa.array([[True], [False]], pa.large_list(pa.bool_())),
            "money": [decimal.Decimal("1.25"), None],
            "day": [datetime.date(2024, 1, 31)] * 2,
            "t": pa.array([["a"], ["b"]], pa.large_list(pa.large_string())),
        }
        delta = {"use_dictionary": False, "column_encoding": {"t.list.element": "DELTA_BYTE_ARRAY"}}
        parquet.write_table(pa.table(columns), path := tmp_path / "a.parquet", **delta)
        data = load(path, "t", drop="day")
        assert_array_equal(data.X, [[0.5, 1, 2, 1, 1.25], [2, 3, 4, 0, nan]])
        assert data.label_names == ["a", "b"]
        with refused("column 'day' holds dates or durations"):
            load(path, "t")

    @pytest.mark.parametrize(
        ("n_groups", "n_columns", "message"), [(21, 2, "20,000,000 rows"), (16, 16, "0,000 cells")]
    )
    def test_a_small_file_that_unpacks_past_a_limit(self, tmp_path, n_groups, n_columns, message):
        group = pa.table(dict.fromkeys(map(str, range(n_columns)), pa.nulls(10**6, pa.bool_())))
        with parquet.ParquetWriter(path := tmp_path / "a.parquet", group.schema) as writer:
            for _ in range(n_groups):
                writer.write_table(group)
        assert path.stat().st_size < 10**6
        with refused(message):
            load(path, -1)

    def test_a_text_that_repeats_is_not_unpacked(self, tmp_path):
        text = pa.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["x" * 10**5])
        table = pa.table({"f": text, "y": np.ones(10**5)})
        parquet.write_table(table, path := tmp_path / "a.parquet", store_schema=False)
        assert load(path, -1).X.shape == (10**5, 1)

    @pytest.mark.parametrize("kind", [pa.string(), pa.binary(1000)])
    def test_cells_that_arrow_must_unpack_are_counted(self, tmp_path, monkeypatch, kind):
        monkeypatch.setitem(_text.LIMITS, "bytes", 10**6)
        table = pa.table({"f": pa.array([b"x" * 1000] * 5000, kind), "y": [1] * 5000})
        delta = {"use_dictionary": False, "column_encoding": {"f": "DELTA_BYTE_ARRAY"}}
        parquet.write_table(table, path := tmp_path / "a.parquet", **delta)
        assert path.stat().st_size < 10**5
        with refused("past the limit of 1,000,000 bytes"):
            load(path, -1)

    def test_a_footer_that_contradicts_itself(self, tmp_path):
        """The schema is made to forbid the nulls that the statistics of a list column count."""
        table = pa.table({"f": [1, 2], "t": [["a"], ["b", None]]})
        parquet.write_table(table, path := tmp_path / "a.parquet", store_schema=False)
        optional, required = (b"%" + kind + b"\x18\x07element" for kind in (b"\x02", b"\x00"))
        assert path.read_bytes().count(optional) == 1
        path.write_bytes(path.read_bytes().replace(optional, required))
        with refused("cannot read the Parquet file"):
            load(path, "t")

    def test_a_file_that_is_cut_short(self, tmp_path):
        parquet.write_table(pa.table(FRUIT), path := tmp_path / "a.parquet")
        path.write_bytes(path.read_bytes()[:-20])
        with refused("not a whole Parquet file"):
            load(path, "tags")


def describe_infinity():
    """Older versions of Arrow read it, and the cell is refused instead of the line."""
    try:
        arrow_json.read_json(pa.BufferReader(b'{"f": -Infinity}'))
    except pa.ArrowInvalid:
        return "line 20001 is not one JSON object: JSON has no -Inf"
    return "row 20001, column 'f': the value is infinite"


class TestJsonLines:
    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_as_people_save_it(self, tmp_path, encoding):
        text = '\r\n{"f": NaN, "t": ["süß", "NaN x"]}\r\n\r\n{"t": ["2024-01-31"], "g": 2}'
        (path := tmp_path / "a.json").write_bytes(text.encode(encoding))
        data = load(path, "t")
        assert_array_equal(data.X, [[nan, nan], [nan, 2]])
        assert data.label_names == ["2024-01-31", "NaN x", "süß"]

    def test_types_and_keys_that_first_come_late(self, tmp_path):
        early = '{"f": 1, "v": [1], "t": [], "note": {"day": "2024-01-31"}}\n' * 10_000
        late = '{"f": 0.5, "v": [0.5], "g": "red", "t": ["a"], "note": {"day": "?", "n": 1}}\n'
        (path := tmp_path / "a.jsonl").write_text(early + late)
        data = load(path, "t", drop="note")
        assert_array_equal(data.X[[0, -1]], [[1, 1, nan], [0.5, 0.5, 0]])
        assert data.Y.sum() == data.Y[-1, 0] == 1

    @pytest.mark.parametrize(
        ("line", "message"),
        [
            ('{"f": 1, "y": 0},', "line 20001 is not one JSON object"),
            ('{"f": 1, "y"', "line 20001 is not one JSON object"),
            ("[1, 0]", "line 20001 is not one JSON object"),
            ('{"f": "x", "y": 0}', "changed from number to string"),
            pytest.param('{"f": ' + "[" * 10**5, "line 20001 is not one JSON object", id="deep"),
            ('{"f": -Infinity, "y": 0}', describe_infinity()),
            ('{"f": 1, "y": 2}', "row 20001, column 'y': 2 is not a label value"),
        ],
    )
    def test_a_late_fault(self, tmp_path, line, message):
        (path := tmp_path / "a.jsonl").write_text('{"f": 1, "y": 0}\n' * 20_000 + line)
        with refused(message):
            load(path, -1)

    @pytest.mark.parametrize("first", [[None, 1, 0], [None, None, None]])
    @pytest.mark.parametrize("others", [[], [[1, 0, 1]]])
    def test_a_list_that_starts_with_null(self, tmp_path, first, others):
        vectors = [first, *others]
        (tmp_path / "a.jsonl").write_text(to_lines({"v": vectors, "y": [1] * len(vectors)}))
        assert_array_equal(load(tmp_path / "a.jsonl", -1).X, np.array(vectors, float))

    @pytest.mark.parametrize(
        ("note", "cause"),
        [("x" * 2**21, "limit of 1,000,000 bytes in a line"), (10**30, "too many digits")],
        ids=["long", "large"],
    )
    def test_what_only_some_versions_of_arrow_read(self, tmp_path, note, cause):
        (tmp_path / "a.jsonl").write_text(to_lines({"n": [None, note], "f": [1, 2], "y": [1, 0]}))
        try:
            outcome = str(load(tmp_path / "a.jsonl", -1, drop="n").X.tolist())
        except ValueError as error:
            outcome = str(error)
        assert outcome == "[[1.0], [2.0]]" or re.search(f"line 2.*{cause}", outcome)
