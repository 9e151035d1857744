import pytest


@pytest.fixture
def visit(browser):
    """Opens a page offline. It must raise no error, open no dialog and fetch nothing."""
    contexts, faults = [], []

    def open_page(file, view="", **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        page.goto(file.as_uri() + view)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
