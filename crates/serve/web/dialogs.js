// The dialogs of the plan's toolbar.

import { ask, complain, edit, set, state } from "./bench.js";
import { button, dialog, download, field, fill, form, h, list, upload } from "./dom.js";
import { saveAs } from "./model.js";

/** Lists for an action and its objects. @param {string[]} first What each list of objects starts with. */
function stepPicker(first) {
  const { actions, objects } = state.model?.catalogue ?? { actions: [], objects: {} };
  const options = (/** @type {string[]} */ names) => names.map((name) => h("option", {}, name));
  const [action, rest] = [
    h("select", { autofocus: true }, options(actions.map(({ name }) => name))),
    h("div", { class: "row" }),
  ];
  const show = () => {
    const parameters = actions[action.selectedIndex]?.parameters ?? [];
    fill(
      rest,
      parameters.map(({ name, type }) => field(name, h("select", {}, options([...first, ...objects[type]])))),
    );
  };
  action.addEventListener("change", show);
  show();
  const step = () => `(${[action, ...rest.querySelectorAll("select")].map(({ value }) => value).join(" ")})`;
  return { element: h("div", { class: "stack" }, field("Action", action), rest), step };
}

/** @param {number} time */
export function insertDialog(time) {
  const [picker, offset] = [stepPicker([]), state.review?.kind === "schedule" ? 0 : 1];
  const at = h("input", { type: "number", min: offset, step: offset || "any", value: time + offset, required: true });
  const insert = async () => {
    if (!(await edit("insert", { action: picker.step(), at: at.valueAsNumber - offset }))) return;
    own.close();
    set({ selected: state.review?.difference.added[0]?.id });
  };
  const own = dialog(
    "Insert an activity",
    picker.element,
    form(insert, field(offset ? "Place" : "Start", at), h("button", { class: "primary" }, "Insert")),
  );
}

export function forbidDialog() {
  const [picker, patterns] = [stepPicker(["_"]), h("div")];
  /** @param {string} pattern */
  const item = (pattern) =>
    h(
      "li",
      {},
      h("span", { class: "code grow" }, pattern),
      button("Allow", () => edit("allow", { pattern }).then(show)),
    );
  const show = () => void fill(patterns, list(state.review?.forbidden ?? [], item));
  const forbid = button("Forbid", () => edit("forbid", { pattern: picker.step() }).then(show), { class: "primary" });
  show();
  dialog(
    "Forbidden steps",
    picker.element,
    h("div", { class: "row" }, h("span", { class: "muted grow" }, "_ stands for any object."), forbid),
    patterns,
  );
}

export function snapshotDialog() {
  const [input, names] = [h("input", { required: true, autofocus: true }), h("div")];
  /** @param {string} name */
  const item = (name) =>
    h(
      "li",
      {},
      h("span", { class: "grow" }, name),
      button("Restore", async () => (await edit("restore", { name })) && own.close()),
      button(
        "Discard",
        () => confirm(`Discard the snapshot “${name}” for good?`) && edit("discard", { name }).then(show),
      ),
    );
  const show = () => void fill(names, list(state.review?.snapshots ?? [], item));
  const take = async () => (await edit("snapshot", { name: input.value })) && ((input.value = ""), show());
  const own = dialog(
    "Snapshots",
    form(take, field("Name", input), h("button", { class: "primary" }, "Take a snapshot")),
    names,
  );
  show();
}

export async function exportDialog() {
  /** @type {{ text: string, valid: boolean } | void} */
  const plan = await ask("export").catch(complain);
  if (!plan) return;
  const name = `${state.name}.plan`;
  const picture = async () => download(`${state.name}.svg`, (await ask("picture")).svg);
  const archive = async () => download(`${state.name}.bench.json`, JSON.stringify(await ask("archive")));
  const own = dialog(
    "Export",
    h(
      "p",
      {},
      h(
        "span",
        { class: `chip ${plan.valid ? "good" : "error"}` },
        plan.valid ? "The validator accepts it" : "It does not solve the problem",
      ),
    ),
    h("pre", { class: "code preview", tabindex: 0 }, plan.text.slice(0, 100_000)),
    h(
      "div",
      { class: "row" },
      button("Download the plan", () => download(name, plan.text), { class: "primary", autofocus: true }),
      button("Save in the folder…", () => (own.close(), saveAs(name))),
      button("Picture", () => picture().catch(complain)),
      button("Whole bench", () => archive().catch(complain), {
        title: "The model, the plan, its history and its snapshots",
      }),
    ),
  );
}

export function importButton() {
  return upload("Import…", ([file]) => file && edit("import", { plan: file.text }));
}
