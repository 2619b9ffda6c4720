// The view from above. What stays the same through an episode is drawn once, on a backdrop.

const TRAIL_S = 30;
const JUMP_SHARE = 0.125; // of the view: a longer step is a robot being carried

class ArenaView {
  constructor(canvas, scene) {
    Object.assign(this, { canvas, scene, backdrop: document.createElement("canvas") });
  }

  choose(part) {
    const { scene, canvas } = this, { clientWidth: width, clientHeight: height } = canvas;
    const sides = ["x", "y"].map((axis, k) => {
      const [low, high] = extent(scene.robots.map((robot) => robot[axis]), part.first, part.last) ?? [0, 0];
      const half = scene.arena?.[k] / 2, room = 0.3 + 0.05 * (high - low);
      return scene.arena ? [Math.min(low, -half), Math.max(high, half)] : [low - room, high + room];
    });
    const [[left, right], [bottom, top]] = sides;
    const scale = Math.min((width - 44) / (right - left), (height - 28) / (top - bottom));
    const px = (x) => (width + 28) / 2 + scale * (x - (left + right) / 2);
    const py = (y) => (height - 14) / 2 - scale * (y - (bottom + top) / 2);
    Object.assign(this, { part, width, height, scale, px, py, pen: prepare(canvas, width, height) });

    const pen = prepare(this.backdrop, width, height), step = niceStep(Math.max(right - left, top - bottom), 9);
    pen.fillStyle = colour("floor");
    pen.fillRect(px(left), py(top), scale * (right - left), scale * (top - bottom));
    Object.assign(pen, { fillStyle: colour("quiet"), strokeStyle: colour("rule"), textAlign: "center" });
    for (let k = Math.ceil(left / step); k * step <= right; k++) {
      pen.strokeRect(px(k * step), py(top), 0, scale * (top - bottom));
      pen.fillText(short(k * step), px(k * step), py(bottom) + 15);
    }
    pen.textAlign = "right";
    for (let k = Math.ceil(bottom / step); k * step <= top; k++) {
      pen.strokeRect(px(left), py(k * step), scale * (right - left), 0);
      pen.fillText(k ? short(k * step) : "0 m", px(left) - 6, py(k * step) + 4);
    }
    if (scene.walled) {
      const [w, h] = scene.arena;
      Object.assign(pen, { strokeStyle: colour("solid"), lineWidth: 2 });
      pen.strokeRect(px(-w / 2), py(h / 2), scale * w, scale * h);
    }
    if (!(part.whole && scene.episodes.length)) {
      Object.assign(pen, { globalAlpha: 0.3, lineWidth: 1 });
      for (const robot of scene.robots) this.trail(pen, robot, part.first, part.last);
    }
  }

  show(time) {
    const { scene, pen, part } = this, frame = Math.min(Math.max(scene.frameAt(time), part.first), part.last);
    pen.clearRect(0, 0, this.width, this.height);
    pen.drawImage(this.backdrop, 0, 0, this.width, this.height);
    if (frame < part.first) return;
    const episode = part.whole ? scene.episodeAt(time) : part;
    for (const [index, x, y] of scene.scenery[episode?.number ?? 0] ?? []) this.shape(scene.shapes[index], x, y);
    const since = Math.max(time - TRAIL_S, episode?.start <= time ? episode.start : -Infinity);
    pen.lineWidth = 2;
    for (const robot of scene.robots) this.trail(pen, robot, Math.max(part.first, scene.frameAt(since)), frame);
    for (const robot of scene.robots) this.robot(robot, frame, time);
  }

  shape({ outline, radius, solid, colour: own }, x, y) {
    const { pen } = this, fill = own + (solid ? "cc" : "33");
    if (!outline.length) return this.disc(x, y, Math.max(radius * this.scale, 3), fill);
    pen.fillStyle = fill;
    pen.beginPath();
    for (const [dx, dy] of outline) pen.lineTo(this.px(x + dx), this.py(y + dy));
    pen.fill();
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

  robot(robot, frame, time) {
    const { pen, scene } = this, x = robot.x[frame], y = robot.y[frame], yaw = robot.yaw[frame];
    const radius = Math.max(5, robot.radius * this.scale);
    if (robot.hunted && scene.capture) this.disc(x, y, scene.capture * this.scale, `${robot.colour}22`);
    for (const kind of scene.incidents(robot, time)) this.disc(x, y, radius + 4, colour(kind));
    this.disc(x, y, radius, robot.colour);
    pen.strokeStyle = colour("card");
    pen.beginPath();
    pen.moveTo(this.px(x), this.py(y));
    pen.lineTo(this.px(x) + 0.9 * radius * Math.cos(yaw), this.py(y) - 0.9 * radius * Math.sin(yaw));
    if (scene.headed) pen.stroke();
    Object.assign(pen, { fillStyle: colour("ink"), textAlign: "center" });
    pen.fillText(robot.name, this.px(x), this.py(y) - radius - 6);
  }

  disc(x, y, radius, fill) {
    this.pen.fillStyle = fill;
    this.pen.beginPath();
    this.pen.arc(this.px(x), this.py(y), Math.max(radius, 0), 0, 2 * Math.PI);
    this.pen.fill();
  }
}
