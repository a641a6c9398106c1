// One case: its line in the list, and what it shows when it is open.

const valuesOf = (item, filter) => item.filters[filter] || [];
const rowOf = (item) => item.filters.row[0];
const hasRows = new Set(cases.map(rowOf)).size > 1;

// The trial that the address names; else one that failed the chosen check; else the first that did not pass.
function trialToShow({ trials }, view) {
  return trials.find((trial) => String(trial.number) === view.trial) ||
    trials.find((trial) => trial.checks.includes(view.check)) ||
    trials.find((trial) => trial.status !== "passed") ||
    trials[0];
}

function gist(trial) {
  return element("span", "reason", shortened(texts[trial.reason] || texts[trial.difference] || "", 200));
}

function passes({ trials, before }) {
  const share = (statuses) => `${statuses.filter((status) => status === "passed").length} of ${statuses.length}`;
  const now = `${share(trials.map((trial) => trial.status))} passed`;
  return before.length ? `${now}, ${share(before)} in the baseline` : now;
}

function caseSummary(item) {
  const outcomes = valuesOf(item, "outcome");
  return element(
    "summary", "",
    element("b", "", item.id),
    ...outcomes.filter((word) => word !== "lost" || !outcomes.includes("lost for certain")).map(chip),
    hasRows && element("span", "", rowOf(item)),
    Math.max(item.trials.length, item.before.length) > 1 && element("span", "", passes(item)),
    gist(trialToShow(item, {})),
  );
}

function trialList(item, shown, view) {
  const list = element("ol", "trials");
  for (const trial of item.trials) {
    const choice = link(
      { ...view, trial: String(trial.number), at: "" },
      element("b", "", `trial ${trial.number}`), chip(trial.status), chip(trial.answerOnly && "answer only"), gist(trial),
    );
    if (trial === shown) choice.setAttribute("aria-current", "true");
    list.append(element("li", "", choice));
  }
  return list;
}

// A line of values, each of which leads to the row's other cases that have it.
function alike(label, item, filter, values) {
  const links = values.flatMap((value) => ["; ", link({ row: rowOf(item), [filter]: value }, value)]);
  return values.length && element("p", "", `${label} `, ...links.slice(1));
}

function firstDifference(text) {
  const jump = element("button", "jump", text);
  jump.addEventListener("click", () => jumpTo(document.querySelector(".marked"), "center"));
  return element("p", "", "First differs at ", jump);
}

function trialParticulars(item, trial) {
  const line = (text) => text && element("p", "", text);
  return element(
    "div", "trial",
    line(texts[trial.reason]),
    line(trial.answerOnly && `It made the same calls as ${trial.answerOnly}, and differs only in the answer.`),
    texts[trial.difference] && firstDifference(texts[trial.difference]),
    alike("Failed checks:", item, "check", trial.checks),
    alike("Left the reference's path at clause", item, "left", trial.left ? [trial.left] : []),
    alike("Changed in this case:", item, "change", valuesOf(item, "change")),
    line(texts[item.tags]),
    texts[trial.detail] && element("pre", "", texts[trial.detail]),
    element("p", "", element("code", "", trial.command)),
    transcripts(trial.sides),
  );
}

function openCase(item, view) {
  const trial = trialToShow(item, view);
  return element("div", "case", item.trials.length > 1 && trialList(item, trial, view), trialParticulars(item, trial));
}
