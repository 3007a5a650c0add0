// Draws what is behind the bars of a timeline, and what is in front of them.

import { number } from "./dom.js";
import { AXIS, ROW, round, search } from "./layout.js";

/** @typedef {import("./layout.js").Bar} Bar */
/**
 * @typedef {object} Scene
 * @property {Chart} chart
 * @property {ReturnType<typeof import("./layout.js").layOut>} layout
 * @property {number} scale
 * @property {number} margin The width of the column of names.
 * @property {number} dx What to add to a position in the layout, across.
 * @property {number} dy The same, down.
 * @property {number} width
 * @property {number} height
 * @property {Bar | undefined} selected
 * @property {Freedom | null} freedom
 * @property {CausalLink[]} links
 * @property {number | null} cursor
 * @property {CSSStyleDeclaration} style
 */

const BAR = ROW - 4;

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
function begin(canvas, { width, height, style }) {
  const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${style.getPropertyValue("--mono")}`;
  pen.textBaseline = "middle";
  /** @param {string} name */
  const ink = (name) => (pen.fillStyle = pen.strokeStyle = style.getPropertyValue(`--${name}`));
  return { pen, ink };
}

/** The times in view that get a line. @param {Scene} scene */
function ticks({ chart, scale, dx, margin, width }) {
  const step = Math.max(round(70 / scale), chart.kind === "schedule" ? 0 : 1);
  const first = Math.max(Math.ceil((margin - dx) / scale / step), 0);
  return Array.from({ length: Math.ceil(width / scale / step) }, (_, place) => (first + place) * step);
}

/** @param {Scene} scene */
function bandsInView({ layout, dy, height }) {
  return layout.bands.filter((band) => band.top + dy < height && band.top + band.height + dy > 0);
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
export function paintBack(canvas, scene) {
  const { chart, layout, scale, dx, dy, width, height, selected, freedom } = scene;
  const { pen, ink } = begin(canvas, scene);
  // Far outside the canvas, coordinates lose their precision.
  const x = (/** @type {number} */ time) => Math.min(Math.max(time * scale + dx, -1e5), 1e5);
  ink("line");
  for (const time of ticks(scene)) pen.fillRect(Math.round(x(time)), 0, 1, height);
  for (const { top, height: tall, open, points, low = 0, high = 0 } of bandsInView(scene)) {
    ink("line");
    pen.fillRect(0, top + tall + dy - 1, width, 1);
    ink("window");
    for (const [from, to] of open ?? []) pen.fillRect(x(from), top + dy + 5, Math.max(x(to) - x(from), 1), tall - 11);
    if (!points?.length) continue;
    const y = (/** @type {number} */ value) => top + dy + tall - 8 - ((value - low) / (high - low || 1)) * (tall - 17);
    const shown = points.slice(
      Math.max(search(points, ([time]) => x(time) > 0) - 1, 0),
      search(points, ([time]) => x(time) > width) + 1,
    );
    const path = new Path2D();
    shown.forEach(([time, value]) => path.lineTo(x(time), y(value)));
    ink("curve");
    pen.lineWidth = 1.5;
    pen.stroke(path);
    path.lineTo(x(shown[shown.length - 1][0]), top + dy + tall - 1);
    path.lineTo(x(shown[0][0]), top + dy + tall - 1);
    ink("curve-fill");
    pen.fill(path);
  }
  if (selected && freedom) {
    const length = selected.activity.end - selected.activity.start;
    /** @param {[number, number]} range */
    const band = ([from, to]) =>
      pen.fillRect(x(from), selected.top + dy - 3, Math.max(x(to + length) - x(from), 3), BAR + 6);
    ink("reach");
    if (freedom.pushing) band(freedom.pushing);
    ink("free");
    freedom.alone.forEach(band);
  }
  ink("faint");
  pen.lineWidth = 1;
  pen.setLineDash([3, 3]);
  for (const { id, start, duration } of chart.difference.moved) {
    const bar = layout.bars.get(id);
    const length = chart.kind === "schedule" ? (duration ?? 0) : 1;
    if (bar && x(start) < width && x(start + length) > 0)
      pen.strokeRect(x(start) + 0.5, bar.top + dy + 0.5, Math.max(length * scale, 4), BAR - 1);
  }
  pen.setLineDash([]);
  pen.lineWidth = 1.25;
  for (const link of scene.links) {
    const [from, to] = [link.from, link.to].map((id) => layout.bars.get(id ?? -1));
    if (!from || !to) continue;
    const [x1, y1, x2, y2] = [
      from.left + from.width + dx,
      from.top + dy + BAR / 2,
      to.left + dx,
      to.top + dy + BAR / 2,
    ];
    if (Math.max(x1, x2) < 0 || Math.min(x1, x2) > width) continue;
    ink(from === selected || to === selected ? "link" : "faint");
    // It leaves under one label and comes in above the other bar, so that it crosses out neither.
    const [leave, enter] = [y1 + (y2 < y1 ? -1 : 1) * (BAR / 2), y2 + (y2 > y1 ? -1 : 1) * (BAR / 2)];
    const [out, into] = [Math.sign(leave - y1), Math.sign(enter - y2)];
    pen.beginPath();
    pen.moveTo(x1 - 2, leave);
    pen.bezierCurveTo(x1 - 2, leave + 12 * out, x2 + 3, enter + 16 * into, x2 + 3, enter + 4 * into);
    pen.stroke();
    pen.fill(new Path2D(`M${x2 + 3} ${enter}l-3.5 ${6 * into}h7z`));
  }
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
export function paintFront(canvas, scene) {
  const { scale, margin, dx, dy, width, height, cursor } = scene;
  const { pen, ink } = begin(canvas, scene);
  const at = (cursor ?? -1e9) * scale + dx;
  ink("cursor");
  pen.fillRect(Math.round(at), 0, 1, height);
  ink("card");
  pen.fillRect(0, 0, margin, height);
  const most = Math.floor((margin - 20) / 7.25);
  for (const { name, top, height: tall, rows, points, low = 0, high = 0 } of bandsInView(scene)) {
    const y = Math.min(Math.max(top + dy, AXIS) + (rows ? 16 : 11), top + dy + tall - 11);
    ink(rows ? "text" : "muted");
    pen.fillText(name.length > most ? `${name.slice(0, most - 1)}…` : name, 12, points ? y + 7 : y);
    ink("faint");
    if (points) pen.fillText(`${number(low)} to ${number(high)}`, 12, y + 24, margin - 20);
    ink("line");
    pen.fillRect(0, top + tall + dy - 1, margin, 1);
  }
  ink("card");
  pen.fillRect(0, 0, width, AXIS);
  ink("border");
  pen.fillRect(0, AXIS - 1, width, 1);
  pen.fillRect(margin - 1, 0, 1, height);
  ink("muted");
  pen.fillText(scene.chart.kind === "schedule" ? "time" : "steps", 12, AXIS / 2);
  pen.textAlign = "center";
  const isClear = (/** @type {number} */ time) => Math.abs(time * scale + dx - at) > 45;
  for (const time of ticks(scene).filter(isClear)) pen.fillText(number(time), time * scale + dx, AXIS / 2);
  if (cursor === null || at < margin) return;
  const wide = pen.measureText(number(cursor)).width + 12;
  ink("cursor");
  pen.beginPath();
  pen.roundRect(at - wide / 2, 4, wide, AXIS - 8, 4);
  pen.fill();
  ink("card");
  pen.fillText(number(cursor), at, AXIS / 2);
}
