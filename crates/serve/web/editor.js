// A text area with highlighting behind it. Only the lines in view are coloured, so a long file costs no more.

import { fill, h } from "./dom.js";

/** As in the style sheet. */
const LINE = 20;
/** The rest of a longer line stays plain. */
const LONGEST = 2000;
const WORDS = new Set(
  "define domain problem and or not imply forall exists when either increase decrease assign scale-up scale-down oneof probabilistic unknown preference minimize maximize always sometime within sometime-before sometime-after at-most-once over all start end".split(
    " ",
  ),
);

/** @param {string} token @param {string} previous @param {string} remark */
function kindOf(token, previous, remark) {
  if (token.startsWith(remark)) return "comment";
  if (token === "(" || token === ")") return "paren";
  if (token.startsWith(":") || token.endsWith(":")) return "keyword";
  if (token.startsWith("?")) return "variable";
  if (/^-?[\d.]+$|^#t$/.test(token)) return "number";
  if (WORDS.has(token.toLowerCase())) return "word";
  return previous === "-" ? "type" : previous === "(" ? "head" : "";
}

/** @param {string} line @param {Diagnostic[]} diagnostics @param {string} remark What starts a comment. */
function colour(line, diagnostics, remark) {
  const marks = diagnostics.map(({ column = 1, length, severity }) => {
    const from = [...line].slice(0, column - 1).join("").length;
    return { from, to: from + (length || 1), severity };
  });
  let previous = "";
  const tokens = [...line.slice(0, LONGEST).matchAll(new RegExp(`${remark}.*|[()]|\\s+|[^\\s()${remark}]+`, "g"))];
  const spans = tokens.map(({ 0: token, index }) => {
    const mark = marks.find(({ from, to }) => index < to && from < index + token.length);
    const kind = kindOf(token, previous, remark);
    if (token.trim()) previous = token;
    return h("span", { class: `${kind} ${mark?.severity ?? ""}` }, token);
  });
  return h("div", {}, spans, line.slice(LONGEST));
}

export class Editor {
  #lines = [""];
  #text = "";
  #remark = ";";
  /** @type {Diagnostic[]} */
  #diagnostics = [];
  #gutter = h("pre", { class: "gutter", "aria-hidden": "true" });
  #colours = h("pre", { class: "colours", "aria-hidden": "true" });
  #area = h("textarea", { spellcheck: "false", wrap: "off", autocapitalize: "off", onscroll: () => this.#draw() });
  element = h("div", { class: "editor" }, this.#colours, this.#area, this.#gutter);

  /** @param {(text: string) => void} onInput */
  constructor(onInput) {
    this.#area.addEventListener("input", () => {
      this.#text = this.#area.value;
      this.#lines = this.#text.split("\n");
      onInput(this.#text);
    });
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  /** @param {ModelFile} file @param {Diagnostic[]} diagnostics */
  show({ name, text }, diagnostics) {
    if (text !== this.#text) {
      this.#area.value = this.#text = text;
      // The text area has made all line ends alike.
      this.#lines = this.#area.value.split("\n");
    }
    this.#area.ariaLabel = name;
    this.#remark = /\.(toml|p?o?mdp)$/i.test(name) ? "#" : ";";
    this.#diagnostics = diagnostics;
    this.#draw();
  }

  /** @param {number} line @param {number} column */
  goTo(line, column) {
    const offset = this.#lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
    this.#area.focus();
    this.#area.setSelectionRange(offset, offset);
    this.#area.scrollTop = line * LINE - this.#area.clientHeight / 2;
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight } = this.#area;
    const first = Math.floor(scrollTop / LINE);
    const lines = this.#lines.slice(first, first + Math.ceil(clientHeight / LINE) + 1);
    const on = (/** @type {number} */ row) => this.#diagnostics.filter(({ line }) => line === first + row + 1);
    fill(
      this.#colours,
      lines.map((line, row) => colour(line, on(row), this.#remark)),
    );
    fill(
      this.#gutter,
      lines.map((_, row) => h("div", { class: on(row)[0]?.severity, title: on(row)[0]?.message }, first + row + 1)),
    );
    this.#colours.style.translate = `${-scrollLeft}px ${first * LINE - scrollTop}px`;
    this.#gutter.style.translate = `0 ${first * LINE - scrollTop}px`;
  }
}
