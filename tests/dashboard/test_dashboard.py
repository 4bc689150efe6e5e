"""The dashboard, end to end in Chromium."""

from urllib.parse import quote

import pandas as pd
import pytest
from dashboards import SIGNED_IN, TOKEN, download, fetch, serve
from harness import brush, study, wait_for
from playwright.sync_api import expect

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db.query import query


@pytest.fixture(scope="module")
def addresses(swept_sqlite, swept_postgres):
    return {"sqlite": serve(swept_sqlite), "postgres": serve(swept_postgres)}


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, addresses):
    return addresses[request.param]


def test_brush_share_and_drill_down_to_a_run(page, url, swept_sqlite):
    page.goto(url)
    page.get_by_role("link", name="sweep").click()
    expect(page.locator("#curves-state")).to_have_text("Medians over runs against evaluations, for 18 lines.")
    drawn = page.evaluate("document.querySelector('#curves canvas').toDataURL()")
    brush(page, "v_max", 0.35, 0.65)
    expect(page.locator(".count")).to_contain_text("6 of 18")
    expect(page.locator("#curves-state")).to_contain_text("for 6 lines")
    expect(page.locator("#selection table")).to_contain_text("2 of 6")
    assert page.evaluate("document.querySelector('#curves canvas').toDataURL()") != drawn

    page.goto(page.url)  # as a colleague would
    expect(page.locator(".count")).to_contain_text("6 of 18")
    offers = page.locator(".offer")
    assert set(pd.read_csv(download(page, offers.filter(has_text="Selected conf").get_by_text("csv")))["v_max"]) == {
        0.5
    }
    assert download(page, offers.filter(has_text="Parallel").get_by_text("pdf")).read_bytes().startswith(b"%PDF")

    page.get_by_label("Data set").select_option("wine")
    expect(page.locator(".count")).to_contain_text("2 of 6")  # the brush stays
    page.locator("#parallel tbody a").first.click()
    expect(page.locator("#seeds tbody tr")).to_have_count(8)
    page.locator("#seeds tbody a").nth(3).click()
    run_id = page.locator("h2").inner_text().split()[1]
    e_g = swept_sqlite.one(f"SELECT e_g FROM results WHERE run_id = '{run_id}' AND dataset = 'wine' AND seed = 3")
    expect(page.locator("#measures")).to_contain_text(f"{e_g:.4g}")
    expect(page.locator("#provenance")).to_contain_text("numpy")
    wait_for(lambda: page.evaluate("[...document.images].every(image => image.naturalWidth > 100)"))


def test_compare_shows_what_the_command_does(page, addresses, swept_sqlite):
    page.goto(f"{addresses['sqlite']}compare")
    page.locator("[name=by]").select_option("v_max")
    expect(page.locator(".findings")).to_contain_text("v_max")
    told = swept_sqlite.ok("compare", "sweep", "--by", "v_max")
    assert all(text in told for text in page.locator(".findings li, .answer p, .answer li").all_inner_texts())
    expect(page.locator("#new-data")).to_be_visible()
    cells = page.locator("#main tbody tr").first.locator("td").all_inner_texts()
    assert " ".join(cells).split() == swept_sqlite.ok("table", "sweep", "--by", "v_max").splitlines()[2].split()
    wait_for(lambda: page.evaluate("document.querySelector('#ranks img').naturalWidth"))
    assert (
        download(page, page.locator("#per-dataset").get_by_text("tex", exact=True))
        .read_text()
        .startswith(r"\begin{tabular}")
    )


def test_the_console_queries_downloads_and_cannot_write(page, url):
    def ask(text):
        page.get_by_label("Query").fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name="Run").click()

    page.goto(f"{url}sql")
    expect(page.locator("aside")).to_contain_text("rho_f")
    for example in page.locator(".offer").all_inner_texts():
        page.get_by_role("link", name=example).click()
        expect(page.locator("#query")).to_be_visible()
    ask("SELECT run_id, iteration, '<b>' AS text, '=1' AS formula FROM traces")
    expect(page.locator("#query tbody tr")).to_have_count(500)
    expect(page.locator("#query td").nth(2)).to_have_text("<b>")
    rows = pd.read_csv(download(page, page.locator("#query").get_by_text("csv", exact=True)))
    assert (len(rows), rows["formula"][0]) == (144 * 60, "'=1")
    for write in ("DELETE FROM trace", "UPDATE results SET e_g = 0"):
        ask(write)
        expect(page.locator("main .notes")).to_contain_text("can only read")
    ask('SELECT "e_gg" FROM results')
    expect(page.locator("main .notes")).to_contain_text("e_gg")


