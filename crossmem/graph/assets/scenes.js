// Choosing what the map shows. A few dozen nodes can be read and thousands cannot, so a scene
// takes the most prominent, and leaves the panel to list the rest.
"use strict";

const MOST = { projects: 14, topics: 17, entities: 8, memories: 22, neighbours: 6, linked: 10 };
// Links beyond these are latent: drawn only while one of their ends is pointed at.
const STRONGEST_LINKS = 3;
const MAIN_HOSTS = 2;
const FIRST_LESSONS = 3;

class Scene {
  /** For each node on the map, how many memories it stands for. */
  nodes = new Map();
  #links = new Map();
  #tied = new Set();
  #view;
  #room;
  #at;

  /** `room` is the map's area as a share of a laptop's. */
  constructor(view, { at, memory }, room) {
    this.#view = view;
    this.#room = room;
    this.#at = at;
    this.current = memory ?? at;
    if (at === REVIEW) this.#review();
    else if (at?.kind === "project") this.#project(at);
    else if (at) this.#around(at);
    else if (view.pattern) this.#addMemories(this.#first(view.memories, "memories"));
    else this.#overview();
    if (memory) this.#open(memory);
    this.#joinMemories();
  }

  /** Whether the two differ only in which memory is open. */
  continues(other) {
    return this.#view === other.#view && this.#room === other.#room && this.#at === other.#at;
  }

  get links() {
    return [...this.#links.values()].flatMap((lines) =>
      lines.map((line, number) => ({
        ...line,
        lane: (number - (lines.length - 1) / 2) * (line.source < line.target ? 1 : -1),
      })),
    );
  }

  #overview() {
    const view = this.#view;
    const projects = this.#first(view.projects, "projects");
    projects.forEach((project) => this.#add(project));
    const isShared = (topic) => this.#ties(topic).length >= Math.min(2, projects.length);
    for (const topic of this.#first(view.topics.filter(isShared), "topics"))
      this.#tie(topic, "topic");
    for (const entity of this.#first(view.entities, "entities")) this.#tie(entity, "member");
    this.#addHosts(projects);
    this.#joinLessons();
    if (view.memories.length <= MOST.linked) this.#addMemories(view.memories);
  }

  #addHosts(projects) {
    for (const project of projects) {
      const hosts = [...tally(this.#view.within(project), (memory) => memory.hosts).keys()];
      hosts.forEach((host, rank) => {
        const isLatent = rank >= MAIN_HOSTS && this.nodes.has(host);
        this.#add(host);
        this.#join(host, project, { style: "host", isLatent });
      });
    }
  }

  /** Joins projects that have learned the same thing. */
  #joinLessons() {
    const before = this.#links.size;
    for (const { kind, memories } of this.#view.findings) {
      if (kind !== "recurring") continue;
      const [first, ...others] = memories
        .map(({ project }) => project)
        .filter((p) => this.nodes.has(p));
      for (const other of others) {
        const isLatent = this.#links.size - before >= FIRST_LESSONS;
        this.#join(first, other, { style: "lesson", label: "same lesson", isLatent });
      }
    }
  }

  /** Shows a project's memories, the topics they are on, and the projects that share those. */
  #project(project) {
    const memories = this.#view.within(project);
    const neighbours = this.#first(this.#view.neighbours(project), "neighbours");
    const shared = tally(neighbours, ({ topics }) => topics.slice(0, 3));
    this.#add(project);
    this.#addMemories(this.#first(memories, "memories"));
    for (const neighbour of neighbours) this.#add(neighbour.project);
    for (const topic of this.#first([...shared.keys()], "linked"))
      this.#tie(topic, "topic", Infinity);
  }

  /** Shows a topic, a host or an entity, its memories, and their projects. */
  #around(node) {
    const memories = this.#first(inTurns(this.#view.within(node)), "memories");
    this.#add(node);
    this.#addMemories(memories);
    // An entity's links have labels, and are added with those between memories.
    if (node.kind !== "entity")
      for (const memory of memories) this.#join(node, memory, { style: node.kind });
  }

  #review() {
    this.#addMemories(
      this.#first(
        this.#view.findings.flatMap(({ memories }) => memories),
        "memories",
      ),
    );
  }

  #open(memory) {
    const { start, end } = memory.states ?? {};
    const related = [
      start,
      end,
      ...memory.findings.flatMap(({ memories }) => memories),
      ...memory.memories,
    ];
    this.#addMemories([memory, ...this.#first(related.filter(Boolean), "linked")]);
    for (const topic of this.#first(memory.topics, "neighbours")) {
      this.#add(topic);
      this.#join(memory, topic, { style: "topic" });
    }
  }

  #addMemories(memories) {
    for (const memory of memories) {
      // A relation is drawn as the line between its ends.
      const nodes = memory.states ? [memory.states.start, memory.states.end] : [memory];
      for (const node of nodes) {
        this.#add(node);
        this.#add(node.project);
        this.#join(node.project, node, { style: "member" });
      }
    }
  }

  #joinMemories() {
    for (const node of this.nodes.keys()) {
      for (const { start, end, label, record } of node.links ?? []) {
        const style = record ? "relation" : "plain";
        this.#join(start, end, { style, label, record, isDirected: true });
      }
      for (const { kind, memories } of node.findings ?? []) {
        this.#join(memories[0], node, { style: "finding", label: kind });
      }
    }
  }

  /** The projects on the map that have memories of `node`, with how many. */
  #ties(node) {
    const memories = this.#view.within(node);
    if (node.project) memories.push(node);
    return [...tally(memories, ({ project }) => project)].filter(([project]) =>
      this.nodes.has(project),
    );
  }

  #tie(node, style, strongest = STRONGEST_LINKS) {
    this.#add(node);
    this.#ties(node).forEach(([project, weight], rank) => {
      // A project's first link always shows, or it would seem to share nothing.
      this.#join(node, project, {
        style,
        weight,
        isLatent: rank >= strongest && this.#tied.has(project),
      });
      this.#tied.add(project);
    });
  }

  #add(node) {
    if (!this.nodes.has(node)) this.nodes.set(node, this.#view.within(node).length);
  }

  /** Two nodes have one line between them, or one for each relation, side by side. */
  #join(source, target, link) {
    if (source === target || !this.nodes.has(source) || !this.nodes.has(target)) return;
    const key = JSON.stringify([source.key, target.key].sort());
    const earlier = this.#links.get(key) ?? [];
    if (earlier.length && !link.record) return;
    const others = earlier.filter(({ record }) => record && record !== link.record);
    const line = { source: source.key, target: target.key, weight: 1, ...link };
    this.#links.set(key, [...others, line]);
  }

  #first(items, kind) {
    return items.slice(0, Math.ceil(MOST[kind] * this.#room));
  }
}

/** Reorders memories so that each of the leading projects has a turn before any has two. */
function inTurns(memories) {
  const projects = [...tally(memories, ({ project }) => project).keys()];
  const turns = new Map(
    projects.map((project, rank) => [project, rank < MOST.linked ? 0 : memories.length]),
  );
  return ranked(memories, ({ project }) => {
    turns.set(project, turns.get(project) + 1);
    return -turns.get(project);
  });
}
