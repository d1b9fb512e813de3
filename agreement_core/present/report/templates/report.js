// Folding, search and sorting. The page is whole without them, and prints whole with them.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function button(text, className, onClick) {
  const made = Object.assign(document.createElement("button"), { textContent: text, className });
  made.addEventListener("click", onClick);
  return made;
}

// A list with data-fold="N" shows its first N children until it is unfolded.
const unfolders = new Map();
function fold(list) {
  const most = Number(list.dataset.fold), children = [...list.children];
  if (unfolders.has(list)) children.forEach((child, at) => child.classList.toggle("folded", at >= most));
}
for (const list of all("[data-fold]")) {
  if (list.children.length <= Number(list.dataset.fold) + 1) continue;
  const more = button(list.dataset.more ?? `Show all ${list.children.length}`, "more", () => {
    for (const child of list.children) child.classList.remove("folded");
    unfolders.delete(list);
    more.remove();
  });
  unfolders.set(list, more);
  (list.tagName === "TBODY" ? list.parentElement : list).after(more);
  fold(list);
}
for (const quote of all("blockquote.long")) {
  quote.classList.add("clamped");
  quote.after(button("Read in full", "more", ({ target }) => {
    quote.classList.remove("clamped");
    target.remove();
  }));
}

// Search and the filter hide rows, and then the parts that have none left.
const tools = document.querySelector(".tools");
const [words, onlyMarked] = tools ? all("input", tools) : [];
function search() {
  const wanted = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isOn = wanted.length > 0 || onlyMarked.checked;
  let found = 0;
  document.body.classList.toggle("searching", isOn);
  for (const row of all(".rows > tbody > tr, .findings > li, .cases > li")) {
    const heading = row.closest("article, .card")?.querySelector("h2, h3").textContent ?? "";
    const text = [heading, ...[...row.children].map((cell) => cell.textContent)].join(" ").toLowerCase();
    const fits = wanted.every((word) => text.includes(word))
      && (!onlyMarked.checked || row.matches(".marked, .findings > li"));
    row.classList.toggle("missed", !fits);
    found += fits;
  }
  for (const part of all("main :is(section, article, .card, .rows, .confusions > li)")) {
    const rows = all(".rows > tbody > tr, .findings > li, .cases > li", part);
    part.classList.toggle("missed", isOn && rows.every((row) => row.matches(".missed")));
  }
  tools.querySelector("output").value = isOn ? `${found} found` : "";
}
if (tools) {
  tools.hidden = false;
  tools.addEventListener("input", search);
}

// A link leads to its target even if that is folded or searched away.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest(".missed")) {
    [words.value, onlyMarked.checked] = ["", false];
    search();
  }
  for (let node = target; node; node = node.parentElement) {
    if (node.matches(".folded")) unfolders.get(node.parentElement).click();
  }
  if (target.matches("article")) unfolders.get(target.querySelector(":scope > [data-fold]"))?.click();
  target.scrollIntoView();
}
document.addEventListener("click", ({ target }) => reveal(target.closest("a")?.hash ?? ""));
reveal(location.hash);

// A heading sorts its column: by the number that each cell starts with, or else by its text.
function sort(heading) {
  const table = heading.closest("table"), body = table.tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const number = (row) => parseFloat(text(row).replaceAll(",", ""));
  const byText = (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
  const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  body.append(...[...body.rows].sort(heading.matches(".n") ? byNumber : byText));
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  fold(body);
}
for (const heading of all(".rows > thead th:not(.plot)")) {
  if (heading.closest("table").rows.length < 4) continue;
  const sorter = button("", "sort", () => sort(heading));
  sorter.append(...heading.childNodes);
  heading.append(sorter);
}
