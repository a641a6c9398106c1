// The case list. Every control changes the address, and the list is drawn from the address alone.

const PAGE_SIZE = 25;
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const entries = new Map();
let view = {};

function searched(item) {
  const reasons = item.trials.flatMap((trial) => [texts[trial.reason], texts[trial.difference]]);
  const named = ["row", "change", "check", "left"].flatMap((filter) => valuesOf(item, filter));
  return [item.id, texts[item.tags], ...reasons, ...named].join("\n").toLowerCase();
}

// The cases that have every word, those with exactly that id first.
function found(search = "") {
  const whole = search.trim().toLowerCase();
  if (!whole) return cases;
  const words = whole.split(/\s+/);
  const rank = ({ id }) => (id.toLowerCase() === whole ? 2 : Number(words.includes(id.toLowerCase())));
  const matching = cases.filter((item) => {
    const text = searched(item);
    return words.every((word) => text.includes(word));
  });
  return matching.sort((a, b) => rank(b) - rank(a));
}

function passing(items, filters) {
  const chosen = filters.filter((filter) => view[filter]);
  if (!chosen.length) return items;
  return items.filter((item) => chosen.every((filter) => valuesOf(item, filter).includes(view[filter])));
}

// Each choice counts the cases that it would leave, given the other filters.
function drawFilter(filter, items) {
  const chosen = view[filter] || "";
  const counts = new Map();
  for (const item of passing(items, FILTERS.filter((other) => other !== filter))) {
    for (const value of valuesOf(item, filter)) counts.set(value, (counts.get(value) || 0) + 1);
  }
  const options = [...counts.keys()].sort(inOrder).map((value) => new Option(`${value} (${counts.get(value)})`, value));
  if (chosen && !counts.has(chosen)) options.push(new Option(`${visible(chosen)} (0)`, chosen));
  byId(filter).replaceChildren(new Option("all", ""), ...options);
  byId(filter).value = chosen;
  const isOfUse = filter === "row" ? hasRows : cases.some((item) => item.filters[filter]);
  byId(filter).parentElement.hidden = !isOfUse && !chosen;
}

function entry(item) {
  if (!entries.has(item)) {
    const summary = caseSummary(item);
    summary.addEventListener("click", (event) => {
      event.preventDefault();
      toggle(item);
    });
    entries.set(item, element("details", "entry", summary));
  }
  return entries.get(item);
}

function drawList(matching) {
  const chosen = matching.find((item) => item.id === view.case && (!view.of || rowOf(item) === view.of));
  const shown = matching.slice(0, Math.max(history.state?.shown || PAGE_SIZE, matching.indexOf(chosen) + 1));
  const list = byId("list");
  for (const open of list.querySelectorAll(".entry[open]")) {
    open.open = false;
    open.querySelector(".case")?.remove();
  }
  // Entries that stay are not moved, which would take the keyboard's focus from them.
  const isDrawn = shown.length === list.children.length && shown.every((item, at) => entry(item) === list.children[at]);
  if (!isDrawn) list.replaceChildren(...shown.map(entry));
  if (chosen) {
    entry(chosen).append(openCase(chosen, view));
    entry(chosen).open = true;
  }
  byId("count").textContent = `Showing ${shown.length} of ${matching.length}`;
  byId("more").hidden = shown.length === matching.length;
  byId("absent").textContent = view.case && !chosen ? `No case here has the id ${visible(view.case)}.` : "";
}

function draw() {
  view = viewOf(location.hash);
  const items = found(view.search);
  for (const filter of FILTERS) drawFilter(filter, items);
  if (byId("search").value !== (view.search || "")) byId("search").value = view.search || "";
  byId("clear").hidden = addressOf(filtersOf(view)) === "#";
  drawList(passing(items, FILTERS));
}

// The history's state holds what is not worth sharing: how long the list has grown, and that a search is being typed.
function go(next, state = {}) {
  const replaces = addressOf(next) === addressOf(view) || (state.typing && history.state?.typing);
  history[replaces ? "replaceState" : "pushState"](state, "", addressOf(next));
  draw();
}

function goInList(next) {
  go(next, { shown: byId("list").children.length });
}

function toggle(item) {
  const details = entry(item);
  const top = details.getBoundingClientRect().top;
  const opened = details.open ? {} : { case: item.id, of: hasRows && !view.row && rowOf(item) };
  goInList({ ...filtersOf(view), ...opened });
  // A case that closes further up must not pull this one away.
  scrollBy(0, details.getBoundingClientRect().top - top);
}

function reveal() {
  const open = byId("list").querySelector(".entry[open]");
  const part = byId(view.at || "cases");
  if (open && !view.at) {
    open.scrollIntoView();
    open.firstChild.focus({ preventScroll: true });
  } else if (part?.matches(".card") && addressOf(view) !== "#") {
    jumpTo(part, "start");
  }
}

function follow(event) {
  const target = event.target.closest("a");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const next = viewOf(target.hash);
  if (target.closest(".trials")) {
    goInList(next);
    document.querySelector(".trials [aria-current]").focus({ preventScroll: true });
    return;
  }
  if (target.closest("nav")) goInList({ ...view, ...next });
  else go(next);
  reveal();
}

// A new address has no state yet. On Back and reload, the browser itself returns to where the reader was.
function arrive() {
  draw();
  if (!history.state) {
    reveal();
    history.replaceState({}, "");
  }
}

for (const filter of FILTERS) {
  byId(filter).addEventListener("change", () => go({ ...filtersOf(view), [filter]: byId(filter).value }));
}
byId("search").addEventListener("input", () => go({ ...filtersOf(view), search: byId("search").value }, { typing: true }));
byId("more").addEventListener("click", () => {
  const shown = byId("list").children.length;
  go(view, { shown: shown + 4 * PAGE_SIZE });
  byId("list").children[shown].firstChild.focus();
});
document.addEventListener("click", follow);
addEventListener("popstate", arrive);
arrive();
