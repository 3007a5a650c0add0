// What the server sends. docs/http.md describes it.

interface ModelFile {
  name: string;
  text: string;
}

interface Diagnostic {
  severity: "error" | "warning" | "note";
  code: string;
  message: string;
  help?: string;
  file?: string;
  line?: number;
  column?: number;
  length?: number | null;
}

interface Catalogue {
  actions: { name: string; parameters: { name: string; type: string }[] }[];
  objects: Record<string, string[]>;
}

interface Model {
  revision: number;
  saved: boolean[];
  readable: boolean;
  diagnostics: Diagnostic[];
  catalogue: Catalogue | null;
  rehearsing: boolean;
}

interface Activity {
  id: number;
  action: string;
  start: number;
  duration?: number;
  pinned?: boolean;
}

interface Placed extends Activity {
  end: number;
  lane: string | null;
  step?: number;
  state?: "done" | "failed" | "running" | "planned";
}

interface Difference {
  added: Activity[];
  removed: Activity[];
  moved: (Activity & { to: number })[];
}

interface PlanRequest {
  condition: string;
  priority: number;
  wanted: boolean;
  added: boolean;
  planned: boolean;
  error?: string;
}

interface Structure {
  tree: { depth: number; text: string; method: string | null; activity: number | null }[];
  table: string[][];
  is_cut: boolean;
  picture: string | null;
  worth: { value: number | null; bounds: (number | null)[] | null };
}

/** What a timeline draws. */
interface Chart {
  kind: "sequence" | "schedule" | "hierarchy" | "policy";
  horizon: number;
  activities: Placed[];
  windows: { atom: string; open: [number, number][] }[];
  curves: { fluent: string; points: [number, number][] }[];
  flaws: (Diagnostic & { activity: number | null })[];
  difference: Difference;
}

interface Review extends Chart {
  valid: boolean;
  cost: number | null;
  makespan: number;
  requests: PlanRequest[];
  given_up: string[];
  forbidden: string[];
  structure: Structure | null;
  undo: string | null;
  redo: string | null;
  snapshots: string[];
}

interface Freedom {
  alone: [number, number][];
  is_complete: boolean;
  pushing: [number, number] | null;
}

interface CausalLink {
  from: number;
  to: number | null;
  condition: string;
}

interface Moment {
  facts: string[];
  numbers: Record<string, number>;
}

interface Proposal {
  status: "solved" | "unsolvable" | "unknown";
  reason: string | null;
  draft: object | null;
  difference?: Difference;
  given_up: string[];
  optimal?: boolean;
  diagnostics: Diagnostic[];
  adopted?: boolean;
  snapshot?: string;
}

interface Rehearsal extends Moment {
  clock: number;
  over: boolean;
  activities: Placed[];
  events: { time: number; kind: string; text: string }[];
  goals: { name: string; condition: string; blocked?: string }[];
  summary: Record<"executed" | "failed" | "replans" | "achieved", number>;
}

interface Job {
  id: string;
  task: string;
  state?: "queued" | "running" | "done" | "failed";
  plans?: number;
  progress?: { phase: string; seconds: number; counters: Record<string, number> } | null;
}

interface Notice {
  tone: "good" | "warn" | "bad";
  text: string;
  details?: Diagnostic[];
  choices?: [string, () => unknown][];
}

interface View {
  element: HTMLElement;
  render(): void;
}
