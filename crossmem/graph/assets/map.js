// The map: force-graph lays a scene out, pans and zooms; this adds pointing, by mouse or by key.
"use strict";

const LAPTOP_AREA = 1000 * 720;
const DIRECTIONS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);
const ZOOMS = new Map([
  ["+", 1.4],
  ["=", 1.4],
  ["-", 1 / 1.4],
]);
const CLICK_PIXELS = 6;
const LENGTH = 70;
const LABELLED_LENGTH = 190;
const PULL = {
  topic: 0.5,
  host: 0.1,
  member: 0.7,
  plain: 0.15,
  relation: 1,
  finding: 0.4,
  lesson: 0.02,
};

class GraphMap {
  #painter = new Painter();
  #container;
  #graph;
  #onOpen;
  #onPoint;
  #scene;
  #marks = [];
  #links = [];
  #pointed;
  #pressed;

  /** `onOpen` is given a node; `onPoint` a node and its count of memories, or nothing. */
  constructor(container, { onOpen, onPoint }) {
    this.#container = container;
    this.#onOpen = onOpen;
    this.#onPoint = onPoint;
    this.#graph = new ForceGraph(container)
      // Its picking reads back a canvas, which lags behind a new scene and some browsers blur.
      .enablePointerInteraction(false)
      .enableNodeDrag(false)
      .nodeVisibility(false)
      .linkVisibility(false)
      .minZoom(0.6)
      .maxZoom(6)
      // The whole layout is done before the first frame, so nothing moves under the pointer.
      .warmupTicks(300)
      .cooldownTicks(0)
      .onEngineStop(() => this.#settle())
      .onRenderFramePost((context, zoom) => this.#draw(context, zoom));
    this.#graph.d3Force("center", null);
    // Projects keep well apart, which leaves what they share between them.
    this.#graph
      .d3Force("charge")
      .strength(({ node }) => (node.kind === "project" ? -1400 : -260))
      .distanceMax(600);
    this.#graph
      .d3Force("link")
      .distance(({ style }) => (LINES[style].isLabelled ? LABELLED_LENGTH : LENGTH))
      .strength((link) => (link.isLatent ? 0 : PULL[link.style]));
    container.addEventListener("pointermove", (event) => this.point(this.#under(event)?.node));
    container.addEventListener("pointerleave", () => this.point(null));
    container.addEventListener("blur", () => this.point(null));
    // force-graph swallows the click after the least movement, which it takes for panning.
    container.addEventListener("pointerdown", (event) => (this.#pressed = event), true);
    container.addEventListener("pointerup", (event) => this.#release(event), true);
    container.addEventListener("keydown", (event) => this.#press(event));
    this.recolour();
  }

  /** The map's area, as a share of a laptop's. */
  get room() {
    const { clientWidth, clientHeight } = this.#container;
    return clamp((clientWidth * clientHeight) / LAPTOP_AREA, 0.1, 1.4);
  }

  show(scene) {
    const projects = [...scene.nodes].filter(([node]) => node.kind === "project");
    const largest = Math.max(1, ...projects.map(([, count]) => count));
    // Opening a memory adds to the map, and leaves what was there in its place.
    const staying = this.#scene?.continues(scene) ? this.#marks : [];
    const places = new Map(staying.map(({ node, x, y }) => [node, { fx: x, fy: y }]));
    this.point(null);
    this.#scene = scene;
    this.#marks = [];
    this.#container.ariaBusy = "true";
    const nodes = [...scene.nodes].map(([node, count]) => ({
      id: node.key,
      node,
      count,
      ...this.#painter.measure(node, count / largest),
      ...places.get(node),
    }));
    const { clientWidth, clientHeight } = this.#container;
    this.#graph.width(clientWidth).height(clientHeight).graphData({ nodes, links: scene.links });
  }

  /** Brings out a node and its links; with none, or one that is not on the map, shows all alike. */
  point(node) {
    const mark = this.#marks.find((candidate) => candidate.node === node);
    if (mark === this.#pointed) return;
    this.#pointed = mark;
    this.#container.classList.toggle("pointing", Boolean(mark));
    this.#onPoint(mark?.node, mark?.count);
    this.#redraw();
  }

  recolour() {
    this.#painter.forgetColours();
    this.#redraw();
  }

  #settle() {
    const { nodes, links } = this.#graph.graphData();
    // The engine also stops once before it has taken up new data.
    if (!this.#scene || nodes.some(({ x }) => x === undefined)) return;
    const frame = [this.#graph.width(), this.#graph.height()];
    if (!nodes.some((mark) => "fx" in mark)) {
      const prominent = links.filter(({ style, isLatent }) => style !== "host" && !isLatent);
      spread(nodes, ...frame);
      clearLines(nodes, prominent, ...frame);
      this.#fit();
    }
    untangle(nodes, ...frame);
    this.#marks = nodes;
    this.#links = links;
    this.#container.ariaBusy = "false";
  }

  #fit() {
    this.#graph.zoom(1).centerAt(0, 0);
  }

  /** force-graph has no call for this, but redraws after any zoom. */
  #redraw() {
    this.#graph.zoom(this.#graph.zoom());
  }

  #draw(context, zoom) {
    if (!this.#marks.length) return;
    const pointed = this.#pointed;
    const touches = (link) => link.source === pointed || link.target === pointed;
    const emphasis = (link) => {
      if (!pointed) return 0;
      return touches(link) ? 1 : -1;
    };
    const lit = new Set(
      this.#links.filter(touches).flatMap(({ source, target }) => [source, target]),
    );
    const taken = [...this.#marks];
    for (const link of this.#links) this.#painter.link(context, zoom, link, emphasis(link));
    for (const link of this.#links) {
      this.#painter.linkLabel(context, zoom, link, emphasis(link), taken);
    }
    // Where there is no room for all labels, the first keep theirs. Zooming in shows the rest.
    const isRinged = (mark) => mark === pointed || mark.node === this.#scene.current;
    const labelled = [];
    for (const mark of ranked(this.#marks, isRinged)) {
      const isCovered = labelled.some((other) => overlap(bounds(mark, zoom), bounds(other, zoom)));
      if (!isCovered) labelled.push(mark);
      this.#painter.mark(context, zoom, mark, {
        isCovered,
        isDimmed: pointed && mark !== pointed && !lit.has(mark),
        isRinged: isRinged(mark),
      });
    }
  }

  #under({ offsetX, offsetY }) {
    return markAt(
      this.#marks,
      this.#graph.screen2GraphCoords(offsetX, offsetY),
      this.#graph.zoom(),
    );
  }

  #release(event) {
    const pressed = this.#pressed;
    this.#pressed = null;
    if (pressed?.button !== 0) return;
    const distance = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY);
    if (distance <= CLICK_PIXELS) this.#open(this.#under(event));
  }

  #open(mark) {
    if (mark) this.#onOpen(mark.node);
  }

  #press(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (DIRECTIONS.has(key)) this.#step(DIRECTIONS.get(key));
    else if (ZOOMS.has(key)) this.#graph.zoom(this.#graph.zoom() * ZOOMS.get(key));
    else if (key === "0") this.#fit();
    else if (key === "Enter" || key === " ") this.#open(this.#pointed);
    else return;
    event.preventDefault();
  }

  #step(direction) {
    const start = this.#marks.find(({ node }) => node === this.#scene.current) ?? this.#marks[0];
    const next = this.#pointed ? markTowards(this.#marks, this.#pointed, direction) : start;
    if (!next) return;
    this.point(next.node);
    if (this.#graph.zoom() > 1) this.#graph.centerAt(next.x, next.y);
  }
}
