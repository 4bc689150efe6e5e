"""Starting a dashboard, and asking it."""

import re
import urllib.error
import urllib.request

from harness import wait_for
from playwright.sync_api import expect

expect.set_options(timeout=20_000)

TOKEN = "a-long-enough-token"
SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


def serve(user, token=TOKEN):
    user.set(dashboard_token=token)
    process = user.start("dashboard", "--port", 0)
    return wait_for(lambda: re.search(r"http://\S+", process.log.read_text()))[0]


def fetch(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=SIGNED_IN | headers)) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def download(page, link):
    with page.expect_download() as started:
        link.click()
    return started.value.path()
