import { count } from "./format";
import type { State, StateCounts } from "./types";

const liveStates: State[] = ["queued", "held", "waiting", "running", "suspended", "exiting"];
const endStates: State[] = ["succeeded", "failed", "cancelled"];
export const states = [...liveStates, ...endStates];

export function hasEnded(state: State): boolean {
  return endStates.includes(state);
}

function sum(counts: StateCounts, among: State[]): number {
  return among.reduce((total, state) => total + (counts[state] ?? 0), 0);
}

export function liveIn(counts: StateCounts): number {
  return sum(counts, liveStates);
}

export function endedIn(counts: StateCounts): number {
  return sum(counts, endStates);
}

export function describeCounts(counts: StateCounts): string {
  return states.flatMap((state) => (counts[state] > 0 ? `${count(counts[state])} ${state}` : [])).join(", ");
}
