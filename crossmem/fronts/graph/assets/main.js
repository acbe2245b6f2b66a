// Wiring: the filters and the address decide what the map and the panel show.
"use strict";

const TYPING_PAUSE_MS = 120;

const model = new Model(JSON.parse(byId("data").textContent));
const filters = byId("filters");
const panel = byId("panel");
const map = new GraphMap(byId("map"), { onOpen: (node) => go(route.to(node)), onPoint: describe });
let view;
let route;

function go({ href }) {
  location.hash = href;
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  const importance = Number(chosen.importance);
  view = new View(model, { ...chosen, importance });
  byId("least").textContent = importance ? `≥ ${importance}` : "any";
  byId("clear").hidden = !(chosen.query || chosen.project || chosen.host || importance);
  byId("findings").textContent = view.findings.length || "";
  render();
}

function render() {
  route = Route.current(model);
  panel.replaceChildren(new Panel(view, route).render());
  panel.scrollTop = 0;
  drawMap();
}

function drawMap() {
  const scene = new Scene(view, route, map.room);
  const drawn = [...scene.nodes.keys()].filter(({ kind }) => kind === "project").length;
  const isOverview = !route.at && !route.memory && !view.pattern;
  const total = memoryCount(model.memories.length);
  byId("status").textContent = [
    view.memories.length < model.memories.length
      ? `${view.memories.length.toLocaleString("en")} of ${total}`
      : total,
    isOverview && drawn < view.projects.length && `${drawn} largest projects`,
    scene.links.some(({ isLatent }) => isLatent) && "strongest links",
  ]
    .filter(Boolean)
    .join(" · ");
  map.show(scene);
}

function describe(node, count) {
  const detail =
    node?.kind === "memory"
      ? node.gist
      : `${node?.entityType ?? node?.kind}, ${memoryCount(count ?? 0)}`;
  byId("pointed").textContent = node ? [node.label, detail].filter(Boolean).join(" · ") : "";
}

/** Focus follows the reader: to the link that they have come back to, or else to the heading. */
function navigate() {
  const left = route.memory ?? route.at;
  const keepsFocus = document.activeElement === byId("map");
  const parent = route.parent.href;
  render();
  if (keepsFocus) return;
  const link =
    route.href === parent && [...panel.querySelectorAll("li a")].find(({ node }) => node === left);
  (link || panel.querySelector("h2")).focus();
}

function listenToFilters() {
  let pending;
  const apply = () => {
    clearTimeout(pending);
    applyFilters();
  };
  filters.addEventListener("input", ({ target }) => {
    // A new search or project starts from the top, wherever the reader had got to.
    if (["query", "project"].includes(target.name)) history.replaceState(null, "", "#");
    clearTimeout(pending);
    pending = setTimeout(apply, TYPING_PAUSE_MS);
  });
  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.elements.query.addEventListener("keydown", (event) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
    event.preventDefault();
    apply();
    panel.querySelector(".rows a")?.focus();
  });
  byId("clear").addEventListener("click", () => {
    filters.reset();
    applyFilters();
    filters.elements.query.focus();
  });
}

function listenToPanel() {
  for (const type of ["pointerover", "focusin"]) {
    panel.addEventListener(type, ({ target }) => map.point(target.closest("a")?.node));
  }
  for (const type of ["pointerleave", "focusout"]) {
    panel.addEventListener(type, () => map.point(null));
  }
  panel.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // From a memory's heading, the arrows are left to scroll its text.
    if (!step || (route.memory && event.target.matches("h2"))) return;
    const stops = [...panel.querySelectorAll("h2, li a, .more:not([hidden])")];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  });
}

function listenToKeys() {
  document.addEventListener("keydown", (event) => {
    if (byId("about").open || event.ctrlKey || event.metaKey) return;
    const { query } = filters.elements;
    if (event.key === "/" && event.target !== query) {
      event.preventDefault();
      query.focus();
      query.select();
    } else if (event.key === "Escape") {
      event.preventDefault();
      if (route.at || route.memory) go(route.parent);
      else if (!byId("clear").hidden) byId("clear").click();
    }
  });
}

function listenToTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  system.addEventListener("change", () => map.recolour());
  byId("theme").addEventListener("click", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : system.matches;
    style.colorScheme = isDark ? "light" : "dark";
    map.recolour();
  });
}

function offer(select, nodes) {
  const options = nodes.map(({ label, key }) => new Option(label, key));
  options.sort((one, other) => one.text.localeCompare(other.text, "en", { numeric: true }));
  select.append(...options);
}

offer(filters.elements.project, model.projects);
offer(filters.elements.host, model.hosts);
listenToFilters();
listenToPanel();
listenToKeys();
listenToTheme();
byId("help").addEventListener("click", () => byId("about").showModal());
window.addEventListener("hashchange", navigate);
window.addEventListener("resize", drawMap);
applyFilters();
