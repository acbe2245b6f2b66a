// Drawing marks and links. Labels are painted on the canvas: force-graph's own are HTML.
"use strict";

const FONTS = {
  project: "600 14px",
  topic: "500 13px",
  entity: "600 13px",
  host: "600 12px",
  memory: "12px",
};
// A line with no colour here takes that of its project.
const LINES = {
  topic: { alpha: 0.55 },
  host: { colour: "line", alpha: 0.5, dash: [2, 4] },
  member: { alpha: 0.35 },
  plain: { colour: "line", alpha: 0.6 },
  relation: { colour: "ink", alpha: 0.75, isLabelled: true },
  finding: { colour: "flag", alpha: 0.8, dash: [5, 4], isLabelled: true },
  lesson: { colour: "flag", alpha: 0.8, dash: [5, 4], isLabelled: true },
};
const WIDEST_LABEL = 160;
const LANE = 36; // between the middles of two lines that join the same nodes
const LABEL_HEIGHT = 17;
const DIMMED_LINE = 0.2;
const DIMMED_MARK = 0.45;

class Painter {
  #ruler = document.createElement("canvas").getContext("2d");
  #family = getComputedStyle(document.body).fontFamily;
  #colours = new Map();

  forgetColours() {
    this.#colours.clear();
  }

  /** The `text`, `radius` and `box` of a node's mark; `share` is its size beside the largest. */
  measure(node, share) {
    this.#ruler.font = `${FONTS[node.kind]} ${this.#family}`;
    const text = this.#shortened(node.label);
    const half = this.#ruler.measureText(text).width / 2;
    if (node.kind === "topic") {
      return { text, radius: 11, box: { left: half + 10, right: half + 10, top: 11, bottom: 11 } };
    }
    const radius = { project: 6 + 11 * Math.sqrt(share), entity: 8, host: 7, memory: 4.5 }[
      node.kind
    ];
    const reach = Math.max(half, radius);
    return {
      text,
      radius,
      box: { left: reach, right: reach, top: radius, bottom: radius + LABEL_HEIGHT },
    };
  }

