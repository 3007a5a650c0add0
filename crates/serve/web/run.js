// The view of a rehearsal: the agent executes the plan, and the user gets in its way.

import { start, state } from "./bench.js";
import { button, card, count, field, fill, form, h, list, number, whenChanged } from "./dom.js";
import { factList } from "./inspector.js";
import { EMPTY, Timeline } from "./timeline.js";

/** @type {Record<string, string>} */
const TONES = {
  failed: "error",
  missed: "error",
  blocked: "error",
  "gave-up": "error",
  planned: "note",
  updated: "warning",
  achieved: "good",
};

/** @param {string} cue @param {object} [details] */
function give(cue, details) {
  return start({ task: "rehearse", cue: { cue, ...details } });
}

/** @param {string} label @param {string} placeholder @param {string} verb @param {(text: string) => Promise<void>} send */
function prompt(label, placeholder, verb, send) {
  const input = h("input", { class: "code", required: true, placeholder });
  return form(
    () => send(input.value).then(() => state.notice || (input.value = "")),
    field(label, input),
    h("button", {}, verb),
  );
}

/** @returns {View} */
export function runView() {
  const timeline = new Timeline("Run");
  const [toolbar, panels, facts, hint] = ["toolbar", "panels", "", "empty"].map((name) => h("div", { class: name }));
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter the facts",
    oninput: () => showFacts(),
  });
  const side = h(
    "aside",
    {},
    card(
      "Disturb",
      prompt("A fact changes", "(not (predicate object …))", "Tell", (fact) => give("tell", { fact })),
      prompt("A request comes in", "(predicate object …)", "Ask", (condition) => give("request", { condition })),
    ),
    h("section", { class: "card", "aria-label": "Facts" }, h("header", {}, h("h2", {}, "Facts"), filter), facts),
  );
  const deny = (/** @type {string} */ fact) =>
    button("×", () => give("tell", { fact: `(not ${fact})` }), {
      class: "quiet",
      "aria-label": `Make ${fact} false`,
      title: "Make it false",
    });
  const showFacts = () => void fill(facts, state.rehearsal && factList(state.rehearsal, filter.value, deny));

  const update = whenChanged(() => {
    const run = state.rehearsal;
    const disabled = !run || run.over;
    const { executed = 0, failed = 0, replans = 0 } = run?.summary ?? {};
    side.inert = !run;
    hint.textContent = run ? "" : "Start a run to step through the plan, disturb it, and watch the agent plan again.";
    fill(
      toolbar,
      button(run ? "Start again" : "Start", () => start({ task: "rehearse", restart: true }), {
        class: run ? "" : "primary",
        "data-key": "start",
      }),
      h("hr"),
      button("Step", () => give("step"), { disabled, class: disabled ? "" : "primary" }),
      button("Fail the next step", () => give("fail"), { disabled }),
      button("Run to the end", () => give("finish"), { disabled }),
      h("span", { class: "grow" }),
      run &&
        h(
          "span",
          { class: "muted" },
          `Clock ${number(run.clock)} · ${count(executed, "attempt")}, ${failed} failed · ${count(replans, "replan")}`,
        ),
    );
    /** @param {Rehearsal["events"][0]} event */
    const event = ({ time, kind, text }) =>
      h(
        "li",
        {},
        h("span", { class: `chip ${TONES[kind] ?? ""}` }, number(time)),
        h("span", { class: "code lines" }, text),
      );
    /** @param {Rehearsal["goals"][0]} goal */
    const goal = ({ condition, blocked }) =>
      h(
        "li",
        {},
        h("span", { class: `chip ${blocked ? "error" : "note"}` }, blocked ? "blocked" : "open"),
        h("div", {}, h("span", { class: "code" }, condition), blocked && h("small", {}, blocked)),
      );
    fill(
      panels,
      run && [
        card("Events, the latest first", list(run.events.toReversed(), event)),
        card("Goals", run.goals.length ? list(run.goals, goal) : h("p", { class: "muted" }, "No goal is open.")),
      ],
    );
    showFacts();
    const horizon = run?.activities.reduce((most, { end }) => Math.max(most, end), run.clock) ?? 0;
    timeline.cursor = run?.clock ?? null;
    timeline.show({
      ...EMPTY,
      kind: state.review?.kind === "schedule" ? "schedule" : "sequence",
      activities: run?.activities ?? [],
      horizon,
    });
    const next = run?.activities.find((activity) => activity.state === "planned") ?? run?.activities.at(-1);
    if (next) timeline.reveal(next.id);
  });
  const chart = h("div", { class: "stack grow" }, h("div", { class: "card frame" }, timeline.element, hint), panels);
  return {
    element: h("div", { class: "plan run" }, toolbar, h("div", { class: "columns" }, chart, side)),
    render: () => update(state.rehearsal),
  };
}
