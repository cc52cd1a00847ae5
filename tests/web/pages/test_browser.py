"""In Firefox."""

import contextlib
from unittest import mock
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from kueue_board.web.pages import PAGES
from kueue_board.web.pages.objects import KINDS
from tests.support import browser as browsers
from tests.support import recordings
from tests.support.accounts import Account, rule
from tests.support.waiting import eventually
from tests.web.pages.markup import MARKUP
from tests.web.pages.reading import crawl, page

LOWEST_CONTRAST = """
const channels = colour => colour.match(/[\\d.]+/g).map(Number);
const light = colour => channels(colour).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
const ground = e => (c => channels(c)[3] === 0 ? ground(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
const written = [...document.body.querySelectorAll('*')]
    .filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()));
return Math.min(...written.map(e => {
    const pair = [light(getComputedStyle(e).color) + 0.05, light(ground(e)) + 0.05];
    return Math.max(...pair) / Math.min(...pair);
}));
"""
RIGHTMOST_VALUE = (
    "return Math.max(0, ...[...document.querySelectorAll('td')].map(e => e.getBoundingClientRect().right))"
)


def one_of_each_page(service, suffix=""):
    job = f"namespace={quote('vision' + suffix)}&job={quote('waiter' + suffix)}"
    queries = dict.fromkeys(("why", "why-steps", "fit", "blockers", "options"), job)
    queries["what-if"] = f"cluster_queue={quote('basic' + suffix)}&resource=cpu&nominal_quota=20"
    queries["what-if-changes"] = queries["what-if"]
    queries["replay"] = queries["what-if"] + "&from=now-7d"
    queries |= {"search": f"q={quote('giant' + suffix)}", "dry-run": f"namespace={quote('vision' + suffix)}"}
    queries["dry-run"] += "&requests=cpu=3"
    for name, kind in KINDS.items():
        row = service.rows(kind.table, search=suffix, limit=1)[0]
        queries[name] = "&".join(f"{key}={quote(row[key])}" for key in ("namespace", "name") if key in row)
    return [f"{service.url}/{name}?{queries.get(name, '')}" for name in PAGES]


def main_text(browser):
    return browser.execute_script("return document.querySelector('main')?.innerText") or ""


@contextlib.contextmanager
def phone(browser):
    """Firefox keeps its main window at least 500 px wide, and lets a pop-up be narrower."""
    main = browser.current_window_handle
    browser.execute_script("window.open('about:blank', 'phone', 'width=375,height=700')")
    browser.switch_to.window(eventually(lambda: {*browser.window_handles} - {main}, "the pop-up").pop())
    try:
        yield
    finally:
        browser.close()
        browser.switch_to.window(main)


def test_on_a_phone_every_page_fits_and_shows_markup_as_text(browser, marked_up):
    without_text = []
    with phone(browser):
        for url in one_of_each_page(marked_up, MARKUP):
            browser.get(url)
            window, overflow = browser.execute_script(
                "const root = document.documentElement; return [innerWidth, root.scrollWidth - root.clientWidth]"
            )
            assert (window, overflow) == (375, 0), url
            assert browser.execute_script(RIGHTMOST_VALUE) <= window, url
            assert not browser.find_elements(By.CSS_SELECTOR, "blink, [onblink]"), url
            if MARKUP not in main_text(browser):
                without_text.append(url.removeprefix(marked_up.url))
    without_names = ("browse", "status", "tables", "summary", "what-if-problems", "outside-kueue")
    assert set(without_text) <= {f"/{name}?" for name in without_names}


def test_on_a_phone_the_answer_comes_first_and_the_filters_unfold(browser, demo):
    def on_first_screen(selector):
        box = eventually(lambda: browser.find_elements(By.CSS_SELECTOR, selector), selector)[0].rect
        return 0 < box["y"] + box["height"] <= browser.execute_script("return innerHeight")

    with phone(browser):
        browser.get(f"{demo.url}/dry-run?namespace=vision")
        browser.find_element(By.NAME, "requests").send_keys("cpu=3", Keys.ENTER)
        assert on_first_screen(".verdict .summary")
        browser.get(f"{demo.url}/what-if?cluster_queue=basic&resource=cpu&nominal_quota=20")
        assert on_first_screen("td[data-label=Effect]")
        browser.get(f"{demo.url}/pending-workloads")
        assert on_first_screen("tbody tr")
        assert not browser.find_element(By.NAME, "namespace").is_displayed()
        browser.find_element(By.CSS_SELECTOR, "label[for=filters]").click()
        browser.find_element(By.NAME, "namespace").send_keys("vison", Keys.ENTER)
        eventually(lambda: "Did you mean vision?" in main_text(browser), "the offer")
        browser.find_element(By.LINK_TEXT, "vision").click()
        eventually(lambda: "giant" in main_text(browser), "its Jobs")


def test_a_wall_screen_reloads_by_itself_and_its_tiles_hold_their_figures(browser, demo):
    browser.get(f"{demo.url}/?refresh=5")
    first = browser.execute_script("return performance.timeOrigin")
    tile = browser.execute_script("return document.querySelector('.tiles a').innerText")
    assert tile.split() == ["Pending", str(demo.rows("summary")[0]["pending"])]
    eventually(lambda: browser.execute_script("return performance.timeOrigin") not in (None, first), "a reload")
    assert browser.current_url.endswith("/?refresh=5")
    browser.get("about:blank")


