// Where the parts of a timeline go, in pixels.

export const AXIS = 28;
export const ROW = 26;
const WINDOW = 22;
const CURVE = 54;
const PADDING = 5;
/** The width of a character of a label. */
const CHARACTER = 7.25;
/** In a larger plan, labels get no room beside their bars. */
const LABELLED = 300;

/** @typedef {{ activity: Placed, label: string, left: number, width: number, right: number, top: number, isInside: boolean }} Bar */
/** @typedef {{ name: string, top: number, height: number, rows?: Bar[][], open?: [number, number][], points?: [number, number][], low?: number, high?: number }} Band */

/** The lane already names the first object. @param {Placed} activity */
function labelOf({ action }) {
  const [name, , ...objects] = action.slice(1, -1).split(" ");
  return [name, ...objects].join(" ");
}

/** @param {Chart} chart @param {number} scale Pixels for each unit of time. */
export function layOut(chart, scale) {
  /** @type {Map<string, Bar[][]>} */
  const lanes = new Map();
  /** @type {Map<number, Bar>} */
  const bars = new Map();
  for (const activity of chart.activities.toSorted((one, other) => one.start - other.start)) {
    const [label, left, width] = [
      labelOf(activity),
      activity.start * scale,
      Math.max((activity.end - activity.start) * scale, 4),
    ];
    const needed = label.length * CHARACTER + (activity.pinned ? 28 : 14);
    const isInside = needed <= width || chart.activities.length > LABELLED;
    const right = isInside ? Math.max(activity.end * scale, left + 0.01) : left + width + needed;
    const rows = lanes.get(activity.lane ?? "") ?? [];
    const bar = { activity, label, left, width, right, top: 0, isInside };
    const row = rows.find((row) => row[row.length - 1].right <= left + 1e-6);
    if (row) row.push(bar);
    else rows.push([bar]);
    lanes.set(activity.lane ?? "", rows);
    bars.set(activity.id, bar);
  }
  /** @type {Band[]} */
  const bands = [];
  let bottom = AXIS;
  const add = (/** @type {Omit<Band, "top">} */ band) => (
    bands.push({ ...band, top: bottom }),
    (bottom += band.height)
  );
  const collator = new Intl.Collator("en", { numeric: true });
  for (const [name, rows] of [...lanes].sort(([one], [other]) => collator.compare(one, other))) {
    rows.forEach((row, place) => row.forEach((bar) => (bar.top = bottom + PADDING + place * ROW)));
    add({ name, rows, height: rows.length * ROW + 2 * PADDING - 4 });
  }
  for (const { atom, open } of chart.windows) add({ name: atom, open, height: WINDOW });
  for (const { fluent, points } of chart.curves) {
    const [low, high] = [Math.min, Math.max].map((pick) =>
      points.reduce((best, point) => pick(best, point[1]), points[0]?.[1] ?? 0),
    );
    add({ name: fluent, points, low, high, height: CURVE });
  }
  const right = [...bars.values()].reduce((most, bar) => Math.max(most, bar.right), chart.horizon * scale);
  return { bands, bars, right, bottom };
}

/** The first place at which a `test` holds, if it then holds from there on. @template T @param {T[]} items @param {(item: T) => boolean} test */
export function search(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The least of 1, 2, 5, 10 and so on that is at least `least`. @param {number} least */
export function round(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
