// Builds elements. A string always becomes text, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * An element. A key such as `onclick` is a listener, and any other an attribute.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces the children. The keyboard's focus goes to the new element that has the `data-key` of the old one.
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && parent.contains(focused) ? focused.dataset.key : undefined;
  const nodes = document.createDocumentFragment();
  for (const child of children.flat()) {
    if (child || child === 0) nodes.append(child instanceof Node ? child : String(child));
  }
  parent.replaceChildren(nodes);
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  return parent;
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Record<string, string | boolean | undefined>} [attributes]
 */
export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", "data-key": attributes["aria-label"] ?? label, onclick, ...attributes }, label);
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/** @param {string} title @param {(Child | Child[])[]} children */
export function card(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), ...children);
}

/** A form that stays on the page. @param {() => unknown} submit @param {(Child | Child[])[]} children */
export function form(submit, ...children) {
  return h("form", { onsubmit: (event) => (event.preventDefault(), submit()) }, ...children);
}

/** Opens a modal dialog, which is gone once it closes. @param {string} title @param {(Child | Child[])[]} children */
export function dialog(title, ...children) {
  const close = button("×", () => element.close(), { class: "quiet", "aria-label": "Close" });
  /** @type {HTMLDialogElement} */
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, ...children);
  element.append(h("header", {}, h("h2", {}, title), close), h("p", { class: "error", role: "alert" }));
  document.body.append(element);
  element.showModal();
  return element;
}

/** A list that shows only so many items. @template T @param {T[]} items @param {(item: T) => HTMLElement} show */
export function list(items, show, most = 200) {
  const more = items.length > most && h("li", { class: "muted" }, `and ${items.length - most} more`);
  return h("ul", { class: "list" }, items.slice(0, most).map(show), more);
}

/** @param {Diagnostic} diagnostic */
export function sentence({ message, help }) {
  const quoted = (/** @type {string} */ text) =>
    text.split("`").map((part, place) => (place % 2 ? h("span", { class: "code" }, part) : part));
  return [h("span", {}, quoted(message)), help ? h("small", {}, quoted(help)) : null];
}

/** @param {number} value */
export function number(value) {
  const parts = Math.abs(value) < 1 ? 1e6 : 1e3;
  return String(Math.round(value * parts) / parts);
}

/** @param {number} amount @param {string} one @param {string} many */
export function count(amount, one, many = `${one}s`) {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}

/** Hands the user a file. @param {string} name @param {string} text */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A button that asks for files. @param {string} label @param {(files: ModelFile[]) => unknown} take */
export function upload(label, take) {
  const read = async () => {
    const files = [...(input.files ?? [])].map(async (file) => ({ name: file.name, text: await file.text() }));
    input.value = "";
    take(await Promise.all(files));
  };
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange: read });
  return h(
    "span",
    {},
    button(label, () => input.click()),
    input,
  );
}

/** Calls `render` only if one of the values that it depends on is new. @param {() => void} render */
export function whenChanged(render) {
  /** @type {unknown[] | undefined} */
  let last;
  return (/** @type {unknown[]} */ ...values) => {
    if (last?.every((value, place) => value === values[place])) return;
    last = values;
    render();
  };
}
