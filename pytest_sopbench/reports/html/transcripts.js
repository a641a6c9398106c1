// Two transcripts side by side, each step level with its counterpart.

const SPEAKERS = { assistant: "agent", tool: "result", failed: "error" };
const FOLDED_OVER = { call: 2000, tool: 160, failed: 400, other: 900 };
const MOST_WORDS_COMPARED = 600;

// Pairs the items of two lists, in order, for the highest total likeness. One that has no match gets null.
function align(left, right, likeness) {
  const best = Array.from({ length: left.length + 1 }, () => new Uint32Array(right.length + 1));
  const ifPaired = (i, j) => {
    const score = likeness(left[i], right[j]);
    return score ? score + best[i + 1][j + 1] : -1;
  };
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      best[i][j] = Math.max(ifPaired(i, j), best[i + 1][j], best[i][j + 1]);
    }
  }
  const pairs = [];
  let [i, j] = [0, 0];
  while (i < left.length && j < right.length) {
    if (best[i][j] === ifPaired(i, j)) pairs.push([left[i++], right[j++]]);
    else if (best[i][j] === best[i + 1][j]) pairs.push([left[i++], null]);
    else pairs.push([null, right[j++]]);
  }
  return [...pairs, ...left.slice(i).map((item) => [item, null]), ...right.slice(j).map((item) => [null, item])];
}

// Calls weigh more than words, which differ in nearly every run.
function stepLikeness(before, now) {
  if (before.marked && now.marked && before.tool === now.tool) return 30;
  if (before.kind !== now.kind || before.tool !== now.tool) return 0;
  const weight = before.kind === "call" ? 10 : 1;
  return before.text === now.text ? 2 * weight : weight;
}

function isSame(before, now) {
  const same = (key) => before[key] === now[key];
  return before && now && same("text") && same("marked") && before.result?.text === now.result?.text;
}

// The text, with the words marked that the other text lacks.
function withChanges(text, other) {
  const [words, others] = [text, other].map((whole) => whole.split(/([\s"{}[\],]+)/));
  if (Math.max(words.length, others.length) > MOST_WORDS_COMPARED) return [text];
  const pairs = align(words, others, (word, match) => Number(word === match));
  return pairs.map(([word, match]) => (word && match === null ? element("mark", "", word) : word));
}

function stepText(step, other) {
  const text = texts[step.text];
  const className = `text ${step.kind}`;
  const limit = FOLDED_OVER[step.kind] || FOLDED_OVER.other;
  if (text.length > limit && !step.marked) {
    return element("details", className, element("summary", "", element("span", "", shortened(text, limit))), text);
  }
  const isCompared = other && other.text !== step.text && (step.kind === "call" || step.marked);
  return element("div", className, ...(isCompared ? withChanges(text, texts[other.text]) : [text]));
}

function speaker(step) {
  return element("small", "", step.number ? `step ${step.number}` : SPEAKERS[step.kind] || step.kind);
}

function stepCell(step, other, whose) {
  const name = whose && element("small", "whose", whose);
  if (!step) {
    return element("div", `step gap ${other.kind}`, name, other.number && element("em", "", "no such call here"));
  }
  return element(
    "div", `step ${step.kind}${step.marked ? " marked" : ""}`,
    name,
    step.marked && element("strong", "", step.kind === "call" ? "first difference" : "only the answer differs"),
    speaker(step), stepText(step, other),
    ...(step.result ? [speaker(step.result), stepText(step.result)] : []),
  );
}

function stepRows(sides, stepsOf) {
  const list = element("ol", "steps");
  if (sides.length === 1) {
    for (const step of stepsOf(sides[0])) list.append(element("li", "pair", stepCell(step)));
    return list;
  }
  for (const [before, now] of align(...sides.map(stepsOf), stepLikeness)) {
    list.append(element(
      "li", isSame(before, now) ? "pair same" : "pair",
      stepCell(before, now, sides[0].name), stepCell(now, before, sides[1].name),
    ));
  }
  return list;
}

function sideHeading({ name, status, steps, calls }) {
  const notes = [
    steps && !steps.length && "No transcript was found, so only calls are shown.",
    calls && !calls.length && "No tool was called.",
  ];
  const note = element("p", "quiet", notes.filter(Boolean).join(" "));
  return element("div", "side", element("h3", "", `${name} `, chip(status)), note);
}

// A side whose transcript does not show its calls has the calls first, and the transcript below them.
function transcripts(sides) {
  const apart = sides.filter((side) => side.calls && side.steps?.length);
  return element(
    "div", "",
    element("div", "sides", ...sides.map(sideHeading)),
    stepRows(sides, (side) => side.calls || side.steps),
    apart.length && element("h3", "", `Transcript: ${apart.map((side) => side.name).join(" and ")}`),
    apart.length && stepRows(apart, (side) => side.steps),
  );
}
