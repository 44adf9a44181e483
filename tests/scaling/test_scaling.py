import csv

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from oracle import VARIANT_NAMES
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import train_test_split

import fastorder
from fastorder._cli import main
from fastorder._scaling import prediction, sources, study, tables
from fastorder._scaling.generator import generate_proba
from fastorder._scaling.published import fetch_published, read_published

HEADER = "solver,variant,n_labels,seconds_per_instance\n"


def run(*arguments):
    return CliRunner().invoke(main, ["scaling", *map(str, arguments)], catch_exceptions=False)


def read_rows(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


def test_the_generator_is_seeded_and_noise_adds_conflicts():
    clean, noisy = generate_proba(20, 30), generate_proba(20, 30, 0.3)
    assert np.array_equal(generate_proba(3, 30), clean[:3])
    assert np.allclose(clean.sum(axis=2), 1)
    assert not np.array_equal(generate_proba(3, 30, seed=1), clean[:3])
    clean_loss, noisy_loss = (
        proba.max(axis=2).sum(dtype=float) - fastorder.solve(proba).objective.sum()
        for proba in (clean, noisy)
    )
    assert 0 < 5 * clean_loss < noisy_loss


def test_a_label_subset_keeps_its_pairs_and_their_orientation():
    first, second = np.triu_indices(9, 1)
    tagged = np.column_stack([first, second, first, second])[None].astype(float)
    source, n_labels = sources.from_corpus(tagged, 5, seed=0)
    pairs = source.take(4, slice(1))[0, :, :2]
    chosen = np.unique(pairs)
    assert (n_labels, len(chosen)) == (9, 4)
    assert np.array_equal(pairs, chosen[np.column_stack(np.triu_indices(4, 1))])


def test_tables_on_known_times():
    stages = ["screen", "screen", "simplex", "unproven"]
    timings = [
        study.Timing("auto", "PR-H", k, k**3 * np.array([1.0, 2, 3, 6]), stages) for k in (1, 4, 25)
    ]
    header, first, *_ = tables.summary_rows(timings)
    row = dict(zip(header, first, strict=True))
    assert [row[f"{name}_seconds"] for name in ("mean", "median", "p95", "worst")] == [
        *("3", "2.5", "5.55", "6")
    ]
    assert [row[name] for name in ("share_proven", "screen", "simplex", "highs")] == [0.75, 2, 1, 0]
    # The points lie on the line. Each log mean has a variance of 14 / 27 / 4, with 9 degrees.
    margin = 2.262 * np.sqrt(14 / 27 / 4 / (3 * np.log([1, 4, 25]).var()))
    assert list(tables.exponent_rows(timings))[1] == [
        *("PR-H", "auto", 1, 25, 3.0, round(3 - margin, 2), round(3 + margin, 2), 4)
    ]


def test_the_interval_holds_the_true_exponent_when_large_sizes_have_few_instances():
    rng = np.random.default_rng(0)
    is_covered = []
    for _ in range(300):
        timings = [
            study.Timing("auto", "PR-H", k, k**2 * rng.lognormal(0, 0.7, n), [])
            for k, n in [(10, 300), (30, 300), (100, 40), (300, 4), (1000, 2)]
        ]
        low, high = list(tables.exponent_rows(timings))[1][5:7]
        if low != "":
            is_covered.append(low <= 2 <= high)
    assert len(is_covered) > 250
    assert 0.92 <= np.mean(is_covered) < 1


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ({10: [1, 1], 20: [4, 4], 40: [16, 16]}, "~ K^2.0 (95%: 2.0 to 2.0)"),
        ({10: [1, 1], 20: [4, 4]}, "support no exponent"),
        ({10: [1, 1], 20: [9, 9], 40: [16, 16]}, "support no exponent"),
        ({10: [0.1, 1.9], 20: [0.4, 7.6], 40: [1.6, 30.4]}, "support no exponent"),
    ],
)
def test_an_exponent_is_given_only_if_the_points_support_it(points, words):
    timings = [study.Timing("auto", "PR-H", k, np.array(s, float), []) for k, s in points.items()]
    line, counts = tables.describe_curves(timings)
    assert words in line
    assert "instances: 2 at K = 10, 20" in counts
    figures = list(tables.exponent_rows(timings))[1][4:7]
    assert (figures == ["", "", ""]) == ("no exponent" in words)


