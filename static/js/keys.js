// Shortcuts. An element names its key in data-key; a button that signs has data-focus-key, and is never pressed by one.

const wanted = document.getElementById("keys-on");
wanted.checked = !localStorage.getItem("no shortcuts");
wanted.addEventListener("change", () => localStorage.setItem("no shortcuts", wanted.checked ? "" : "1"));

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  else if (event.target.matches("dialog")) event.target.close();
});

const TYPED_IN = "textarea, select, input:not([type=checkbox])";

function step(by) {
  const links = [...document.querySelectorAll(".rows .what > a")];
  const at = links.findIndex((link) => link.closest("li").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + by))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (!wanted.checked || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches(TYPED_IN)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = CSS.escape(event.key);
  const named = document.querySelector(`[data-key="${key}"], [data-focus-key="${key}"]`);
  if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  else if (event.key === "x") event.target.closest("li")?.querySelector(".pick input")?.click();
  else if (!named || named.closest("[hidden]")) return;
  else if (named.matches(`[data-focus-key], ${TYPED_IN}`)) named.focus();
  else named.click();
  event.preventDefault();
});
