// The panel's pages. Whatever is on the map is here too, in full and as plain links.
"use strict";

class Panel {
  #view;
  #route;
  #parts;

  constructor(view, route) {
    this.#view = view;
    this.#route = route;
    this.#parts = new Parts(view, route);
  }

  render() {
    return element("div", {}, this.#trail(), this.#page());
  }

  #page() {
    const { at, memory } = this.#route;
    if (!this.#view.model.memories.length) return this.#welcome();
    if (memory || at?.kind === "entity") return this.#memory(memory ?? at);
    if (at === REVIEW) return this.#review();
    if (at?.kind === "project") return this.#project(at);
    if (at) return this.#hub(at);
    return this.#view.pattern || !this.#view.memories.length ? this.#results() : this.#overview();
  }

  #trail() {
    const { at, memory } = this.#route;
    if (!at && !memory) return null;
    return element(
      "nav",
      { ariaLabel: "Breadcrumb" },
      element("a", { href: "#" }, this.#view.pattern ? "Results" : "Overview"),
      at && memory && this.#parts.link(at),
    );
  }

  #heading(title, lead, node) {
    return [
      element("h2", { tabIndex: -1 }, node && symbol(node), title),
      lead && element("p", { className: "lead" }, lead),
    ];
  }

  #welcome() {
    const step = (title, command) => [element("h3", {}, title), this.#parts.command(command)];
    return [
      this.#heading(
        "No memories yet",
        "Notes appear here once a coding tool, or you, has written some.",
      ),
      step("Connect your tools", "crossmem setup"),
      step("Or save a note yourself", 'crossmem save --everywhere "TEXT"'),
      step("Then draw the map again", "crossmem graph"),
    ];
  }

  #overview() {
    const { memories, projects, topics, entities, hosts } = this.#view;
    const parts = this.#parts;
    const size = `${memoryCount(memories.length)} in ${projectCount(projects)}.`;
    const sized = (nodes) =>
      parts.rows(nodes, 8, (node) => ({
        node,
        aside: this.#view.within(node).length.toLocaleString("en"),
      }));
    const typed = (nodes) => parts.rows(nodes, 5, (node) => ({ node, aside: node.entityType }));
    return [
      this.#heading("What your tools know", `${size} Choose anything to expand it.`),
      parts.section("Shared topics", topics, (all) => parts.chips(all)),
      parts.section("Projects", projects, sized),
      parts.section("Entities", entities, typed),
      parts.section("Hosts", hosts, sized),
    ];
  }

  #results() {
    const { memories, topics, pattern } = this.#view;
    if (!memories.length)
      return this.#heading("Nothing matches", "Try fewer words, or clear the filters.");
    const parts = this.#parts;
    return [
      this.#heading("Results", `${memoryCount(memories.length)} with every word.`),
      parts.section(
        "Topics",
        topics.filter(({ label }) => pattern.test(label)),
        (all) => parts.chips(all),
      ),
      parts.section("Memories", memories, (all) => parts.memories(all)),
    ];
  }

  #project(project) {
    const parts = this.#parts;
    const memories = this.#view.within(project);
    const common = ({ project: node, topics }) => ({
      node,
      aside: counted(topics.length, "topic"),
      detail: topics.map(({ label }) => label).join(", "),
    });
    const key = project.name === project.label ? "" : ` · ${project.name}`;
    return [
      this.#heading(project.label, memoryCount(memories.length) + key, project),
      parts.section("In common with", this.#view.neighbours(project), (all) =>
        parts.rows(all, 4, common),
      ),
      parts.section("Memories", memories, (all) => parts.memories(all)),
    ];
  }

  /** A topic or a host. */
  #hub(hub) {
    const parts = this.#parts;
    const memories = this.#view.within(hub);
    const counts = tally(memories, ({ project }) => project);
    const size = `${memoryCount(memories.length)} in ${projectCount([...counts.keys()])}`;
    const share = ([node, count]) => ({ node, aside: `${count}` });
    return [
      this.#heading(hub.label, size, hub),
      parts.section("Projects", [...counts], (all) => parts.rows(all, 5, share)),
      parts.section("Memories", memories, (all) => parts.memories(all)),
    ];
  }

  #memory(memory) {
    const parts = this.#parts;
    const { pattern } = this.#view;
    const connection = ({ other, end, label, record }) => ({
      node: other,
      aside: other === end ? `${label} →` : `← ${label}`,
      detail: record?.text ?? other.gist,
    });
    return [
      this.#heading(marked(memory.label, pattern), null, memory),
      parts.facts(memory),
      element("p", { className: "text" }, marked(memory.text, pattern)),
      parts.section("To review", memory.findings, (all) => parts.findings(all)),
      parts.section("Connections", memory.links, (all) => parts.rows(all, 12, connection)),
      parts.section("Topics", memory.topics, (all) => parts.chips(all)),
    ];
  }

  #review() {
    const { findings } = this.#view;
    if (!findings.length) return this.#heading("Review", "Nothing needs your attention.");
    const lead = `${counted(findings.length, "finding")}. Each has the command that settles it.`;
    return [this.#heading("Review", lead), this.#parts.findings(findings)];
  }
}
