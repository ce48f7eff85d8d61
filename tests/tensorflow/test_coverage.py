"""Runs last: conftest.py sees to that."""

import re
from pathlib import Path

import pytest

from harness import COMPARED_OPS

FOLDER = Path(__file__).parent
# A test of the C++ table keeps this page equal to it.
LIST = FOLDER.parent.parent / "docs" / "tensorflow-ops.md"


def test_every_op_has_been_compared_with_tensorflow(request):
    files = {item.path for item in request.session.items}
    if files != set(FOLDER.glob("test_*.py")) or request.config.option.keyword:
        pytest.skip("needs all the other tests to have run")
    listed = set(re.findall(r"`(\w+)`", LIST.read_text()))
    assert len(listed) >= 300
    assert sorted(listed - COMPARED_OPS) == []
