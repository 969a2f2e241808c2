import pytest
from playwright.sync_api import expect

from browsing import PHONE, ZONE, Proxy, Room, chromium
from daemons import PATIENCE_S
from network.conftest import broker, subscriber  # noqa: F401


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop, so it must end before other tests run."""
    expect.set_options(timeout=PATIENCE_S * 1000)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A phone's tab. Its scripts must not fail, nor load anything from elsewhere."""
    faults, fetched = [], []
    phone = {"viewport": PHONE, "has_touch": True, "locale": "en-GB", "timezone_id": str(ZONE)}
    with browser.new_context(**phone, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda request: fetched.append(request.url))
        yield context.new_page()
    assert not faults
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in fetched)


@pytest.fixture
def room(tmp_path):
    return Room(tmp_path)


@pytest.fixture
def proxy(room):
    with Proxy(room.port) as between:
        yield between
