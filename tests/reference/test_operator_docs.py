import pytest

from tools.operator_docs import PAGES, refreshed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_page_agrees_with_the_support_table(path):
    page = path.read_text()
    assert "<!-- end -->" in page
    assert page == refreshed(page), "run `make docs`"
