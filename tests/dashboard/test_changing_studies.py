"""Pages whose study grows or fails, whose requests fail, or whose names are awkward."""

import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from dashboards import download, fetch, serve
from harness import brush, family, signal_all, study
from playwright.sync_api import expect

LONG = "a_very_long_name_for_a_variant_of_the_swarm_"


def with_sizes(sizes, datasets='["iris"]'):
    return study(datasets=datasets, iterations=5, more=f"[grid]\nswarm_size = {sizes}")


def listed(page, column=2):
    return sorted(map(int, page.locator(f"#parallel td:nth-child({column})").all_inner_texts()))


def test_a_page_keeps_to_one_state_of_a_growing_study_and_its_brush_to_values(page, user):
    user.ok("run", user.write(with_sizes([10, 20, 30])))
    page.goto(f"{serve(user)}explore")
    expect(page.locator("#selection table")).to_contain_text("3 of 3")
    user.ok("run", user.write(with_sizes([10, 20, 25, 30, 50, 90])))
    expect(page.locator("#changed")).to_contain_text("It now has 12 of 12 runs")
    fetch(page.url)  # a colleague sees the newer state meanwhile

    brush(page, "swarm_size", 0.4, 1)
    expect(page.locator("#selection table")).to_contain_text("2 of 3")
    expect(page.get_by_label("swarm_size from")).to_have_value("20")
    rows = pd.read_csv(download(page, page.locator(".offer").filter(has_text="Selected conf").get_by_text("csv")))
    assert listed(page) == rows["swarm_size"].tolist() == [20, 30]

    page.get_by_role("link", name="Reload").click()
    expect(page.locator("#selection table")).to_contain_text("3 of 6")
    assert listed(page) == [20, 25, 30]
    expect(page.locator("#changed")).to_be_hidden()


def test_a_typed_brush_outlasts_the_controls_and_back_shows_what_it_says(page, laptop):
    laptop.ok("run", laptop.write(with_sizes([10, 20, 30], '["iris", "wine"]') + '\ntopology = ["lbest", "gbest"]'))
    page.goto(f"{serve(laptop)}explore")
    page.get_by_label("swarm_size to").fill("25")
    page.keyboard.press("Enter")
    page.get_by_label("topology levels").select_option("gbest")
    expect(page.locator(".count")).to_contain_text("4 of 12")
    assert page.url.endswith("to.swarm_size=25&in.topology=gbest")
    page.get_by_label("Data set").select_option("wine")
    expect(page.locator(".count")).to_contain_text("2 of 6")
    expect(page.locator("#brushed")).to_contain_text("the selected configurations")
    page.go_back()
    expect(page.locator(".count")).to_contain_text("4 of 12")
    expect(page.get_by_label("Data set")).to_have_value("")


def test_the_bottom_share_lists_the_worst_and_a_cut_table_says_so(page, laptop):
    laptop.ok("run", laptop.write(study(iterations=2, more="[sobol]\npoints = 210\nc1 = [0.1, 2.0]")))
    page.goto(f"{(url := serve(laptop))}explore?end=bottom&share=10")
    expect(page.locator(".count")).to_contain_text("the worst 200 are listed")
    expect(page.locator("#parallel tbody tr").first).to_contain_text(
        f"{laptop.one('SELECT max(e_g_mean) FROM summary'):.4g}"
    )
    for suffix in ("md", "tex"):
        assert "the CSV form has all 21,945" in fetch(f"{url}compare?download=per-dataset.{suffix}")[1]


def test_awkward_names_work_and_fit_a_phone(page, laptop):
    laptop.write("x,y\n" + "".join(f"{n * 7 % 30 / 4},{n * n % 17}\n" for n in range(30)), "d.csv")
    entries = ", ".join(
        f'{{ name = "{name}", path = "d.csv", target = "y", task = "regression" }}' for name in ("2024.0301", "日本語")
    )
    more = f"[tune]\nruns = 20\ninertia = [0.1, 0.9]\n[variants.{LONG}1]\n[variants.{LONG}2]\nc1 = 1.0"
    laptop.ok("run", laptop.write(study(f"{LONG}s", f"[{entries}]", 6, 5, more)))
    url = serve(laptop)
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("", "compare", "tuning", "sql", "explore"):
        page.goto(url + path)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), path
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    expect(page.locator("#curves-state")).to_contain_text("for 8 lines.")
    page.locator("#parallel").get_by_role("link", name="2024.0301").first.click()
    expect(page.locator("#seeds tbody tr")).to_have_count(6)
    assert "日本語" in fetch(f"{url}compare?download=main.tex")[1]


def test_a_failed_request_is_tried_again_and_a_frozen_server_dims_the_page(page, laptop):
    laptop.ok("run", laptop.write(with_sizes([10, 20])))
    url = serve(laptop)
    page.route("**/selection*", lambda route: route.abort(), times=1)
    page.goto(f"{url}explore")
    expect(page.locator("#selection table")).to_contain_text("2 of 2")
    expect(page.locator("#offline")).to_be_hidden()
    signal_all(server := family(laptop.started[-1]), signal.SIGSTOP)
    expect(page.locator("main")).to_have_css("opacity", "0.4")
    signal_all(server, signal.SIGCONT)
    expect(page.locator("#offline")).to_be_hidden()


def test_failures_get_a_hint_that_works_and_no_advice_to_wait(page, laptop):
    laptop.ok("submit", laptop.write(study("my study", seeds=12)))
    with closing(sqlite3.connect(laptop.db)) as connection, connection:
        connection.execute("UPDATE run SET state = 'failed', error = 'cause ' || seed")
    page.goto(f"{(url := serve(laptop))}explore")
    expect(page.locator("main")).to_contain_text("its runs failed: cause 0")
    assert "by itself" not in page.content()
    page.goto(url)
    expect(page.locator("main")).to_contain_text("2 more failed for other causes")
    (link := page.get_by_role("link", name="my study")).focus()
    link.select_text()
    subprocess.run(
        f"{sys.executable} -m {page.get_by_text('swarmsweep retry').inner_text()}",
        shell=True,
        check=True,
        cwd=laptop.folder,
    )
    expect(page.locator("#studies")).to_contain_text("waiting")
    expect(link).to_be_focused()
    assert page.evaluate("String(getSelection())") == "my study"


def test_a_wrong_database_password_is_not_waited_for(laptop, new_postgres):
    laptop.set(db=re.sub(r":[^:@/]+@", ":wrong@", new_postgres()))
    status, text = fetch(serve(laptop))
    assert (status, "authentication failed" in text, "by itself" in text) == (400, True, False)


@pytest.mark.slow
def test_another_host_reaches_it_by_an_allowed_name_and_outlasts_a_cut_cable(swept_sqlite):
    script = Path(__file__).with_name("across_a_cable.py")
    command = ["unshare", "--user", "--map-root-user", "--net", sys.executable, script, swept_sqlite.db]
    done = subprocess.run(command, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stdout) == (0, "refused, shown, cut, recovered\n"), done.stderr
