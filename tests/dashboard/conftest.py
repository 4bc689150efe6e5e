import pytest
from dashboards import SIGNED_IN


@pytest.fixture
def page(page):
    page.set_extra_http_headers(SIGNED_IN)
    return page
