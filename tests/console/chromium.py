"""Real Chromium, pointed at one agent."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.system.rig import PATIENCE_S

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

expect.set_options(timeout=1000 * PATIENCE_S)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextlib.contextmanager
def console(browser, agent):
    """A page that fails the test on any script error or breach of its content security policy."""
    problems = []
    with browser.new_context(base_url=str(agent.http.base_url)) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message))
        yield page
    assert problems == []
