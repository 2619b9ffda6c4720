// The controls. They drive every bag at once: the same episode, at the same time from its start.

const [playButton, partMenu, slider, clock, rateMenu] = ["play", "part", "time", "clock", "rate"].map((id) => document.getElementById(id));
const views = JSON.parse(document.getElementById("scenes").textContent).map((data, index) => {
  const section = document.querySelectorAll(".player")[index], scene = new Scene(data);
  return { section, scene, arena: new ArenaView(section.querySelector(".arena"), scene) };
});
const episodes = Math.max(...views.map((view) => view.scene.episodes.length));
let time = 0, length = 1, playing = null;

function choose(index) {
  partMenu.value = index;
  for (const view of views) view.part = view.scene.part(view.scene.episodes.length ? index : -1);
  slider.max = length = Math.max(0.1, ...views.map((view) => view.part.length));
  for (const view of views) {
    const quantity = view.section.querySelector(".quantity").value;
    view.charts = makeCharts(view.section.querySelector(".charts"), view.scene, seek, quantity);
    view.arena.choose(view.part);
    for (const chart of view.charts) chart.choose(view.part, length);
  }
  for (const row of document.querySelectorAll(".chosen")) row.classList.remove("chosen");
  for (const row of document.querySelectorAll(`[data-part="${index}"]`)) row.classList.add("chosen");
}

function seek(to) {
  slider.value = time = Math.min(Math.max(to, 0), length);
  clock.textContent = `${time.toFixed(1)} / ${length.toFixed(1)} s`;
  for (const view of views) for (const each of [view.arena, ...view.charts]) each.show(view.part.start + time);
}

function openPart(index, at = 0) {
  choose(index);
  seek(at);
}

function togglePlay() {
  playButton.textContent = playing ? "Play" : "Pause";
  if (playing) return void (playing = cancelAnimationFrame(playing));
  if (time >= length) seek(0);
  let before = null;
  playing = requestAnimationFrame(function advance(now) {
    playing = requestAnimationFrame(advance);
    const next = +partMenu.value + 1;
    if (time < length) seek(time + ((now - (before ?? now)) / 1000) * rateMenu.value);
    else if (next > 0 && next < episodes) openPart(next);
    else togglePlay();
    before = now;
  });
}

for (let index = 0; index < episodes; index++) {
  const played = views.map((view) => view.scene.episodes[index]);
  const outcomes = played.map((episode) => ({ true: "success", false: "failure", null: "unfinished" })[episode?.success] ?? "not played");
  partMenu.add(new Option(`Episode ${played.find(Boolean).number}: ${outcomes.join(", ")}`, index));
}
partMenu.add(new Option("Whole bag", -1));

const redraw = () => openPart(+partMenu.value, time);
playButton.onclick = togglePlay;
slider.oninput = () => seek(+slider.value);
partMenu.onchange = () => openPart(+partMenu.value);
window.onresize = redraw;
for (const menu of document.querySelectorAll(".quantity")) menu.onchange = redraw;
for (const table of document.querySelectorAll(".episodes tbody")) {
  table.onclick = (event) => {
    openPart(+event.target.closest("tr").dataset.part);
    views[0].section.scrollIntoView({ behavior: "smooth", block: "center" });
  };
}
redraw();
