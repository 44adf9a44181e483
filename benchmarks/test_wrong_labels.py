"""How well `audit` finds wrong labels, beside cleanlab: figures of docs/robust.md."""

import numpy as np
import pytest
from learner_trials import TEN
from robustness import find_out_of_bag, split, swap_tags
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score

import fastorder
from fastorder._estimators.inputs import check_labels
from fastorder._features import check_features
from fastorder._plan import make_plan

pytestmark = pytest.mark.long


def audit(X, Y, *arguments, **options):
    return fastorder.audit(X, Y, *arguments, n_jobs=1, random_state=0, **options)


def compare(chances, marginals, given, truth):
    """Our average precision, cleanlab's, and the sum of our chances over the number of errors."""
    rank = pytest.importorskip("cleanlab.multilabel_classification.rank")
    tags = [np.flatnonzero(row).tolist() for row in given]
    qualities = rank.get_label_quality_scores_per_class(tags, marginals)
    is_wrong = (given != truth).ravel()
    return {
        "precision": average_precision_score(is_wrong, chances.ravel()),
        "cleanlab": average_precision_score(is_wrong, -qualities.ravel()),
        "sum_over_errors": chances.sum() / is_wrong.sum(),
    }


@pytest.mark.parametrize(
    ("noise", "setting"),
    [(0.1, None), ((0, 0.3), None), ("swapped", None), (0.1, "auto"), ((0, 0.3), (0, "auto"))],
    ids=str,
)
def test_ten_sets(noise, setting, real_data, benchmark, report):
    def work(name):
        X, Y, _, _ = split(real_data, name, noise)
        truth = split(real_data, name)[1]
        return compare(audit(X, Y, noise=setting), find_out_of_bag(X, Y)[1], Y, truth)

    found = benchmark.pedantic(lambda: [work(name) for name in TEN])
    means = {key: np.mean([figures[key] for figures in found]) for key in found[0]}
    sums = [figures["sum_over_errors"] for figures in found]
    report(f"audit of {noise}, noise={setting}", **means, least=min(sums), most=max(sums))


def test_labels_as_published(real_data, benchmark, report):
    def work(name):
        X, Y, _, _ = split(real_data, name)
        chances = audit(X, Y)
        return chances.mean(), chances.sum() / Y.sum(), (chances > 0.5).mean()

    mean, per_tag, listed = benchmark.pedantic(lambda: np.mean([work(name) for name in TEN], 0))
    report("audit without added errors", mean_chance=mean, per_tag=per_tag, above_half=listed)


def test_texts_with_swapped_tags(real_data, benchmark, report):
    data = real_data("goemotions-train")
    X = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(data.texts[:15_000])
    truth = data.Y[:15_000]
    given = swap_tags(truth, np.random.RandomState(0))
    chances = benchmark.pedantic(audit, [X, given, "linear"])
    labels = check_labels(given)
    plan = make_plan("linear", labels, "labels", n_jobs=1, random_state=0)
    _, marginals = plan.fit_held_out(check_features(None, X, plan.learner.dtype, True), labels)
    report("GoEmotions, swapped", **compare(chances, marginals, given, truth))


def test_ecgs_read_by_students(real_data, benchmark, report):
    students, truth = real_data("ecg-students"), real_data("ecg").Y
    chances = benchmark.pedantic(audit, [students.X, students.Y, "precomputed"])
    report("students' ECGs", **compare(chances, students.X, students.Y, truth))
