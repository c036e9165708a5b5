// Says why a form did not go through. The sentences are in form_problems.html.

const box = document.getElementById("form-problem");

export const isSignInPage = (address) => Boolean(address) && new URL(address, location).pathname === document.body.dataset.signIn;

// What went wrong with a request, if anything. An error page from a proxy is not shown.
export function problemIn(status, header, body) {
  if (isSignInPage(header("HX-Redirect")) || status === 401) return { kind: "signed-out" };
  if (status < 400) return null;
  const type = header("Content-Type") ?? "";
  if (status >= 500 && !header("Retry-After")) return { kind: "unanswered" };
  if (type.startsWith("application/problem+json")) return { kind: "refused", text: JSON.parse(body).detail };
  if (!type.startsWith("text/html") || /<html/i.test(body)) return { kind: status === 413 ? "too-large" : "unanswered" };
  const page = new DOMParser().parseFromString(body, "text/html");
  return { kind: "refused", isHtml: true, text: (page.querySelector("[role=alert]") ?? page.body).textContent };
}

export function showProblem(kind, text = "") {
  const message = box.querySelector(`template[data-problem="${kind}"]`).content.cloneNode(true);
  message.prepend(text);
  box.querySelector("p").replaceChildren(message);
  box.hidden = false;
}

export function hideProblem() {
  box.hidden = true;
}

box.querySelector("button").addEventListener("click", hideProblem);
