// The view from above. What stays the same through an episode is drawn once, on a backdrop.

const TRAIL_S = 30;
const JUMP_SHARE = 0.125; // of the view: a longer step is a robot being carried
const RAYS = 180;
const LABEL_HEIGHT = 13;

class ArenaView {
  constructor(canvas, scene) {
    Object.assign(this, { canvas, scene, backdrop: document.createElement("canvas") });
  }

  // Returns the key: a label, a sign and a colour for all that this part draws.
  choose(part) {
    const { scene } = this, episodes = part.whole ? scene.episodes : [part], key = [];
    const robots = (this.robots = scene.robots.filter((robot) => extent([robot.x], part.first, part.last)));
    Object.assign(this, { part, laidOut: undefined });
    if (!robots.length) return key;
    const list = (drawn, ...entry) => drawn && key.push(entry);
    for (const robot of robots) {
      list(true, robot.role ?? robot.name, "dot", robot.colour);
      list(robot.sight, "in a pursuer's sight", "area", robot.colour);
      list(robot.hunted && scene.ring, scene.ring?.[0], "area", colour("band"));
    }
    list(true, `path, last ${TRAIL_S} s`, "line", colour("quiet"));
    list(!(part.whole && episodes.length), "whole path", "faint", colour("quiet"));
    list(scene.arena, "boundary", "line", colour("solid"));
    list(scene.floorOf(episodes[0]), "wall", "block", colour("solid"));
    for (const { number } of episodes.length ? episodes : [{ number: 0 }]) {
      list(scene.beliefs[number], `where ${scene.robots[0].name} expects an evader`, "area", colour("belief"));
      for (const { kind, solid, colour: own } of (scene.scenery[number] ?? []).map(([index]) => scene.shapes[index])) {
        list(true, kind, solid ? "block" : "area", own);
      }
    }
    list(scene.slots.length, "slot in the shape", "ring", colour("band"));
    list(part.closest, "closest approach", "dash", colour("closest"));
    list(episodes.some((episode) => Object.keys(episode.out).length), "out of the game", "cross", colour("ink"));
    for (const robot of robots) for (const kind in scene.spans(robot, part)) list(true, INCIDENTS[kind], "ring", colour(kind));
    return key;
  }

  layOut(floor) {
    const { scene, canvas, part } = this, { clientWidth: width, clientHeight: height } = canvas;
    const [[left, right], [bottom, top]] = ["x", "y"].map((axis, k) => {
      if (floor) return [floor[axis], floor[axis] + floor.shape[1 - k] * floor.resolution];
      const [low, high] = extent(this.robots.map((robot) => robot[axis]), part.first, part.last);
      const half = scene.arena?.[k] / 2, room = 0.3 + 0.05 * (high - low);
      return scene.arena ? [Math.min(low, -half), Math.max(high, half)] : [low - room, high + room];
    });
    const pen = prepare(this.backdrop, width, height);
    const widest = (...ends) => Math.max(...ends.map((end) => pen.measureText(end.toFixed(2)).width));
    const gutter = widest(bottom, top) + 8;
    const scale = Math.max(0, Math.min((width - gutter - 14) / (right - left), (height - 28) / (top - bottom))) || 1e-3;
    const px = (x) => (width + gutter - 14) / 2 + scale * (x - (left + right) / 2);
    const py = (y) => (height - 12) / 2 - scale * (y - (bottom + top) / 2);
    Object.assign(this, { laidOut: floor, width, height, scale, px, py, pen: prepare(canvas, width, height) });

    const step = niceStep(Math.max(widest(left, right) + 10, 44) / scale, 1);
    const box = (this.box = [px(left), py(top), scale * (right - left), scale * (top - bottom)]);
    pen.fillStyle = colour("floor");
    pen.fillRect(...box);
    Object.assign(pen, { fillStyle: colour("quiet"), strokeStyle: colour("rule"), textAlign: "center" });
    const unit = scene.unit === "m" ? " m" : "";
    for (let k = Math.ceil(left / step); k * step <= right; k++) {
      pen.strokeRect(px(k * step), box[1], 0, box[3]);
      pen.fillText(short(k * step) + ((k - 1) * step < left ? unit : ""), px(k * step), py(bottom) + 16);
    }
    pen.textAlign = "right";
    for (let k = Math.ceil(bottom / step); k * step <= top; k++) {
      pen.strokeRect(box[0], py(k * step), box[2], 0);
      pen.fillText(short(k * step), box[0] - 6, py(k * step) + 4);
    }
    if (scene.arena) {
      const [w, h] = scene.arena;
      Object.assign(pen, { strokeStyle: colour("solid"), lineWidth: 2 });
      pen.strokeRect(px(-w / 2), py(h / 2), scale * w, scale * h);
    }
    this.walls = floor && tinted(floor.shape, colour("solid"), (cell) => 255 * floor.isSolid(cell));
    if (!(part.whole && scene.episodes.length)) {
      Object.assign(pen, { globalAlpha: 0.3, lineWidth: 1 });
      for (const robot of this.robots) this.trail(pen, robot, part.first, part.last);
    }
  }

