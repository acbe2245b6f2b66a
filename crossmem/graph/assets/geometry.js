// Where marks go, once the force layout has said which belong near each other.
//
// A mark is a node on the map. It has a position (`x`, `y`) and a `box`: how far its shape and
// label reach to the `left`, `right`, `top` and `bottom`, in screen pixels at any zoom.
"use strict";

const GAP = 9;
const MARGIN = 18;
const MOST_ROUNDS = 200;
const SIDESTEPS = 80;
const SIDESTEP_SHARE = 0.25;
const EVENNESS = 0.75;
const ROOM_PER_MARK = 190;

/** Fill a frame that is centred on the origin, so that all is in sight at zoom 1. */
function spread(marks, width, height) {
  // A handful of marks would look lost in the corners of a large frame.
  const enough = ROOM_PER_MARK * Math.sqrt(marks.length);
  stretch(marks, "x", Math.min(width - 140, enough * 1.3));
  stretch(marks, "y", Math.min(height - 90, enough));
}

/** Move marks within the frame until none covers another's label. */
function untangle(marks, width, height) {
  for (let round = 0, isCrowded = true; isCrowded && round < MOST_ROUNDS; round++) {
    isCrowded = separate(marks);
    confine(marks, width, height);
  }
}

/** Move marks off lines that are not theirs, where they would seem to be joined. */
function clearLines(marks, links, width, height) {
  for (let round = 0; round < SIDESTEPS; round++) {
    for (const link of links) marks.forEach((mark) => sidestep(mark, link));
    separate(marks);
    confine(marks, width, height);
  }
}

function sidestep(mark, { source, target }) {
  const length = Math.hypot(target.x - source.x, target.y - source.y);
  if (mark === source || mark === target || !length) return;
  const [dx, dy] = [(target.x - source.x) / length, (target.y - source.y) / length];
  const ahead = (mark.x - source.x) * dx + (mark.y - source.y) * dy;
  const aside = (mark.y - source.y) * dx - (mark.x - source.x) * dy;
  const reach = mark.radius + Math.abs(dy) * (mark.box.left - mark.radius) + GAP;
  if (ahead < 0 || ahead > length || Math.abs(aside) >= reach) return;
  const push = (reach - Math.abs(aside)) * (aside < 0 ? -1 : 1) * SIDESTEP_SHARE;
  mark.x -= dy * push;
  mark.y += dx * push;
}

function confine(marks, width, height) {
  for (const mark of marks) {
    const { left, right, top, bottom } = mark.box;
    mark.x = clamp(mark.x, MARGIN + left - width / 2, width / 2 - MARGIN - right);
    mark.y = clamp(mark.y, MARGIN + top - height / 2, height / 2 - MARGIN - bottom);
  }
}

/** Spread marks along an axis, partly at even steps, so that no outlier squeezes the rest. */
function stretch(marks, axis, length) {
  const ordered = marks.toSorted((one, other) => one[axis] - other[axis]);
  const [low, high] = [ordered[0]?.[axis], ordered.at(-1)?.[axis]];
  ordered.forEach((mark, rank) => {
    const share =
      (1 - EVENNESS) * ((mark[axis] - low) / (high - low)) + EVENNESS * (rank / (marks.length - 1));
    mark[axis] = high > low ? (share - 0.5) * length : 0;
  });
}

/** Push overlapping marks apart by the shorter way. True if any overlapped. */
function separate(marks) {
  let wasCrowded = false;
  marks.forEach((one, number) => {
    for (const other of marks.slice(number + 1)) {
      const depth = overlap(bounds(one), bounds(other), GAP);
      if (!depth) continue;
      const axis = depth.x < depth.y ? "x" : "y";
      const push = (depth[axis] / 2 + 0.5) * (one[axis] < other[axis] ? -1 : 1);
      one[axis] += push;
      other[axis] -= push;
      wasCrowded = true;
    }
  });
  return wasCrowded;
}

function bounds({ x, y, box }, zoom = 1) {
  return {
    left: x - box.left / zoom,
    right: x + box.right / zoom,
    top: y - box.top / zoom,
    bottom: y + box.bottom / zoom,
  };
}

/** How deep two rectangles reach into each other along each axis; null if they are clear. */
function overlap(one, other, gap = 0) {
  const x = Math.min(one.right, other.right) - Math.max(one.left, other.left) + gap;
  const y = Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) + gap;
  return x > 0 && y > 0 ? { x, y } : null;
}

function markAt(marks, { x, y }, zoom) {
  const point = { left: x, right: x, top: y, bottom: y };
  return marks.find((mark) => overlap(bounds(mark, zoom), point, GAP / 2 / zoom));
}

/** The nearest mark in a direction, preferring one straight ahead. */
function markTowards(marks, from, [dx, dy]) {
  const ahead = (mark) => (mark.x - from.x) * dx + (mark.y - from.y) * dy;
  const aside = (mark) => Math.abs((mark.x - from.x) * dy - (mark.y - from.y) * dx);
  const candidates = marks.filter((mark) => ahead(mark) > 0);
  return ranked(candidates, (mark) => -ahead(mark) - 2 * aside(mark))[0];
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
