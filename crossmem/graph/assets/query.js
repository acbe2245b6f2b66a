// What is typed in the search box: words, and phrases in quotes. Case and accents do not count.
"use strict";

const EDGE = String.raw`[\p{L}\p{N}\p{M}]`;
const SPACED_SCRIPT = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d]/u;
// Shorter terms would be found inside many other words, as CI is in "discipline".
const LONGEST_WHOLE_WORD = 2;
const LONGEST_WORD_START = 4;

class Query {
  #terms;

  constructor(typed) {
    // Each match is a phrase in quotes, whose closing quote may be missing, or else a word.
    const found = [...typed.matchAll(/["“”]([^"“”]*)["“”]?|\S+/g)];
    const sources = found
      .map(([word, phrase]) => (phrase ?? word).normalize("NFD").replace(/[\u0300-\u036f]/g, ""))
      .map((term) => term.trim())
      .filter(Boolean)
      .map(termSource);
    this.#terms = sources.map((source) => new RegExp(source, "iu"));
    /** Matches any term, in a text with its accents decomposed; null without a query. */
    this.pattern = sources.length ? new RegExp(`(${sources.join("|")})`, "iu") : null;
  }

  isIn(text) {
    if (!this.pattern) return true;
    const decomposed = text.normalize("NFD");
    return this.#terms.every((term) => term.test(decomposed));
  }
}

/** Returns the source of a regular expression that finds a term, whatever its accents. */
function termSource(term) {
  // A final s counts as a plural's after four letters, unless the last of them is an s too.
  const singular = term.replace(/(?<=\p{L}{3}[^\P{L}s])s$/iu, "");
  // Escape each character, allow accents after it, and let any white space stand for a space.
  const body = [...singular]
    .map((character) => character.replace(/[\\^$.*+?()[\]{}|]/, "\\$&"))
    .join(String.raw`[\u0300-\u036f]*`)
    .replace(/(?:\s\[[^\]]*\]\*)+/g, String.raw`\s+`);
  const source = String.raw`${body}[\u0300-\u036f]*${singular === term ? "" : "s?"}`;
  if (!SPACED_SCRIPT.test(term) || singular.length > LONGEST_WORD_START) return source;
  return `(?<!${EDGE})${source}${term.length > LONGEST_WHOLE_WORD ? "" : `(?!${EDGE})`}`;
}
