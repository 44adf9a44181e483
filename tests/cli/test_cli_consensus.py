"""`fastorder consensus` on votes as people have them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fail, invoke, pipe, read_table, run

NAMES = "# NUMBER ALTERNATIVES: 3\n" + "".join(
    f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate(["a", "b: c", "d"], 1)
)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merge_file(name, options=""):
    return " ".join(map(":".join, read_table(f"consensus {name} {options}", "proven optimal")[1:]))


def merge(text, options="", name="votes.csv"):
    Path(name).write_text(text, "utf-8")
    return merge_file(name, options)


def refuse(text, options="", name="votes.csv"):
    Path(name).write_text(text, "utf-8")
    return fail(f"consensus {name} {options}")


class TestRanks:
    def test_a_spreadsheet(self):
        text = "Poll\n\nvoter;soup;=pie;crème\nAnn;3;1,5;1,5\nBo;2;1;1\nCy;1;;2\n"
        options = "--drop voter --unranked unknown"
        assert merge(text, options) == "'=pie:1 crème:1 soup:2"
        Path("old.csv").write_text(text, "cp1252")
        assert merge_file("old.csv", f"{options} --encoding cp1252") == "'=pie:1 crème:1 soup:2"

    @pytest.mark.parametrize(
        ("text", "options", "expected"),
        [
            ("n,a,b,c\n2,1,2,3\n3,,1,\n", "--weights n --unranked unknown", "a:1 b:2 c:3"),
            ("n,a,b,c\n2,1,2,3\n3,,1,\n", "--weights n --unranked last", "b:1 a:2 c:3"),
            ("a,b\n1,1\n1,1\n2,1\n", "", "a:1 b:1"),
            ("a,b\n1,1\n1,1\n2,1\n", "--no-ties", "b:1 a:2"),
            ("a,b,c\n12.5,11,30\n14,13,15\n", "", "b:1 a:2 c:3"),
            ("who,a,b\nx,,\ny,,\nz,2,1\n", "--drop who --unranked last", "b:1 a:2"),
            ("a,b,c\n-3,,2\n", "--higher-is-better --unranked last", "c:1 a:2 b:3"),
            ("m,x,y,z\np,90,.8,.1\nq,95,.9,.2\n", "--items m --higher-is-better", "q:1 p:2"),
            ("id,a,b,note\n7,2,1,fine\n", "--labels a,b", "b:1 a:2"),
            ("id,a,b,n\n7,2,1,1\n8,1,2,3\n", "--labels -2 --weights n", "a:1 b:2"),
            ("m,size,x\np,1,2\nq,9,1\n", "--items m --labels x", "q:1 p:2"),
            (",a,b\n0,2,1\n1,2,1\n", "", "b:1 a:2"),
            ("a,b,c\n2,5,3\n", "--higher-is-better", "b:1 c:2 a:3"),
            ("a,b,c\n1,20,2\n", "--labels 3 --higher-is-better", "b:1 c:2 a:3"),
            ("2,1\n2,1\n", "--columns a,b", "b:1 a:2"),
        ],
    )
    def test_options(self, text, options, expected):
        assert merge(text, options) == expected

    def test_arrays_of_ranks(self):
        assert merge('{"r": [2, 1]}\n', "--labels r", "votes.jsonl") == "r[1]:1 r[0]:2"
        np.save("votes.npy", [[2, 1], [2, 1]])
        assert merge_file("votes.npy") == "y1:1 y0:2"

    def test_a_row_for_each_item_from_a_pipe(self):
        Path("votes.csv").write_text("dish,Ann,Bo,Cy\n007,2,2,1\npie,1,1,2\n")
        with pipe("votes.csv") as source:
            output = run(f"consensus {source} --items dish -o out.jsonl")
        assert "voters: 3, items: 2, mean tau_x: 0.3333, proven optimal" in output
        lines = Path("out.jsonl").read_text().splitlines()
        assert lines == ['{"item": "pie", "rank": 1}', '{"item": "007", "rank": 2}']

    @pytest.mark.parametrize(
        ("text", "options", "message"),
        [
            ("a,b,c\n1,2,0\n1,2,3\n", "", '0 counts as the best rank, but may mean "not ranked"'),
            ("n,a,b,c\n99,1,2,\n1,2,3,1\n", "--weights n --unranked unknown", "leading item 'c'"),
        ],
    )
    def test_warnings(self, text, options, message):
        Path("votes.csv").write_text(text)
        assert message in invoke(f"consensus votes.csv {options}").stderr

    @pytest.mark.parametrize(
        ("text", "options", "message"),
        [
            ("id,a,b\n101,1,2\n102,1,2\n", "", "only 'id' has numbers above 3"),
            ("id,a,b\n101,5,2\n", "--higher-is-better", "only 'id' has numbers above 10"),
            ("m,size,x,y\np,70,1,1\nq,7,2,2\n", "--items m", "only 'size' has numbers above 2"),
            ("a,b\n1,\n", "", "(--unranked last) if voters put"),
            ("dish,Ann\npie,1\n", "", "or give --items"),
            ("a,b\n1,2\n1st,2\n", "", "line 3, column 'a': '1st' is not a rank: write a number"),
            ("a,b\n1,2\n1,--\n", "", "'--' is not a rank: if the item is not ranked, leave"),
            ("a,b\n1,2\nyes,no\n", "", "'yes' is not a rank; write a number, or leave"),
            ("one,two\npie,soup\nsoup,pie\n", "", "'pie' is not a rank; if each row names items"),
            ("Q1,Q2\nPie,Soup\n{1},{2}\n1,2\n2,1\n", "", "the header may have several rows"),
            ("Id,Order,,Town\n,pie,soup,Open\n7,1,2,Ely\n", "", "header may have several rows"),
            ('n,a,b\n"1,200",1,2\n7,2,1\n', "--weights n", "or a thousands separator"),
            ("n;a;b\n1.200;1,5;1,5\n7;2;1\n", "--weights n", "mix points and commas"),
            ("n,a,b\n1,1,2\n,2,1\n", "--weights n", "line 3, column 'n': a weight must be"),
            ("m,x,y\np,1,2\nq,2,4\nr,4,1\nall,7,7\n", "--items m", "sums of the rows"),
            ("n\n1\n", "--weights n", "no column is left"),
            ("a,b\n1,2\n", "--drop c", "there is no column 'c'"),
            ("v,d,r\nAnn,pie,1\nBo,pie,2\n", "--items d", "pivot the table"),
            ("d,Ann\npie,1\n,2\n", "--items d", "line 3, column 'd': the item has no name"),
            ("d,Ann\npie,1\n", "--items d --weights Ann", "cannot go with --items"),
            ("a,b\n1,2\n", "-o votes.csv --force", "is an input of this command"),
        ],
    )
    def test_faults(self, text, options, message):
        assert message in refuse(text, options)


class TestLists:
    @pytest.mark.parametrize(
        ("text", "options", "expected"),
        [
            ("one,two,three\npie,soup,007\nsoup,pie,\npie\n", "", "pie:1 soup:2 007:3"),
            ("1,2\npie,soup\npie,\n,soup\n", "", "pie:1 soup:2"),
            ("one,two,n\npie,soup,1\nsoup,pie,2\n", "--weights n", "soup:1 pie:2"),
            ("one,two\na,b\na,\nb,\nb,\nb,\n", "", "b:1 a:2"),
            ("one,two\na,b\na,\nb,\nb,\nb,\n", "--unranked unknown", "a:1 b:2"),
            ("one,two\na,d\nb,d\nc,d\n", "--labels 2", "d:1 a:2 b:2 c:2"),
            ("pie,soup\npie,soup\n", "--columns one,two", "pie:1 soup:2"),
        ],
    )
    def test_a_column_for_each_place(self, text, options, expected):
        assert merge(text, f"--lists {options}") == expected

    def test_one_column_of_lists(self):
        text = '{"top": [30, 5]}\n{"top": [30, 7, 5]}\n{"top": []}\n{"top": null}\n{"top": [5]}\n'
        assert merge(text, "--lists", "votes.jsonl") == "30:1 5:2 7:3"
        assert "holds lists. If each names items, best first, give --lists" in fail(
            "consensus votes.jsonl"
        )
        frame = pd.DataFrame({"who": [1, 2], "top": [["NA", "EU"], ["NA"]]})
        frame.to_parquet("votes.parquet")
        assert merge_file("votes.parquet", "--lists --labels top") == "NA:1 EU:2"

    def test_other_spellings_and_marks_for_gaps_are_reported(self):
        Path("votes.csv").write_text("one,two\npie,-\npie,soup\nPie,NA\n")
        result = invoke("consensus votes.csv --lists")
        assert result.stdout.split() == ["item,rank", "pie,1", "soup,2"]
        assert "read '-', 'NA' as an empty place" in result.stderr
        assert "read 'Pie' as 'pie'" in result.stderr

    @pytest.mark.parametrize(
        ("text", "options", "message"),
        [
            ("one,two\na,b\nb,b\n", "", "line 3, column 'two': the row names 'b' twice"),
            ('{"top": ["a", "b", "a"]}\n', "", "the row names 'a' twice"),
            ("one,two\nEU,SA\nNA,EU\n", "", "line 3, column 'one': 'NA' may be an item"),
            ("a,b\nb,a\n", "", "the header holds the item 'a'"),
            ("who,one,two\nx,a,b\ny,b,a\nz,a,b\n", "", "If it names the voters, drop it"),
            ("order\na/b\nb/a\n", "", "needs a column for each place"),
            ('{"top": [], "who": 1}\n', "", "only one column of lists"),
            ('{"top": []}\n', "", "no row names an item"),
            (f'{{"top": {list(range(2049))}}}\n', "", "past the limit of 2048"),
            ("one,two\na,b\n", "--higher-is-better", "cannot go with --lists"),
            ("one,two\na,b\n", "--items one", "cannot go with --items"),
        ],
        ids=lambda text: text[:30],
    )
    def test_faults(self, text, options, message):
        assert message in refuse(text, f"--lists {options}", "votes.txt")


class TestPrefLib:
    @pytest.mark.parametrize(
        ("suffix", "text", "options", "expected"),
        [
            ("soc", NAMES + "2: 1,2,3\n3: 3, 2, 1\n", "", "d:1 b: c:2 a:3"),
            ("toc", NAMES + "2: 3,{1, 2}\n", "", "d:1 a:2 b: c:2"),
            ("soi", NAMES + "2: 1,2,3\n3: 2\n", "--unranked last", "b: c:1 a:2 d:3"),
            ("TOI", NAMES + "2: {1,3}\n1: 2,3\n", "--unranked unknown", "b: c:1 a:2 d:2"),
            ("soc", "# NUMBER ALTERNATIVES: 2\r\n1: 2,1\r\n", "", "2:1 1:2"),
            (
                "soc",
                "# ALTERNATIVE NAME 0: x\n# ALTERNATIVE NAME 1: x\n1: 1,0",
                "",
                "x (1):1 x (0):2",
            ),
        ],
    )
    def test_the_four_kinds(self, suffix, text, options, expected):
        assert merge(text, options, f"votes.{suffix}") == expected

    def test_a_packed_file_and_its_voters(self):
        Path("votes.soc.gz").write_bytes(gzip.compress(f"{NAMES}5: 1,2,3\n2: 2,1,3\n".encode()))
        run("consensus votes.soc.gz", note="voters: 7, items: 3")

    @pytest.mark.parametrize(
        ("text", "options", "message"),
        [
            (NAMES + "1: 1,2\n", "", "--unranked last"),
            (NAMES + "1: 1,{2,3\n", "", "votes.soi: line 5: '1: 1,{2,3' is not a count and an"),
            (NAMES + "1: 1,4\n", "", "line 5: there is no alternative 4"),
            (NAMES + "1: 1,{2,1}\n", "", "line 5: the order has alternative 1 twice"),
            (NAMES + "# NUMBER VOTERS: 3\n2: 1,2,3\n", "", "may be cut short"),
            (NAMES + "# ALTERNATIVE NAME 4: e\n", "", "states 3 alternatives, but names 4"),
            (NAMES, "", "there are no votes"),
            ("2\n1,a\n2,b\n1,1,1\n1,1,2\n", "", "PrefLib's present format"),
            ("# NUMBER ALTERNATIVES: 999999999999\n1: 1\n", "", "past the limit of 2048"),
            (NAMES + "1: 1,2,3\n", "--lists", "--lists is for tables"),
        ],
    )
    def test_faults(self, text, options, message):
        assert message in refuse(text, options, "votes.soi")