def test_a_study_of_the_generator_with_every_solver(tmp_path):
    (tmp_path / "runtime.csv").write_text(HEADER + "highs,PR-H,6,0.01\nglpk,PR-H,6,0.02\n")
    options = ["--sizes", "5,4", "--instances", 2, "--noise", 0.2, "--budget", 1e6]
    result = run("--out", tmp_path, "--published", tmp_path / "runtime.csv", *options)
    assert result.exit_code == 0, result.output
    rows = read_rows(tmp_path / "scaling.csv")
    curves = [(variant, "auto") for variant in VARIANT_NAMES]
    curves += [("PR-H", solver) for solver in study.SOLVERS[1:]]
    assert [(row["variant"], row["solver"], row["n_labels"]) for row in rows] == [
        (*curve, size) for curve in curves for size in "45"
    ]
    assert {row["share_proven"] for row in rows if row["solver"] in ("auto", "milp")} == {"1.0"}
    assert len(read_rows(tmp_path / "instances.csv")) == 2 * len(rows)
    assert imread(tmp_path / "scaling.png").std() > 0
    assert imread(tmp_path / "variants.png").std() > 0
    assert "give --force" in run("--out", tmp_path, *options).stderr


def test_a_corpus_gets_the_papers_sizes_up_to_its_own(tmp_path):
    np.save(tmp_path / "in.npy", generate_proba(3, 16))
    run(tmp_path / "in.npy", "--out", tmp_path, "--solver", "auto", "--variant", "PA-H")
    rows = read_rows(tmp_path / "scaling.csv")
    assert [(row["n_labels"], row["instances"]) for row in rows] == [
        (size, "3") for size in ("6", "10", "14", "16")
    ]


def test_a_competitor_is_dropped_before_it_exceeds_the_budget():
    source = sources.from_generator(1, 0.0, 0)
    curves = [study.Curve("PA-H", solver, source, [3, 200]) for solver in ("milp", "auto")]
    points = study.run_study(curves, 600, 30)
    assert [(point.solver, getattr(point, "reason", None)) for point in points] == [
        *(("auto", None), ("auto", None), ("milp", None)),
        ("milp", "one instance was forecast to exceed its share of the budget"),
    ]


def test_every_point_is_timed_or_named_with_its_reason(tmp_path):
    options = ["--sizes", "4,201", "--instances", 1, "--solver", "auto", "--solver", "milp"]
    result = run("--out", tmp_path, "--variant", "PA-H", "--variant", "PA-S", *options)
    assert "Left out milp at K = 201 (PA-H, PA-S): its limit is 200 labels" in result.stdout
    assert len(read_rows(tmp_path / "scaling.csv")) == 6
    assert [row["variant"] for row in read_rows(tmp_path / "dropped.csv")] == ["PA-H", "PA-S"]


def test_the_prediction_study_goes_past_the_limit_of_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "TRAINING_ROWS", 1000)
    options = ["--sizes", "20,100000", "--instances", 30, "--variant", "PR-H"]
    result = run("--out", tmp_path, "--study", "prediction", *options)
    assert "Left out dense at K = 100000 (PR-H): its limit is 2048 labels" in result.stdout
    rows = read_rows(tmp_path / "prediction.csv")
    assert [(row["path"], row["n_labels"], row["all_proven"]) for row in rows] == [
        ("predict", "20", "True"),
        ("dense", "20", "True"),
        ("predict", "100000", "True"),
    ]
    reduced, dense, largest = (float(row["f1"]) for row in rows)
    assert reduced == pytest.approx(dense, abs=0.02)
    # Guessing among 100,000 labels would score nothing.
    assert min(reduced, largest) > 0
    assert imread(tmp_path / "prediction.png").std() > 0


@pytest.mark.parametrize("subject", ["search", "prediction"])
def test_a_spent_budget_is_named(tmp_path, subject):
    result = run("--out", tmp_path, "--study", subject, "--sizes", "5,9", "--budget", 1e-12)
    assert result.exit_code == 1
    assert "at K = 5, 9 (PR-H, PR-H-2," in result.stdout
    assert "the budget was spent" in result.stdout


@pytest.mark.parametrize("n_labels", [9, 100])
def test_the_generator_can_start_anywhere(n_labels):
    whole = generate_proba(500, n_labels, 0.1)
    for start, stop in (0, 1), (39, 41), (40, 80), (400, 500):
        part = sources.from_generator(500, 0.1, 0).take(n_labels, slice(start, stop))
        assert np.array_equal(part, whole[start:stop])


