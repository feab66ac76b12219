import type { JSX } from "preact";
import { count } from "./format";
import { endedIn, liveIn } from "./states";
import type { Summary } from "./types";

export interface Edge {
  from: string;
  to: string;
}

type Step = Summary["steps"][number];

const box = { width: 150, height: 44, across: 200, down: 58 };

/** Puts each step to the right of all that it waits for. Steps can wait for each other through
 * different jobs, so the rounds are bounded. */
function placeSteps(steps: Step[], edges: Edge[]): Map<string, { x: number; y: number }> {
  const columns = new Map(steps.map(({ name }) => [name, 0]));
  for (let round = 0; round < steps.length; round++) {
    for (const { from, to } of edges) {
      columns.set(to, Math.min(Math.max(columns.get(to) ?? 0, (columns.get(from) ?? 0) + 1), steps.length - 1));
    }
  }
  const filled: number[] = [];
  return new Map(
    steps.map(({ name }) => {
      const column = columns.get(name) ?? 0;
      filled[column] = (filled[column] ?? 0) + 1;
      return [name, { x: 1 + column * box.across, y: 1 + (filled[column] - 1) * box.down }];
    }),
  );
}

function stateOf({ jobs }: Step): string {
  return ["failed", "running", "held", "queued", "waiting", "cancelled"].find((state) => jobs[state] > 0) ?? "succeeded";
}

export function StepGraph({ steps, edges }: { steps: Step[]; edges: Edge[] }): JSX.Element {
  const places = placeSteps(steps, edges);
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + box.width + 2;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + box.height + 2;
  const curves = edges.flatMap(({ from, to }) => {
    const [start, end] = [places.get(from), places.get(to)];
    return start && end ? `M${start.x + box.width},${start.y + box.height / 2}C${end.x - 20},${start.y + box.height / 2} ${end.x - 30},${end.y + box.height / 2} ${end.x},${end.y + box.height / 2}` : [];
  });
  return (
    <div class="scrolls" role="region" aria-label="The order of steps" tabIndex={0}>
      <svg class="graph" width={width} height={height} role="img" aria-label={edges.map(({ from, to }) => `${to} waits for ${from}`).join(", ")}>
        <path d={curves.join("")} />
        {steps.map((step) => (
          <svg key={step.name} class={stateOf(step)} {...places.get(step.name)} width={box.width} height={box.height}>
            <title>{step.name}</title>
            <rect x="1" y="1" width={box.width - 2} height={box.height - 2} rx="6" />
            <text x="10" y="18" class="title">{step.name}</text>
            <text x="10" y="34">{`${count(endedIn(step.jobs))} of ${count(endedIn(step.jobs) + liveIn(step.jobs))}, ${stateOf(step)}`}</text>
          </svg>
        ))}
      </svg>
    </div>
  );
}
