// Values against time. A chart is drawn once for each episode, and only its cursor moves.

const GUTTER = 44;
const PLOT_HEIGHT = 60;
const QUANTITIES = { speed: "speed", turn: "turn rate", latency: "latency" };

class Chart {
  // Each line is { values, colour, label }. `band` is a named range of values, and `spans` are shaded by kind.
  constructor(parent, scene, part, seek, { title, lines, digits, band = null, top = null, spans = {} }) {
    Object.assign(this, { scene, part, lines, digits, band, top, spans });
    const box = (this.box = add(parent, "div", "chart")), header = add(box, "header"), plot = add(box, "div");
    add(header, "b").textContent = title;
    const output = add(header, "output");
    this.readouts = lines.map((line) => {
      const entry = add(output, "span");
      if (line.label) addSign(entry, "line", line.colour).after(`${line.label} `);
      return entry.appendChild(new Text());
    });
    this.canvas = add(plot, "canvas");
    this.cursor = add(plot, "div", "cursor");
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      if (event.buttons) seek(((event.offsetX - GUTTER) / this.width) * this.length);
    };
  }

  // `length` is the time that the chart spans, which two bags share. Returns the key of what it drew.
  choose(length, events, marksEnd) {
    const { canvas, lines, part, band } = this, pen = prepare(canvas, canvas.clientWidth, canvas.clientHeight), key = [];
    Object.assign(this, { length, width: canvas.clientWidth - GUTTER - 18 });
    const [least, peak] = extent(lines.map((line) => line.values), part.first, part.last);
    const most = Math.max(Math.min(peak, this.top ?? peak), band?.[2] ?? 0);
    const step = niceStep(Math.max(most - Math.min(least, 0), 0.01), 4);
    const low = step * Math.floor(Math.min(least, 0) / step + 0.1);
    const high = Math.max(step * Math.ceil(most / step - 0.02), low + step, 0);
    const py = (value) => PLOT_HEIGHT - 3 - ((value - low) / (high - low)) * (PLOT_HEIGHT - 9);

    pen.globalAlpha = 0.3;
    if (band) {
      pen.fillStyle = colour("band");
      pen.fillRect(GUTTER, py(band[1]), this.width, Math.min(py(band[2]) - py(band[1]), -1.5));
      key.push([band[0], "area", colour("band")]);
    }
    for (const [kind, spans] of Object.entries(this.spans)) {
      pen.fillStyle = colour(kind);
      pen.beginPath();
      for (const [start, end] of spans) {
        const left = this.px(Math.max(start, part.start)), right = this.px(Math.min(end, part.end));
        pen.rect(left, 2, Math.max(right - left, 1), PLOT_HEIGHT - 2);
      }
      pen.fill();
      key.push([INCIDENTS[kind], "area", colour(kind)]);
    }
    Object.assign(pen, { globalAlpha: 1, fillStyle: colour("quiet"), strokeStyle: colour("rule"), textAlign: "right" });
    for (const value of [low, high]) {
      pen.strokeRect(GUTTER, py(value), this.width, 0);
      pen.fillText(short(value), GUTTER - 6, py(value) + 4, GUTTER - 6);
    }
    pen.textAlign = "center";
    for (let k = 0, every = niceStep(length, Math.max(1, this.width / 55)); k * every <= length; k++) {
      pen.strokeRect(this.px(part.start + k * every), py(high), 0, py(low) - py(high));
      if (!this.box.nextSibling) pen.fillText(`${short(k * every)} s`, this.px(part.start + k * every), PLOT_HEIGHT + 15);
    }
    const moments = [
      ["closest approach", "closest", [part.start + part.closest?.at]],
      ["its episode ended", "ink", marksEnd ? [part.start + part.seconds] : []],
      ["event", "lost", events],
    ];
    for (const [label, own, times] of moments) {
      Object.assign(pen, { strokeStyle: colour(own), lineWidth: 1.5 }).setLineDash([2, 2]);
      for (const at of times.filter((at) => at > part.start - 1e-6 && at < part.end + 1e-6)) {
        pen.stroke(new Path2D(`M${this.px(at)} 2V${PLOT_HEIGHT}`));
        key.push([label, "dash", colour(own)]);
      }
    }
    pen.setLineDash([]);
    for (const line of lines) this.trace(pen, line, py);
    return key;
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
    const frame = Math.min(Math.max(this.scene.frameAt(time), this.part.first), this.part.last);
    this.lines.forEach(({ values }, k) => {
      this.readouts[k].data = Number.isNaN(values[frame]) ? "–" : (+values[frame].toFixed(this.digits)).toFixed(this.digits);
    });
    this.cursor.style.transform = `translateX(${this.px(time) || GUTTER}px)`;
  }
}

// The game's own charts, and then one of a quantity for each robot. A line with no values is left out.
function makeCharts(parent, scene, part, seek, quantity) {
  const unit = { speed: `${scene.unit}/s`, turn: "rad/s", latency: "ms" }[quantity];
  const specs = scene.robots.filter(() => quantity !== "turn" || scene.headed).map((robot) => ({
    title: `${robot.name}: ${QUANTITIES[quantity]} (${unit})`,
    digits: quantity === "latency" ? 1 : 2,
    spans: scene.spans(robot, part),
    lines: [
      { values: robot[`commanded_${quantity}`], colour: colour("solid"), label: "commanded" },
      { values: robot[quantity], colour: robot.colour, label: quantity === "latency" ? "tracks to command" : "measured" },
    ],
  }));
  parent.replaceChildren();
  return [...scene.charts, ...specs]
    .map((spec) => ({ ...spec, lines: spec.lines.filter((line) => extent([line.values], part.first, part.last)) }))
    .filter((spec) => spec.lines.length)
    .map((spec) => new Chart(parent, scene, part, seek, spec));
}
