"""The README and every page under docs/ run as they are written, and their links and options exist.

Each page gets a folder with the examples. Its `sh` and `console` blocks run there in one shell, and then its `python`
blocks as one program. In `sh` every command must succeed. In `console` the lines after `$ ` are commands and the others
their output, in which `...` stands for anything.
"""

import doctest
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import planward
import pytest
from support import ROOT, example

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))]

# The only commands that are passed over, each with what covers it.
NOT_RUN = {
    r"(cargo|pip) |\./test\.sh": "they build, install or test the project, as test.sh does",
    r"python benchmarks/": "test_benchmarks.py runs it at a small size",
    r"planward serve\b|curl ": "they need a fixed port; the server has tests of its own",
}
END = "--- the end of a block ---"


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)[^\n]*\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)
    return [(language, text) for language, text in found if language in languages]


def steps(page):
    """The shell's part of a page, as pairs of a script and the output that it must have, if that is shown."""
    for language, text in blocks(page, "sh", "bash", "shell", "console"):
        if language != "console":
            yield re.sub(rf"^({'|'.join(NOT_RUN)})(.*\\\n)*.*", ":", text, flags=re.M), None
            continue
        for part in re.split(r"^\$ ", text, flags=re.M)[1:]:
            command, output = re.fullmatch(r"((?:[^\n]*\\\n)*[^\n]*)\n(.*)", part, re.S).groups()
            yield f"{{ {command}\n}} || :", output


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page)) or blocks(page, "python")])
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    # A synopsis runs too: these are the files that it names.
    for name, file in zip(["DOMAIN", "PROBLEM"], example("delivery"), strict=True):
        shutil.copy(file, name)
    shutil.copytree("examples/starter", "tasks")
    Path("PLAN").write_text(str(planward.solve("DOMAIN", "PROBLEM", threads=1).plan))

    script = "".join(f"{commands}\necho {END}\n" for commands, _ in steps(page))
    shell = ["bash", "-e", "-o", "pipefail", "-c", f"exec 2>&1\n{script}"]
    ended = subprocess.run(shell, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stdout[-3000:]
    for (commands, shown), output in zip(steps(page), ended.stdout.split(f"{END}\n")[:-1], strict=True):
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert shown is None or doctest.OutputChecker().check_output(shown, output, flags), f"{commands}\n{output}"
    exec("\n".join(text for _, text in blocks(page, "python")), {})


@functools.cache
def help_of(subcommand):
    command = [sys.executable, "-m", "planward", "help", subcommand]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("page", PAGES)
def test_the_links_and_options_in_the_text_exist(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    assert not any(re.search(r"^(\$ )?planward ", block, re.M) for _, block in blocks(page, "", "text"))
    text = re.sub(r"^```.*?^```", "", text, flags=re.S | re.M)
    for subcommand, rest in re.findall(r"`planward (?!help)([a-z][\w-]*)([^`]*)`", text):
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", help_of(subcommand))), rest
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", text):
        target = (ROOT / page).parent / (file or Path(page).name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings], file
