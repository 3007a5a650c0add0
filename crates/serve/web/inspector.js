// The panels beside and under the timeline.

import { edit, summary } from "./bench.js";
import { button, card, field, h, list, number, sentence } from "./dom.js";

/** @param {string} label @param {number} value @param {(value: number) => unknown} change */
function numberField(label, value, change) {
  const onchange = () => input.reportValidity() && change(input.valueAsNumber);
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "number", step: "any", min: 0, required: true, value, "data-key": label, onchange });
  return field(label, input);
}

/**
 * @param {Review} review
 * @param {Placed} activity
 * @param {{ freedom: Freedom | null, links: CausalLink[], isEditable: boolean }} known
 * @param {{ select: (id: number) => void, move: (id: number, to: number) => unknown }} can
 */
export function activityCard(review, activity, { freedom, links, isEditable }, { select, move }) {
  const { id, action, start, duration, pinned } = activity;
  // People count the places of a sequence from one.
  const offset = review.kind === "schedule" ? 0 : 1;
  /** @param {[number, number]} range */
  const range = ([from, to]) =>
    from === to ? number(from + offset) : `${number(from + offset)} to ${number(to + offset)}`;
  /** @param {string} title @param {CausalLink[]} own @param {"from" | "to"} end */
  const linked = (title, own, end) => {
    const item = (/** @type {CausalLink} */ link) => {
      const other = review.activities.find((other) => other.id === link[end]);
      const name = other ? button(other.action, () => select(other.id), { class: "link code" }) : "a request";
      return h("li", {}, h("div", {}, h("span", { class: "code" }, link.condition), h("small", {}, `${end} `, name)));
    };
    return own.length ? [h("h3", {}, title), list(own, item, 30)] : [];
  };
  // Gaps of an instant only keep two happenings apart.
  const joined = (freedom?.alone ?? []).reduce((/** @type {[number, number][]} */ ranges, [from, to]) => {
    const last = ranges.at(-1);
    return last && from - last[1] < 0.01
      ? ranges.with(-1, [last[0], to])
      : [...ranges, /** @type {[number, number]} */ ([from, to])];
  }, []);
  const alone =
    freedom && (joined.map(range).join(", ") || "nowhere") + (freedom.is_complete ? "" : " (of the nearest places)");
  return card(
    `Step ${activity.step}`,
    h("p", { class: "code title" }, action),
    review.flaws.filter((flaw) => flaw.activity === id).map((flaw) => h("p", { class: "flaw" }, sentence(flaw))),
    isEditable && [
      h(
        "div",
        { class: "row" },
        numberField(offset ? "Place" : "Start", start + offset, (to) => move(id, Math.max(to - offset, 0))),
        duration !== undefined && numberField("Duration", duration, (duration) => edit("resize", { id, duration })),
      ),
      h(
        "div",
        { class: "row" },
        button(pinned ? "Unpin" : "Pin", () => edit("pin", { id, pinned: !pinned }), {
          "data-key": "pin",
          title: "The planner must keep it (P)",
        }),
        button("Forbid", () => edit("forbid", { pattern: action }), { title: "No plan may have this step (F)" }),
        button("Delete", () => edit("delete", { id })),
      ),
      h("p", { class: "legend free" }, "Can go alone: ", alone ?? "…"),
      freedom?.pushing && h("p", { class: "legend reach" }, "Pushing others: ", range(freedom.pushing)),
    ],
    linked(
      "Needs",
      links.filter((link) => link.to === id),
      "from",
    ),
    linked(
      "Gives",
      links.filter((link) => link.from === id),
      "to",
    ),
  );
}

/** @param {Moment} moment @param {string} filter @param {(fact: string) => HTMLElement} [control] */
export function factList({ facts, numbers }, filter, control) {
  const values = Object.entries(numbers).map(([name, value]) => [name, number(value)]);
  const entries = [...values, ...facts.map((fact) => [fact])].filter(([name]) => name.includes(filter.toLowerCase()));
  return list(entries, ([name, value]) =>
    h(
      "li",
      { class: "tight" },
      h("span", { class: "code grow" }, name),
      value ? h("b", { class: "code" }, value) : control?.(name),
    ),
  );
}

/** @param {Review} review @param {(id: number) => void} select */
export function problemsCard({ flaws, requests, activities, kind }, select) {
  const unplanned =
    kind === "hierarchy" || !activities.length ? [] : requests.filter((request) => request.wanted && !request.planned);
  /** @param {Review["flaws"][0]} flaw */
  const item = (flaw) => {
    const show =
      flaw.activity !== null &&
      button("Show", () => select(flaw.activity ?? 0), { "data-key": `show ${flaw.activity}` });
    return h(
      "li",
      {},
      h("span", { class: "chip error" }, flaw.code),
      h("div", { class: "grow" }, sentence(flaw)),
      show,
    );
  };
  return card(
    "Violations",
    list(flaws, item),
    list(
      unplanned,
      ({ condition }) =>
        h("li", {}, h("span", { class: "chip warning" }, "unplanned"), h("span", { class: "code" }, condition)),
      20,
    ),
    !flaws.length && !unplanned.length && h("p", { class: "muted" }, "None."),
  );
}

/** @param {Difference} difference @param {boolean} isSchedule */
export function changeList({ added, removed, moved }, isSchedule) {
  const at = (/** @type {number} */ time) => (isSchedule ? number(time) : `place ${time + 1}`);
  const lines = [
    ...removed.map(({ action, start }) => ["error", "removed", action, `at ${at(start)}`]),
    ...added.map(({ action, start }) => ["good", "added", action, `at ${at(start)}`]),
    ...moved.map(({ action, start, to }) => [
      "note",
      "moved",
      action,
      start === to ? "new duration" : `${at(start)} → ${at(to)}`,
    ]),
  ];
  return list(
    lines,
    ([tone, word, action, when]) =>
      h(
        "li",
        { class: "tight" },
        h("span", { class: `chip ${tone}` }, word),
        h("span", { class: "code grow" }, action),
        h("span", { class: "muted nowrap" }, when),
      ),
    50,
  );
}

/** @param {Review} review */
export function changesCard({ difference, undo, kind }) {
  const heading = undo ? [h("span", { class: "code" }, undo), `: ${summary(difference)}`] : ["None yet."];
  return card("Last change", h("p", { class: "muted" }, heading), changeList(difference, kind === "schedule"));
}
