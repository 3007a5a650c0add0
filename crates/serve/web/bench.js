// What the page knows of the open bench, and all that it can do to it. The server holds the truth.

import { call, Refusal } from "./api.js";
import { count } from "./dom.js";

/** How long typing must pause before the text is sent, and how long until a failure is tried again, in ms. */
const PAUSE = 200;
const RETRY = 2000;

function blank() {
  return {
    name: "",
    files: /** @type {ModelFile[]} */ ([]),
    model: /** @type {Model | null} */ (null),
    review: /** @type {Review | null} */ (null),
    /** The best plan of a search that is still running. */
    preview: /** @type {Review | null} */ (null),
    selected: /** @type {number | null} */ (null),
    job: /** @type {Job | null} */ (null),
    notice: /** @type {Notice | null} */ (null),
    inquiry: /** @type {{ condition: string, proposal: Proposal, review: Review | null } | null} */ (null),
    rehearsal: /** @type {Rehearsal | null} */ (null),
    /** The texts have changes that the server has not seen. */
    isTyped: false,
  };
}

export const state = blank();
export const changes = new EventTarget();

/** @param {Partial<typeof state>} news */
export function set(news) {
  Object.assign(state, news);
  changes.dispatchEvent(new Event("change"));
}

/** Shows a failure where the user is looking. @param {unknown} error */
export function complain(error) {
  const text = error instanceof Error ? error.message : String(error);
  const place = document.querySelector("dialog[open] > .error");
  if (place) place.textContent = text;
  else set({ notice: { tone: "bad", text } });
}

/** Asks about the open bench. @param {string} question */
export function ask(question) {
  return call("GET", `benches/${state.name}/${question}`);
}

let queue = Promise.resolve(true);

/** Changes go one after the other, so that their answers do too. Says if it worked. @param {() => Promise<unknown>} work */
function inTurn(work) {
  const name = state.name;
  const attempt = async () => name === state.name && (await work(), true);
  return (queue = queue.then(attempt).catch((error) => (complain(error), false)));
}

async function refresh() {
  const name = state.name;
  const review = state.model?.readable ? await ask("review") : null;
  if (name === state.name) set({ review, preview: null });
}

/** @param {string} name */
export async function open(name) {
  await flush();
  set({ ...blank(), name });
  if (!name) return;
  await inTurn(async () => {
    const { files, job, ...model } = await call("GET", `benches/${name}`);
    set({ files, model });
    const unsent = JSON.parse(localStorage.getItem(`unsent ${name}`) ?? "null");
    if (unsent) set({ files: unsent.files, model: { ...model, revision: unsent.revision }, isTyped: true });
    if (job) follow(job);
    await refresh();
  });
  if (state.isTyped) await flush();
  if (state.model?.rehearsing && !state.job) await start({ task: "rehearse" });
}

let timer = 0;

/** @param {number} place @param {string} text */
export function type(place, text) {
  set({ files: state.files.map((file, own) => (own === place ? { ...file, text } : file)), isTyped: true });
  clearTimeout(timer);
  timer = window.setTimeout(flush, PAUSE);
}

/** Keeps in the browser what the server has not seen. Says if nothing would be lost by leaving. */
export function stash() {
  try {
    const unsent = JSON.stringify({ revision: state.model?.revision, files: state.files });
    if (state.isTyped) localStorage.setItem(`unsent ${state.name}`, unsent);
    return true;
  } catch {
    return false;
  }
}

function flush() {
  return inTurn(async () => {
    const { name, files, model, isTyped } = state;
    if (!isTyped || !model) return;
    try {
      const checked = await call("PUT", `benches/${name}/files`, { revision: model.revision, files });
      localStorage.removeItem(`unsent ${name}`);
      set({ model: checked, isTyped: files !== state.files, notice: null, rehearsal: null });
    } catch (error) {
      stash();
      if (error instanceof Refusal && error.status === 0) timer = window.setTimeout(flush, RETRY);
      if (!(error instanceof Refusal && error.status === 409)) throw error;
      const keep = async () => (set({ model: await call("GET", `benches/${name}`) }), flush());
      const drop = () => (localStorage.removeItem(`unsent ${name}`), set({ isTyped: false }), open(name));
      const text = "The model has been edited in another window meanwhile.";
      return set({
        notice: {
          tone: "bad",
          text,
          choices: [
            ["Keep my text", keep],
            ["Take the other", drop],
          ],
        },
      });
    }
    await refresh();
  });
}