  /** `emphasis` is 0 unless a mark is pointed at; then 1 for its links, and -1 for others. */
  link(context, zoom, { source, target, style, weight, isLatent, isDirected, lane }, emphasis) {
    if (isLatent && emphasis < 1) return;
    const owner = [target, source]
      .map(({ node }) => node.project ?? node)
      .find(({ kind }) => kind === "project");
    const { colour = owner ?? "line", alpha, dash = [] } = LINES[style];
    const length = Math.hypot(target.x - source.x, target.y - source.y) * zoom;
    this.#at(context, zoom, source, () => {
      context.rotate(Math.atan2(target.y - source.y, target.x - source.x));
      context.globalAlpha = [alpha * DIMMED_LINE, alpha, 0.9][emphasis + 1];
      context.strokeStyle = context.fillStyle = this.#colour(colour);
      context.lineWidth = style === "host" ? 1 : Math.min(1 + Math.log(weight) * 0.8, 3.5);
      context.setLineDash(dash);
      context.beginPath();
      context.moveTo(0, 0);
      context.quadraticCurveTo(length / 2, 2 * lane * LANE, length, 0);
      context.stroke();
      if (isDirected) {
        context.translate(length * 0.8, bend(0.8, lane));
        context.fill(new Path2D("M0 0 l-8 -3.5 v7 z"));
      }
    });
  }

  /** Writes a link's label somewhere along it that is not `taken`, and takes that place. */
  linkLabel(context, zoom, { source, target, style, label, isLatent, lane }, emphasis, taken) {
    const leastEmphasis = LINES[style].isLabelled && !isLatent ? 0 : 1;
    if (!label || emphasis < leastEmphasis) return;
    this.#ruler.font = `11px ${this.#family}`;
    const text = this.#shortened(label);
    const half = this.#ruler.measureText(text).width / 2;
    const [dx, dy] = [target.x - source.x, target.y - source.y];
    const aside = (share) => bend(share, lane) / zoom / Math.hypot(dx, dy);
    const place = [0.5, 0.4, 0.6, 0.3, 0.7]
      .map((share) => ({
        x: source.x + dx * share - dy * aside(share),
        y: source.y + dy * share + dx * aside(share),
        box: { left: half, right: half, top: 6, bottom: 6 },
      }))
      .find((spot) => !taken.some((other) => overlap(bounds(spot, zoom), bounds(other, zoom))));
    if (!place) return;
    taken.push(place);
    this.#at(context, zoom, place, () =>
      this.#write(context, text, "11px", style === "plain" ? "muted" : LINES[style].colour, 0),
    );
  }

  mark(context, zoom, mark, { isDimmed, isRinged, isCovered }) {
    const { node, text, radius } = mark;
    const isFlagged = node.findings?.length > 0;
    const shape = outline(mark);
    if (isCovered && node.kind === "topic") return;
    this.#at(context, zoom, mark, () => {
      // The ring, and a rim that keeps lines off the shape.
      if (isRinged) this.#stroke(context, shape, "ink", 10);
      this.#stroke(context, shape, "ground", isRinged ? 6 : 3);
      context.fillStyle = this.#colour("ground");
      context.fill(shape);
      context.globalAlpha = isDimmed ? DIMMED_MARK : 1;
      if (node.kind === "topic") {
        context.fillStyle = this.#colour("surface");
        context.fill(shape);
        this.#stroke(context, shape, "line", 1);
        this.#write(context, text, FONTS.topic, "ink", 0.5, { halo: false });
        return;
      }
      context.fillStyle = this.#colour(node);
      if (isFlagged) this.#stroke(context, shape, "flag", 3);
      else context.fill(shape);
      if (isCovered) return;
      const colour =
        isRinged || node.kind === "project" || node.kind === "entity" ? "ink" : "muted";
      this.#write(context, text, FONTS[node.kind], colour, radius + (isRinged ? 14 : 11));
    });
  }

  /** Returns the colour of a node, or the theme's colour with this name. */
  #colour(source) {
    if (!this.#colours.has(source)) {
      // Only an element can say what the theme makes of it.
      const probe = source.kind
        ? symbol(source)
        : element("i", { style: `background: var(--${source})` });
      this.#colours.set(source, getComputedStyle(document.body.appendChild(probe)).backgroundColor);
      probe.remove();
    }
    return this.#colours.get(source);
  }

  /** Draws in screen pixels, with the origin at a point on the map. */
  #at(context, zoom, { x, y }, draw) {
    context.save();
    context.translate(x, y);
    context.scale(1 / zoom, 1 / zoom);
    draw();
    context.restore();
  }

  #stroke(context, shape, colour, lineWidth) {
    Object.assign(context, { strokeStyle: this.#colour(colour), lineWidth, lineJoin: "round" });
    context.stroke(shape);
  }

  #write(context, text, font, colour, y, { halo = true } = {}) {
    Object.assign(context, {
      font: `${font} ${this.#family}`,
      textAlign: "center",
      textBaseline: "middle",
      fillStyle: this.#colour(colour),
      strokeStyle: this.#colour("ground"),
      lineWidth: 5,
      lineJoin: "round",
    });
    if (halo) context.strokeText(text, 0, y);
    context.fillText(text, 0, y);
  }

  /** Returns the label, cut to fit when it is written in the ruler's present font. */
  #shortened(label) {
    const fits = (text) => this.#ruler.measureText(text).width <= WIDEST_LABEL;
    if (fits(label)) return label;
    const characters = [...label.slice(0, 60)];
    while (!fits(`${characters.join("")}…`)) characters.pop();
    return `${characters.join("").trimEnd()}…`;
  }
}

/** How far a line is from the straight one, at a share of its length. */
function bend(share, lane) {
  return 4 * share * (1 - share) * lane * LANE;
}

function outline({ node, radius, box }) {
  if (node.kind === "entity") {
    return new Path2D(`M0 ${-radius} L${radius} 0 L0 ${radius} L${-radius} 0 z`);
  }
  const path = new Path2D();
  const half = node.kind === "topic" ? box.left : radius;
  path.roundRect(-half, -radius, 2 * half, 2 * radius, node.kind === "host" ? 3 : radius);
  return path;
}