  show(time) {
    const { scene, part } = this, frame = Math.min(Math.max(scene.frameAt(time), part.first), part.last);
    if (!this.robots.length) return void prepare(this.canvas, 0, 0);
    const episode = part.whole ? scene.episodeAt(time) : part, floor = scene.floorOf(episode);
    if (this.laidOut !== floor) this.layOut(floor);
    const { pen } = this, robots = this.robots.filter((robot) => !Number.isNaN(robot.x[frame]));
    pen.clearRect(0, 0, this.width, this.height);
    pen.drawImage(this.backdrop, 0, 0, this.width, this.height);
    pen.save();
    pen.clip(new Path2D(`M${this.box[0]} ${this.box[1]}h${this.box[2]}v${this.box[3]}h${-this.box[2]}z`));
    if (floor) this.search(floor, scene.beliefs[episode?.number], robots, frame, time);
    for (const [index, x, y] of scene.scenery[episode?.number ?? 0] ?? []) this.shape(scene.shapes[index], x, y);
    for (const robot of robots) if (robot.hunted && scene.ring) this.band(robot.x[frame], robot.y[frame]);
    pen.restore();
    const mean = (axis) => robots.reduce((sum, robot) => sum + robot[axis][frame], 0) / robots.length;
    for (const [x, y] of scene.slots) this.ring(mean("x") + x, mean("y") + y, 4, colour("band"));
    const since = Math.max(Math.min(time, part.end) - TRAIL_S, episode?.start <= time ? episode.start : -Infinity);
    pen.lineWidth = 2;
    for (const robot of this.robots) this.trail(pen, robot, Math.max(part.first, scene.frameAt(since)), frame);
    const isOut = (robot) => episode?.out[scene.robots.indexOf(robot)] <= time + 1e-6;
    const spots = robots.map((robot) => this.robot(robot, frame, time, isOut(robot)));
    if (part.closest) this.mark(part.closest.ends);
    robots.forEach((robot, k) => this.label(robot.name + (isOut(robot) ? " (out)" : ""), spots[k], spots));
  }

  // The belief, each robot's sight, and over them the walls.
  search(floor, beliefs, robots, frame, time) {
    const { pen } = this, { resolution, side } = floor;
    const paint = (image, cell) => {
      const size = cell * this.scale;
      pen.drawImage(image, this.px(floor.x), this.py(floor.y) - image.height * size, image.width * size, image.height * size);
    };
    if (beliefs?.length) {
      const shades = new Uint8Array(bytes(beliefs[Math.max(0, latest(beliefs.length, (k) => beliefs[k][0], time))][1]));
      const shape = floor.shape.map((cells) => Math.ceil(cells / side));
      paint(tinted(shape, colour("belief"), (cell) => shades[cell]), side * resolution);
    }
    for (const robot of robots.filter((robot) => robot.sight)) {
      pen.beginPath();
      for (let ray = 0; ray < RAYS; ray++) {
        const dx = Math.cos((2 * Math.PI * ray) / RAYS), dy = Math.sin((2 * Math.PI * ray) / RAYS);
        let x = robot.x[frame], y = robot.y[frame];
        for (let gone = 0; gone < robot.sight && !floor.isSolid(floor.cellAt(x, y)); gone += resolution / 2) {
          x += (dx * resolution) / 2;
          y += (dy * resolution) / 2;
        }
        pen.lineTo(this.px(x), this.py(y));
      }
      pen.fillStyle = `${robot.colour}26`;
      pen.fill();
    }
    pen.imageSmoothingEnabled = resolution * this.scale < 2;
    paint(this.walls, resolution);
  }

  shape({ outline, radius, solid, colour: own }, x, y) {
    const { pen } = this;
    pen.fillStyle = own + (solid ? "cc" : "33");
    pen.beginPath();
    for (const [dx, dy] of outline) pen.lineTo(this.px(x + dx), this.py(y + dy));
    if (!outline.length) this.circle(x, y, Math.max(radius * this.scale, 3));
    pen.fill();
    if (solid) return;
    pen.fillStyle = own;
    pen.fillRect(this.px(x) - 1.5, this.py(y) - 1.5, 3, 3);
  }

  band(x, y) {
    const { pen } = this, [, low, high] = this.scene.ring;
    pen.beginPath();
    for (const radius of [low, high]) this.circle(x, y, radius * this.scale);
    pen.fillStyle = `${colour("band")}2a`;
    pen.fill("evenodd");
  }

