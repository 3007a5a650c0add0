// The view in which the plan is seen and edited.

import { ask, edit, set, start, state } from "./bench.js";
import { exportDialog, forbidDialog, importButton, insertDialog, snapshotDialog } from "./dialogs.js";
import { button, card, fill, h, number, whenChanged } from "./dom.js";
import { activityCard, changesCard, factList, problemsCard } from "./inspector.js";
import { decompositionCard, policyCards } from "./structure.js";
import { EMPTY, Timeline } from "./timeline.js";

/** Asks one question at a time, and drops those that a later one has overtaken. @param {(answer: any) => void} take */
function latest(take) {
  /** @type {string | null} */
  let next = null;
  let isAsking = false;
  return async (/** @type {string} */ question) => {
    next = question;
    if (isAsking) return;
    for (isAsking = true; next; isAsking = next !== null) {
      // What the user has just done is drawn first.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 10)));
      const asked = next;
      next = null;
      const answer = await ask(asked).catch(() => null);
      if (!next) take(answer);
    }
  };
}

/** @returns {View} */
export function planView() {
  const push = h("input", { type: "checkbox", checked: true });
  const allLinks = h("input", { type: "checkbox", onchange: () => render() });
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter the state",
    oninput: () => render(),
  });
  const [toolbar, selection, facts, panels, policy] = ["toolbar", "", "", "panels", "policy"].map((name) =>
    h("div", { class: name }),
  );
  const [moment, hint, importer] = [h("h2"), h("div", { class: "empty" }), importButton()];
  /** @type {{ links: CausalLink[], freedom: Freedom | null, moment: Moment | null, cursor: number }} */
  const known = { links: [], freedom: null, moment: null, cursor: 0 };

  const review = () => state.preview ?? state.review;
  const isEditable = () => !state.preview && ["sequence", "schedule"].includes(state.review?.kind ?? "");
  const activity = () => review()?.activities.find(({ id }) => id === state.selected);
  const move = (/** @type {number} */ id, /** @type {number} */ to) => edit("move", { id, to, push: push.checked });
  const select = (/** @type {number} */ id) => (set({ selected: id }), timeline.reveal(id));
  const seek = (/** @type {number} */ time) => ((known.cursor = time), render());
  const timeline = new Timeline("Plan", { move, seek, select: (selected) => set({ selected }) });
  timeline.element.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    const own = activity();
    if (!isEditable() || ctrlKey || metaKey) return;
    if (key === "i") setTimeout(insertDialog, 0, known.cursor);
    else if (own && key === "p") edit("pin", { id: own.id, pinned: !own.pinned });
    else if (own && key === "f") edit("forbid", { pattern: own.action });
    else if (own && (key === "Delete" || key === "Backspace")) edit("delete", { id: own.id });
    else if (key === "Enter") selection.querySelector("input")?.focus();
  });

  const side = h(
    "aside",
    {},
    selection,
    h("section", { class: "card", "aria-label": "State" }, h("header", {}, moment, filter), facts),
  );
  const chart = h(
    "div",
    { class: "columns" },
    h("div", { class: "stack grow" }, h("div", { class: "card frame" }, timeline.element, hint), panels),
    side,
  );

  const showToolbar = whenChanged(() => {
    const [own, isFixed] = [state.review, !isEditable()];
    const hasChart = own?.kind !== "policy";
    fill(
      toolbar,
      button("Undo", () => edit("undo"), {
        disabled: !own?.undo,
        title: own?.undo ? `Undo: ${own.undo} (Ctrl+Z)` : "",
      }),
      button("Redo", () => edit("redo"), {
        disabled: !own?.redo,
        title: own?.redo ? `Redo: ${own.redo} (Ctrl+Shift+Z)` : "",
      }),
      h("hr"),
      button("Insert…", () => insertDialog(known.cursor), { disabled: isFixed }),
      button(own?.forbidden.length ? `Forbidden (${own.forbidden.length})…` : "Forbidden…", forbidDialog, {
        disabled: isFixed,
      }),
      button("Repair", () => start({ task: "repair" }), {
        disabled: isFixed,
        class: own?.activities.length && !own.valid ? "primary" : "",
        title: "Make the plan valid with few changes, around the pins",
      }),
      h("hr"),
      own?.kind === "schedule" &&
        h("label", { title: "A move shifts other activities if that keeps the plan valid" }, push, "Push others"),
      hasChart && h("label", {}, allLinks, "All causal links"),
      h("span", { class: "grow" }),
      hasChart && [
        button("−", () => timeline.zoom(1 / 1.5), { "aria-label": "Zoom out" }),
        button("+", () => timeline.zoom(1.5), { "aria-label": "Zoom in" }),
        button("Fit", () => timeline.zoom(0)),
        h("hr"),
      ],
      button("Snapshots…", snapshotDialog, { disabled: !own }),
      importer,
      button("Export…", exportDialog, { disabled: !own }),
    );
  });
  const showPanels = whenChanged(() => {
    const own = review();
    const structure = own?.structure;
    const hasTree = structure && own.kind === "hierarchy";
    fill(
      panels,
      own && (hasTree ? decompositionCard(structure, select) : [problemsCard(own, select), changesCard(own)]),
    );
    const none = own?.flaws.length
      ? problemsCard(own, select)
      : h("div", { class: "empty card" }, "There is no policy yet. Press Solve.");
    fill(policy, own?.kind === "policy" && (structure ? policyCards(structure) : none));
    hint.textContent = !own
      ? "The model has errors. Its view lists them."
      : own.activities.length
        ? ""
        : "The plan is empty. Press Solve, or insert an activity.";
  });
  const showSelection = whenChanged(() => {
    const [own, chosen] = [review(), activity()];
    const help = h(
      "p",
      { class: "muted" },
      "Select an activity to see where it can go and what it is for. Click the axis to see the state at that time.",
    );
    fill(
      selection,
      own && chosen
        ? activityCard(own, chosen, { ...known, isEditable: isEditable() }, { select, move })
        : card("Activity", help),
    );
  });
  const showFacts = whenChanged(() => void fill(facts, known.moment && factList(known.moment, filter.value)));

  const getLinks = latest((links) => ((known.links = links ?? []), render()));
  const getFreedom = latest((freedom) => ((known.freedom = freedom), render()));
  const getMoment = latest((own) => ((known.moment = own), render()));
  const wantsLinks = () => allLinks.checked || state.selected !== null;
  const askLinks = whenChanged(() => {
    known.links = [];
    if (review() && !state.preview && wantsLinks()) getLinks("links");
  });
  const askFreedom = whenChanged(() => {
    known.freedom = null;
    if (activity() && isEditable()) getFreedom(`freedom?id=${state.selected}`);
  });
  const askMoment = whenChanged(() => {
    if (review() && !state.preview && review()?.kind !== "policy") getMoment(`state?time=${known.cursor}`);
    else known.moment = null;
  });

  const rewind = whenChanged(() => (known.cursor = 0));

  function render() {
    const own = review();
    rewind(state.name);
    known.cursor = Math.min(known.cursor, own?.horizon ?? 0);
    chart.hidden = own?.kind === "policy";
    policy.hidden = !chart.hidden;
    askMoment(own, known.cursor);
    askFreedom(own, state.selected);
    askLinks(own, wantsLinks());
    showToolbar(state.review, isEditable());
    showPanels(own);
    showSelection(own, state.selected, known.freedom, known.links);
    showFacts(known.moment, filter.value);
    moment.textContent = own?.kind === "schedule" ? `State at ${number(known.cursor)}` : `After step ${known.cursor}`;
    const links = known.links.filter(({ from, to }) => allLinks.checked || [from, to].includes(state.selected ?? -1));
    Object.assign(timeline, {
      selected: state.selected,
      cursor: known.cursor,
      freedom: known.freedom,
      links,
      isEditable: isEditable(),
    });
    if (timeline.chart === (own ?? EMPTY)) timeline.draw();
    else timeline.show(own ?? EMPTY);
  }
  return { element: h("div", { class: "plan" }, toolbar, chart, policy), render };
}
