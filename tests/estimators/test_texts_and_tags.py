"""Texts as X, and lists of tag names as Y."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from learning import small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import fastorder
from fastorder._saving import container
from fastorder._texts import TextRows, Vocabulary, list_terms

WORDS = {"drink": ["tea", "juice"], "food": ["bread", "rice"], "tool": ["saw", "drill"]}
FILLERS = ["the", "a", "some", "my", "old", "new", "with", "and", "near", "buy", "see"]


def make_texts(n, words=WORDS, fillers=FILLERS, space=" "):
    random = np.random.default_rng(0)
    texts, tags = [], []
    for _ in range(n):
        tags.append([name for name in words if random.random() < 0.4])
        parts = [random.choice(words[name]) for name in tags[-1]]
        texts.append(space.join(random.permutation([*parts, *random.choice(fillers, 4)])))
    return texts, tags


TEXTS, TAGS = make_texts(150)
TABLE = MultiLabelBinarizer().fit_transform(TAGS)


def sort_each(rows):
    return [sorted(row) for row in rows]


@pytest.mark.parametrize("learner", ["auto", "linear", "joint-forest", "forest", "lightgbm"])
def test_texts_give_tag_names_also_from_a_file_and_a_pickle(learner, tmp_path):
    params = {"n_estimators": 30} if learner not in ("auto", "linear") else None
    model = small(learner, estimator_params=params, calibrate=True).fit(TEXTS[:120], TAGS[:120])
    found = model.predict_tags(TEXTS[120:])
    assert np.mean([a == b for a, b in zip(sort_each(found), TAGS[120:], strict=True)]) > 0.8
    model.save(tmp_path / "model")
    for twin in (fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.predict_tags(TEXTS[120:]) == found
        assert_array_equal(twin.predict_pair_proba(TEXTS), model.predict_pair_proba(TEXTS))
        assert not hasattr(twin, "n_features_in_")


def test_texts_are_the_features_of_scikit_learns_vectorizer():
    vectorizer = TfidfVectorizer(analyzer=list_terms, sublinear_tf=True).fit(TEXTS)
    vectorizer.idf_ *= [0.5 if " " in term else 1 for term in vectorizer.get_feature_names_out()]
    new = ["tea tea tea, and RICE!", "", "unheard", *TEXTS[:5]]
    vocabulary, weights = Vocabulary.fit(TextRows(TEXTS))
    assert_allclose(weights.toarray(), vectorizer.transform(TEXTS).toarray())
    assert_allclose(vocabulary.transform(new).toarray(), vectorizer.transform(new).toarray())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't STOP!", ["don", "'", "t", "stop", "!"]),
        ("cafe\u0301 café", ["café", "café"]),
        ("我喝茶ok", ["我", "喝", "茶", "ok"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("so😀good", ["so", "😀", "good"]),
    ],
)
def test_words_in_any_script(text, words):
    assert list_terms(text)[: len(words)] == words


def test_terms_are_words_stems_and_pairs():
    assert list_terms("So lovely") == ["so", "lovely", "love-", " so", "so lovely", "lovely "]


def test_a_script_without_spaces_is_learnt():
    words = {"drink": ["绿茶", "果汁"], "food": ["面包", "米饭"]}
    texts, tags = make_texts(120, words, ["我", "今天", "想要", "一些", "很好", "他们"], "")
    model = small("linear").fit(texts[:100], tags[:100])
    assert sort_each(model.predict_tags(texts[100:])) == tags[100:]


@pytest.mark.parametrize(
    "form", [pd.Series, tuple, np.array, pa.array, lambda texts: pd.DataFrame({"body": texts})]
)
def test_any_column_of_strings_is_texts(form):
    expected = small("linear").fit(TEXTS, TAGS).predict_marginals(TEXTS)
    model = small("linear").fit(form(TEXTS), TAGS)
    assert_array_equal(model.predict_marginals(form(TEXTS)), expected)
    assert_array_equal(model.predict_marginals(TEXTS), expected)


@pytest.mark.parametrize(
    "form",
    [pd.Series, pa.array, lambda rows: [*map(set, rows)], lambda rows: pa.array(rows).to_pandas()],
)
def test_any_column_of_lists_is_tags(form):
    model = small("linear").fit(TEXTS, form(TAGS))
    assert model.label_names_in_.tolist() == ["drink", "food", "tool"]
    expected = small("linear").fit(TEXTS, TABLE).predict_marginals(TEXTS)
    assert_array_equal(model.predict_marginals(TEXTS), expected)


def test_a_table_of_words_is_no_list_of_tags():
    words = np.where(TABLE, "TRUE", "false").tolist()
    assert not hasattr(small("linear").fit(TEXTS, words), "label_names_in_")


def test_a_text_beside_other_features(tmp_path):
    frame = pd.DataFrame({"size": np.arange(150.0) % 7, "body": TEXTS})
    tags = [row + ["large"] * (size > 3) for row, size in zip(TAGS, frame["size"], strict=True)]
    small("auto").fit(frame, tags).save(tmp_path / "model")
    model = fastorder.load(tmp_path / "model")
    new = pd.DataFrame({"size": [6.0, 0.0], "body": ["my old tea", "buy some new rice"]})
    assert sort_each(model.predict_tags(new)) == [["drink", "large"], ["food"]]
    with pytest.raises(ValueError, match="only texts, but fit had 1 other"):
        model.predict(["tea"])
    with pytest.raises(ValueError, match="in column 'title', but fit had them in 'body'"):
        model.predict(new.rename(columns={"body": "title"}))
    with pytest.raises(ValueError, match="2 columns of strings"):
        model.fit(frame.assign(title="a"), tags)


def test_missing_and_unknown_texts_count_as_empty():
    model = small("linear").fit(pd.Series([None, "", *TEXTS[2:]]), TAGS)
    marginals = model.predict_marginals(["", None, np.nan, "zzz", "123"])
    assert_allclose(marginals, marginals[[0] * 5])
    assert model.predict_tags([]) == []


@pytest.mark.parametrize("learner", ["auto", "linear", "joint-forest"])
def test_twenty_rows_of_a_single_tag(learner):
    texts = [f"{FILLERS[row % 11]} {['tea', 'saw'][row % 2]} {row}" for row in range(20)]
    model = small(learner, estimator_params=None, rule="f1").fit(texts, [["drink"], []] * 10)
    assert model.predict_tags(["my tea", "my saw"]) == [["drink"], []]


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (["", " "], [["a"], []], "texts are empty"),
        ("one text", [["a"]], "pass a list"),
        (["a b", 3], [["a"], []], "row 1 is a int"),
        (["a", "b"], [["a"], None], "row 1 of Y is None"),
        (["a", "b"], [["a"], "b"], "row 1 of Y is 'b'"),
        (["a", "b", "c"], [["a"], []], "inconsistent numbers"),
    ],
)
def test_bad_input_is_named(X, Y, message):
    with pytest.raises(ValueError, match=message):
        small("linear").fit(X, Y)


def test_a_model_of_texts_refuses_numbers():
    with pytest.raises(ValueError, match="fitted on texts"):
        small("linear").fit(TEXTS, TAGS).predict(np.zeros((2, 3)))


@pytest.mark.parametrize("rule", ["consistent", "paper", "f1", "macro-f1"])
@pytest.mark.parametrize("learner", ["linear", "joint-forest"])
def test_tags_are_those_of_predict_likeliest_first(learner, rule):
    model = small(learner, rule=rule).fit(TEXTS[:40], TAGS[:40])
    names, marginals = model.label_names_in_, model.predict_marginals(TEXTS)
    orders = np.argsort(-marginals, axis=1, kind="stable")
    chosen = zip(orders, model.predict(TEXTS), strict=True)
    expected = [names[order[labels[order] == 1]].tolist() for order, labels in chosen]
    assert model.predict_tags(TEXTS) == expected
    for top in (1, 2, 9):
        assert model.predict_tags(TEXTS, top) == names[orders[:, :top]].tolist()


def test_labels_without_names_are_numbered():
    model = small("linear").fit(TEXTS, TABLE)
    assert model.predict_tags(["the old saw"]) == [["y2"]]
    with pytest.raises(ValueError, match="top == 0"):
        model.predict_tags(TEXTS, 0)


def test_tags_are_scored_by_name():
    model = small("linear").fit(TEXTS, TAGS)
    assert model.score(TEXTS, TAGS) == model.score(TEXTS, TABLE) > 0.9
    assert model.score(["my old tea"] * 2, [["drink"], ["drink", "unheard"]]) == 0.5
    by_tags, by_table = (
        cross_val_score(small(LogisticRegression(), per="label"), TEXTS, labels, cv=KFold(3))
        for labels in (TAGS, TABLE)
    )
    assert_array_equal(by_tags, by_table)


def test_audit_finds_a_wrong_tag_among_texts():
    tags = [list(row) for row in TAGS]
    row = next(row for row, given in enumerate(tags) if "tool" not in given)
    tags[row].append("tool")
    chances = fastorder.audit(TEXTS, tags, "linear", random_state=0)
    assert np.unravel_index(chances.argmax(), chances.shape) == (row, 2)


@pytest.mark.parametrize("name", ["terms", "idf"])
def test_a_damaged_vocabulary_is_refused(name, tmp_path):
    small("linear").fit(TEXTS, TAGS).save(path := tmp_path / "model")
    header, arrays = container.read(path)
    array = arrays[key := f"vocabulary/{name}"]
    for wrong in (array[: len(array) // 2], array[None], np.full_like(array, -1)):
        container.write(path, header, arrays | {key: wrong})
        with pytest.raises(ValueError, match="cannot load"):
            fastorder.load(path)


def test_tags_without_a_name_and_rows_without_any_tag_are_refused():
    split = ["|".join(row).split("|") for row in TAGS]
    with pytest.raises(ValueError, match="has a tag without a name"):
        small("linear").fit(TEXTS, split)
    with pytest.raises(ValueError, match="no row of Y has a tag"):
        small("linear").fit(TEXTS, [[] for _ in TEXTS])


@pytest.mark.parametrize("X", [pa.table({"body": TEXTS}), np.array(TEXTS)[:, None]])
def test_texts_in_another_kind_of_table_get_advice(X):
    with pytest.raises(ValueError, match="a column of strings, or in a pandas DataFrame"):
        small("linear").fit(X, TAGS)
