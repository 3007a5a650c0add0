// The first page: earlier work, examples and files.

import { call } from "./api.js";
import { complain } from "./bench.js";
import { button, card, field, fill, form, h, list, upload } from "./dom.js";

/** @type {Record<string, string>} */
const ABOUT = {
  rover: "A day with windows, a battery and a memory",
  surgery: "Operating rooms, staff and a deadline",
  hospital: "Three robots, two floors, two lifts",
  starter: "A small model with comments, to start from",
  errands: "Preferences: not all is worth its price",
  delivery: "Tasks and methods",
  lift: "A plan that branches on what it sees",
  beds: "A policy for uncertain arrivals",
  treatment: "An MDP with named states",
  tiger: "A POMDP",
};

/** @param {object} opening */
async function create(opening) {
  try {
    location.hash = `bench=${(await call("POST", "benches", opening)).name}&view=model`;
  } catch (error) {
    complain(error);
  }
}

/** @param {ModelFile[]} files */
function take(files) {
  const isProblem = (/** @type {ModelFile} */ { text }) => Number(/^[^;]*\(\s*problem\s/im.test(text));
  if (!files[0]?.name.endsWith(".json"))
    return create({ files: files.sort((one, other) => isProblem(one) - isProblem(other)) });
  try {
    return create(JSON.parse(files[0].text));
  } catch {
    return complain(`${files[0].name} is not a bench that was exported.`);
  }
}

/** @param {string[]} files */
function picker(files) {
  const choose = (/** @type {string[]} */ names) =>
    h(
      "select",
      {},
      names.map((name) => h("option", {}, name)),
    );
  const [domain, problem] = [choose(files), choose(["", ...files])];
  const guess = () =>
    (problem.value =
      files.find((name) => name !== domain.value && name === domain.value.replace("domain", "problem")) ?? "");
  domain.addEventListener("change", guess);
  guess();
  const open = () => create({ paths: [...new Set([domain.value, problem.value])].filter(Boolean) });
  return form(open, field("Domain", domain), field("Problem", problem), h("button", { class: "primary" }, "Open"));
}

/** Fills an element with all that can be opened. @param {HTMLElement} element */
export async function showOpenings(element) {
  /** @type {{ benches: string[], examples: string[], files: string[] }} */
  const { benches, examples, files } = await call("GET", "benches");
  const models = files.filter((name) => !/\.plan$/i.test(name));
  /** @param {string} name */
  const earlier = (name) => {
    const remove = () =>
      confirm(`Remove the bench “${name}” with all that is not saved to a file?`) &&
      call("DELETE", `benches/${name}`).then(() => showOpenings(element), complain);
    return h(
      "li",
      {},
      h("a", { class: "grow", href: `#bench=${name}&view=plan` }, name),
      button("Remove", remove, { class: "quiet", "aria-label": `Remove ${name}` }),
    );
  };
  const example = (/** @type {string} */ name) =>
    h(
      "button",
      { class: "tile", onclick: () => create({ example: name }) },
      h("b", {}, name),
      h("small", {}, ABOUT[name]),
    );
  fill(
    element,
    h("h1", {}, "Open a model"),
    benches.length > 0 && card("Go on with", list(benches, earlier)),
    card(
      "Your files",
      models.length ? picker(models) : h("p", { class: "muted" }, "The served folder has no models."),
      upload("From this computer…", take),
    ),
    card("Examples", h("div", { class: "tiles" }, examples.map(example))),
  );
}