/** Writes one of the files, or else the plan, into the served folder. @param {string} path @param {number} [file] */
export async function save(path, file) {
  await flush();
  return inTurn(async () => {
    if (state.isTyped) throw new Error("The server does not have the latest text yet.");
    const model = await call("POST", `benches/${state.name}/save`, { path, file });
    const files = state.files.map((own, place) => (place === file ? { ...own, name: path } : own));
    set({ model, files, notice: { tone: "good", text: `Saved ${path}.` } });
  });
}

/** @param {string} kind @param {object} [details] */
export function edit(kind, details = {}) {
  return inTurn(async () => {
    const review = await call("POST", `benches/${state.name}/edits`, { edit: kind, ...details });
    set({ review, notice: null });
  });
}

/** Starts a job and follows it. @param {{ task: string } & Record<string, unknown>} task */
export async function start(task) {
  await flush();
  /** @type {Promise<void> | undefined} */
  let followed;
  await inTurn(async () => {
    if (state.job) throw new Error("The planner is still at work. Wait for it, or cancel it.");
    followed = follow(await call("POST", `benches/${state.name}/jobs`, task), String(task.condition ?? ""));
  });
  await followed;
}

export function cancel() {
  if (state.job) call("DELETE", `jobs/${state.job.id}`).catch(complain);
}

/** @param {Job} job */
async function follow(job, condition = "") {
  const name = state.name;
  set({ job, notice: null });
  try {
    let report = await call("GET", `jobs/${job.id}`);
    while (name === state.name && ["queued", "running"].includes(report.state)) {
      set({ job: { ...job, ...report }, preview: report.review ?? state.preview });
      report = await call("GET", `jobs/${job.id}?after=${report.version}`);
    }
    if (name !== state.name) return;
    if (report.refusal) throw new Error(report.refusal.error);
    if (job.task === "rehearse") set({ rehearsal: report.answer });
    else if (job.task === "why-not") set({ inquiry: { condition, proposal: report.answer, review: state.review } });
    else await inTurn(async () => (await refresh(), set({ notice: verdict(job.task, report.answer) })));
  } catch (error) {
    complain(error);
  } finally {
    if (name === state.name) set({ job: null, preview: null });
  }
}

/** @param {Difference} difference */
export function summary({ added, removed, moved }) {
  const parts = Object.entries({ added, removed, moved }).filter(([, items]) => items.length);
  return parts.map(([word, items]) => `${items.length} ${word}`).join(", ") || "no change";
}

/** @param {string} task @param {Proposal} proposal @returns {Notice} */
function verdict(task, { status, reason, given_up, optimal, adopted, snapshot, difference, diagnostics }) {
  const details = diagnostics.filter((diagnostic) => diagnostic.severity !== "warning");
  const stop =
    {
      "time-limit": "The time ran out",
      "memory-limit": "The memory ran out",
      interrupted: "Cancelled",
      "gave-up": "The search gave up",
    }[reason ?? ""] ?? reason;
  if (snapshot)
    return { tone: "warn", text: `You have edited meanwhile, so the result is the snapshot “${snapshot}”.` };
  if (!adopted && status === "unsolvable") return { tone: "bad", text: "No plan exists.", details };
  if (!adopted) return { tone: "bad", text: `${stop}. No plan was found, and none is ruled out.`, details };
  if (given_up.length) {
    const why = status === "unsolvable" ? "The requests cannot all be met." : "No plan was found for all requests.";
    return { tone: "warn", text: `${why} This one leaves ${count(given_up.length, "request")} unplanned.`, details };
  }
  if (status !== "solved")
    return { tone: "warn", text: `${stop}. This is the best that was found until then.`, details };
  if (task === "solve")
    return { tone: "good", text: optimal ? "Solved. It is proved that no plan is better." : "Solved." };
  return {
    tone: "good",
    text: `Repaired: ${difference ? summary(difference) : "done"}.${optimal ? " No repair needs fewer changes." : ""}`,
  };
}
