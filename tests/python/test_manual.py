"""Runs the Python examples of each page that uses the package, in their order."""

import re

import pytest

from support import ROOT, run_python

EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in sorted(ROOT.glob("docs/users/*.md")) if "import drover" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_their_comments_say(page):
    examples = EXAMPLE.findall(page.read_text())
    assert examples
    for example in examples:
        promised = re.findall(r"print\(.*\)  # (.*)", example)
        printed = run_python(example).splitlines()
        assert [line for line in printed if line in promised] == promised