  trail(pen, { x, y, colour: own }, first, last) {
    pen.strokeStyle = own;
    pen.beginPath();
    let drawn = first;
    for (let k = first; k <= last; k++) {
      const joined = k > first && Math.hypot(x[k] - x[k - 1], y[k] - y[k - 1]) * this.scale < JUMP_SHARE * this.width;
      if (joined && Math.hypot(x[k] - x[drawn], y[k] - y[drawn]) * this.scale < 1.5) continue;
      pen[joined ? "lineTo" : "moveTo"](this.px(x[k]), this.py(y[k]));
      drawn = k;
    }
    pen.stroke();
  }

  // Returns the square that it covers.
  robot(robot, frame, time, isOut) {
    const { pen, scene } = this, x = robot.x[frame], y = robot.y[frame], yaw = robot.yaw?.[frame];
    const radius = Math.max(5, robot.radius * this.scale), [u, v] = [this.px(x), this.py(y)];
    for (const kind of scene.incidents(robot, time)) this.ring(x, y, radius + 2, colour(kind));
    pen.beginPath();
    this.circle(x, y, radius);
    Object.assign(pen, { fillStyle: robot.colour + (isOut ? "66" : ""), strokeStyle: colour(isOut ? "ink" : "card") });
    pen.fill();
    const reach = 0.9 * radius, nose = `M${u} ${v}l${reach * Math.cos(yaw)} ${-reach * Math.sin(yaw)}`;
    if (isOut || scene.headed) pen.stroke(new Path2D(isOut ? `M${u - 4} ${v - 4}l8 8m0 -8l-8 8` : nose));
    return [u - radius, v - radius, 2 * radius, 2 * radius];
  }

  mark(ends) {
    const { pen } = this;
    for (const [x, y] of ends) this.ring(x, y, 2.5, colour("closest"));
    pen.setLineDash([2, 2]);
    pen.stroke(new Path2D(`M${ends.map(([x, y]) => `${this.px(x)} ${this.py(y)}`).join("L")}`));
    pen.setLineDash([]);
  }

  // At the nearest place that is clear of all that is `taken`, with a line to it if that is far. Or not at all.
  label(text, [x, y, size], taken) {
    const { pen } = this, width = pen.measureText(text).width + 4, [left, top, , down] = this.box;
    const within = (start, length, low, high) => Math.max(Math.min(start, high - length), low);
    for (let out = 0; out < 6; out++) {
      for (const [dx, dy] of [[0, -1], [0, 1], [1, 0], [-1, 0], [1, -1], [-1, -1], [1, 1], [-1, 1]]) {
        const gap = size / 2 + 3 + out * LABEL_HEIGHT;
        const u = within(x + size / 2 - width / 2 + dx * (gap + width / 2), width, Math.min(left, this.width - width), this.width);
        const v = within(y + size / 2 - LABEL_HEIGHT / 2 + dy * (gap + LABEL_HEIGHT / 2), LABEL_HEIGHT, 0, top + down);
        if (taken.some(([a, b, w, h]) => u < a + w && a < u + width && v < b + h && b < v + LABEL_HEIGHT)) continue;
        taken.push([u, v, width, LABEL_HEIGHT]);
        Object.assign(pen, { strokeStyle: colour("quiet"), lineWidth: 1, fillStyle: colour("ink"), textAlign: "left" });
        const to = `${within(x, 0, u, u + width)} ${within(y, 0, v, v + LABEL_HEIGHT)}`;
        if (out || dx * dy) pen.stroke(new Path2D(`M${x + size / 2} ${y + size / 2}L${to}`));
        Object.assign(pen, { strokeStyle: `${colour("floor")}cc`, lineWidth: 3 });
        for (const draw of ["strokeText", "fillText"]) pen[draw](text, u + 2, v + 10);
        return;
      }
    }
  }

  circle(x, y, radius) {
    this.pen.moveTo(this.px(x) + radius, this.py(y));
    this.pen.arc(this.px(x), this.py(y), radius, 0, 2 * Math.PI);
  }

  ring(x, y, radius, stroke) {
    Object.assign(this.pen, { strokeStyle: stroke, lineWidth: 2 }).beginPath();
    this.circle(x, y, radius);
    this.pen.stroke();
  }
}

// A picture of a grid whose first row is the lowest, in one colour, with each cell's opacity from 0 to 255.
function tinted([rows, columns], tint, opacity) {
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  const pen = canvas.getContext("2d"), image = new ImageData(columns, rows);
  for (let cell = 0; cell < rows * columns; cell++) {
    image.data[4 * ((rows - 1 - Math.floor(cell / columns)) * columns + (cell % columns)) + 3] = opacity(cell);
  }
  pen.putImageData(image, 0, 0);
  Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: tint }).fillRect(0, 0, columns, rows);
  return canvas;
}
