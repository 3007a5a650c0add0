// A timeline that scrolls, zooms and lets its bars be dragged. Only the bars in view are elements.

import { h, number } from "./dom.js";
import { AXIS, layOut, ROW, round, search } from "./layout.js";
import { paintBack, paintFront } from "./painter.js";

/** The room before time zero and after the last bar. */
const INSET = 14;
/** A browser lays out nothing wider. */
const WIDEST = 1.5e7;
/** A drag snaps to the end of a range from so many pixels away. */
const MAGNET = 6;

/** @typedef {import("./layout.js").Bar} Bar */
/** @typedef {{ select?: (id: number | null) => void, move?: (id: number, to: number) => Promise<unknown>, seek?: (time: number) => void }} Listeners */

/** @type {Chart} */
export const EMPTY = {
  kind: "sequence",
  horizon: 0,
  activities: [],
  windows: [],
  curves: [],
  flaws: [],
  difference: { added: [], removed: [], moved: [] },
};

export class Timeline {
  chart = EMPTY;
  isEditable = false;
  /** @type {number | null} */
  selected = null;
  /** @type {number | null} */
  cursor = null;
  /** @type {Freedom | null} */
  freedom = null;
  /** @type {CausalLink[]} */
  links = [];

  #listeners;
  #scale = 1;
  #isZoomed = false;
  #margin = 120;
  #layout = layOut(EMPTY, 1);
  /** @type {Map<number, string>} */
  #flaws = new Map();
  /** @type {Set<number>} */
  #added = new Set();
  /** The bars in view by their activities, each with all that decides its look. @type {Map<number, { look: string, element: HTMLElement }>} */
  #shown = new Map();
  /** @type {{ bar: Bar, from: number, to: number | null } | null} */
  #drag = null;
  #back = h("canvas");
  #front = h("canvas");
  #bars = h("div", { class: "bars" });
  #tip = h("div", { class: "tip", hidden: true });
  #window = h("div", { class: "window" }, this.#back, this.#bars, this.#front, this.#tip);
  #content = h("div", {}, this.#window);
  element = h("div", { class: "timeline", tabindex: 0, role: "listbox", onscroll: () => this.draw() }, this.#content);

  /** @param {string} label @param {Listeners} listeners */
  constructor(label, listeners = {}) {
    this.#listeners = listeners;
    this.element.ariaLabel = label;
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.element.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.#window.addEventListener("pointerdown", (event) => this.#onPress(event));
    this.#window.addEventListener("pointermove", (event) => this.#onMove(event));
    this.#window.addEventListener("pointerup", () => this.#onRelease());
    this.#window.addEventListener("pointercancel", () => this.#endDrag());
    new ResizeObserver(() => this.#arrange()).observe(this.element);
    document.addEventListener("theme", () => this.draw());
  }

  /** @param {Chart} chart */
  show(chart) {
    if (chart === this.chart) return;
    this.#isZoomed &&= chart.activities.length > 0;
    this.chart = chart;
    this.#flaws = new Map(chart.flaws.map((flaw) => [flaw.activity ?? -1, flaw.message]));
    const { added } = chart.difference;
    // In a plan that is all new, nothing stands out.
    this.#added = new Set(added.length < chart.activities.length ? added.map(({ id }) => id) : []);
    const names = [
      ...chart.activities.map(({ lane }) => lane ?? ""),
      ...chart.windows.map(({ atom }) => atom),
      ...chart.curves.map(({ fluent }) => fluent),
    ];
    this.#margin = Math.min(names.reduce((most, name) => Math.max(most, name.length), 10) * 7.25 + 28, 240);
    this.#arrange(true);
  }

  /** Zooms about a point in the window, or back to the default with a factor of zero. @param {number} factor */
  zoom(factor, about = (this.element.clientWidth + this.#margin) / 2) {
    const time = this.#timeAt(about);
    const horizon = Math.max(this.chart.horizon, 1);
    this.#isZoomed = factor > 0;
    this.#scale = Math.min(Math.max(this.#scale * factor, 100 / horizon), WIDEST / horizon);
    this.#arrange();
    this.element.scrollLeft = this.#isZoomed ? time * this.#scale + this.#margin + INSET - about : 0;
  }

  /** Scrolls until an activity is in view. @param {number} id */
  reveal(id) {
    const [bar, { scrollLeft, scrollTop, clientWidth, clientHeight }] = [this.#layout.bars.get(id), this.element];
    if (!bar) return;
    const room = clientWidth - this.#margin - 2 * INSET;
    const left = Math.min(Math.max(scrollLeft, bar.right - room), bar.left);
    this.element.scrollTo(left, Math.min(Math.max(scrollTop, bar.top + 2 * ROW - clientHeight), bar.top - AXIS - ROW));
  }

  /** All of it if that leaves a usual bar wide enough to grasp. */
  #fit() {
    const { activities, horizon } = this.chart;
    const room = Math.max(this.element.clientWidth - this.#margin - 2 * INSET, 100);
    let scale = Math.min(room / Math.max(horizon, 1e-3), this.chart.kind === "schedule" ? Infinity : 220);
    for (let tries = 0; tries < 3 && activities.length <= 300; tries++)
      scale *= Math.min(room / layOut(this.chart, scale).right, 1);
    const lengths = activities
      .map(({ start, end }) => end - start)
      .filter(Boolean)
      .sort((one, other) => one - other);
    const least = (activities.length > 300 ? 80 : 12) / (lengths[lengths.length >> 1] ?? Infinity);
    return Math.min(Math.max(scale, least), WIDEST / Math.max(horizon, 1));
  }

  /** After an edit the scale stays, so that nothing jumps, unless it is far from fitting. */
  #arrange(isEdit = false) {
    if (!this.element.clientWidth) return;
    const fit = this.#isZoomed ? this.#scale : this.#fit();
    if (!isEdit || Math.abs(Math.log(fit / this.#scale)) > 0.1) this.#scale = fit;
    this.#layout = layOut(this.chart, this.#scale);
    if (this.#drag) this.#slide(this.#drag.bar, this.#drag.bar.left);
    this.#drag = null;
    this.#content.style.width = `${Math.floor(this.#margin + this.#layout.right + INSET)}px`;
    this.#content.style.height = `${this.#layout.bottom}px`;
    this.draw();
  }

  /** @param {number} x */
  #timeAt(x) {
    return (x + this.element.scrollLeft - this.#margin - INSET) / this.#scale;
  }

  /** The step of a move by hand: about a few pixels. */
  get #unit() {
    return this.chart.kind === "schedule" ? round(3 / this.#scale) : 1;
  }

  /** @param {Bar} bar */
  #elementOf({ activity: { id, action, start, end, pinned, state }, label, left, width, top, isInside }) {
    const flaw = this.#flaws.get(id);
    const kinds = { pinned, flawed: flaw, added: this.#added.has(id), beside: !isInside, movable: this.isEditable };
    const classes = Object.entries(kinds).flatMap(([name, holds]) => (holds ? [name] : []));
    const title = [`${action}, ${number(start)} to ${number(end)}`, pinned && "pinned", state, flaw]
      .filter(Boolean)
      .join("\n");
    const [look, old] = [JSON.stringify([title, classes, left, top, width]), this.#shown.get(id)];
    if (old?.look === look) return old.element;
    const attributes = {
      id: `${this.element.ariaLabel}-${id}`,
      class: ["bar", state, ...classes].join(" "),
      role: "option",
      title,
      "aria-label": title,
    };
    const element = this.#bars.appendChild(h("div", attributes, h("span", {}, label)));
    Object.assign(element.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
    old?.element.remove();
    this.#shown.set(id, { look, element });
    return element;
  }

  /** @param {Bar} bar @param {number} left */
  #slide(bar, left) {
    this.#shown.get(bar.activity.id)?.element.style.setProperty("left", `${left}px`);
  }

  draw() {
    const { clientWidth: width, clientHeight: height, scrollLeft, scrollTop } = this.element;
    if (!width) return;
    const [layout, dx, dy] = [this.#layout, this.#margin + INSET - scrollLeft, -scrollTop];
    const selected = layout.bars.get(this.selected ?? -1);
    Object.assign(this.#window.style, { width: `${width}px`, height: `${height}px` });
    this.#bars.style.translate = `${dx}px ${dy}px`;

    const wanted = new Set(selected ? [selected] : []);
    for (const row of layout.bands.flatMap((band) => band.rows ?? [])) {
      if (row[0].top + dy > height || row[0].top + dy < 0) continue;
      // Of the bars that fall on one pixel, one will do, unless another has a flaw.
      for (
        let place = search(row, (bar) => bar.right + dx > 0), free = -Infinity;
        row[place]?.left + dx < width;
        place++
      ) {
        const bar = row[place];
        if (bar.right < free && !this.#flaws.has(bar.activity.id)) continue;
        wanted.add(bar);
        free = bar.left + bar.width + 2;
      }
    }
    for (const [id, { element }] of this.#shown) {
      const bar = layout.bars.get(id);
      if (!(bar && wanted.has(bar)) && this.#shown.delete(id)) element.remove();
    }
    for (const bar of wanted) {
      const element = this.#elementOf(bar);
      if (element.ariaSelected !== String(bar === selected)) element.ariaSelected = String(bar === selected);
    }
    this.element.setAttribute("aria-activedescendant", this.#shown.get(this.selected ?? -1)?.element.id ?? "");

    const text = this.#drag?.to != null ? `start ${number(this.#drag.to)}` : this.#flaws.get(this.selected ?? -1);
    this.#tip.hidden = !text || !selected || selected.right + dx < this.#margin || selected.left + dx > width;
    if (text && selected) {
      this.#tip.textContent = text;
      this.#tip.classList.toggle("bad", this.#drag?.to == null);
      const left = (this.#drag?.to ?? selected.activity.start) * this.#scale + dx;
      this.#tip.style.translate = `${Math.max(Math.min(left, width - this.#tip.offsetWidth - 8), this.#margin + 4)}px ${selected.top + dy + ROW + 2}px`;
    }
    const { chart, freedom, links, cursor } = this;
    const scene = {
      chart,
      layout,
      scale: this.#scale,
      margin: this.#margin,
      dx,
      dy,
      width,
      height,
      selected,
      freedom,
      links,
      cursor,
      style: getComputedStyle(this.element),
    };
    paintBack(this.#back, scene);
    paintFront(this.#front, scene);
  }

  /** @param {number} time */
  #snap(time) {
    return Number(Math.max(Math.round(time / this.#unit) * this.#unit, 0).toFixed(6));
  }

  /** @param {PointerEvent} event */
  #onPress(event) {
    const { left, top } = this.#window.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    if (event.button || x < this.#margin) return;
    const hit = [...this.#shown].find(([, { element }]) => element.contains(/** @type {Node} */ (event.target)));
    const bar = hit && y > AXIS ? this.#layout.bars.get(hit[0]) : undefined;
    this.#window.setPointerCapture(event.pointerId);
    if (!bar) this.#listeners.seek?.(this.#snap(this.#timeAt(x)));
    if (y > AXIS) this.#listeners.select?.(bar?.activity.id ?? null);
    this.#drag = bar && this.isEditable ? { bar, from: this.#timeAt(x), to: null } : null;
  }

  /** @param {PointerEvent} event */
  #onMove(event) {
    if (!this.#window.hasPointerCapture(event.pointerId)) return;
    const [drag, time] = [this.#drag, this.#timeAt(event.clientX - this.#window.getBoundingClientRect().left)];
    if (!drag) return this.#listeners.seek?.(this.#snap(time));
    if (drag.to === null && Math.abs(time - drag.from) * this.#scale < 4) return;
    const start = drag.bar.activity.start + time - drag.from;
    const ends = [...(this.freedom?.alone.flat() ?? []), ...(this.freedom?.pushing ?? [])];
    drag.to = ends.find((end) => Math.abs(end - start) * this.#scale < MAGNET) ?? this.#snap(start);
    this.#slide(drag.bar, drag.to * this.#scale);
    this.draw();
  }

  async #onRelease() {
    const drag = this.#drag;
    if (drag?.to != null && drag.to !== drag.bar.activity.start)
      await this.#listeners.move?.(drag.bar.activity.id, drag.to);
    if (drag === this.#drag) this.#endDrag();
  }

  #endDrag() {
    if (this.#drag) this.#slide(this.#drag.bar, this.#drag.bar.left);
    this.#drag = null;
    this.draw();
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(
      Math.exp(-Math.max(Math.min(event.deltaY, 50), -50) / 200),
      event.clientX - this.#window.getBoundingClientRect().left,
    );
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { activities } = this.chart;
    const place = activities.findIndex(({ id }) => id === this.selected);
    const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const step = across ?? { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[event.key];
    const seek = { ",": -1, ".": 1 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (across && event.shiftKey && place >= 0 && this.isEditable) {
      const { id, start } = activities[place];
      this.#listeners.move?.(id, this.#snap(start + across * this.#unit)).then(() => this.reveal(id));
    } else if (step && activities.length && this.#listeners.select) {
      const { id } = activities[Math.min(Math.max(place + step, 0), activities.length - 1)];
      this.#listeners.select(id);
      this.reveal(id);
    } else if (seek) this.#listeners.seek?.(this.#snap((this.cursor ?? 0) + seek * this.#unit));
    else if (factor !== undefined) this.zoom(factor);
    else if (event.key === "Escape") this.#endDrag();
    else return;
    event.preventDefault();
  }
}
