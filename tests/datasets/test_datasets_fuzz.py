"""Two properties of each reader: what was written comes back, and damage gives only ValueError."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from fastorder.datasets import load, load_features

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERS = st.floats(allow_infinity=False) | st.sampled_from([0.0, 1.0, 0.5])
NAMES = st.text("aß猫 ,;|'\"\\%{}?=_", max_size=4).map(lambda middle: f"n{middle}n")
NOISE = st.one_of(
    st.binary(max_size=3),
    st.sampled_from(
        [
            *",;\t|'\"\\%{}?:#-. \n\r019",
            "",
            "1e999",
            "9" * 30,
            "nan",
            "@data",
            "string",
            "²",
            "sep=",
        ]
    ).map(str.encode),
)


@st.composite
def tables(draw):
    n, n_features, n_labels = (draw(st.integers(1, 4)) for _ in range(3))
    width = n_features + n_labels
    return (
        draw(arrays(float, (n, n_features), elements=NUMBERS)),
        draw(arrays(np.int8, (n, n_labels), elements=st.integers(0, 1))),
        draw(st.lists(NAMES, min_size=width, max_size=width, unique=True)),
    )


def spell(X, Y, missing):
    return [
        [missing if np.isnan(value) else repr(value) for value in x] + list(map(str, y))
        for x, y in zip(X.tolist(), Y.tolist(), strict=True)
    ]


def to_csv(X, Y, names, separator=","):
    rows = spell(X, Y, "")
    if separator == ";":
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([names, *rows])
    return stream.getvalue().encode()


def to_arff(X, Y, names, is_sparse=False):
    kinds = ["numeric"] * X.shape[1] + ["{0,1}"] * Y.shape[1]
    lines = ["@relation r"]
    lines += [f"@attribute {name!r} {kind}" for name, kind in zip(names, kinds, strict=True)]
    lines.append("@data")
    for row in spell(X, Y, "?"):
        pairs = ",".join(f"{i} {cell}" for i, cell in enumerate(row) if cell not in ("0", "0.0"))
        lines.append(f"{{{pairs}}}" if is_sparse else ",".join(row))
    return "\n".join(lines).encode()


def to_svmlight(X, Y, names):
    lines = [f"{len(X)} {X.shape[1]} {Y.shape[1]}\n"]
    for x, y in zip(X.tolist(), Y, strict=True):
        pairs = "".join(f" {i}:{value!r}" for i, value in enumerate(x) if value != 0)
        lines.append(",".join(map(str, np.flatnonzero(y))) + pairs + "\n")
    return "".join(lines).encode()


def to_npz(X, Y, names):
    matrix, stream = sparse.csr_array(X), io.BytesIO()
    parts = {f"X_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(
        stream, **parts, Y=Y, feature_names=names[: X.shape[1]], label_names=names[X.shape[1] :]
    )
    return stream.getvalue()


WRITERS = {
    "comma.csv": to_csv,
    "semicolon.csv": lambda *table: to_csv(*table, ";"),
    "tab.tsv": lambda *table: to_csv(*table, "\t"),
    "dense.arff": to_arff,
    "sparse.arff": lambda *table: to_arff(*table, is_sparse=True),
    "extreme.svm": to_svmlight,
    "sparse.npz": to_npz,
}
SAMPLES = {
    "tags.csv": (b"Title\n\nx,shade,tags\n1.5,red,\"a, b\"\n,blue,\n2,Red,['a']\n", "tags"),
    "count.csv": (b"sep=;\nx;shade;a;b\n1,5;red;yes;0\n2;;no;1\n;;;\n", -2),
    "nominal.arff": (
        b"@relation 'r: -C -1'\n@attribute x real\n@attribute shade {red,'b c'}\n"
        b"@attribute s string\n@attribute a {1,0}\n@data\n1.5,red,'t',1\n{1 'b c',3 0}\n{0 ?}\n",
        None,
    ),
    "plain.svm": (b"# c\n0,2 1:1.5 3:2\n 2:1\n \n1 1:-1 # d\n", None),
    "extreme.txt": (b"3 4 3\n0,2 0:1.5 3:2\n\n1 1:-1\n", None),
    "packed.csv.gz": (gzip.compress(b"x,a\n1,1\n", mtime=0), -1),
    "whole.npz": (to_npz(np.eye(2), np.eye(2), ["x", "shade", "a", "b"]), None),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", WRITERS)
@given(table=tables())
def test_what_was_written_comes_back(folder, name, table):
    X, Y, names = table
    (folder / name).write_bytes(WRITERS[name](*table))
    data = load(folder / name, None if name.endswith(("svm", "npz")) else -Y.shape[1])
    assert_array_equal(sparse.csr_array(data.X).toarray(), X)
    assert_array_equal(data.Y, Y)
    assert name.endswith("svm") or data.feature_names + data.label_names == names


def damage(data, content):
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        noise = data.draw(NOISE)
        length = data.draw(st.sampled_from([0, 1, len(noise), 8]))
        content = content[:start] + noise + content[start + length :]
    return content


def check_sound_or_refused(path, labels):
    try:
        data = load(path, labels)
    except ValueError as error:
        message = str(error)
    else:
        assert data.X.shape == (len(data.Y), len(data.feature_names))
        assert data.Y.shape[1] == len(set(data.label_names)) > 0
        assert set(np.unique(data.Y)) <= {0, 1}
        again = sparse.csr_array(load_features(path, data.feature_names, data.categories))
        X = sparse.csr_array(data.X)
        X.check_format(full_check=True)
        assert not np.isinf(X.data).any()
        # Rows of empty cells are kept only to be predicted.
        assert_array_equal(
            *(rows[~np.isnan(rows).all(1)] for rows in (again.toarray(), X.toarray()))
        )
        return
    assert message.startswith(f"{path}: ")


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_damaged_files(folder, name, data):
    content, labels = SAMPLES[name]
    (folder / name).write_bytes(damage(data, content))
    check_sound_or_refused(folder / name, labels)


@given(data=st.data())
def test_damaged_arrays_in_a_sound_archive(folder, data):
    source = zipfile.ZipFile(io.BytesIO(SAMPLES["whole.npz"][0]))
    victim = data.draw(st.sampled_from(source.namelist()))
    with zipfile.ZipFile(folder / "inner.npz", "w") as archive:
        for name in source.namelist():
            content = source.read(name)
            if name == victim:
                start = data.draw(st.sampled_from([0, 128]))
                content = content[:start] + damage(data, content[start:])
            archive.writestr(name, content)
    check_sound_or_refused(folder / "inner.npz", None)


@given(data=st.data())
def test_damaged_xml(folder, data):
    content = b'<?xml version="1.0" encoding="utf-8"?><labels><label name="a"/></labels>'
    (folder / "mulan.arff").write_bytes(SAMPLES["nominal.arff"][0])
    (folder / "mulan.xml").write_bytes(damage(data, content))
    check_sound_or_refused(folder / "mulan.arff", None)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_sound_before_the_damage(folder, name):
    content, labels = SAMPLES[name]
    (folder / name).write_bytes(content)
    assert load(folder / name, labels).Y.any()
