// Keeps a page up to date. It asks for the page again with the version that it has, and usually gets an empty 204.
// Only what the server now sends differently is touched, so what was typed, opened, zoomed or selected stays as it is.
// This is a classic script, last in `main`, so that it sees the page as it was served.
{
  const POLL_MS = 1200;
  const READING_MS = 3000; // for which a click still counts as one on the page as it was
  const ONE_TIME_PARAMETERS = ["seen", "late", "resumed", "changed", "refused"];

  const main = document.querySelector("main");
  const live = document.getElementById("live");
  const address = location.href;
  const onPage = new WeakMap(); // from an element as it was served to the one that shows it
  let served = main.cloneNode(true);
  let version = live.dataset.version;

  function pair(source, element) {
    onPage.set(source, element);
    [...source.children].forEach((child, place) => pair(child, element.children[place]));
    return element;
  }

  function copyOf(source) {
    return pair(source, document.importNode(source, true));
  }

  function childrenByKey(parent) {
    const children = new Map();
    const counts = new Map();
    for (const child of parent.children) {
      const kind = child.id || `${child.localName}.${child.className}`;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      children.set(`${kind} ${counts.get(kind)}`, child);
    }
    return children;
  }

  const holdsText = (element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());

  function patch(before, after, element) {
    onPage.set(after, element);
    for (const name of new Set([...before.getAttributeNames(), ...after.getAttributeNames()])) {
      if (!after.hasAttribute(name)) element.removeAttribute(name);
      else if (before.getAttribute(name) !== after.getAttribute(name)) element.setAttribute(name, after.getAttribute(name));
    }
    if (before.innerHTML !== after.innerHTML && (holdsText(before) || holdsText(after))) {
      element.replaceChildren(...copyOf(after).childNodes);
      onPage.set(after, element);
      return;
    }
    const [was, now] = [childrenByKey(before), childrenByKey(after)];
    for (const [key, child] of was) if (!now.has(key)) onPage.get(child).remove();
    let previous = null;
    for (const [key, child] of now) {
      const shown = was.has(key) ? onPage.get(was.get(key)) : copyOf(child);
      if (was.has(key)) patch(was.get(key), child, shown);
      else if (previous) previous.after(shown);
      else element.prepend(shown);
      if (shown.parentNode) previous = shown;
    }
  }

  // Runs a change and scrolls by as much as it moved the field in use, or else the first thing that is in view.
  function keepingPlace(change) {
    const isInView = (element) => element.getBoundingClientRect().top >= 0 && element.checkVisibility() && !element.closest(".dock");
    const readable = scrollY > 0 ? main.querySelectorAll("h1, h2, h3, p, dd, .line") : [];
    const anchors = [...main.querySelectorAll(":focus"), ...readable].filter(isInView).slice(0, 20);
    const tops = anchors.map((element) => element.getBoundingClientRect().top);
    change();
    const kept = anchors.findIndex((element) => element.isConnected);
    if (kept >= 0) scrollBy(0, anchors[kept].getBoundingClientRect().top - tops[kept]);
  }

  // A click that was already on its way was not meant for the new effect. The server refuses one that names another.
  const signable = () => new Map([...main.querySelectorAll("[data-effect]")].map((each) => [each, each.dataset.effect + each.dataset.assessment]));

  function announceChangedEffects(before) {
    for (const [element, terms] of signable()) {
      if (before.get(element) === terms || !element.dataset.effect) continue;
      const mark = (element.dataset.effectRead = `unread ${performance.now()}`);
      element.querySelector("[data-effect-changed]").hidden = false;
      setTimeout(() => element.dataset.effectRead === mark && delete element.dataset.effectRead, READING_MS);
    }
  }

  function show(html) {
    const page = new DOMParser().parseFromString(html, "text/html");
    const fresh = page.querySelector("main");
    version = page.querySelector("[data-version]").dataset.version;
    if (fresh) {
      const before = signable();
      keepingPlace(() => {
        patch(served, fresh, main);
        document.dispatchEvent(new Event("list:changed"));
      });
      served = fresh;
      announceChangedEffects(before);
      htmx.process(main);
    } else {
      const notice = document.getElementById("revised");
      notice.replaceChildren(...page.getElementById("revised").childNodes);
      notice.hidden = false;
    }
  }

  async function refresh() {
    const headers = { "HX-Request": "true", "Live-Version": version }; // the first keeps it from counting as activity
    const revision = document.getElementById("revised")?.dataset.revision;
    if (revision) headers["Live-Revision"] = revision;
    if (main.querySelector("[name=comment]")?.value) headers["Live-Draft"] = "true";
    const response = await fetch(address, { headers, signal: AbortSignal.timeout(10_000) });
    if (response.headers.has("HX-Redirect")) return "signed-out";
    if (!response.ok) return response.status < 500 && response.status !== 429 ? "refused" : "unanswered";
    if (response.status !== 204) show(await response.text());
  }

  let isRefreshing = false;

  async function poll() {
    if (document.hidden || isRefreshing || main.querySelector("form[aria-busy=true]")) return;
    isRefreshing = true;
    const problem = await refresh().catch(() => "unanswered");
    for (const notice of live.children) notice.hidden = notice.dataset.problem !== problem;
    isRefreshing = false;
  }

  function keepComment({ type, target }) {
    const comment = main.querySelector("[name=comment]")?.value;
    const isLeaving = target.closest(type === "click" ? "a[data-keeps-comment]" : "form[data-keeps-comment]");
    if (isLeaving && comment) sessionStorage.setItem(location.pathname, comment);
  }

  pair(served, main);
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  main.addEventListener("click", keepComment);
  main.addEventListener("submit", keepComment);

  // "Nothing was signed" is about one click, so neither Back nor a reload may say it again.
  const lasting = new URL(address);
  for (const name of ONE_TIME_PARAMETERS) lasting.searchParams.delete(name);
  history.replaceState(null, "", lasting);
}
