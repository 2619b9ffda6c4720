// The controls. They drive every bag at once, at the same time from the start of each one's episode.

const [controls, playButton, slider, clock, rateMenu, quantityMenu, arenas] = ["controls", "play", "time", "clock", "rate", "quantity", "arenas"].map((id) => document.getElementById(id));
const all = (selector) => [...document.querySelectorAll(selector)];
const menus = all(".part"); // one, unless the bags' episodes are not the same
const views = JSON.parse(document.getElementById("scenes").textContent).map((data, side) => {
  const scene = new Scene(data), [canvas, verdict, cause, plots] = [".arena", ".verdict", ".cause", ".charts"].map((name) => all(name)[side]);
  const rows = all(`[data-side="${side}"] tr[data-part]`), events = rows.filter((row) => row.dataset.time);
  return { scene, verdict, cause, plots, rows, events, menu: menus[side] ?? menus[0], arena: new ArenaView(canvas, scene) };
});
const tick = Math.min(...views.map((view) => view.scene.tick)), digits = Math.abs(10 * tick - Math.round(10 * tick)) < 1e-6 ? 1 : 2;
const seconds = (value) => `${value.toFixed(digits)} s`;
let time = 0, length = 1, playing = null;

// Draws what the menus say.
function choose() {
  document.documentElement.style.setProperty("--bar", `${controls.offsetHeight}px`);
  for (const view of views) describe(view, (view.part = view.scene.part(+view.menu.value)));
  slider.max = length = Math.max(tick, ...views.map((view) => view.part.length));
  const keys = [[], []];
  for (const view of views) {
    const events = view.events.map((row) => +row.dataset.time);
    view.charts = makeCharts(view.plots, view.scene, view.part, seek, quantityMenu.value);
    keys[0].push(...view.arena.choose(view.part));
    for (const chart of view.charts) keys[1].push(...chart.choose(length, events, views.length > 1));
  }
  all(".key").forEach((key, k) => {
    key.replaceChildren();
    for (const [label, sign, own] of new Map(keys[k].map((entry) => [entry.join(), entry])).values()) addSign(add(key, "span"), sign, own).after(label);
  });
}

function describe({ scene, verdict, cause, rows, events, menu }, part) {
  const { closest } = part, [text, button] = cause.children;
  verdict.textContent = part.whole ? "Whole bag" : part.outcome ? `Episode ${part.number}: ${part.outcome} at ${seconds(part.seconds)}` : "Not played";
  text.textContent = part.cause ? `${part.cause}.`.replace(/(\d) ([ms])\b/g, "$1\u00a0$2") : "";
  button.hidden = !closest;
  button.textContent = closest ? `Closest: ${closest.distance.toFixed(2)} ${scene.unit} at ${seconds(closest.at)}` : "";
  button.onclick = () => seek(closest.at);
  for (const row of rows) row.classList.toggle("chosen", row.dataset.part === menu.value);
  for (const row of events) {
    const { start } = part.whole ? part : scene.episodes[row.dataset.part];
    row.querySelector("button").textContent = (row.dataset.time - start).toFixed(2);
  }
}

function seek(to) {
  slider.value = time = Math.min(Math.max(to, 0), length);
  clock.textContent = `${time.toFixed(digits)} / ${seconds(length)}`;
  for (const { arena, charts, part, verdict } of views) {
    for (const each of [arena, ...charts]) each.show(part.start + time);
    verdict.className = `verdict ${time > part.seconds - 1e-6 ? part.outcome : ""}`;
  }
}

// The address keeps the choice, so that Back, a reload and a link all return to it.
function openPart(index, menu = menus[0]) {
  menu.value = index;
  history.replaceState(null, "", `#${menus.map((each) => each.selectedOptions[0].dataset.name).join(",")}`);
  choose();
  seek(0);
  arenas.scrollIntoView({ block: "nearest" });
}

function restore() {
  const names = location.hash.slice(1).split(",");
  menus.forEach((menu, k) => (menu.selectedIndex = Math.max(0, [...menu.options].findIndex((option) => option.dataset.name === names[k]))));
  redraw();
}

function redraw() {
  choose();
  seek(time);
}

function togglePlay() {
  playButton.textContent = playing ? "Play" : "Pause";
  if (playing) return void (playing = cancelAnimationFrame(playing));
  if (time >= length) seek(0);
  arenas.scrollIntoView({ block: "nearest" });
  let before = null;
  playing = requestAnimationFrame(function advance(now) {
    playing = requestAnimationFrame(advance);
    seek(time + ((now - (before ?? now)) / 1000) * rateMenu.value);
    if (time >= length) togglePlay();
    before = now;
  });
}

for (const menu of menus) {
  const own = views.filter((view) => view.menu === menu);
  const offer = (label, index, name) => (menu.appendChild(new Option(label, index)).dataset.name = name);
  for (let index = 0; own.some((view) => view.scene.episodes[index]); index++) {
    const played = own.map((view) => view.scene.episodes[index]), { number } = played.find(Boolean);
    offer(`Episode ${number}: ${played.map((episode) => episode?.outcome ?? "not played").join(", ")}`, index, `episode-${number}`);
  }
  offer("Whole bag", -1, "whole");
  menu.hidden = menu.length < 2;
  menu.onchange = () => openPart(menu.value, menu);
}
for (const [quantity, label] of Object.entries(QUANTITIES)) {
  const robots = views.flatMap((view) => view.scene.robots.filter(() => quantity !== "turn" || view.scene.headed));
  if (robots.some((robot) => robot[quantity] || robot[`commanded_${quantity}`])) quantityMenu.add(new Option(label, quantity));
}
for (const view of views) {
  view.arena.canvas.parentNode.hidden = !view.scene.robots.some((robot) => robot.x);
  for (const row of view.rows) {
    row.onclick = () => {
      openPart(row.dataset.time && view.part.whole ? -1 : row.dataset.part, view.menu);
      if (row.dataset.time) seek(row.dataset.time - view.part.start);
    };
  }
}
arenas.parentNode.hidden = all("figure").every((figure) => figure.hidden);
controls.hidden = document.getElementById("stage").hidden = !quantityMenu.length;

playButton.onclick = togglePlay;
slider.oninput = () => seek(+slider.value);
quantityMenu.onchange = window.onresize = redraw;
window.onpageshow = window.onhashchange = restore;
document.onkeydown = (event) => {
  const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!way || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  if (playing) togglePlay();
  seek((Math.round(time / tick) + way) * tick);
};
restore();
