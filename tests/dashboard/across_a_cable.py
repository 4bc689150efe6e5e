"""A browser in this network namespace, which must be new, and a dashboard in another, joined by a virtual cable."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import expect, sync_playwright

os.environ["PATH"] += ":/usr/sbin"
expect.set_options(timeout=40_000)
SERVE = f"""echo; read cable; ip address add 10.0.0.2/24 dev far; ip link set far up
exec {sys.executable} -P -m swarmsweep dashboard --host 10.0.0.2 --allow-host lab.test --db "$0" """


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def browse(page, link):
    assert page.goto(link.replace("10.0.0.2", "other.test")).status == 403
    page.goto(link.replace("10.0.0.2", "lab.test"))
    page.get_by_role("link", name="sweep").click()
    expect(page.locator("#selection table")).to_contain_text("6 of 6")

    ip("link set near down")
    page.get_by_label("v_max from").fill("0.1")
    page.keyboard.press("Enter")
    expect(page.locator("#offline")).to_contain_text("does not answer")
    expect(page.locator("#brushed")).to_have_class("stale")
    ip("link set near up")
    expect(page.locator("#selection table")).to_contain_text("4 of 6")
    expect(page.locator("#offline")).to_be_hidden()
    print("refused, shown, cut, recovered")


pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
with subprocess.Popen(["unshare", "--net", "sh", "-c", SERVE, sys.argv[1]], **pipes) as server:
    try:
        server.stdout.readline()
        ip("link set lo up")
        ip(f"link add near up type veth peer name far netns {server.pid}")
        ip("address add 10.0.0.1/24 dev near")
        print(file=server.stdin, flush=True)
        with sync_playwright() as playwright:
            program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
            options = ["--host-resolver-rules=MAP *.test 10.0.0.2", "--no-proxy-server"]
            browser = playwright.chromium.launch(executable_path=program, args=options)
            browse(browser.new_page(), server.stdout.readline().split()[-1])
    finally:
        server.terminate()
