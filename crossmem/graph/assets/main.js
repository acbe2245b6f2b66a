// Wiring: the address decides what the map and the panel show.
"use strict";

const PAUSE_MS = 120;
const THEME = "crossmem-theme";

const model = new Model(JSON.parse(byId("data").textContent));
const filters = byId("filters");
const panel = byId("panel");
const map = new GraphMap(byId("map"), { onOpen: (node) => go(route.to(node)), onPoint: describe });
const small = matchMedia("(max-width: 820px)");
let view;
let route;
let scrolling;
let lastChange;

function go({ href }) {
  rememberScroll();
  location.hash = href;
}

function rememberScroll() {
  clearTimeout(scrolling);
  // After Back or a click, the address changes a moment before the panel does.
  if (route.isSamePage(Route.current(model))) {
    remember(model, { scroll: Math.round(panel.scrollTop) });
  }
}

function render() {
  const earlier = route;
  clearTimeout(scrolling);
  route = Route.current(model);
  if (JSON.stringify(route.filters) !== JSON.stringify(earlier?.filters)) applyFilters();
  const open = route.memory ?? route.at;
  // A small screen has room for the map or for a note.
  const usual = small.matches && route.memory ? "hidden" : "shown";
  const isFolded = (route.get("map") || usual) === "hidden";
  byId("stage").hidden = isFolded;
  byId("fold").textContent = isFolded ? "Show map" : "Hide map";
  byId("review").href = route.to(REVIEW).href;
  byId("top").href = route.top.href;
  document.title = [open?.label, route.get("query"), "crossmem"].filter(Boolean).join(" · ");
  panel.replaceChildren(new Panel(view, route).render());
  panel.scrollTop = Number(route.get("scroll"));
  drawMap();
}

function applyFilters() {
  const chosen = { ...route.filters, importance: Number(route.get("importance")) || 0 };
  for (const [name, value] of Object.entries(chosen)) {
    if (filters.elements[name].value !== `${value}`) filters.elements[name].value = value;
  }
  view = new View(model, chosen);
  byId("least").textContent = chosen.importance ? `≥ ${chosen.importance}` : "any";
  byId("clear").hidden = !Object.values(chosen).some(Boolean);
  byId("findings").textContent = model.findings.length || "";
}

/** A new search or project starts from the top, and Back returns to where the reader had got to. */
function readFilters() {
  const typed = Object.fromEntries(new FormData(filters));
  const chosen = { ...typed, importance: Number(typed.importance) };
  const isChanged = (name) => chosen[name] && chosen[name] !== route.get(name);
  const isNew = isChanged("query") || isChanged("project");
  rememberScroll();
  const next = (isNew ? route.top : Route.current(model)).with(chosen);
  if (next.href === Route.current(model).href) return;
  if (continuesLastChange(next)) history.replaceState(null, "", next.href);
  else history.pushState(null, "", next.href);
  render();
}

/**
 * Typing on, or dragging the slider further, makes no new step in the history.
 * Erasing a search starts a step, which the next search takes over, so Back finds the erased one.
 */
function continuesLastChange(next) {
  const earlier = lastChange;
  const [before, after] = [route.get("query"), next.get("query")];
  const changed = FILTERS.find((name) => `${next.get(name)}` !== route.get(name));
  lastChange = changed === "query" && before.startsWith(after) ? "erasing" : changed;

  if (changed !== "query") return earlier === changed && changed === "importance";
  return earlier === "erasing" || (earlier === "query" && after.startsWith(before));
}

function drawMap() {
  if (byId("stage").hidden) return;
  const scene = new Scene(view, route, map.room);
  const drawn = [...scene.nodes.keys()].filter(({ kind }) => kind === "project").length;
  const isOverview = !route.at && !route.memory && !view.pattern;
  const total = memoryCount(model.memories.length);
  const isFiltered = view.memories.length < model.memories.length;

  const status = [isFiltered ? `${view.memories.length.toLocaleString("en")} of ${total}` : total];
  if (isOverview && drawn < view.projects.length) status.push(`${drawn} largest projects`);
  if (scene.links.some(({ isLatent }) => isLatent)) status.push("strongest links");
  byId("status").textContent = status.join(" · ");
  map.show(scene);
}

function describe(node, count) {
  const detail =
    node?.kind === "memory"
      ? node.gist
      : `${node?.entity_type ?? node?.kind}, ${memoryCount(count ?? 0)}`;
  byId("pointed").textContent = node ? [node.label, detail].filter(Boolean).join(" · ") : "";
}

/** Focus follows the reader: to the link that they have come back to, or else to the heading. */
function navigate() {
  const left = route.memory ?? route.at;
  const keepsFocus = document.activeElement === byId("map");
  const { at: above } = route.parent;
  lastChange = null;
  render();
  if (keepsFocus) return;
  const isBack = route.at === above && !route.memory;
  const links = isBack ? [...panel.querySelectorAll("li a")] : [];
  const target = links.find(({ node }) => node === left) ?? panel.querySelector("h2");
  target.focus({ preventScroll: Boolean(route.get("scroll")) });
}

function listenToFilters() {
  let pending;
  const apply = () => {
    clearTimeout(pending);
    readFilters();
  };
  filters.addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(apply, PAUSE_MS);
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
    apply();
    filters.elements.query.focus();
  });
}

function listenToPanel() {
  panel.addEventListener("click", rememberScroll);
  panel.addEventListener("scroll", () => {
    clearTimeout(scrolling);
    scrolling = setTimeout(rememberScroll, PAUSE_MS);
  });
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
      if (route.at || route.memory || route.missing) go(route.parent);
      else if (!byId("clear").hidden) byId("clear").click();
    }
  });
}

function listenToTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  style.colorScheme = stored((storage) => storage.getItem(THEME)) ?? "";
  system.addEventListener("change", () => map.recolour());
  byId("theme").addEventListener("click", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : system.matches;
    style.colorScheme = isDark ? "light" : "dark";
    stored((storage) => storage.setItem(THEME, style.colorScheme));
    map.recolour();
  });
  map.recolour();
}

/** A browser may refuse a local file any storage. */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function toggleMap() {
  remember(model, { map: byId("stage").hidden ? "shown" : "hidden" });
  render();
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
byId("fold").addEventListener("click", toggleMap);
byId("drawn").textContent = `Snapshot from ${localTime(model.drawn)}`;
render();
// The keys scroll whatever has the focus.
if (location.hash) panel.querySelector("h2").focus({ preventScroll: true });
