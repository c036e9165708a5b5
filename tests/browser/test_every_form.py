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
from tests.support.clients import tool_call

_POSTING = "form:is([hx-post], [method=post])"
_ADDRESSES = "(forms) => forms.map((form) => form.getAttribute('hx-post') ?? form.getAttribute('action'))"
_TYPED_IN = "textarea[name], input[name]:is(:not([type]), [type=text], [type=number], [type=date], [type=email])"
_FILL = """(forms, typedIn) => forms.forEach((form) => {
    form.noValidate = true;
    form.removeAttribute("hx-confirm");
    form.checkValidity = form.reportValidity = () => true;
    const values = { date: "2099-01-01", number: "7" };
    for (const field of form.querySelectorAll(typedIn)) field.value = values[field.type] ?? "typed";
})"""
# Double-clicks each form in turn. Gives what the page then says, and whether the form still holds what was typed.
_SEND = """async (forms) => {
    const results = [];
    for (const form of forms) {
        const box = form.querySelector("[data-error]") ?? document.getElementById("form-problem");
        const values = () => JSON.stringify([...new FormData(form)]);
        const [typed, deadline] = [values(), Date.now() + 15000];
        box.hidden = true;
        for (const _ of [1, 2]) form.querySelector("button:not([type=button])").click();
        while ((box.hidden || form.ariaBusy === "true") && Date.now() < deadline) {
            await new Promise((resolve) => setTimeout(resolve, 10));
        }
        results.push([box.hidden ? form.outerHTML : box.innerText, form.isConnected && values() === typed]);
    }
    return results;
}"""
_MAKE_STALE = """(form) => {
    form.reset();
    form.elements.based_on.value = "old";
    for (const field of form.querySelectorAll("[required]")) field.value ||= field.type === "date" ? "2099-01-01" : "a";
}"""
_MOUNT = """(main, forms) => {
    main.innerHTML = forms.map((form) => `<div hx-target="next [data-answer]">${form}<p data-answer></div>`).join("");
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


def expect_each(forms, words):
    for said, is_kept in forms.evaluate_all(_SEND):
        assert (words in said, is_kept) == (True, True), (forms.page.url, said)


def expect_failures_are_told(forms, *, offline, failed):
    page, posts = forms.page, []
    forms.evaluate_all(_FILL, _TYPED_IN)
    page.context.set_offline(True)
    expect_each(forms, offline)
    page.context.set_offline(False)

    def bad_gateway(route):
        posts.extend([route.request] if route.request.method == "POST" else [])
        route.fulfill(status=502, content_type="text/html", body="<html>Bad Gateway</html>")

    page.route("**", bad_gateway)
    expect_each(forms, failed)
    page.unroute_all()
    assert len(posts) == forms.count(), "a double click sent two"
    return posts


def walk(forms):
    context = forms.page.context
    posts = expect_failures_are_told(forms, offline="You are offline", failed="may or may not have been done")
    assert all(post.headers["idempotency-key"] for post in posts)
    cookies = context.cookies()
    context.clear_cookies(name="sessionid")
    expect_each(forms, "Your session has ended")
    context.add_cookies(cookies)


def expect_stale_editors_are_told(page):
    """Returns the names of those that were tried."""
    editors = page.locator("form[data-walked]").filter(has=page.locator("[name=based_on]"))
    for editor in editors.all():
        editor.evaluate(_MAKE_STALE)
        editor.locator("button:not([type=button])").first.click()
        expect(editor.locator("~ [data-answer]")).to_contain_text("Someone changed this")
        expect(editor.locator("~ [data-answer]")).to_be_in_viewport(ratio=0.9)
        expect(editor.locator("[name=based_on]")).to_have_value("old")
    return {name_of(address) for address in editors.evaluate_all(_ADDRESSES)}


def test_every_form(visitor):
    page, left = visitor("admin-1"), forms_in_templates()
    editors = set()
    assert {("request-change", "freeze"), ("settle", None)} <= left.keys()
    for path in list(pages_with_forms(page)):
        page.goto(path)
        forms = page.locator(f"main {_POSTING}")
        is_new = [bool(left.pop(name_of(address), None)) for address in forms.evaluate_all(_ADDRESSES)]
        if any(is_new):
            forms.evaluate_all("(all, is) => all.forEach((f, n) => f.toggleAttribute('data-walked', is[n]))", is_new)
            walk(page.locator("form[data-walked]"))
            editors |= expect_stale_editors_are_told(page)
    assert {("request-change", "adopt_policy"), ("request-change", "correct_person")} <= editors
    page.goto("/signed-in")
    page.locator("main").evaluate(_MOUNT, list(left.values()))
    walk(page.locator("main form"))


def test_every_kind_of_form_that_takes_a_passkey(demo, visitor):
    page = visitor("reviewer-1")
    for path in ("/sign-in", "/passkeys", demo.agent.propose(tool_call())["review_url"]):
        page.goto(path)
        forms = page.locator("form[data-ceremony]")
        assert expect_failures_are_told(forms, offline="nothing was done", failed="nothing was done")


def test_a_form_whose_answer_is_a_file_saves_it_once(visitor):
    page, posts = visitor("admin-1"), []
    page.goto("/signed-in")
    page.locator("main").evaluate(_MOUNT, ['<form method="post" action="/file"><button>Download</button></form>'])
    headers = {"Content-Disposition": 'attachment; filename="pain.001.xml"'}
    page.route("**/file", lambda route: (posts.append(route), route.fulfill(body="<Document/>", headers=headers)))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").dblclick(delay=50)
    page.unroute_all()
    saved = download.value
    assert (saved.suggested_filename, saved.path().read_text(), len(posts)) == ("pain.001.xml", "<Document/>", 1)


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
