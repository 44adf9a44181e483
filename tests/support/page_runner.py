"""Runs the programs of the docs' pages, one request a line, and answers with their exit statuses.

Importing the dependencies takes longer than most examples, so this process imports them once and
forks. Each page and each `fastorder` command still has a process of its own, which imports
fastorder afresh and ends as any Python program does. multiprocessing's fork server cannot do this:
its children wait for joblib's idle workers before they end.
"""

import gc
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from types import ModuleType

# Windows cannot fork, and the system's libraries on macOS do not survive it.
FORKS = sys.platform == "linux"
DEPENDENCIES = ("lightgbm", "pandas", "pyarrow", "sklearn.ensemble", "sklearn.model_selection")
NEEDS_NO_SHELL = re.compile(r"""fastorder [\w\s.,:=/'"+-]*""")


def fork_for_each(requests, replies):
    """Returns each request in a child. The parent replies with its status, and never returns."""
    for line in requests:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=replies, flush=True)
    os._exit(0)


def open_pipe():
    reader, writer = os.pipe()
    return os.fdopen(reader), os.fdopen(writer, "w")


def start_commands():
    """A function that runs a `fastorder` command in a copy of this process as it is now."""
    requests, to_child = open_pipe()
    from_child, replies = open_pipe()
    if not os.fork():
        to_child.close()
        command, folder, environment = fork_for_each(requests, replies)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        sys.argv = shlex.split(command)
        runpy.run_path(shutil.which("fastorder"), run_name="__main__")
        sys.exit()
    replies.close()

    def run(command):
        print(json.dumps([command, os.getcwd(), dict(os.environ)]), file=to_child, flush=True)
        return int(from_child.readline())

    return run


def stand_in_for_emotions():
    """Lets `fetch("emotions")` give generated rows of the same shape, if the set is not cached."""
    from sklearn.datasets import make_multilabel_classification

    from fastorder import datasets

    fetch = datasets.fetch

    def fetch_or_generate(name):
        try:
            return fetch(name)
        except ConnectionError:
            if name != "emotions":
                raise
        X, Y = make_multilabel_classification(593, 72, n_classes=6, random_state=0)
        return datasets.Dataset(X, Y, [f"x{i}" for i in range(72)], list("abcdef"))

    datasets.fetch = fetch_or_generate


def run_page(page, script, folder, output):
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(f"{output}/{stream}", os.O_WRONLY | os.O_CREAT), stream)
    run_fastorder = start_commands() if FORKS else None

    def shell(command):
        if run_fastorder and NEEDS_NO_SHELL.fullmatch(command):
            status = run_fastorder(command)
        else:
            status = subprocess.call(command, shell=True)
        if status:
            raise subprocess.CalledProcessError(status, command)

    if 'fetch("emotions")' in script:
        stand_in_for_emotions()
    sys.path[0] = ""
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__shell__ = shell
    exec(compile(script, page, "exec"), vars(program))


def main():
    if sys.argv[1:] == ["once"]:
        run_page(*json.load(sys.stdin))
    elif FORKS:
        for name in DEPENDENCIES:
            import_module(name)
        gc.freeze()  # or each child's collector would visit, and so copy, all of these objects
        run_page(*fork_for_each(sys.stdin, sys.stdout))
    else:
        for line in sys.stdin:
            run = subprocess.run([sys.executable, __file__, "once"], input=line, text=True)
            print(run.returncode, flush=True)


if __name__ == "__main__":
    main()
