"""The system's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import program

PHONE = {"width": 390, "height": 800}

_PATIENCE_MS = 120_000
_HASTE = "{ const wait = setTimeout; setTimeout = (then, ms) => wait(then, ms / 5); }"  # Pages refresh sooner.

expect.set_options(timeout=_PATIENCE_MS)


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"]) as browser,
    ):
        yield browser


@contextmanager
def profiles(browser, url):
    """Yields a function that opens a page in a new profile.

    No page may run users' text, have a script fail, break the content security policy, or ask another host for
    anything. A page may ask a question only if `page.expected_questions` has some of its words, and is told yes.
    """
    faults = []

    def answer(dialog):
        expected = dialog.page.expected_questions
        if not (expected and expected.pop(0) in dialog.message):
            faults.append(dialog.message)
        dialog.accept()

    def new_page(*, hasty=False, **options):
        context = browser.new_context(base_url=url, **options)
        context.set_default_timeout(_PATIENCE_MS)
        if hasty:
            context.add_init_script(_HASTE)
        context.on("page", lambda page: setattr(page, "expected_questions", []))
        context.on("dialog", answer)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        context.on("response", lambda got: "/static/" in got.url and not got.ok and faults.append(got.url))
        return context.new_page()

    yield new_page
    for context in browser.contexts:
        context.close()
    assert faults == []


def sign_in(page, token):
    page.get_by_label("Your team's token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/sign-in" not in url)


def code_of(page):
    """The text of the file that the editor shows."""
    page.locator(".ace_line").first.wait_for()
    return page.evaluate("ace.edit('code').getValue()")


def write_code(page, text):
    page.locator(".ace_scroller").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
