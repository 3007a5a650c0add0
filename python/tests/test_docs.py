"""The manual's Python runs as it is written."""

import re

import pytest
from support import ROOT


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/preferences.md",
        "docs/explanations.md",
        "docs/language-models.md",
        "docs/many-tasks.md",
    ],
)
def test_the_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
