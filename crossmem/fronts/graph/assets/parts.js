// The pieces that the panel's pages are made of.
"use strict";

const FINDING_TITLES = {
  stale: "Stale",
  duplicate: "Near-duplicates",
  conflict: "Likely conflict",
  recurring: "Recurring lesson",
};
const PAGE = 50;
const EXCERPT_LEAD = 40;
const EXCERPT_LENGTH = 200;

class Parts {
  #view;
  #route;

  constructor(view, route) {
    this.#view = view;
    this.#route = route;
  }

  /** The link keeps its `node`, so that pointing at it can bring that out on the map. */
  link(node, ...children) {
    return element(
      "a",
      { href: this.#route.to(node).href, node },
      children.length ? children : node.label,
    );
  }

  /** Nothing at all if there are no `items`. */
  section(title, items, list) {
    return items.length > 0 && element("section", {}, element("h3", {}, title), list(items));
  }

  chips(topics, first = 12) {
    return paged("chips", topics, first, (topic) =>
      this.link(topic, topic.label, element("small", {}, `${this.#view.within(topic).length}`)),
    );
  }

  /** `describe` gives an item's `node`, a short `aside` and a line or two of `detail`. */
  rows(items, first, describe) {
    return paged("rows", items, first, (item) => {
      const { node, aside, detail } = describe(item);
      return this.link(
        node,
        element(
          "span",
          { className: "name" },
          symbol(node),
          marked(node.label, this.#view.pattern),
        ),
        element("small", {}, aside),
        detail && element("span", { className: "detail" }, marked(detail, this.#view.pattern)),
      );
    });
  }

  memories(memories, first = PAGE) {
    return this.rows(memories, first, (node) => ({
      node,
      aside: node.project === this.#route.at ? node.hosts[0].label : node.project.label,
      detail: this.#excerpt(node),
    }));
  }

  facts(memory) {
    const links = (nodes) => nodes.map((node, n) => [n > 0 && ", ", this.link(node)]);
    const facts = [
      ["Id", element("code", {}, memory.id)],
      ["Type", memory.entityType],
      ["Project", links([memory.project])],
      ["Host", links(memory.hosts)],
      ["Author", memory.author],
      ["Updated", memory.date],
      ["Importance", `${memory.importance}`],
      ...memory.paths.map((path) => ["File", element("code", {}, path)]),
    ];
    const given = facts.filter(([, value]) => value);
    return element(
      "dl",
      { className: "facts" },
      given.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    );
  }

  findings(findings) {
    return paged("findings", findings, PAGE, ({ kind, evidence, command, memories }) =>
      element(
        "article",
        { className: "finding" },
        element("strong", {}, FINDING_TITLES[kind]),
        element("p", {}, evidence),
        this.rows(memories, 4, (node) => ({
          node,
          aside: `${node.project.label}, ${node.hosts[0].label}`,
        })),
        this.command(command),
      ),
    );
  }

  command(text) {
    const words = text.split(" ").map((word, n) => [n > 0 && " ", element("span", {}, word)]);
    const code = element("code", {}, words);
    const copy = element("button", { type: "button", ariaLabel: `Copy ${text}` }, "Copy");
    copy.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(text);
        copy.textContent = "Copied";
      } catch {
        getSelection().selectAllChildren(code); // refused, so leave it ready to copy by hand
      }
    });
    return element("div", { className: "command" }, code, copy);
  }

  /** The gist, unless only the text shows why the search found this. */
  #excerpt({ gist, label, text }) {
    const { pattern } = this.#view;
    const position = pattern && !pattern.test(`${label} ${gist}`) ? text.search(pattern) : -1;
    if (position < 0) return gist;
    const start = Math.max(0, position - EXCERPT_LEAD);
    return (start ? "…" : "") + text.slice(start, start + EXCERPT_LENGTH);
  }
}

/** A list of the `first` items, and a button that adds a page more. */
function paged(className, items, first, render) {
  const list = element("ul", { className });
  const more = element("button", { type: "button", className: "more" });
  const extend = (count) => {
    const shown = list.children.length;
    const added = items.slice(shown, shown + count).map((item) => element("li", {}, render(item)));
    list.append(...added);
    const left = items.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `${left.toLocaleString("en")} more` });
    return added;
  };
  extend(first);
  more.addEventListener("click", () => extend(PAGE)[0].querySelector("a")?.focus());
  return [list, more];
}
