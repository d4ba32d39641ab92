"use strict";

// Sorting. A numeric column sorts descending first, and empty cells always sort last.
const collator = new Intl.Collator("en", { numeric: true });
for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => {
    const isNumeric = header.classList.contains("n");
    const sortOrder = header.getAttribute("aria-sort");
    const sign = (sortOrder ? sortOrder === "ascending" : isNumeric) ? -1 : 1;
    const body = header.closest("table").tBodies[0];
    const compareRows = (...rows) => {
      const [a, b] = rows.map((row) => row.cells[header.cellIndex]);
      const [x, y] = isNumeric ? [a.dataset.order, b.dataset.order] : [a.textContent, b.textContent];
      if (!x || !y) return !x - !y;
      return sign * (isNumeric ? x - y : collator.compare(x, y));
    };
    body.append(...[...body.rows].sort(compareRows));
    for (const cell of header.parentElement.cells) cell.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}

// Tooltips. Each <title> becomes an aria-label, so that the browser shows no second tooltip; downloads keep the titles.
// The first line is the model's name, and all marks of that model are highlighted.
const svgSources = new Map();
for (const figure of document.querySelectorAll("figure")) {
  svgSources.set(figure, new XMLSerializer().serializeToString(figure.querySelector("svg")));
  for (const title of figure.querySelectorAll("title")) {
    title.parentElement.setAttribute("aria-label", title.textContent);
    title.remove();
  }
}
const tooltip = document.getElementById("tooltip");
const getModelName = (mark) => mark.getAttribute("aria-label").split("\n")[0];
function updateTooltip(event) {
  const mark = event.target.closest("svg [aria-label]");
  for (const element of document.querySelectorAll(".highlighted")) element.classList.remove("highlighted");
  tooltip.hidden = !mark;
  if (!mark) return;
  for (const element of mark.ownerSVGElement.querySelectorAll("[aria-label]")) {
    if (getModelName(element) === getModelName(mark)) element.classList.add("highlighted");
  }
  tooltip.textContent = mark.getAttribute("aria-label");
  tooltip.style.left = "0";
  const maxLeft = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  const topIfAbove = event.clientY - tooltip.offsetHeight - 12;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, maxLeft))}px`;
  tooltip.style.top = `${topIfAbove > 0 ? topIfAbove : event.clientY + 16}px`;
}
document.addEventListener("pointerover", updateTooltip);
document.addEventListener("wheel", () => (tooltip.hidden = true), { passive: true });

// Chart downloads.
async function convertToPng(blob) {
  const image = new Image();
  image.src = URL.createObjectURL(blob);
  await image.decode();
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [3 * image.width, 3 * image.height];
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
for (const button of document.querySelectorAll(".save button")) {
  button.addEventListener("click", async () => {
    const figure = button.closest("figure");
    const svg = new Blob([svgSources.get(figure)], { type: "image/svg+xml" });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(button.value === "png" ? await convertToPng(svg) : svg);
    link.download = `${figure.dataset.name}.${button.value}`;
    link.click();
  });
}
