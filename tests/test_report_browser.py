"""report.html in real Chromium."""

import pytest
from browser import chromium
from scene import Scene

from reconcile.reports._files import write_reports

MARKUP = "\"'></script></style><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
COUNT_CASES = 32
OVERFLOWING = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.outerHTML)"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Thirty model loops, a lost effect, a retry whose every value is markup, and nine more tools."""
    scene = Scene(tmp_path_factory.mktemp("page")).background()
    scene.preamble = "\n".join(
        f'[tools.{"a_long_name_" * 5}{number}]\nmatch = {{ order = "order" }}' for number in range(9)
    )
    for number, order in enumerate([*(f"order-{number:02}" for number in range(30)), MARKUP + "W" * 300]):
        at, is_markup = 100 * number, order.startswith(MARKUP)
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 9).run(end=at + 8)
        outcome = {"error": MARKUP} if is_markup else {"returns": f"{order}-first"}
        run.turn(at + 1).call(order, at + 1, at + 2, **outcome)
        run.turn(at + 3).call(order, at + 3, at + 4, returns=f"{order}-again")
        values = {"amount": f"{100 + number}.00", "customer": MARKUP + "\u202e" if is_markup else f"buyer-{number:02}"}
        scene.effect(f"{order}-first", order, at + 1.5, **values)
        scene.effect(f"{order}-again", order, at + 3.5, **values, reversed="true" if number == 0 else None)
    scene.healthy("lost", 5000, has_effect=False)
    scene.effect("unread", "unread", 6000, time="`<img src=x onerror=alert(3)>`")
    scene.event("deploy", 50, version=MARKUP)
    return write_reports(scene.audit(), scene.folder / "out")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, report):
    """Opens the report, and fails the test on any request, error, dialog or breach of the page's policy."""
    pages, faults = [], []

    def open_page(**options):
        page = browser.new_page(**options)
        page.set_default_timeout(15_000)
        pages.append(page)
        page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(report.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def visible(page):
    return page.locator(".case:visible")


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def test_markup_in_the_evidence_stays_text(visit):
    page = visit()
    open_all(page)
    assert (page.locator("img").count(), page.locator("script").count(), page.locator("style").count()) == (0, 1, 1)
    case = page.locator("[data-cause=timeout_retry]")
    assert MARKUP in case.locator(".evidence").inner_text()
    assert MARKUP in case.locator(".call").first.inner_text()
    assert MARKUP + "\\u202e" in case.locator(".who").inner_text()
    assert '"<img src=x onerror=alert(3)>"' in page.inner_text("#gaps")


def test_the_first_screen_holds_the_gaps_and_the_numbers_however_many_warnings_there_are(visit):
    page = visit(viewport={"width": 1280, "height": 900})
    assert page.inner_text("#gaps h2") == "The evidence has 10 gaps"
    for part in ("h1", "#gaps", "#warnings", ".numbers"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 900, part


def test_the_policy_allows_only_the_pages_own_script_and_style(browser, report, tmp_path):
    (tmp_path / "beside.js").write_text("document.title = 'ran'")
    added = "<script>document.title = 'ran'</script><script src=beside.js></script><style>h1 { display: none }</style>"
    (tmp_path / "edited.html").write_text(report.read_text().replace("</main>", f"</main>{added}"))
    with browser.new_page() as page:
        page.goto((tmp_path / "edited.html").as_uri())
        assert page.title() == "Audit of August 2026: findings"
        assert page.is_visible("h1")
        assert page.is_visible("#filters")


def test_without_javascript_every_case_shows_and_opens(visit):
    page = visit(java_script_enabled=False)
    assert page.inner_text("h1").startswith("Found 31 duplicates, with 3,465.00 EUR still open.")
    assert visible(page).count() == COUNT_CASES
    assert not page.is_visible("#filters")
    assert not page.is_visible("#more")
    case = page.locator("[data-cause=model_loop]").last
    case.locator("summary").click()
    assert case.locator(".fork").is_visible()


def test_search_finds_cases_beyond_the_first_page(visit):
    page = visit()
    assert visible(page).count() == 20
    page.get_by_label("Search").fill("BUYER-01 charge")
    assert visible(page).locator(".who").inner_text().split() == ["order-01", "buyer-01"]
    page.get_by_label("Search").fill("nobody")
    assert (visible(page).count(), page.inner_text("#tally")) == (0, "0 of 32 cases on this page fit")


def test_filters_combine_and_clear(visit):
    page = visit()
    page.select_option("[name=finding]", label="Lost effect")
    assert visible(page).locator(".what").all_inner_texts() == ["Lost effect"]
    page.select_option("[name=state]", label="Reversed")
    assert visible(page).count() == 0
    page.select_option("[name=finding]", label="Duplicate")
    assert "order-00" in visible(page).inner_text()
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Show more").click()
    assert visible(page).count() == COUNT_CASES


def test_a_cause_leads_to_its_cases_whatever_is_filtered(visit):
    page = visit()
    page.click("#cause-timeout_retry .onward")
    assert visible(page).get_attribute("data-cause") == "timeout_retry"
    page.locator("#cause-model_loop").get_by_role("link", name="first case").click()
    page.locator(".case[open] .timeline").wait_for()
    assert "order-00" in page.inner_text(".case[open] .who")


def test_the_keyboard_alone_finds_and_opens_a_case(visit):
    page = visit()
    keys = page.keyboard
    for key in ["Tab"] * 5 + ["Enter", "Tab"]:
        keys.press(key)
    keys.type("order-07")
    for key in ["Enter", *["Tab"] * 6, "Enter"]:
        keys.press(key)
    assert "order-07" in page.inner_text(".case[open] .who")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"


def test_nothing_overflows_sideways(visit):
    page = visit()
    open_all(page)
    for width in (320, 390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert [html[:200] for html in page.eval_on_selector_all("html, .card", OVERFLOWING)] == [], width


def test_large_amounts_keep_their_punctuation_and_their_distance(browser, bare):
    bare.without("messages", "tasks", "traces", "events").unique()
    for currency in ("EUR", "GBP", "USD"):
        for at in (1, 2):
            bare.effect(f"{currency}{at}", currency, at, "500757245.00", currency)
    with browser.new_page() as page:
        page.goto(write_reports(bare.audit(), bare.folder / "out").as_uri())
        after = page.eval_on_selector_all(".amount", "all => all.map(each => each.nextSibling?.data ?? '')")
        assert [text for text in after if text.startswith((",", ".", ";"))] == []
        for width in (320, 390, 768):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.eval_on_selector_all("html, .card, .money td", OVERFLOWING) == [], width


def test_print_is_light_and_has_every_case_and_no_controls(visit):
    page = visit(color_scheme="dark", viewport={"width": 703, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert visible(page).count() == COUNT_CASES
    assert not page.is_visible("#filters")
    assert page.evaluate("document.documentElement.scrollWidth") == 703


CONTRASTS = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((part) => part <= 10 ? part / 3295 : ((part / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  return [...document.querySelectorAll("body :not(script, .unseen)")].filter(hasText).map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return [Math.max(ratio, 1 / ratio), node.outerHTML.slice(0, 80), light(behind(document.body))];
  });
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(visit, scheme):
    ratio, html, page_light = min(visit(color_scheme=scheme).evaluate(CONTRASTS))
    assert ratio >= 4.5, html
    assert (page_light > 0.5) == (scheme == "light")
