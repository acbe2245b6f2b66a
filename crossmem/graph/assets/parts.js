// The pieces that the panel's pages are made of.
"use strict";

const FINDING_TITLES = {
  stale: "Stale",
  duplicate: "Near-duplicates",
  conflict: "Likely conflict",
  recurring: "Recurring lesson",
};
const FINDING_ACTIONS = {
  stale: "Correct NOTE",
  duplicate: "Forget NOTE",
  conflict: "If it is the wrong one, forget NOTE",
  recurring: "Apply NOTE to the whole group",
};
const COPIED_MS = 2000;
const PAGE = 50;
const EXCERPT_LEAD = 40;
const EXCERPT_LENGTH = 200;

class Parts {
  #view;
  #route;
  #lists = 0;
  #depth = 0;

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

  /** Returns a list under a title, or null if there are no `items`. */
  section(title, items, list) {
    if (!items.length) return null;
    return element("section", {}, element("h3", {}, title), list(items));
  }

  chips(topics, first = 12) {
    return this.#paged("chips", topics, first, (topic) =>
      this.link(topic, topic.label, element("small", {}, `${this.#view.within(topic).length}`)),
    );
  }

  /** `describe` gives an item's `node`, a short `aside` and a line or two of `detail`. */
  rows(items, first, describe) {
    return this.#paged("rows", items, first, (item) => {
      const { node, aside, detail } = describe(item);
      return this.link(
        node,
        element(
          "span",
          { className: "name" },
          symbol(node),
          highlighted(node.label, this.#view.pattern),
        ),
        element("small", {}, aside),
        detail && element("span", { className: "detail" }, highlighted(detail, this.#view.pattern)),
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
      ["Type", memory.entity_type],
      ["From", memory.states && links([memory.states.start])],
      ["To", memory.states && links([memory.states.end])],
      ["Project", links([memory.project])],
      ["Host", links(memory.hosts)],
      ["Author", memory.author],
      ["Updated", memory.date],
      ["Importance", `${memory.importance}`],
      ["Given to a model", timesGiven(memory)],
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
    return this.#paged("findings", findings, PAGE, ({ kind, evidence, command, memories }) =>
      element(
        "article",
        { className: "finding" },
        element("strong", {}, FINDING_TITLES[kind]),
        element("p", {}, evidence),
        this.rows(memories, 4, (node) => ({
          node,
          aside: `${node.project.label}, ${node.hosts[0].label}`,
          detail: node.gist,
        })),
        this.#settling(kind, memories, command),
      ),
    );
  }

  /** `action` says what the command does. */
  command(action, text, ariaLabel = `Copy ${text}`) {
    const words = text.split(" ").map((word, n) => [n > 0 && " ", element("span", {}, word)]);
    const code = element("code", {}, words);
    const copy = element("button", { type: "button", ariaLabel }, "Copy");
    copy.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(text);
        copy.textContent = "Copied";
        setTimeout(() => (copy.textContent = "Copy"), COPIED_MS);
      } catch {
        getSelection().selectAllChildren(code); // refused, so leave it ready to copy by hand
      }
    });
    return [
      element("p", { className: "action" }, action),
      element("div", { className: "command" }, code, copy),
    ];
  }

  /** The commands that change a memory. */
  tending({ id, kind, isShared, isSealed }) {
    const whom = isShared ? ", for the whole team" : "";
    const where = isSealed ? ", from inside its sealed project" : "";
    const verb = kind === "entity" ? "Describe" : "Correct";
    return [
      this.command(`${verb} it${whom}${where}`, `crossmem edit ${id}`),
      this.command(`Forget it${whom}${where}`, `crossmem forget ${id}`),
    ];
  }

  /** Of two that conflict, only the reader knows which is right. */
  #settling(kind, memories, command) {
    const open = this.#route.memory;
    const named = (memory) => {
      const isOther = memories.length === 2 && memories.includes(open);
      if (memory === open) return "this note";
      return `${isOther ? "the other, " : ""}“${memory.label}”`;
    };
    const action = (memory) => FINDING_ACTIONS[kind].replace("NOTE", () => named(memory));
    if (kind !== "conflict") return this.command(action(memories[0]), command);
    return memories.map((memory) => this.command(action(memory), `crossmem forget ${memory.id}`));
  }

  /** A list of the `first` items, and a button that adds a page more. */
  #paged(className, items, first, render) {
    const list = element("ul", { className });
    const more = element("button", { type: "button", className: "more" });
    // A list inside another is not counted, as the outer one's length would shift the numbers.
    const field = this.#depth ? null : `list${++this.#lists}`;
    const extend = (count) => {
      const shown = list.children.length;
      this.#depth++;
      const added = items.slice(shown, shown + count).map((one) => element("li", {}, render(one)));
      this.#depth--;
      list.append(...added);
      const left = items.length - list.children.length;
      Object.assign(more, { hidden: !left, textContent: `${left.toLocaleString("en")} more` });
      return added;
    };
    extend(Math.max(first, Number(this.#route.get(field)) || 0));
    more.addEventListener("click", () => {
      extend(PAGE)[0].querySelector("a")?.focus();
      if (field) remember(this.#view.model, { [field]: list.children.length });
    });
    return [list, more];
  }

  /** The gist, unless only the text shows why the search found this. */
  #excerpt({ gist, label, text }) {
    const { pattern } = this.#view;
    if (!pattern || pattern.test(`${label} ${gist}`.normalize("NFD"))) return gist;
    const decomposed = text.normalize("NFD");
    const position = decomposed.search(pattern);
    if (position < 0) return gist;
    const start = Math.max(0, position - EXCERPT_LEAD);
    return (start ? "…" : "") + decomposed.slice(start, start + EXCERPT_LENGTH);
  }
}

function timesGiven({ given, givenInFull, givenTo, lastGiven }) {
  if (!given) return "Not in the last 30 days";
  const times = `${counted(given, "conversation")} in the last 30 days, ${givenInFull} in full`;
  return `${times}. Last to ${givenTo[0]}, ${localTime(lastGiven)}`;
}
