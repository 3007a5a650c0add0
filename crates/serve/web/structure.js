// Decompositions and policies.

import { button, card, h, number } from "./dom.js";

const CUT = "Only the first 5000 rows are shown. The export has them all.";

/** Tasks that fold. @param {Structure} structure @param {(id: number) => void} select */
export function decompositionCard({ tree, is_cut }, select) {
  /** @type {HTMLElement[]} */
  const parents = [h("div", { class: "tree code" })];
  for (const { depth, text, method, activity } of tree) {
    const node =
      method === null
        ? h(
            "div",
            {},
            button(text, () => select(activity ?? 0), { class: "link code" }),
          )
        : h("details", { open: true }, h("summary", {}, text, h("span", { class: "muted" }, ` by ${method}`)));
    // A browser flattens what is nested too deeply.
    const level = Math.min(depth, 40);
    parents[level].append(node);
    parents[level + 1] = node;
  }
  return card("Decomposition", parents[0], is_cut && h("p", { class: "muted" }, CUT));
}

/** @param {Structure} structure */
export function policyCards({ table: [headings, ...rows], is_cut, picture, worth }) {
  // As an image, a picture can run nothing.
  const src = URL.createObjectURL(new Blob([picture ?? ""], { type: "image/svg+xml" }));
  const bounds = worth.bounds?.map((bound) => (bound === null ? "infinity" : number(bound)));
  return [
    card(
      "Policy as a graph",
      h("img", {
        class: "picture",
        src,
        alt: "The policy as a graph. The table says the same.",
        onload: () => URL.revokeObjectURL(src),
      }),
    ),
    card(
      "Policy as a table",
      bounds && h("p", { class: "muted" }, `Its value lies between ${bounds[0]} and ${bounds[1]}.`),
      h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            headings.map((heading) => h("th", {}, heading)),
          ),
        ),
        h(
          "tbody",
          { class: "code" },
          rows.map((row) =>
            h(
              "tr",
              {},
              row.map((cell) => h("td", {}, cell)),
            ),
          ),
        ),
      ),
      is_cut && h("p", { class: "muted" }, CUT),
    ),
  ];
}
