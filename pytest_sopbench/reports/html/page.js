"use strict";
// Text from cases and models reaches the page only as text nodes.

const PAGE_SIZE = 25;
const SPEAKERS = { user: "user", assistant: "agent", call: "call", tool: "result", failed: "error" };
const byId = (id) => document.getElementById(id);
const { rows, cases, texts } = JSON.parse(byId("data").textContent);
const FILTERS = {
  outcome: (item) => [item.status, item.change, item.critical && "critical"],
  row: (item) => [rows[item.row]],
  difference: (item) => [item.difference],
};
let matching = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function chip(word) {
  return word && element("span", `chip ${word}`, word);
}

function stepList(steps) {
  const list = element("ol", "");
  for (const [kind, text, marked] of steps) {
    list.append(element(
      "li", `step ${kind}${marked ? " marked" : ""}`,
      element("small", "", SPEAKERS[kind] || kind),
      element("div", "", texts[text]),
      marked && element("strong", "", "first difference"),
    ));
  }
  return list;
}

function side({ name, status, steps = [], calls }) {
  const note = (text) => element("p", "quiet", text);
  return element(
    "div", "side",
    element("h3", "", `${name} `, chip(status)),
    calls && (calls.length ? stepList(calls) : note("No tool was called.")),
    calls && status && note(steps.length ? "Transcript" : "No transcript was found, so only calls are shown."),
    steps.length && stepList(steps),
  );
}

function particulars(item) {
  const line = (text) => text && element("p", "", text);
  return element(
    "div", "case",
    line(texts[item.reason]),
    line(item.difference && `First differs at step ${item.step}: ${item.difference}`),
    line(item.clause && `Left the reference's path at clause ${item.clause}`),
    line(texts[item.tags]),
    texts[item.detail] && element("pre", "", texts[item.detail]),
    element("p", "", element("code", "", item.command)),
    element("div", "sides", ...item.sides.map(side)),
  );
}

function entry(item) {
  const details = element("details", "", element(
    "summary", "",
    element("b", "", item.name),
    ...FILTERS.outcome(item).map(chip),
    rows.length > 1 && element("span", "", rows[item.row]),
    element("span", "quiet", texts[item.reason].slice(0, 200) || item.difference),
  ));
  details.addEventListener("toggle", () => details.append(particulars(item)), { once: true });
  return details;
}

function showMore(count) {
  const list = byId("list");
  const added = matching.slice(list.children.length, list.children.length + count).map(entry);
  list.append(...added);
  byId("count").textContent = `Showing ${list.children.length} of ${matching.length}`;
  byId("more").hidden = list.children.length === matching.length;
  return added;
}

function searched(item) {
  const parts = [item.name, rows[item.row], texts[item.reason], texts[item.tags], item.difference, item.clause];
  return parts.join("\n").toLowerCase();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.keys(FILTERS).map((id) => [FILTERS[id], byId(id).value]).filter(([, value]) => value);
  matching = cases.filter((item) =>
    chosen.every(([valuesOf, value]) => valuesOf(item).includes(value)) &&
    words.every((word) => searched(item).includes(word)));
  byId("list").replaceChildren();
  showMore(PAGE_SIZE);
}

for (const [id, valuesOf] of Object.entries(FILTERS)) {
  const counts = new Map();
  for (const value of cases.flatMap(valuesOf).filter(Boolean)) counts.set(value, (counts.get(value) || 0) + 1);
  byId(id).append(new Option("all", ""));
  for (const [value, count] of [...counts].sort((a, b) => b[1] - a[1])) {
    byId(id).append(new Option(`${value} (${count})`, value));
  }
  byId(id).addEventListener("change", filter);
}
byId("search").addEventListener("input", filter);
byId("more").addEventListener("click", () => showMore(4 * PAGE_SIZE)[0].firstChild.focus());
filter();