def test_the_console_gives_the_digits_of_the_command(swept, addresses):
    url = addresses["postgres" if swept.database.postgres else "sqlite"]
    sql = """SELECT avg(seed) / 3, round(CAST(avg(e_g) AS numeric), 3), 'it''s "so"' AS "a""b",
        (SELECT weights FROM network ORDER BY run_id LIMIT 1) FROM results"""
    assert fetch(f"{url}sql?q={quote(sql)}&download=query.csv")[1] == swept.ok("sql", sql, "--format", "csv")
    for cell in swept.ok("sql", sql).splitlines()[2].split()[:2]:
        assert f">{cell}</td>" in fetch(f"{url}sql?q={quote(sql)}")[1]


def test_the_time_limit_covers_all_fetches(swept_postgres):
    slow = "SELECT CASE WHEN i % 10000 = 0 THEN pg_sleep(0.3) END FROM generate_series(1, 90000) AS i"
    with pytest.raises(SwarmsweepError, match="time limit"), query(swept_postgres.database, slow, 1) as answer:
        list(answer.rows)


def test_an_endless_query_is_stopped(swept, monkeypatch):
    from swarmsweep.dashboard import app, console

    monkeypatch.setattr(console, "MAX_SECONDS", 0.2)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    assert (
        "time limit"
        in app.create_app(swept.db, TOKEN).test_client().get(f"/sql?q={quote(endless)}", headers=SIGNED_IN).text
    )


def test_it_follows_a_sweep_from_an_empty_database_through_an_outage(page, cluster, servers):
    name = "<img src=x onerror=boom()> & a/b?"
    page.goto(serve(cluster))
    expect(page.locator("main")).to_contain_text("There are no studies")
    cluster.ok("submit", cluster.write(study(name, seeds=3)))
    expect(page.locator("#studies")).to_contain_text("0 / 3")
    page.get_by_role("link", name=name).click()
    expect(page.locator("main")).to_contain_text("has no results yet")
    cluster.worker()
    expect(page.locator(".count")).to_contain_text("1 of 1")

    page.get_by_role("link", name="Studies").click()
    expect(page.locator("#workers tbody tr")).to_have_count(1)
    servers.postgres.stop()
    expect(page.locator("main")).to_contain_text("The database is away")
    assert servers.config.db_password not in page.content()
    servers.postgres.start()
    expect(page.locator("#studies")).to_contain_text("3 / 3")
    expect(page).to_have_title("Studies · swarmsweep")


def test_a_missing_sqlite_file_is_not_created(laptop):
    url = serve(laptop)
    for path in ("", "explore", "compare", "sql"):
        status, text = fetch(url + path)
        assert (status, "There are no studies" in text) == (200, True)
    assert not list(laptop.folder.glob("*.db*"))


@pytest.mark.parametrize(
    "path", ["explore?study=x", "explore?from.v_max=x", "explore?share=x", "compare?by=x", "run?run=x", "configuration"]
)
def test_a_broken_address_is_explained(addresses, path):
    status, text = fetch(addresses["sqlite"] + path)
    assert (status, "This cannot be shown" in text) == (400, True)


def test_foreign_hosts_and_other_sites_queries_are_refused(addresses):
    assert fetch(addresses["sqlite"], Host="evil.example")[0] == 403
    assert "has not been run" in fetch(f"{addresses['sqlite']}sql?q=SELECT+1", **{"Sec-Fetch-Site": "cross-site"})[1]


def test_by_default_only_the_printed_link_signs_in_and_two_dashboards_do_not_sign_each_other_out(
    page, laptop, swept_sqlite
):
    page.set_extra_http_headers({})
    laptop.set(db=swept_sqlite.db)
    links = [serve(laptop, token="") for _ in range(2)]
    urls = [link.partition("?token=")[0] for link in links]
    assert [fetch(urls[0] + path)[0] for path in ("", "sql?q=SELECT+1", "curves", "?token=x")] == [401] * 4
    for address, shown in zip([*links, *urls], [*urls, *urls], strict=True):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("144 / 144")
        assert page.url == shown


def test_a_token_of_the_users_own_is_asked_for_and_never_printed(page, laptop, swept_sqlite):
    page.set_extra_http_headers({})
    laptop.set(dashboard_token="short", db=swept_sqlite.db)
    assert "16 characters" in laptop.refused("dashboard")
    url = serve(laptop)
    assert TOKEN not in url
    page.goto(f"{url}?token=stale")
    for token, seen in (("wrong", "That was not it"), (TOKEN, "144 / 144")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("main")).to_contain_text(seen)
