// Where the reader is. It is kept in the address, so that Back and bookmarks work.
"use strict";

class Route {
  /** `at` is the node that the map is expanded on, or REVIEW; `memory` is the one that is open. */
  constructor(at = null, memory = null) {
    this.at = at;
    this.memory = memory;
  }

  static current(model) {
    const fields = new URLSearchParams(location.hash.slice(1));
    const at = fields.get("at") === REVIEW.key ? REVIEW : model.nodes.get(fields.get("at"));
    const memory = model.nodes.get(fields.get("memory"));
    return new Route(at?.kind === "memory" ? null : at, memory?.kind === "memory" ? memory : null);
  }

  get href() {
    const fields = Object.entries(this).filter(([, node]) => node);
    return `#${new URLSearchParams(fields.map(([name, node]) => [name, node.key]))}`;
  }

  get parent() {
    return new Route(this.memory ? this.at : null);
  }

  /** A memory opens where the reader is; anything else takes them to it. */
  to(node) {
    return node.kind === "memory" ? new Route(this.at, node) : new Route(node);
  }
}
