// The data as nodes that refer to each other, and the part of it that the filters let through.
//
// Every node has a `key`, a `kind` (project, host, topic, entity or memory), a `label`, and the
// `memories` that belong to it or are linked to it.
"use strict";

const HOST_LABELS = new Map([
  ["doc", "Project docs"],
  ["saved", "Saved"],
]);
// Steps of this angle keep the hues of the largest projects apart, however many there are.
const GOLDEN_ANGLE = 137.5;
const FIRST_HUE = 260;

/** Not a node, but a place that the reader can go to like one. */
const REVIEW = { key: "review", label: "Review" };

class Model {
  nodes = new Map();

  constructor(data) {
    this.drawn = data.drawn;
    this.command = data.command;
    this.projects = data.projects.map(({ key, name, isScope }) =>
      Object.assign(this.#hub("project", key, name), { isScope }),
    );
    this.hosts = [...new Set(data.memories.flatMap((memory) => memory.hosts))]
      .sort()
      .map((name) =>
        this.#hub("host", name, HOST_LABELS.get(name) ?? name[0].toUpperCase() + name.slice(1)),
      );
    const memories = data.memories.map((fields) => this.#memory(fields));
    this.topics = data.topics.map(({ label, memories: positions }) => {
      const topic = this.#hub("topic", label, label);
      for (const position of positions) memories[position].topics.push(topic);
      return topic;
    });
    for (const { start, end, record, ...rest } of data.links) {
      const link = { start: memories[start], end: memories[end], ...rest };
      link.record = memories[record];
      link.start.links.push({ ...link, other: link.end });
      link.end.links.push({ ...link, other: link.start });
      if (link.record) link.record.states = link;
    }
    this.findings = data.findings.map((fields) => {
      const finding = {
        ...fields,
        memories: fields.memories.map((position) => memories[position]),
      };
      for (const memory of finding.memories) memory.findings.push(finding);
      return finding;
    });
    this.memories = memories.sort(byProminence);
    for (const memory of this.memories) {
      memory.memories = [...new Set(memory.links.map((link) => link.other))];
      for (const hub of [memory.project, ...memory.hosts, ...memory.topics])
        hub.memories.push(memory);
    }
    ranked(this.projects, (project) => project.memories.length).forEach((project, rank) => {
      project.hue = (FIRST_HUE + rank * GOLDEN_ANGLE) % 360;
    });
  }

  #hub(kind, name, label) {
    return this.#add({ key: `${kind}:${name}`, kind, name, label, memories: [] });
  }

  #memory(fields) {
    return this.#add({
      ...fields,
      key: this.nodes.has(fields.id) ? `${fields.id}:${this.nodes.size}` : fields.id,
      kind: fields.entity_type ? "entity" : "memory",
      time: Date.parse(fields.date),
      label: fields.title || fields.gist,
      // A short note is its own title, and its gist would only repeat that.
      gist: fields.gist.endsWith(fields.title) ? "" : fields.gist,
      project: this.nodes.get(`project:${fields.project}`),
      hosts: fields.hosts.map((name) => this.nodes.get(`host:${name}`)),
      topics: [],
      links: [],
      findings: [],
    });
  }

  #add(node) {
    this.nodes.set(node.key, node);
    return node;
  }
}

function searchable({ id, label, project, author, paths, topics, links, text }) {
  const files = paths.map((path) => path.split(/[\\/]/).at(-1));
  const labels = [project, ...topics].map((node) => node.label);
  const entities = links.filter((link) => link.label === "is about").map(({ end }) => end.label);
  // A phrase is typed as it is shown, without the marks of code, bold text or a link.
  const shown = text.replace(/\[([^[\]]*)\]\([^()]*\)/g, "$1").replace(/`|\*\*|~~|\[\[|]]/g, "");
  const withoutItalics = shown.replace(/\*|\b_|_\b/g, "");
  const texts = new Set([text, shown, withoutItalics]);
  return [id, label, author, ...files, ...labels, ...entities, ...texts].join("\n");
}

function byProminence(one, other) {
  const isDoc = (memory) => memory.hosts[0].name === "doc";
  return (
    other.importance - one.importance ||
    isDoc(one) - isDoc(other) ||
    other.time - one.time ||
    other.links.length - one.links.length
  );
}

/** The model as seen through the search box and the filters. */
class View {
  #passing;

  constructor(model, { query, project, host, importance }) {
    const typed = new Query(query);
    const found = model.memories.filter(
      (memory) =>
        memory.importance >= importance &&
        (!project || memory.project.key === project) &&
        (!host || memory.hosts.some(({ key }) => key === host)) &&
        (!typed.pattern || typed.isIn(searchable(memory))),
    );
    const rank = (memory) => {
      if (typed.isIn(memory.label)) return 2;
      return typed.isIn(memory.gist) ? 1 : 0;
    };

    this.model = model;
    this.query = typed;
    this.pattern = typed.pattern;
    this.memories = this.pattern ? ranked(found, rank) : found;
    this.#passing = new Set(found);
    this.projects = ranked(this.#inUse(model.projects), (node) => this.within(node).length);
    this.hosts = this.#inUse(model.hosts);
    this.topics = this.#inUse(model.topics);
    this.entities = ranked(
      found.filter(({ kind }) => kind === "entity"),
      (node) => node.links.length,
    );
    this.findings = this.#inUse(model.findings);
  }

  has(memory) {
    return this.#passing.has(memory);
  }

  /** Returns those of a node's memories that pass the search and the filters. */
  within(node) {
    return node.memories.filter((memory) => this.has(memory));
  }

  /** The other projects that have notes on a project's topics, the closest first. */
  neighbours(project) {
    const shared = new Map();
    for (const topic of this.topics) {
      const counts = tally(this.within(topic), (memory) => memory.project);
      if (!counts.has(project)) continue;
      for (const [other, count] of counts) {
        if (other === project) continue;
        if (!shared.has(other)) shared.set(other, { project: other, topics: [], closeness: 0 });
        shared.get(other).topics.push(topic);
        // A topic that every project has says little about any two.
        shared.get(other).closeness +=
          Math.sqrt(Math.min(count, counts.get(project))) / counts.size;
      }
    }
    return ranked([...shared.values()], ({ closeness }) => closeness);
  }

  #inUse(nodes) {
    return nodes.filter((node) => node.memories.some((memory) => this.has(memory)));
  }
}

/** A copy with the highest scores first, and ties in the order given. */
function ranked(items, score) {
  return items
    .map((item) => [score(item), item])
    .sort(([one], [other]) => other - one)
    .map(([, item]) => item);
}

/** How many of `items` give each node, the commonest first. An item may give several. */
function tally(items, nodesOf) {
  const counts = new Map();
  for (const node of items.flatMap(nodesOf)) counts.set(node, (counts.get(node) ?? 0) + 1);
  return new Map(ranked([...counts], ([, count]) => count));
}
