// Making elements. Strings only ever become text nodes, so no note can become markup.
"use strict";

const byId = (id) => document.getElementById(id);

/** An element with these properties. Children may be nested in arrays; false ones are left out. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

/** `text` as children for `element`, with each match of `pattern`'s one group marked. */
function highlighted(text, pattern) {
  if (!pattern) return text;
  const pieces = text.normalize("NFD").split(pattern);
  return pieces
    .map((piece) => piece.normalize())
    .map((piece, n) => (n % 2 ? element("mark", {}, piece) : piece));
}

/** The shape and colour that a node has on the map. */
function symbol({ kind, findings, project, hue = project?.hue }) {
  return element("i", {
    className: findings?.length ? "flagged" : kind,
    style: hue === undefined ? "" : `--hue: ${hue}`,
  });
}

function counted(number, one, many = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

/** "3 memories" or, where the search and the filters hide some, "1 of 3 match". */
function matchCount(number, total, count) {
  if (number >= total) return count(total);
  return `${number.toLocaleString("en")} of ${total.toLocaleString("en")} match`;
}

const localTime = (time) =>
  new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
const memoryCount = (number) => counted(number, "memory", "memories");
const projectCount = (projects) =>
  counted(projects.filter(({ isScope }) => !isScope).length, "project");