@pytest.mark.parametrize(
    ("scheme", "ground"), [(0, "rgb(16, 19, 24)"), (1, "rgb(245, 246, 248)")], ids=["dark", "light"]
)
def test_text_has_enough_contrast(demo, tmp_path, scheme, ground):
    preference = {"layout.css.prefers-color-scheme.content-override": scheme}
    with mock.patch.dict(browsers.PREFERENCES, preference), browsers.firefox(tmp_path) as browser:
        for path in (
            "/",
            "/why?namespace=vision&job=waiter",
            "/jobs?namespace=vision",
            "/cohort?name=absent",
            "/usage",
        ):
            browser.get(demo.url + path)
            assert browser.execute_script("return getComputedStyle(document.body).backgroundColor") == ground
            assert browser.execute_script(LOWEST_CONTRAST) >= 4.5, path


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def tab_to(browser, name):
    for _ in range(40):
        press(browser, Keys.TAB)
        focused = browser.switch_to.active_element
        if focused.accessible_name == name:
            assert focused.value_of_css_property("outline-style") == "solid"
            return
    raise AssertionError(f"Tab never reaches {name}")


def test_the_keyboard_alone_gets_to_a_diagnosis_and_through_a_dry_run(browser, demo):
    def shows(text):
        eventually(lambda: text in main_text(browser), text)

    browser.get(demo.url)
    tab_to(browser, "Skip to the content")
    tab_to(browser, "Find a Job or a queue by its name")
    press(browser, "giant", Keys.ENTER)
    shows("The whole diagnosis")
    tab_to(browser, "The whole diagnosis")
    press(browser, Keys.ENTER)
    shows("From Job to Pods")
    tab_to(browser, "Dry run")
    press(browser, Keys.ENTER)
    shows("Nothing is created")
    tab_to(browser, "Namespace")
    press(browser, "east", Keys.TAB, "2", Keys.TAB, "nvidia.com/gpu=2", Keys.ENTER)
    shows("Needs 4 GPUs (2 Pods × 2)")
    shows("(80% range)")


def sign_in(browser, service, token):
    """A driver cannot type into Firefox's own dialogue, but credentials in the address answer the same challenge."""
    refused = service.get("/")
    assert (refused.status_code, refused.headers["www-authenticate"][:5]) == (401, "Basic")
    assert "give your token as the password" in refused.text
    browser.get(service.url.replace("//", f"//anyone:{token}@"))
    browser.get(f"{service.url}/pending-workloads")
    return {cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "a[href^='./namespace?']")}


def test_basic_login_with_the_shared_token(browser, serve, tmp_path):
    (tmp_path / "token").write_text("open-sesame")
    flags = ("--auth", "token", "--token-file", tmp_path / "token")
    service = serve(*recordings.file_arguments("zoo-v0.19.2"), *flags, wait="ready")
    page(service, "/", 401, token="wrong")
    assert sign_in(browser, service, "open-sesame") > {"vision", "speech"}


def test_basic_login_as_a_tenant(browser, serve, recorded_cluster):
    cluster = recorded_cluster("zoo-v0.19.2")
    service = serve("--kubeconfig", cluster.kubeconfig, "--auth", "kubernetes", wait="ready")
    eventually(lambda: service.get("/v1/workloads", token=cluster.token).is_success, "the Workloads")
    tenant = Account(cluster)
    tenant.grant(
        rule("kueue.x-k8s.io", "workloads", "list"),
        rule("visibility.kueue.x-k8s.io", "localqueues/pendingworkloads", "get"),
        namespace="vision",
    )
    eventually(lambda: all(row["state"] != "loading" for row in service.rows("status", token=cluster.token)), "all")
    assert sign_in(browser, service, tenant.token) == {"vision"}
    assert "may see nothing here" in page(service, "/", 403, token=Account(cluster).token).text
    assert not [path for path, html in crawl(service, token=tenant.token).items() if "speech" in html.text]
    for path, hidden in (("/namespace?name=", "speech"), ("/cluster-queue?name=", "strict"), ("/why?job=", "outsider")):
        answers = [page(service, path + name, 404, token=tenant.token).text for name in (hidden, "qqqq")]
        untimed = [text.partition(" As of ")[0] for text in answers]
        assert untimed[0].replace(hidden, "qqqq") == untimed[1]


def test_a_note_goes_under_its_badge_only_when_the_table_lacks_room(browser, demo):
    browser.get(f"{demo.url}/pending-workloads?never_starts=true&columns=job,reason,never_starts")
    badge = browser.find_element(By.CSS_SELECTOR, "td > .badge:has(+ .muted)")
    note = browser.find_element(By.CSS_SELECTOR, "td > .badge + .muted")
    assert note.rect["x"] > badge.rect["x"]
    height = note.rect["height"]
    browser.execute_script("document.querySelector('.scroll').style.width = '10rem'")
    assert (note.rect["x"], note.rect["height"]) == pytest.approx((badge.rect["x"], height), abs=1)
