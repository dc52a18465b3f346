"use strict";
const { columns, firstQuantity, rows } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 100;
const head = document.querySelector("thead tr");
const body = document.querySelector("tbody");
const more = document.getElementById("more");
const collator = new Intl.Collator("en", { numeric: true });

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function addCell(line, value, column) {
  if (value === null || column < firstQuantity) return add(line, "td", value ?? "");
  if (typeof value === "number") return add(line, "td", Math.abs(value) >= 1000 ? value.toFixed(0) : value.toPrecision(4));
  const details = add(add(line, "td"), "details");
  const end = value.indexOf(": ");
  add(details, "summary", value.slice(0, end));
  add(details, "pre", value.slice(end + 2));
}

function showMore(count) {
  for (const row of rows.slice(body.rows.length, body.rows.length + count)) {
    const line = add(body, "tr");
    row.forEach((value, column) => addCell(line, value, column));
  }
  more.hidden = body.rows.length === rows.length;
  more.textContent = `Show more (${body.rows.length} of ${rows.length})`;
  // A page that follows a search loads itself again, and must then look as it was left.
  history.replaceState({ ...history.state, shown: Math.max(PAGE, body.rows.length) }, "");
}

// Empty cells come last in both directions.
function sortBy(column, sign, count) {
  history.replaceState({ name: columns[column], sign }, "");
  for (const cell of head.cells) cell.removeAttribute("aria-sort");
  head.cells[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  rows.sort(({ [column]: a }, { [column]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  });
  body.replaceChildren();
  showMore(count);
}

function turn(column) {
  sortBy(column, head.cells[column].getAttribute("aria-sort") === "ascending" ? -1 : 1, PAGE);
}

columns.forEach((name, column) => add(add(head, "th"), "button", name).addEventListener("click", () => turn(column)));
more.addEventListener("click", () => showMore(PAGE));
const left = history.state ?? {};
sortBy(Math.max(0, columns.indexOf(left.name)), left.sign ?? 1, left.shown ?? PAGE);
