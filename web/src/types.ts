// What the dashboard uses of the API's answers. openapi.json has them in full.

export const states = [
  "queued", "held", "waiting", "running", "suspended", "exiting", "succeeded", "failed", "cancelled",
] as const;
export type State = typeof states[number];
export type StateCounts = Record<State, number>;

export interface Caller {
  user: string;
  role: "user" | "operator" | "manager";
  home: string;
  read_only: boolean;
}

export interface Status {
  nodes: number;
  nodes_up: number;
  cores: number;
  cores_used: number;
  memory: number;
  memory_used: number;
  jobs: StateCounts;
  refusal: string | null;
  awaits_review: boolean;
}

export interface Moment {
  time: number;
  cores_used: number;
  queued: number;
  started: number;
  waited: number;
  ended: number;
}

export interface Queue {
  name: string;
  default: boolean;
  enabled: boolean;
  started: boolean;
  max_time: number | null;
  jobs: StateCounts;
}

export interface ClusterNode {
  name: string;
  state: "up" | "suspect" | "drained" | "occupied" | "down";
  cores: number;
  cores_used: number;
  memory: number;
  memory_used: number;
  gpus: number;
  gpus_used: number;
  properties: string[];
  note: string | null;
}

export interface Job {
  id: string;
  name: string;
  user: string;
  queue: string;
  account: string | null;
  state: State;
  nodes: number;
  cores: number | null;
  memory: number | null;
  gpus: number | null;
  time_limit: number | null;
  members: StateCounts | null;
  row: Record<string, string> | null;
  attempts: number;
  hosts: string[];
  submitted: number;
  started: number | null;
  ended: number | null;
  detail: string | null;
  cpu_time: number | null;
  peak_memory: number | null;
  output: string | null;
  error: string | null;
  dependencies: { id: string; until: string; each: boolean }[];
}

export interface JobPage {
  jobs: Job[];
  next: number | null;
}

export interface JobEvent {
  time: number;
  state: State;
  reason: string | null;
  note: string | null;
}

export interface Explanation {
  cause: string;
  jobs_ahead: number | null;
  expected_start: number | null;
  is_estimate: boolean;
  no_estimate_because: string | null;
  would_start_with: string[];
}

export interface PlannedRun {
  id: string | null;
  name: string | null;
  user: string | null;
  running: boolean;
  start: number;
  end: number | null;
  cores: Record<string, number>;
}

export interface Reservation {
  name: string;
  start: number;
  end: number | null;
  nodes: string[];
  note: string | null;
}

export interface Share {
  kind: string;
  name: string;
  under: string[];
  floor: number;
  ceiling: number;
  used: number;
  core_seconds: number;
  running_cores: number;
  points: number;
}
