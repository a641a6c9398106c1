// A view is what the reader has chosen. It lives in the address, as in #outcome=lost&case=A1.

const FILTERS = ["row", "outcome", "change", "difference", "check", "clause", "left"];
// "of" is the open case's row, where no filter says it, and "at" is a part of the page.
const VIEW_KEYS = [...FILTERS, "search", "case", "of", "trial", "at"];

function viewOf(hash) {
  if (!hash.includes("=")) return { at: hash.slice(1) };
  const entries = [...new URLSearchParams(hash.slice(1))];
  return Object.fromEntries(entries.filter(([key]) => VIEW_KEYS.includes(key)));
}

function addressOf(view) {
  const keys = VIEW_KEYS.filter((key) => view[key]);
  return `#${new URLSearchParams(keys.map((key) => [key, view[key]]))}`;
}

function filtersOf(view) {
  return { ...view, case: "", of: "", trial: "", at: "" };
}

function link(view, ...children) {
  const made = element("a", "", ...children);
  made.href = addressOf(view);
  return made;
}
