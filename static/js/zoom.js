// Enlarges an attachment in its place, so that it stays beside the payment. A click zooms to the point that was clicked.

const STEPS = [1, 1.5, 2, 3];

function zoom(pages, factor, point) {
  const frame = pages.getBoundingClientRect();
  const [x, y] = point ? [point.clientX - frame.left, point.clientY - frame.top] : [0, 0];
  const growth = factor / (pages.dataset.zoom ?? 1);
  const [left, top] = [(pages.scrollLeft + x) * growth - x, (pages.scrollTop + y) * growth - y];
  pages.dataset.zoom = factor;
  pages.style.setProperty("--zoom", factor);
  pages.scrollTo(left, top);
  pages.closest("figure").querySelector("output").value = `${factor * 100}%`;
}

document.addEventListener("click", (event) => {
  const pages = event.target.closest(".attachments figure")?.querySelector(".pages");
  if (!pages) return;
  const step = STEPS.indexOf(Number(pages.dataset.zoom ?? 1));
  const by = event.target.closest("[data-zoom-by]")?.dataset.zoomBy;
  if (by) zoom(pages, STEPS[step + Number(by)] ?? STEPS[step]);
  else if (event.target.matches("img")) zoom(pages, step ? 1 : 2, event);
});
