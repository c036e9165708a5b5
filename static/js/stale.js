// A form is stale if the page would now fill it in differently: someone has changed what it edits.

const PATIENCE_MS = 3000; // a slow page must not hold up a freeze
const VISIBLE = "textarea[name], select[name], input[name]:not([type=hidden], [type=file])";
const HIDDEN = "input[type=hidden]:not([name=csrfmiddlewaretoken])";

// A page may have many forms with one address. Their hidden fields say what each is about.
function identity(form) {
  const hidden = [...form.querySelectorAll(HIDDEN)].map((field) => [field.name, field.value]);
  return JSON.stringify([form.getAttribute("hx-post") ?? form.getAttribute("action"), hidden]);
}

function values(form) {
  const fields = [...form.querySelectorAll(VISIBLE)].filter((field) => field.checked || !field.matches("[type=checkbox], [type=radio]"));
  return JSON.stringify(fields.map((field) => [field.name, field.value]));
}

// What the server filled in. A list that has only gained a choice is no change.
function filledIn(form) {
  const fields = [...form.querySelectorAll(VISIBLE)].map((field) => {
    if (field.matches("select")) return [field.name, field.querySelector("[selected]")?.value];
    return [field.name, field.matches("[type=checkbox], [type=radio]") ? field.defaultChecked && field.value : field.defaultValue];
  });
  return JSON.stringify(fields.filter(([, value]) => value));
}

export async function isStale(form) {
  if (!form.querySelector(VISIBLE)) return false;
  let page;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return false; // sending it will say what is wrong
  }
  const current = [...page.forms].filter((other) => identity(other) === identity(form));
  return current.length > 0 && current.every((other) => filledIn(other) !== filledIn(form) && values(other) !== values(form));
}
