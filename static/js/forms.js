// What every form that posts gets, with no code of its own: it is sent once, and if it fails the page says so and keeps
// what was typed. Forms that use a passkey are in passkeys.js.

import { isSignInPage, problemIn, showProblem, hideProblem } from "./problems.js";

const DOUBLE_CLICK_MS = 2000;
const idempotencyKeys = new Map(); // by address. One lasts until it is answered, so trying again is safe.
let hasUnsentText = false;

function headersFor(address) {
  if (!idempotencyKeys.has(address)) idempotencyKeys.set(address, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  // From the cookie, as signing in from another tab replaces the token that this page came with.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.querySelector("meta[name=csrf-token]").content;
  return { "Idempotency-Key": idempotencyKeys.get(address), "X-CSRFToken": token };
}

function markAnswered(address) {
  hasUnsentText = false;
  const key = idempotencyKeys.get(address);
  setTimeout(() => idempotencyKeys.get(address) === key && idempotencyKeys.delete(address), DOUBLE_CLICK_MS);
}

const formOf = (element) => element.closest("form") ?? element;

// Only a request that began offline is known not to have arrived.
const problemIfLost = () => (navigator.onLine ? "unanswered" : "offline");

document.addEventListener("input", ({ target }) => {
  if (target.closest("form:is([hx-post], [method=post], [data-ceremony])")) hasUnsentText = true;
});

// Forms that htmx sends.

document.addEventListener("htmx:confirm", (event) => {
  const { verb, elt, question, issueRequest } = event.detail;
  if (verb !== "post") return;
  event.preventDefault();
  if (formOf(elt).ariaBusy === "true" || (question && !confirm(question))) return;
  hideProblem();
  issueRequest(true);
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "post") return;
  Object.assign(detail.headers, headersFor(detail.path));
  const button = detail.triggeringEvent?.submitter; // htmx forgets it when the focus moves
  if (button?.name && !detail.formData.has(button.name)) detail.formData.append(button.name, button.value);
});

document.addEventListener("htmx:beforeSend", ({ detail: { requestConfig, xhr } }) => {
  const { verb, elt, path } = requestConfig;
  const form = formOf(elt);
  if (verb === "post") form.ariaBusy = "true";
  else if (!elt.matches("form")) return;
  const ifLost = verb === "post" ? problemIfLost() : "unreachable";
  // On the request itself, as a live page may have replaced the form by the time that it ends.
  xhr.addEventListener("loadend", () => {
    const onward = xhr.getResponseHeader("HX-Redirect");
    const isDone = xhr.status >= 200 && xhr.status < 300 && !isSignInPage(onward);
    if (isDone) markAnswered(path);
    if (!xhr.status) showProblem(ifLost);
    if (!isDone || !(onward || xhr.getResponseHeader("HX-Refresh"))) form.ariaBusy = "false";
  });
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig, target } = event.detail;
  const isSubmission = requestConfig.verb === "post" || requestConfig.elt.matches("form");
  const problem = problemIn(xhr.status, (name) => xhr.getResponseHeader(name), xhr.responseText);
  // A page that refreshes itself goes to the sign-in page only if that loses nothing.
  if (!problem || !(isSubmission || (problem.kind === "signed-out" && hasUnsentText))) return;
  const fitsBesideForm = !target.contains(requestConfig.elt) || xhr.responseText.includes("<form");
  if (problem.isHtml && fitsBesideForm) return;
  event.preventDefault();
  showProblem(problem.kind, problem.text);
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.isError && (detail.requestConfig.verb === "post" || detail.requestConfig.elt.matches("form"))) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
});

// A refusal is shown below its form, which may be below the window.
document.addEventListener("htmx:afterSwap", ({ detail: { xhr }, target }) => {
  if (xhr.status >= 400) target.scrollIntoView({ block: "nearest" });
});

// A refusal names a field as programs know it. People know it by its label.
document.addEventListener("htmx:afterSwap", ({ detail: { requestConfig }, target }) => {
  const notice = target.querySelector(":scope > [data-field]");
  const field = notice && formOf(requestConfig.elt).elements?.namedItem(notice.dataset.field);
  const label = field?.labels?.[0]?.firstChild.textContent.trim();
  if (!label) return;
  notice.firstChild.textContent = notice.firstChild.textContent.replace(notice.dataset.field, () => label);
  field.focus();
});

// Plain forms, whose answer is a file or another page. Left to the browser, a failure would replace this one.

function save(address, name = "") {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
}

async function post(form, button) {
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  const fields = new FormData(form, button);
  fields.delete("csrfmiddlewaretoken");
  const response = await fetch(address, { method: "POST", body: fields, headers: { ...headersFor(address), "HX-Request": "true" } });
  const header = (name) => response.headers.get(name);
  const body = await response.blob();
  const problem = problemIn(response.status, header, response.ok ? "" : await body.text());
  if (problem) return showProblem(problem.kind, problem.text);
  markAnswered(address);
  const fileName = header("Content-Disposition")?.match(/filename="(.+?)"/)?.[1];
  if (fileName) {
    save(URL.createObjectURL(body), fileName);
    form.reset();
  } else if (header("HX-Redirect") || response.redirected) location.assign(header("HX-Redirect") ?? response.url);
  else if (response.status !== 204) location.reload();
  await new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MS));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || !form.matches("[method=post]:not([data-ceremony])")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  hideProblem();
  const ifLost = problemIfLost();
  form.ariaBusy = "true";
  await post(form, event.submitter).catch(() => showProblem(ifLost));
  form.ariaBusy = "false";
});

// Without a session, a download would be the sign-in page under the file's name.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[download]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (event.detail > 1) return;
  hideProblem();
  const probe = await fetch(document.body.dataset.signedIn, { method: "HEAD" }).catch(() => null);
  if (!probe?.ok) showProblem("unreachable");
  else if (probe.redirected) showProblem("signed-out");
  else save(link.href, link.download);
});

// A page that comes back from the browser's history is ready for use again.
addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = "false")));
