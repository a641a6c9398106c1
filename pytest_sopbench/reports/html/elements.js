// The page's data, and the making of elements.
// Text from cases, from models and from the address reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const { cases, texts } = JSON.parse(byId("data").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function chip(word) {
  return word && element("span", `chip ${word}`, word);
}

function jumpTo(target, block) {
  target.scrollIntoView({ block });
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

// Spells out control characters and direction marks, which the data has none of, but an address may.
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (mark) => `\\u${mark.codePointAt(0).toString(16).padStart(4, "0")}`);
}