def test_all_instances_are_timed_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr(study, "_BATCH_INSTANCES", 4)
    asked = []

    def take(n_labels, rows):
        asked.append((rows.start, rows.stop))
        return generate_proba(rows.stop - rows.start, n_labels)

    (timing,) = study.run_study(
        [study.Curve("PR-H", "auto", sources.Source(take, 10), [5])], 1e6, 30
    )
    assert len(timing.seconds) == 10
    assert asked[1:] == [(0, 4), (4, 8), (8, 10)]


def test_a_point_that_the_budget_cuts_short_is_named(tmp_path):
    options = ["--sizes", 100, "--solver", "auto", "--variant", "PR-H", "--instances", 10**7]
    assert "1 points ran out of time" in run("--out", tmp_path, "--budget", 0.2, *options).stdout


def test_a_data_file_is_fitted_and_the_generator_goes_on_past_its_labels(tmp_path, monkeypatch):
    X, Y = make_multilabel_classification(40, 3, n_classes=5, random_state=0)
    file = tmp_path / "toy.csv"
    np.savetxt(file, np.hstack([X, Y]), "%d", ",", header="a,b,c,v,w,x,y,z", comments="")
    options = ["--sizes", "3,5,20", "--variant", "PR-H", "--solver", "auto", "--instances", 15]
    result = run("--data", file, "--labels", -5, "--out", tmp_path, *options)
    assert "There are only 12 instances" in result.stdout
    rows = read_rows(tmp_path / "scaling.csv")
    assert [(row["solver"], row["n_labels"], row["instances"]) for row in rows] == [
        *(("auto", "3", "12"), ("auto", "5", "12"), ("auto, generated", "20", "15"))
    ]
    X_train, X_test, Y_train, _ = train_test_split(X, Y, test_size=0.3, random_state=0)
    model = fastorder.OrderClassifier(random_state=0, n_jobs=1).fit(X_train, Y_train)
    monkeypatch.setattr(sources, "count_rows_that_fit", lambda values: 4)
    source = sources.from_data(fastorder.datasets.load(file, -5), "forest", 9, 0, False)
    assert np.array_equal(source.take(5, slice(2, 9)), model.predict_pair_proba(X_test[2:9]))


def test_the_authors_table_of_times(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTORDER_OFFLINE", "1")
    monkeypatch.setenv("FASTORDER_DATA", str(tmp_path))
    (tmp_path / "published").mkdir()
    (tmp_path / "published" / "runtime_scaling_data.csv").write_text(
        "solver,L,metric,height,encode_s,mean_solve_s\n"
        "glpk,6,Hamming,full,9,0.5\nhighs,10,Subset,h2,9,0.25\n"
    )
    assert fetch_published() == {
        ("PR-H", "preorder4mlc-glpk"): [(6, 0.5)],
        ("PR-S-2", "preorder4mlc-highs"): [(10, 0.25)],
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sizes", "6,x"], "not a valid integer"),
        (["--sizes", "2"], "at least 3 labels"),
        (["--sizes", "5000"], "past the limit"),
        (["--study", "prediction", "--sizes", "2000000"], "past the limit"),
        (["--study", "prediction", "in.npy"], "is for --study search"),
        (["--labels", "3"], "--labels is for --data"),
        (["in.npy", "--data", "a.csv"], "not both"),
        (["--budget", "0"], "--budget must be positive"),
        (["--noise", "nan"], "noise must be"),
        (["in.npy", "--noise", "0.1"], "--noise is for the generator"),
        (["in.npy", "--sizes", "9"], "the corpus has 5 labels"),
        (["--published", "empty.csv"], "empty.csv: there are no rows"),
    ],
)
def test_bad_options_are_named(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", generate_proba(1, 5))
    (tmp_path / "empty.csv").touch()
    result = run(*options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not (tmp_path / "scaling").exists()


@pytest.mark.parametrize(
    "row", ["highs,PR-H,6,0,5", "cplex,PR-H,6,1", "highs,PR-H,6", "glpk,X,6,1"]
)
def test_a_bad_published_row_is_named(tmp_path, row):
    (tmp_path / "runtime.csv").write_text(f"{HEADER}highs,PR-H,6,1\n{row}\n")
    with pytest.raises(ValueError, match=r"(line 3|row 2)"):
        read_published(tmp_path / "runtime.csv")


def test_published_times_as_a_spreadsheet_saves_them(tmp_path):
    text = HEADER.upper().replace(",", "; ") + ";;;\r\nHiGHS;pa-s;6;0.25\r\n"
    (tmp_path / "runtime.csv").write_text(text, encoding="utf-16")
    assert read_published(tmp_path / "runtime.csv") == {("PA-S", "preorder4mlc-highs"): [(6, 0.25)]}
