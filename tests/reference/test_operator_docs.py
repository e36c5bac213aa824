import pytest

from tools.operator_docs import FOLDER, refreshed

PAGES = sorted(path.name for path in FOLDER.glob("*.md"))


@pytest.mark.parametrize("name", PAGES)
def test_the_page_agrees_with_the_support_table(name):
    page = (FOLDER / name).read_text()
    assert "<!-- end -->" in page
    assert page == refreshed(page), "run `make docs`"
