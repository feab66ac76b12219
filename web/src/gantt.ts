// Draws the plan, with a row for each node and time from left to right. It uses a canvas, since there
// can be tens of thousands of bars.

import { moment } from "./format";
import type { ClusterNode, PlannedRun, Reservation } from "./types";

/** A reservation with the times of one of its windows. */
export type ReservedWindow = Pick<Reservation, "name" | "start" | "end" | "nodes" | "note">;

export interface Schedule {
  nodes: ClusterNode[];
  planned: PlannedRun[];
  isCutShort: boolean;
  windows: ReservedWindow[];
  from: number;
  to: number;
}

export interface Bar {
  x: number;
  y: number;
  width: number;
  height: number;
  subject: PlannedRun | ReservedWindow;
}

const labelWidth = 110;
const axisHeight = 22;
const mostLanes = 128;
const tallestCanvas = 12_000;

function hueOf(user: string | null): number {
  return [...(user ?? "")].reduce((hash, letter) => (hash * 137 + letter.charCodeAt(0) * 47) % 360, 210);
}

/** A node's row is divided into lanes, which stand for its cores. This gives a job the first lanes
 * that are free when it starts, and returns them as ranges of [first, count]. */
function takeLanes(freeAt: number[], count: number, run: PlannedRun): [number, number][] {
  const runs: [number, number][] = [];
  for (let lane = 0; lane < freeAt.length && count > 0; lane++) {
    if (freeAt[lane] <= run.start + 1) {
      freeAt[lane] = run.end ?? Infinity;
      count--;
      const last = runs[runs.length - 1];
      last && last[0] + last[1] === lane ? last[1]++ : runs.push([lane, 1]);
    }
  }
  return runs;
}

function layOut(schedule: Schedule, rowHeight: number, x: (time: number) => number): Bar[] {
  const rows = new Map(
    schedule.nodes.map((node, i) => [node.name, { node, top: axisHeight + i * rowHeight, freeAt: new Array<number>(Math.min(node.cores, mostLanes)).fill(0) }]),
  );
  const span = ({ start, end }: PlannedRun | ReservedWindow) => ({ x: x(start), width: Math.max(x(end ?? Infinity) - x(start), 1) });
  const bars: Bar[] = [];
  for (const reservation of schedule.windows.filter(({ start }) => start < schedule.to)) {
    for (const row of reservation.nodes.flatMap((name) => rows.get(name) ?? [])) {
      bars.push({ ...span(reservation), y: row.top, height: rowHeight, subject: reservation });
    }
  }
  for (const run of [...schedule.planned].sort((one, other) => one.start - other.start)) {
    for (const [name, cores] of Object.entries(run.cores)) {
      const row = rows.get(name);
      if (row) {
        const laneHeight = (rowHeight - (rowHeight > 4 ? 2 : 0)) / row.freeAt.length;
        for (const [first, count] of takeLanes(row.freeAt, Math.ceil((cores * row.freeAt.length) / row.node.cores), run)) {
          bars.push({ ...span(run), y: row.top + first * laneHeight, height: count * laneHeight, subject: run });
        }
      }
    }
  }
  return bars;
}

function hatching(context: CanvasRenderingContext2D, colour: string): CanvasPattern | string {
  const tile = document.createElement("canvas");
  tile.width = tile.height = 8;
  const pen = tile.getContext("2d");
  if (pen) {
    pen.strokeStyle = colour;
    pen.stroke(new Path2D("M0,8L8,0"));
  }
  return context.createPattern(tile, "repeat") ?? colour;
}

/** Returns the bars that it drew, so that the caller can find the one under the pointer. Jobs that are not wanted are grey. */
export function drawGantt(canvas: HTMLCanvasElement, schedule: Schedule, isWanted: (run: PlannedRun) => boolean): Bar[] {
  const { nodes, from, to } = schedule;
  const rowHeight = Math.min(Math.max(600 / nodes.length, 14), 120, tallestCanvas / devicePixelRatio / nodes.length);
  const width = canvas.clientWidth;
  const height = axisHeight + rowHeight * nodes.length;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (!context) {
    return [];
  }
  const style = getComputedStyle(canvas);
  const colour = (name: string) => style.getPropertyValue(name);
  const x = (time: number) => labelWidth + ((Math.min(Math.max(time, from), to) - from) / (to - from)) * (width - labelWidth);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${style.fontFamily}`;
  context.textBaseline = "middle";

  const steps = [300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400];
  const step = steps.find((seconds) => x(from + seconds) - x(from) >= 90) ?? 2 * 86400;
  const zone = new Date().getTimezoneOffset() * 60;
  for (let time = Math.ceil((from - zone) / step) * step + zone; time < to; time += step) {
    context.fillStyle = colour("--line");
    context.fillRect(x(time), 4, 1, height);
    context.fillStyle = colour("--faint");
    context.fillText(moment(time, false), x(time) + 4, 10);
  }
  const namedEvery = Math.ceil(13 / rowHeight);
  nodes.forEach((node, i) => {
    if (i % namedEvery === 0) {
      context.fillStyle = colour(node.state === "up" || node.condition === "asleep" ? "--faint" : "--bad");
      context.fillText(node.name, 0, axisHeight + (i + 0.5) * rowHeight, labelWidth - 8);
    }
  });

  const bars = layOut(schedule, rowHeight, x);
  const hatch = hatching(context, colour("--warn"));
  for (const { subject, ...box } of bars) {
    const isJob = "cores" in subject;
    context.fillStyle = isJob && !isWanted(subject) ? colour("--line") : isJob ? `hsl(${hueOf(subject.user)} 55% 52% / ${subject.running ? 1 : 0.42})` : hatch;
    context.fillRect(box.x, box.y, box.width - (box.width > 3 ? 1 : 0), box.height - (isJob && box.height > 3 ? 0.5 : 0));
    const label = isJob ? `${subject.id ?? ""} ${subject.name ?? ""}` : "";
    if (isJob && box.height >= 11 && context.measureText(label).width < box.width - 8) {
      context.fillStyle = subject.running && isWanted(subject) ? "white" : colour("--ink");
      context.fillText(label, box.x + 4, box.y + box.height / 2);
    }
  }
  return bars;
}
