"""Runs the examples in the README, the docs and the docstrings, and follows the docs' links."""

import doctest
import json
import os
import pkgutil
import re
import subprocess
import sys
import sysconfig
from functools import cache
from importlib import import_module
from itertools import chain, count, pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import fastorder

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(fastorder.__path__, "fastorder.")]
# These classes give the package as their module, so the finder skips them where they are defined.
EXPORTED = [getattr(fastorder, name) for name in fastorder.__all__]
DOCTESTS = [
    test
    for found in (
        *(
            doctest.DocTestFinder().find(import_module(name))
            for name in ["fastorder", *MODULES]
            if not name.endswith("__main__")
        ),
        *(
            doctest.DocTestFinder().find(member, module=False, globs={member.__name__: member})
            for member in EXPORTED
            if member.__module__ == "fastorder"
        ),
    )
    for test in found
    if test.examples
]


def name_page(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


each_page = pytest.mark.parametrize("page", PAGES, ids=name_page)


@cache
def parse(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def find_fences(page):
    """The language, the line offset and the text of each code block."""
    for token in parse(page):
        if token.type == "fence":
            yield token.info.partition(" ")[0], token.map[0] + 1, token.content


def extract_script(page):
    """The examples of a page as one Python program, each on the line that it has in the page."""
    lines = {}
    for language, offset, text in find_fences(page):
        if language == "python":
            lines.update(enumerate(text.split("\n"), offset))
        elif language == "console":
            # A command goes on while its lines end in a backslash; other lines show its output.
            for match in re.finditer(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE):
                command = match[1].replace("\\\n", "")
                line = offset + text.count("\n", 0, match.start())
                lines[line] = f"__shell__({command!r})"
    return "\n".join(lines.get(line, "") for line in range(max(lines, default=-1) + 1))


@pytest.fixture(scope="module")
def run_page(tmp_path_factory):
    """Runs a page in a folder, as a user who has activated this environment and has no shared data.

    A process of its own keeps what one page installs or configures away from the others.
    """
    folders = [sysconfig.get_path("scripts"), str(Path(sys.executable).parent)]
    environment = {name: value for name, value in os.environ.items() if name != "FASTORDER_SHARED"}
    environment |= {
        "PATH": os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)]),
        "FASTORDER_OFFLINE": "1",
        "MPLBACKEND": "agg",
        "PYTHONUTF8": "1",
    }

    def run(page, folder):
        output = tmp_path_factory.mktemp("output")
        request = [str(page), extract_script(page), str(folder), str(output)]
        print(json.dumps(request), file=runner.stdin, flush=True)
        status = int(runner.stdout.readline())
        streams = ((output / stream).read_text(encoding="utf-8") for stream in "12")
        return subprocess.CompletedProcess(page, status, *streams)

    with subprocess.Popen(
        [sys.executable, ROOT / "tests" / "support" / "page_runner.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
    ) as runner:
        yield run


def find_anchors(page):
    """The anchors that GitHub gives the headings."""
    anchors = set()
    for opening, inline in pairwise(parse(page)):
        if opening.type == "heading_open":
            title = "".join(child.content for child in inline.children)
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            names = chain([slug], (f"{slug}-{repeat}" for repeat in count(1)))
            anchors.add(next(name for name in names if name not in anchors))
    return anchors


def find_broken_links(page):
    for child in chain.from_iterable(token.children or () for token in parse(page)):
        address = child.attrGet("href") or child.attrGet("src") or ""
        parts = urlsplit(address)
        if parts.scheme or parts.netloc:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        anchor = unquote(parts.fragment) if target.suffix == ".md" else ""
        if not target.exists() or (anchor and anchor not in find_anchors(target)):
            yield address


@pytest.mark.parametrize("page", [*filter(extract_script, PAGES)], ids=name_page)
def test_examples_run(page, tmp_path, run_page):
    run = run_page(page, tmp_path)
    if run.returncode and "downloads are turned off" in run.stderr:
        pytest.skip("needs a data set that is not in the cache; see `fastorder fetch`")
    assert run.returncode == 0, run.stdout + run.stderr


@each_page
def test_no_example_escapes_under_another_name(page):
    synonyms = {"py", "python3", "pycon", "ipython", "bash", "shell", "shell-session"}
    assert not synonyms & {language for language, _, _ in find_fences(page)}


@each_page
def test_links_resolve(page):
    assert list(find_broken_links(page)) == []


@pytest.mark.parametrize("test", DOCTESTS, ids=lambda test: test.name)
def test_docstring_examples(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = []
    runner = doctest.DocTestRunner(False, False, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test, out=report.append).failed == 0, "".join(report)


def test_docstring_examples_are_found():
    assert {"Orders.from_labels", "OrderClassifier"} <= {test.name for test in DOCTESTS}


def test_a_failing_example_is_caught_at_its_line(tmp_path, run_page):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nword = 'shared'\n```\n"
        "```sh\nexit 1\n```\n"
        "```console\n$ fastorder \\\n  --help > help.txt\nits output\n```\n"
        "- In a list:\n  ```python\n  print(word, open('help.txt').read(5))\n  ```\n"
        "```console\n$ exit 3\n```\n"
    )
    run = run_page(page, tmp_path)
    assert (run.returncode, run.stdout) == (1, "shared Usage\n")
    assert 'page.md", line 17' in run.stderr


def test_a_failing_command_is_caught(tmp_path, run_page):
    page = tmp_path / "page.md"
    page.write_text("```console\n$ fastorder --version\n$ fastorder solve 'no such.npy'\n```\n")
    run = run_page(page, tmp_path)
    assert run.returncode == 1
    assert fastorder.__version__ in run.stdout
    assert "no such.npy" in run.stderr.partition("Traceback")[0]
    assert 'page.md", line 3' in run.stderr


def test_a_page_changes_neither_its_commands_nor_the_next_page(tmp_path, run_page):
    first, second = tmp_path / "first.md", tmp_path / "second.md"
    first.write_text(
        "```python\nimport fastorder, pandas\nfastorder.__version__ = pandas.mark = 'x'\n```\n"
        "```console\n$ fastorder --version\n```\n"
    )
    second.write_text("```python\nimport pandas\nprint(hasattr(pandas, 'mark'))\n```\n")
    assert fastorder.__version__ in run_page(first, tmp_path).stdout
    assert run_page(second, tmp_path).stdout == "False\n"


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `solve` call, again\n# B\n# B\n"
        "[a](page.md#the-solve-call-again) [b](#b-1) [c](https://example.org/x) `[d](code.md)`\n\n"
        "| [e](gone.md) | ![f](gone.png) |\n|-|-|\n| [g](#b-2) | [h](.) |\n"
    )
    assert list(find_broken_links(page)) == ["gone.md", "gone.png", "#b-2"]
