"""Takes every form that posts through a lost network, a failure, an ended session, a newer change and a double click.

The templates say which forms there are. Each is tried on its own page if links lead there in the demo. Any other, such
as one that shows only after a failed payment, is put on a page from its template's markup.
"""

import re
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import get_resolver, resolve
from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.browser.test_every_page import fixed_paths

_POSTING = "form:is([hx-post], [method=post])"
_ADDRESS = "(form) => form.getAttribute('hx-post') ?? form.getAttribute('action')"
_VALUES = "(form) => JSON.stringify([...new FormData(form)])"
_TYPED_IN = "textarea[name], input[name]:is(:not([type]), [type=text], [type=number], [type=date], [type=email])"
_FILL = """(form, typedIn) => {
    form.noValidate = true;
    form.removeAttribute("hx-confirm");
    form.checkValidity = form.reportValidity = () => true;
    const values = { date: "2099-01-01", number: "7" };
    for (const field of form.querySelectorAll(typedIn)) field.value = values[field.type] ?? "typed";
}"""
_CLICK = """(form, times) => {
    for (let i = 0; i < times; i++) form.querySelector("button:not([type=button])").click();
}"""
_MOUNT = """(main, markup) => {
    main.innerHTML = `<div hx-target="next [data-answer]">${markup}<div data-answer></div></div>`;
    htmx.process(main);
}"""


def forms_in_templates():
    """The markup of each, without its template tags, by the name of its route and the change that it asks for."""
    found = {}
    for path in Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html"):
        for markup in re.findall(r"(?s)<form\b.*?</form>", path.read_text()):
            opening = re.sub("{%(?! url).*?%}", "", markup).partition(">")[0]
            if re.search('hx-post=|method="post"', opening) and "data-ceremony" not in opening:
                plain = re.sub("{[%{].*?[%}]}", "", markup).replace("</form>", "<button>Send</button></form>")
                plain = re.sub('(hx-post|action)="[^"]*"', r'\1="/admin/changes/freeze"', plain)
                route = re.search(r"{% url '([\w-]+)'(?: '(\w+)')?", opening)
                found[route.groups() if route else (str(path), opening)] = plain
    return found


def name_of(address):
    match = resolve(urlsplit(address).path)
    return match.url_name, match.kwargs.get("action")


def pages_with_forms(page):
    queue, seen = list(fixed_paths(get_resolver().url_patterns)), set()
    while queue:
        route = resolve(path := queue.pop(0)).route
        if route not in seen and not re.match("api/|sign-in|log/|timeline/export", route):
            seen.add(route)
            answer = page.request.get(path, max_redirects=0)
            if answer.ok and "text/html" in answer.headers["content-type"]:
                queue += re.findall(r'<a [^>]*href="(/[^"?#]*)"', answer.text())
                if "hx-post" in answer.text():
                    yield path


def walk(page, form, *, is_on_its_page):
    problem, posts = page.locator("#form-problem"), []
    form.evaluate(_FILL, _TYPED_IN)
    typed = form.evaluate(_VALUES)

    def click(*, times=1, **answer):
        def intercept(route):
            posts.append(route.request)
            route.fulfill(**answer)

        page.route(f"**{form.evaluate(_ADDRESS)}", intercept)
        form.evaluate(_CLICK, times)

    def expect_problem(words):
        expect(problem).to_be_visible()
        expect(problem).to_contain_text(words)
        expect(form).to_have_attribute("aria-busy", "false")
        assert form.evaluate(_VALUES) == typed
        page.unroute_all()

    page.context.set_offline(True)
    form.evaluate(_CLICK, 1)
    expect_problem("You are offline")
    page.context.set_offline(False)

    if name_of(form.evaluate(_ADDRESS))[0] != "sign-out":
        cookies = page.context.cookies()
        page.context.clear_cookies(name="sessionid")
        form.evaluate(_CLICK, 1)
        expect_problem("Your session has ended")
        page.context.add_cookies(cookies)

    click(times=2, status=502, content_type="text/html", body="<html>Bad Gateway</html>")
    expect_problem("treat this as not done")
    assert len(posts) == 1
    assert posts[0].headers["idempotency-key"]

    if is_on_its_page and (fields := form.locator(_TYPED_IN)).count():
        fields.first.evaluate("(field) => (field.defaultValue = 'as it was when the page was opened')")
        click(status=204)
        expect_problem("Someone changed this")
        assert len(posts) == 1


def test_every_form(visitor):
    page, left = visitor("admin-1"), forms_in_templates()
    assert {("request-change", "freeze"), ("sign-out", None), ("settle", None)} <= left.keys()
    for path in list(pages_with_forms(page)):
        page.goto(path)
        for form in page.locator(_POSTING).all():
            if left.pop(name_of(form.evaluate(_ADDRESS)), None):
                walk(page, form, is_on_its_page=True)
    assert ("request-change", "adopt_policy") not in left
    page.goto("/signed-in")
    for markup in left.values():
        page.locator("main").evaluate(_MOUNT, markup)
        walk(page, page.locator("main form"), is_on_its_page=False)


def test_after_a_lost_answer_and_a_new_session_trying_again_does_it_once(visitor):
    page = visitor("admin-1")
    page.goto("/admin/people")
    page.locator("[name=name]").fill("Sent twice")
    page.locator("[name=role]").fill("reviewer")
    page.route("**/add_person", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Propose")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")

    page.context.clear_cookies(name="sessionid")
    press(page, "Propose")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    expect(opened.value.get_by_role("button", name="Sign in")).to_be_visible()
    opened.value.close()
    # The virtual authenticator belongs to the first tab, so the sign-in is run there, without leaving the form.
    page.evaluate(_SIGN_IN)
    press(page, "Propose")
    page.wait_for_url(re.compile("/proposals/"))
    page.goto("/admin/people")
    expect(page.get_by_role("link", name="Sent twice")).to_have_count(1)


_SIGN_IN = """async () => {
    const headers = { "Content-Type": "application/json", "X-CSRFToken": document.cookie.match(/csrftoken=(\\w+)/)[1] };
    const post = (path, body) => fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
    const { options } = await (await post("/sign-in/begin", {})).json();
    const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options);
    await post("/sign-in/finish", { credential: await navigator.credentials.get({ publicKey }) });
}"""


def test_a_download_is_the_file_or_else_says_that_the_session_has_ended(visitor):
    page = visitor("compliance")
    page.goto("/timeline/search?q=7930")
    cookies, link = page.context.cookies(), page.get_by_role("link", name="CSV")
    page.context.clear_cookies(name="sessionid")
    link.click()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    page.context.add_cookies(cookies)
    with page.expect_download() as download:
        link.click()
    assert download.value.suggested_filename.endswith(".csv")


def test_a_password_managers_credential_enrols_and_signs_in(visitor):
    page = visitor("treasurer", script=_PASSWORD_MANAGER)
    press(page, "Sign out")
    press(page, "Sign in")
    page.wait_for_url("/")


# As their extensions answer: the right prototype around plain fields, so that toJSON throws.
_PASSWORD_MANAGER = """for (const name of ["create", "get"]) {
    const original = navigator.credentials[name].bind(navigator.credentials);
    navigator.credentials[name] = async (options) => {
        const { id, rawId, type, response } = await original(options);
        const fields = {};
        for (const key in response) {
            if (response[key] instanceof ArrayBuffer) fields[key] = new Uint8Array(response[key]);
        }
        return Object.setPrototypeOf({ id, rawId, type, response: fields }, PublicKeyCredential.prototype);
    };
}"""
