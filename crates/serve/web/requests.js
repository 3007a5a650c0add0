// The view in which people choose among requests.

import { edit, start, state, summary } from "./bench.js";
import { button, card, count, field, fill, form, h, list, sentence, whenChanged } from "./dom.js";
import { changeList } from "./inspector.js";

const MOST = 500;

/** @param {PlanRequest} request */
function row({ condition, priority, wanted, added, planned, error }) {
  const [tone, word] = error
    ? ["error", "unreadable"]
    : planned
      ? ["good", "planned"]
      : wanted
        ? ["warning", "unplanned"]
        : ["note", "set aside"];
  const control = (/** @type {string} */ name) => ({
    "aria-label": `${name} ${condition}`,
    "data-key": `${name} ${condition}`,
  });
  const want = h("input", {
    type: "checkbox",
    checked: wanted,
    ...control("Want"),
    onchange: () => edit("request", { condition, wanted: !wanted }),
  });
  const onchange = () => rank.reportValidity() && edit("request", { condition, priority: rank.valueAsNumber });
  /** @type {HTMLInputElement} */
  const rank = h("input", { type: "number", required: true, value: priority, ...control("Priority of"), onchange });
  const why =
    !planned &&
    !error &&
    button("Why not?", () => start({ task: "why-not", condition }), { "data-key": `why ${condition}` });
  const cells = [
    want,
    h("div", {}, h("span", { class: "code" }, condition), error && h("small", {}, error)),
    rank,
    h("span", { class: `chip ${tone}` }, word),
    h("div", { class: "row end" }, why, added && button("Withdraw", () => edit("withdraw", { condition }))),
  ];
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

function answer() {
  const { inquiry, review } = state;
  // An answer about an earlier plan would mislead.
  if (!inquiry || inquiry.review !== review) {
    return [
      card(
        "Why not?",
        h(
          "p",
          { class: "muted" },
          "Ask about a request that is not planned, to see what keeps it out and what would have to go for it.",
        ),
      ),
    ];
  }
  const { diagnostics, given_up, draft, difference } = inquiry.proposal;
  const adopt = () => edit("adopt", { draft, label: `make room for ${inquiry.condition}` });
  return [
    card(
      "Why not?",
      h("p", { class: "code title" }, inquiry.condition),
      list(diagnostics, (reason) => h("li", {}, h("div", {}, sentence(reason)))),
    ),
    draft &&
      difference &&
      card(
        "What would have to go?",
        given_up.length
          ? list(given_up, (name) =>
              h("li", {}, h("span", { class: "chip error" }, "goes"), h("span", { class: "code" }, name)),
            )
          : h("p", {}, "Nothing."),
        h(
          "div",
          { class: "row" },
          h("h3", { class: "grow" }, `The plan then: ${summary(difference)}`),
          button("Make this change", adopt, { class: "primary" }),
        ),
        changeList(difference, review?.kind === "schedule"),
      ),
  ];
}

/** @returns {View} */
export function requestsView() {
  const [table, side] = [h("div"), h("aside", { class: "wide" })];
  const condition = h("input", { class: "code", required: true, placeholder: "(predicate object …)" });
  const priority = h("input", { type: "number", value: 0, required: true });
  const add = async () =>
    (await edit("request", { condition: condition.value, priority: priority.valueAsNumber, wanted: true })) &&
    (condition.value = "");
  const adder = form(add, field("New request", condition), field("Priority", priority), h("button", {}, "Add"));
  const update = whenChanged(() => {
    const { requests = [], given_up = [], kind = "" } = state.review ?? {};
    adder.hidden = !["sequence", "schedule"].includes(kind);
    fill(side, !adder.hidden && answer());
    if (adder.hidden) {
      const why = kind
        ? `A ${kind === "policy" ? "policy" : "hierarchical plan"} serves its whole problem, so there is nothing to choose.`
        : "The model has errors.";
      return void fill(table, h("p", { class: "muted" }, why));
    }
    // In a long list, those that need attention come first.
    const shown =
      requests.length > MOST
        ? requests.toSorted((one, other) => Number(one.planned) - Number(other.planned)).slice(0, MOST)
        : requests;
    const headings = ["Wanted", "Request", "Priority", "Status", ""].map((heading) => h("th", {}, heading));
    fill(
      table,
      h(
        "p",
        { class: "muted" },
        `${requests.filter(({ planned }) => planned).length} of ${count(requests.length, "request")} planned. If not all fit, Solve and Repair take the higher priorities first.`,
      ),
      h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, shown.map(row))),
      shown.length < requests.length && h("p", { class: "muted" }, `and ${requests.length - MOST} more`),
      given_up.length > 0 && [
        h("h3", {}, "Preferences that the plan gives up"),
        list(given_up, (text) => h("li", { class: "code" }, text)),
      ],
    );
  });
  return {
    element: h("div", { class: "columns" }, h("div", { class: "stack grow" }, card("Requests", table, adder)), side),
    render: () => update(state.review, state.inquiry),
  };
}
