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
    return element("div", {}, this.#trail(), this.#page(), this.#snapshot());
  }

  #page() {
    const { at, memory, missing } = this.#route;
    if (missing) return this.#missing(missing);
    if (!this.#view.model.memories.length) return this.#welcome();
    if (memory || at?.kind === "entity") return this.#memory(memory ?? at);
    if (at === REVIEW) return this.#review();
    if (at?.kind === "project") return this.#project(at);
    if (at) return this.#hub(at);
    return this.#view.pattern || !this.#view.memories.length ? this.#results() : this.#overview();
  }

  #trail() {
    const { at, memory, missing, top } = this.#route;
    if (!at && !memory && !missing) return null;
    return element(
      "nav",
      { ariaLabel: "Breadcrumb" },
      element("a", { href: top.href }, this.#view.pattern ? "Results" : "Overview"),
      at && memory && this.#parts.link(at),
    );
  }

  #snapshot() {
    const { drawn, command } = this.#view.model;
    const action = `This page is a snapshot from ${localTime(drawn)}. To see later changes, run`;
    const redraw = this.#parts.command(action, command, "Copy the command that draws it again");
    return element("footer", { className: "snapshot" }, redraw);
  }

  /** Which of some memories a model was given in the 30 days before the snapshot, and which not. */
  #use(memories) {
    const parts = this.#parts;
    const given = memories.filter(({ lastGiven }) => lastGiven);
    const unused = memories.filter(({ lastGiven }) => !lastGiven);
    const latestFirst = ranked(given, ({ lastGiven }) => Date.parse(lastGiven));
    const use = (node) => ({
      node,
      aside: node.project.label,
      detail: `To ${node.givenTo.join(", ")} · ${localTime(node.lastGiven)}`,
    });
    return [
      parts.section("Given lately", latestFirst, (all) => parts.rows(all, 5, use)),
      parts.section("Not used in 30 days", unused, (all) => parts.memories(all, 5)),
    ];
  }

  #heading(title, lead, node) {
    return [
      element("h2", { tabIndex: -1 }, node && symbol(node), title),
      lead && element("p", { className: "lead" }, lead),
    ];
  }

  #missing(key) {
    const lead = `${key} is not on this map. It may have been forgotten, or be another project's.`;
    return this.#heading("Not found", lead);
  }

  #welcome() {
    const step = (action, command) => this.#parts.command(action, command);
    return [
      this.#heading(
        "No memories yet",
        "Notes appear here once a coding tool, or you, has written some.",
      ),
      step("Connect your tools", "crossmem setup"),
      step("Or save a note yourself", "crossmem save --everywhere I prefer small commits"),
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
    const typed = (nodes) => parts.rows(nodes, 5, (node) => ({ node, aside: node.entity_type }));
    return [
      this.#heading("What your tools know", `${size} Choose anything to expand it.`),
      parts.section("Shared topics", topics, (all) => parts.chips(all)),
      parts.section("Projects", projects, sized),
      parts.section("Entities", entities, typed),
      parts.section("Hosts", hosts, sized),
      this.#use(memories),
    ];
  }

  #results() {
    const { memories, topics, query } = this.#view;
    if (!memories.length)
      return this.#heading("Nothing matches", "Try fewer words, or clear the filters.");
    const parts = this.#parts;
    return [
      this.#heading("Results", `${memoryCount(memories.length)} with every word.`),
      parts.section(
        "Topics",
        topics.filter(({ label }) => query.isIn(label)),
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
      this.#heading(project.label, this.#size(project) + key, project),
      parts.section("In common with", this.#view.neighbours(project), (all) =>
        parts.rows(all, 4, common),
      ),
      parts.section("Memories", memories, (all) => parts.memories(all)),
      this.#use(memories),
    ];
  }

  /** Returns the page of a topic or a host. */
  #hub(hub) {
    const parts = this.#parts;
    const memories = this.#view.within(hub);
    const counts = tally(memories, ({ project }) => project);
    const size = `${this.#size(hub)}, in ${projectCount([...counts.keys()])}`;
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
    const origin = `${memory.project.label} · ${memory.date}`;
    const connection = ({ other, end, label, record }) => ({
      node: other,
      aside: other === end ? `${label} →` : `← ${label}`,
      detail: record?.text ?? other.gist,
    });
    return [
      this.#heading(highlighted(memory.label, pattern), origin, memory),
      element("div", { className: "text" }, new Markdown(memory, parts, pattern).render()),
      element(
        "details",
        { className: "source" },
        element("summary", {}, "As it is written"),
        element("pre", {}, memory.text),
      ),
      parts.facts(memory),
      parts.section("To review", memory.findings, (all) => parts.findings(all)),
      parts.section("If it is wrong", [memory], () => parts.tending(memory)),
      parts.section("Connections", memory.links, (all) => parts.rows(all, 12, connection)),
      parts.section("Topics", memory.topics, (all) => parts.chips(all)),
    ];
  }

  #review() {
    const { findings, model } = this.#view;
    if (!model.findings.length) return this.#heading("Review", "Nothing needs your attention.");
    const size = matchCount(findings.length, model.findings.length, (n) => counted(n, "finding"));
    const hint = findings.length ? "Each has the command that settles it." : "Clear shows all.";
    return [this.#heading("Review", `${size}. ${hint}`), this.#parts.findings(findings)];
  }

  #size(node) {
    return matchCount(this.#view.within(node).length, node.memories.length, memoryCount);
  }
}
