// One bag's data, unpacked. Times are seconds on the bag's clock, and an unknown value is NaN.

const INCIDENTS = { filter: "safety filter acts", watchdog: "watchdog stop", dropout: "dropout" };
const pageStyle = getComputedStyle(document.documentElement);
const colour = (name) => pageStyle.getPropertyValue(`--${name}`).trim();
const add = (to, tag, className = "") => to.appendChild(Object.assign(document.createElement(tag), { className }));

function addSign(to, sign, own) {
  const element = add(to, "i", sign);
  element.style.color = own;
  return element;
}

function bytes(text) {
  const raw = atob(text), array = new Uint8Array(raw.length);
  for (let k = 0; k < raw.length; k++) array[k] = raw.charCodeAt(k);
  return array.buffer;
}

function unpack(packed) {
  if (!packed) return null;
  const { low, step, levels } = packed;
  return new Float64Array(new Uint16Array(bytes(levels))).map((level) => (level === 65535 ? NaN : low + step * level));
}

// The last index whose value is not past `time`, or -1.
function latest(count, valueAt, time) {
  let low = -1, high = count;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) <= time + 1e-6) low = middle;
    else high = middle;
  }
  return low;
}

function extent(arrays, first, last) {
  let low = Infinity, high = -Infinity;
  for (const values of arrays.filter(Boolean)) {
    for (let k = first; k <= last; k++) {
      if (values[k] < low) low = values[k];
      if (values[k] > high) high = values[k];
    }
  }
  return low <= high ? [low, high] : null;
}

// 1, 2 or 5 times a power of ten, to divide `span` into `parts` at most.
function niceStep(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= parts);
}

const short = (value) => String(+value.toPrecision(10));

// Clears a canvas, and gives it one unit for each CSS pixel at the screen's full resolution.
function prepare(canvas, width, height) {
  canvas.width = Math.max(1, width * devicePixelRatio);
  canvas.height = Math.max(1, height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.lineJoin = "round";
  return pen;
}

class Scene {
  constructor(data) {
    Object.assign(this, data);
    this.times = new Float64Array(bytes(data.times));
    for (const chart of this.charts) for (const line of chart.lines) line.values = unpack(line.values);
    for (const robot of this.robots) for (const key in robot.series) robot[key] = unpack(robot.series[key]);
    for (const floor of Object.values(this.floors)) {
      const bits = new Uint8Array(bytes(floor.solid)), cells = (length) => Math.floor(length / floor.resolution);
      floor.isSolid = (cell) => (bits[cell >> 3] >> (7 - (cell & 7))) & 1;
      floor.cellAt = (x, y) => cells(y - floor.y) * floor.shape[1] + cells(x - floor.x);
    }
  }

  frameAt(time) {
    return latest(this.times.length, (k) => this.times[k], time);
  }

  // An episode by its position, or the whole bag for -1, with its first and last frames.
  part(index) {
    const whole = { start: this.times[0] ?? 0, end: this.times.at(-1) ?? 0, whole: true };
    const part = index < 0 ? whole : this.episodes[index] ?? { start: -Infinity, end: -Infinity, out: {} };
    const length = part.end - part.start || 0;
    return { ...part, length, first: this.frameAt(part.start - 1e-3) + 1, last: this.frameAt(part.end) };
  }

  episodeAt(time) {
    return this.episodes[Math.max(0, latest(this.episodes.length, (k) => this.episodes[k].start, time))];
  }

  floorOf(episode) {
    return this.floors[episode?.number] ?? this.floors[0] ?? null;
  }

  // A robot's incidents within a part, by kind.
  spans(robot, part) {
    const kinds = Object.entries(robot.spans).map(([kind, spans]) => [kind, spans.filter(([start, end]) => end > part.start && start <= part.end)]);
    return Object.fromEntries(kinds.filter(([, spans]) => spans.length));
  }

  // The kinds of incident that a robot is in.
  incidents(robot, time) {
    return Object.keys(robot.spans).filter((kind) => {
      const spans = robot.spans[kind];
      return spans[latest(spans.length, (k) => spans[k][0], time)]?.[1] > time;
    });
  }
}
