// The frame of the page: its header, its notices, and which view is shown.

import { fragment } from "./api.js";
import { cancel, changes, complain, edit, open, set, start, stash, state } from "./bench.js";
import { button, count, dialog, fill, h, list, number, sentence, whenChanged } from "./dom.js";
import { modelView } from "./model.js";
import { showOpenings } from "./open.js";
import { planView } from "./plan.js";
import { requestsView } from "./requests.js";
import { runView } from "./run.js";

const KEYS = [
  ["Alt+1 to Alt+4", "Go to a view"],
  ["Ctrl+Enter", "Solve, or cancel"],
  ["Ctrl+Z, Ctrl+Shift+Z", "Undo, redo"],
  ["Ctrl+S", "In the model: save the file"],
  ["Arrows, Home, End", "In the timeline: select an activity"],
  ["Shift+← and Shift+→", "Move it"],
  ["Enter", "Type its start"],
  ["P, F, Delete, I", "Pin, forbid, delete, insert"],
  [", and .", "Move the cursor of the state"],
  ["+, − and 0", "Zoom in, zoom out, fit"],
];

/** @type {Record<string, View>} */
const views = { model: modelView(), plan: planView(), requests: requestsView(), run: runView() };
const current = () => Object.keys(views).find((name) => name === fragment().get("view")) ?? "plan";
const addressOf = (/** @type {string} */ view) => `#bench=${state.name}&view=${view}`;

const modes = { "": "First plan", anytime: "Keep improving", optimal: "Optimal" };
const mode = h(
  "select",
  { "aria-label": "How good a plan must be" },
  Object.entries(modes).map(([value, label]) => h("option", { value }, label)),
);
const [header, openings] = [h("header", { class: "top" }), h("div", { class: "openings" })];
const notice = h("div", { class: "notices", role: "status" });
const main = h(
  "main",
  {},
  openings,
  Object.values(views).map((view) => view.element),
);
document.body.append(header, main, notice);

function solveOrCancel() {
  if (state.job) return cancel();
  if (current() === "model") location.hash = addressOf("plan");
  start({ task: "solve", options: mode.value ? { [mode.value]: true } : {} });
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
function showTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  document.dispatchEvent(new Event("theme"));
}
function switchTheme() {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  showTheme();
}

function showKeys() {
  dialog(
    "Keys",
    h(
      "table",
      {},
      KEYS.map(([keys, what]) => h("tr", {}, h("td", {}, h("kbd", {}, keys)), h("td", {}, what))),
    ),
  );
}

/** The tone and the words for how the plan stands. */
function standing() {
  const review = state.preview ?? state.review;
  if (state.model && !state.model.readable) return ["error", "The model has errors"];
  if (!review) return [];
  const unplanned = review.requests.filter(({ wanted, planned }) => wanted && !planned).length;
  const value = review.cost ?? review.structure?.worth.value;
  if (review.flaws.length) return ["error", count(review.flaws.length, "violation")];
  if (review.valid) return ["good", value == null ? "Valid" : `Valid · value ${number(value)}`];
  return review.activities.length ? ["warning", `${count(unplanned, "request")} unplanned`] : ["note", "No plan yet"];
}

const showHeader = whenChanged(() => {
  const [tone, words] = standing();
  const tab = (/** @type {string} */ name) =>
    h(
      "a",
      { href: addressOf(name), "data-key": name, "aria-current": name === current() && "page" },
      name[0].toUpperCase() + name.slice(1),
    );
  document.title = state.name ? `${state.name} · planward` : "planward";
  fill(
    header,
    h(
      "a",
      { class: "brand", href: "#", title: "Open another model" },
      h("img", { src: "icon.svg", alt: "" }),
      "planward",
    ),
    state.name && [
      h("span", { class: "muted name" }, state.name),
      h("nav", { "aria-label": "Views" }, Object.keys(views).map(tab)),
    ],
    h("span", { class: "grow" }),
    words && h("span", { class: `chip ${tone}`, id: "standing", role: "status" }, words),
    state.name && [
      mode,
      button(state.job ? "Cancel" : "Solve", solveOrCancel, {
        class: "primary solve",
        "data-key": "solve",
        disabled: !state.model?.readable,
        title: "Ctrl+Enter",
      }),
    ],
    button("◐", switchTheme, { class: "quiet", "aria-label": "Switch between light and dark", title: "Light or dark" }),
    button("?", showKeys, { class: "quiet", "aria-label": "Keys", title: "Keys" }),
  );
});

const showNotice = whenChanged(() => {
  const { job, notice: own } = state;
  const {
    phase = job?.state === "queued" ? "waiting for its turn" : "starting",
    seconds = 0,
    counters = {},
  } = job?.progress ?? {};
  const counts = Object.entries(counters).map(([name, value]) => `${name} ${value.toLocaleString("en")}`);
  const progress = [phase, `${seconds.toFixed(1)} s`, ...counts, job?.plans && `${count(job.plans, "plan")} so far`]
    .filter(Boolean)
    .join(" · ");
  fill(
    notice,
    !own &&
      (!job || job.task === "rehearse") &&
      h(
        "div",
        { class: "notice muted", "aria-hidden": "true" },
        "Work on a bench is kept as you go. Your files change only when you save.",
      ),
    job &&
      job.task !== "rehearse" &&
      h("div", { class: "notice", "aria-hidden": "true" }, h("progress"), h("span", {}, progress)),
    own &&
      h(
        "div",
        { class: `notice ${own.tone}` },
        h(
          "div",
          { class: "grow" },
          h("b", {}, own.text),
          list(own.details ?? [], (detail) => h("li", {}, h("div", {}, sentence(detail))), 6),
        ),
        own.choices?.map(([label, choose]) => button(label, choose)),
        button("×", () => set({ notice: null }), { class: "quiet", "aria-label": "Dismiss" }),
      ),
  );
});

function render() {
  const shown = state.name && state.model ? current() : "";
  main.ariaBusy = String(state.job !== null);
  openings.hidden = state.name !== "";
  for (const [name, view] of Object.entries(views)) view.element.hidden = name !== shown;
  showHeader(state.name, shown, state.model, state.review, state.preview, state.job?.id);
  showNotice(state.job, state.notice);
  views[shown]?.render();
}

async function navigate() {
  const name = (fragment().get("bench") ?? "").replace(/[^\w-]/g, "");
  if (name !== state.name) await open(name);
  if (!name) await showOpenings(openings).catch(complain);
  render();
}

addEventListener("keydown", (event) => {
  const [key, isCommand] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const isTyping = event.target instanceof Element && event.target.matches("textarea, input:not([type=checkbox])");
  const view =
    event.altKey && !(isTyping && !/^\d$/.test(key)) && Object.keys(views)[Number(event.code.replace("Digit", "")) - 1];
  if (!state.name || document.querySelector("dialog[open]")) return;
  if (view) location.hash = addressOf(view);
  else if (isCommand && key === "enter") solveOrCancel();
  else if (isCommand && !isTyping && (key === "z" || key === "y"))
    edit(key === "y" || event.shiftKey ? "redo" : "undo");
  else return;
  event.preventDefault();
});
addEventListener("beforeunload", (event) => stash() || event.preventDefault());
addEventListener("hashchange", navigate);
changes.addEventListener("change", render);
prefersDark.addEventListener("change", showTheme);
showTheme();
navigate();
