// Where the reader is. All of it is kept in the address, so that Back, reloads and bookmarks work.
"use strict";

const FILTERS = ["query", "project", "host", "importance"];
// These go along from page to page. `scroll`, and the lengths of lists, belong to one.
const CARRIED = [...FILTERS, "map"];

class Route {
  #model;
  #fields;

  constructor(model, fields) {
    this.#model = model;
    this.#fields = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
    const at = fields.at === REVIEW.key ? REVIEW : model.nodes.get(fields.at);
    const memory = model.nodes.get(fields.memory);
    /** The node that the map is expanded on, or REVIEW. */
    this.at = at && at.kind !== "memory" ? at : null;
    /** The memory that is open. */
    this.memory = memory?.kind === "memory" ? memory : null;
    /** What the address names that this map does not have. */
    this.missing = (!this.memory && fields.memory) || (!this.at && fields.at) || null;
  }

  static current(model) {
    return new Route(model, Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  }

  get href() {
    return `#${new URLSearchParams(this.#fields)}`;
  }

  get filters() {
    return Object.fromEntries(FILTERS.map((name) => [name, this.get(name)]));
  }

  get top() {
    const fields = Object.fromEntries(CARRIED.map((name) => [name, this.get(name)]));
    return new Route(this.#model, fields);
  }

  get parent() {
    return this.top.with({ at: this.get("memory") && this.at?.key });
  }

  get(name) {
    return this.#fields[name] ?? "";
  }

  isSamePage(other) {
    return ["at", "memory", ...FILTERS].every((name) => this.get(name) === other.get(name));
  }

  with(fields) {
    return new Route(this.#model, { ...this.#fields, ...fields });
  }

  /** A memory opens where the reader is; anything else takes them to it. */
  to({ kind, key }) {
    return this.top.with(kind === "memory" ? { at: this.at?.key, memory: key } : { at: key });
  }
}

/** Changes the address without a step in the history. */
function remember(model, fields) {
  history.replaceState(null, "", Route.current(model).with(fields).href);
}
