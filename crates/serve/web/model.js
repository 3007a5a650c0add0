// The view of the domain and the problem.

import { save, state, type } from "./bench.js";
import { button, card, dialog, download, field, fill, form, h, list, sentence, whenChanged } from "./dom.js";
import { Editor } from "./editor.js";

/** Asks for a name in the served folder. @param {string} path @param {number} [file] */
export function saveAs(path, file) {
  const input = h("input", { value: path, required: true, autofocus: true });
  const own = dialog(
    "Save in the served folder",
    form(
      async () => (await save(input.value, file)) && own.close(),
      field("File", input),
      h("button", { class: "primary" }, "Save"),
    ),
    h("p", { class: "muted" }, "A file that someone else has made or changed is never overwritten."),
  );
}

/** @param {number} place */
function pane(place) {
  const [editor, head] = [new Editor((text) => type(place, text)), h("header")];
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      save(state.files[place].name, place);
    }
  };
  const element = h("section", { class: "card pane", onkeydown }, head, editor.element);
  const render = () => {
    const file = state.files[place];
    element.hidden = !file;
    if (!file) return;
    const isSaved = state.model?.saved[place] && !state.isTyped;
    fill(
      head,
      h("h2", { class: "code" }, file.name),
      h("span", { class: "muted grow" }, isSaved ? "saved" : "not saved to the folder"),
      button("Save", () => save(file.name, place), { disabled: isSaved, "aria-label": `Save ${file.name}` }),
      button("Save as…", () => saveAs(file.name, place)),
      button("Download", () => download(file.name.replace(/.*\//, ""), file.text)),
    );
    editor.show(file, state.model?.diagnostics.filter((diagnostic) => diagnostic.file === file.name) ?? []);
  };
  return { element, editor, render };
}

/** @returns {View} */
export function modelView() {
  const [panes, messages] = [[pane(0), pane(1)], h("div", { class: "messages" })];
  /** @param {Diagnostic} diagnostic */
  const message = (diagnostic) => {
    const { file, line = 1, column = 1 } = diagnostic;
    const editor = panes[state.files.findIndex(({ name }) => name === file)]?.editor;
    const place =
      editor && button(`${file}:${line}:${column}`, () => editor.goTo(line, column), { class: "link code" });
    return h(
      "li",
      {},
      h("span", { class: `chip ${diagnostic.severity}` }, diagnostic.severity),
      h("div", { class: "grow" }, sentence(diagnostic)),
      place,
    );
  };
  const update = whenChanged(() => {
    const diagnostics = state.model?.diagnostics ?? [];
    panes.forEach((own) => own.render());
    fill(
      messages,
      card(
        "Messages",
        diagnostics.length
          ? list(diagnostics, message)
          : h("p", { class: "muted" }, "The model has no errors and no warnings."),
      ),
    );
  });
  return {
    element: h(
      "div",
      { class: "model" },
      h(
        "div",
        { class: "panes" },
        panes.map((own) => own.element),
      ),
      messages,
    ),
    render: () => update(state.files, state.model, state.isTyped),
  };
}
