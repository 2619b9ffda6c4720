// Values against time. A chart is drawn once for each episode, and only its cursor moves.

const GUTTER = 44;
const PLOT_HEIGHT = 60;

class Chart {
  // Each line is { values, colour, label }. `level` is a value to mark, and `spans` are shaded by kind.
  constructor(parent, scene, seek, { title, lines, digits, level = null, spans = {} }) {
    Object.assign(this, { scene, lines, digits, level, spans });
    const add = (to, tag, className = "") => to.appendChild(Object.assign(document.createElement(tag), { className }));
    const box = add(parent, "div", "chart"), header = add(box, "header");
    add(header, "b").textContent = title;
    this.readout = add(header, "output");
    this.canvas = add(box, "canvas");
    this.cursor = add(box, "div", "cursor");
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      if (event.buttons) seek(((event.offsetX - GUTTER) / this.width) * this.length);
    };
  }

  // `length` is the time that the chart spans, which two bags share.
  choose(part, length) {
    const { canvas, lines } = this, pen = prepare(canvas, canvas.clientWidth, canvas.clientHeight);
    Object.assign(this, { part, length, width: canvas.clientWidth - GUTTER - 10 });
    const [least, most] = extent(lines.map((line) => line.values), part.first, part.last) ?? [0, 0];
    const step = niceStep(Math.max(Math.max(most, 0) - Math.min(least, 0), 0.01), 4);
    const low = step * Math.floor(Math.min(least, 0) / step + 0.1);
    const high = Math.max(step * Math.ceil(most / step - 0.02), low + step, 0);
    const py = (value) => PLOT_HEIGHT - 3 - ((value - low) / (high - low)) * (PLOT_HEIGHT - 8);

    pen.globalAlpha = 0.35;
    for (const [kind, spans] of Object.entries(this.spans)) {
      pen.fillStyle = colour(kind);
      pen.beginPath();
      for (const [start, end] of spans) {
        const left = this.px(Math.max(start, part.start)), right = this.px(Math.min(end, part.end));
        if (end > part.start && start <= part.end) pen.rect(left, 2, Math.max(right - left, 1), PLOT_HEIGHT - 2);
      }
      pen.fill();
    }
    Object.assign(pen, { globalAlpha: 1, fillStyle: colour("quiet"), strokeStyle: colour("rule"), textAlign: "right" });
    for (const value of [low, high]) {
      pen.strokeRect(GUTTER, py(value), this.width, 0);
      pen.fillText(short(value), GUTTER - 6, py(value) + 4);
    }
    pen.textAlign = "center";
    for (let k = 0, every = niceStep(length, 8); k * every <= length; k++) {
      pen.strokeRect(this.px(part.start + k * every), py(high), 0, py(low) - py(high));
      if (!canvas.parentNode.nextSibling) pen.fillText(`${short(k * every)} s`, this.px(part.start + k * every), PLOT_HEIGHT + 14);
    }
    if (this.level !== null) {
      pen.setLineDash([4, 4]);
      pen.strokeStyle = colour("solid");
      pen.strokeRect(GUTTER, py(this.level), this.width, 0);
      pen.setLineDash([]);
    }
    for (const line of lines) this.trace(pen, line, py);
  }

  px(time) {
    return GUTTER + ((time - this.part.start) / this.length) * this.width;
  }

  // Frames that share a column of pixels are drawn as their range, so that a long bag keeps its spikes.
  trace(pen, { values, colour: own }, py) {
    const { times } = this.scene, { first, last } = this.part;
    Object.assign(pen, { strokeStyle: own, lineWidth: 1.5 });
    pen.beginPath();
    for (let k = first, stop, joined = false; k <= last; k = stop) {
      const x = this.px(times[k]);
      for (stop = k + 1; stop <= last && this.px(times[stop]) < x + 1; ) stop++;
      const range = extent([values], k, stop - 1);
      if (range) {
        pen[joined ? "lineTo" : "moveTo"](x, py(range[0]));
        pen.lineTo(x, py(range[1]));
      }
      joined = range !== null;
    }
    pen.stroke();
  }

  show(time) {
    const frame = Math.min(this.scene.frameAt(time), this.part.last);
    const known = frame < this.part.first ? [] : this.lines.filter((line) => !Number.isNaN(line.values[frame]));
    this.readout.textContent = known.map((line) => `${line.label} ${(+line.values[frame].toFixed(this.digits)).toFixed(this.digits)}`).join(" · ");
    this.cursor.style.transform = `translateX(${this.px(time) || GUTTER}px)`;
  }
}

// `quantity` is "speed" or "turn".
function makeCharts(parent, scene, seek, quantity) {
  const specs = scene.robots.map((robot) => ({
    title: robot.name,
    digits: 2,
    spans: robot.spans,
    lines: [
      { values: robot[`commanded_${quantity}`], colour: colour("solid"), label: "commanded" },
      { values: robot[quantity], colour: robot.colour, label: "measured" },
    ],
  }));
  if (scene.chase) {
    const line = (values) => [{ values, colour: colour("ink"), label: "" }];
    specs.unshift(
      { title: "Evader to nearest pursuer (m)", digits: 2, level: scene.capture, lines: line(scene.chase[0]) },
      { title: "Widest opening around the evader (°)", digits: 0, lines: line(scene.chase[1].map((a) => (a * 180) / Math.PI)) },
    );
  }
  parent.replaceChildren();
  return specs.map((spec) => new Chart(parent, scene, seek, spec));
}
