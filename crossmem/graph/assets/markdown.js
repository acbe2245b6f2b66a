// A note as elements. marked only parses it: HTML stays text, and no image is fetched.
"use strict";

// Matches `[[name]]`, `[[name#heading]]` and `[[name|label]]`, and captures the name and label.
const WIKI_LINK = /^\[\[([\p{L}\p{N}_][^[\]|#\n]*)(?:#[^[\]|\n]*)?(?:\|([^[\]\n]*))?\]\]/u;
const PLAIN_WORDS = /^\p{L}[\p{L}\p{M}\p{N}\s,'’-]*[.:!?]?$/u;
const WRAPPERS = { paragraph: "p", blockquote: "blockquote", strong: "strong", del: "s" };

const markdownParser = new marked.Marked({
  // A tokenizer that returns false leaves the text to marked, and one that returns nothing skips it.
  tokenizer: {
    html() {},
    tag() {},
    // One tilde means "about", or a home folder.
    del: (text) => (text.startsWith("~~") ? false : undefined),
    // A star inside a word or a path is a product or a wildcard.
    emStrong: (text, masked, before = "") => (/[\p{L}\p{N}/]/u.test(before) ? undefined : false),
  },
  extensions: [
    {
      name: "wiki",
      level: "inline",
      start: (text) => text.indexOf("[["),
      tokenizer(text) {
        const [raw, name, label] = WIKI_LINK.exec(text) ?? [];
        return raw && { type: "wiki", raw, name, text: label || name };
      },
    },
  ],
});

/** marked takes `__init__`, `*_test.go or *_mock.go` and many a glob for emphasis. */
function isNameOrGlob({ type, raw, text }) {
  if (type === "em") return !PLAIN_WORDS.test(text);
  return type === "strong" && (raw.startsWith("__") || /^[/.]|\/$/.test(text));
}

class Markdown {
  #memory;
  #parts;
  #pattern;

  constructor(memory, parts, pattern) {
    this.#memory = memory;
    this.#parts = parts;
    this.#pattern = pattern;
  }

  render() {
    return this.#all(markdownParser.lexer(this.#memory.text));
  }

  #all(tokens) {
    return tokens.map((token) => this.#one(token));
  }

  #one(token) {
    const { type, tokens, raw, text = raw } = token;
    const inner = () => (tokens ? this.#all(tokens) : highlighted(text, this.#pattern));
    if (isNameOrGlob(token)) return highlighted(raw, this.#pattern);
    if (type in WRAPPERS) return element(WRAPPERS[type], {}, inner());
    switch (type) {
      case "em":
        // The marks stay, since `*Test and Mock*` may just as well be two wildcards.
        return element("em", {}, raw[0], inner(), raw[0]);
      case "space":
        return null;
      case "heading":
        return element(`h${Math.min(token.depth + 3, 6)}`, {}, inner());
      case "codespan":
        return element("code", {}, inner());
      case "code":
        return element("pre", {}, element("code", {}, inner()));
      case "br":
      case "hr":
        return element(type, {});
      case "list": {
        const items = token.items.map((item) => element("li", {}, this.#all(item.tokens)));
        return token.ordered
          ? element("ol", { start: token.start }, items)
          : element("ul", {}, items);
      }
      case "table":
        return element(
          "table",
          {},
          this.#row("th", token.header),
          token.rows.map((cells) => this.#row("td", cells)),
        );
      case "link":
        return this.#link(token.href, inner()) ?? highlighted(raw, this.#pattern);
      case "wiki":
        return this.#wiki(token.name, inner());
      case "text":
        return tokens ? inner() : highlighted(raw, this.#pattern);
      default:
        return highlighted(raw, this.#pattern);
    }
  }

  #row(tag, cells) {
    return element(
      "tr",
      {},
      cells.map(({ tokens }) => element(tag, {}, this.#all(tokens))),
    );
  }

  #link(href, label) {
    if (!/^https?:\/\//i.test(href)) return this.#toNote(href, label);
    return element("a", { href, target: "_blank", rel: "noreferrer" }, label);
  }

  #wiki(name, label) {
    const link = this.#toNote(name, label);
    return link ?? element("span", { className: "gone" }, label, " (no such note here)");
  }

  #toNote(name, label) {
    const link = this.#memory.links.find(
      ({ end, other, names }) => end === other && names.includes(name),
    );
    return link && this.#parts.link(link.end, label);
  }
}
