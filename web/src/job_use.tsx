// What a job uses, against what it asked for.

import type { JSX } from "preact";
import { Chart } from "./chart";
import { count, duration, percent, size } from "./format";
import { jobPath, runTime } from "./job_parts";
import { Card, Hint, Meter, Table } from "./parts";
import { useGet } from "./poll";
import type { Job, UseSample } from "./types";

export function UseAgainstRequest({ job }: { job: Job }): JSX.Element {
  const ran = job.members ? null : runTime(job);
  const isKnown = job.cpu_time !== null && !job.members;
  const rows = [
    { name: "Time", used: ran, asked: job.time_limit, text: duration },
    { name: "Cores", used: isKnown && ran && job.cpu_time !== null ? job.cpu_time / ran : null, asked: job.cores, text: count },
    { name: "Memory", used: isKnown ? job.peak_memory : null, asked: job.memory, text: size },
  ];
  return (
    <Card title="Use against request">
      <Table
        name="The job's use"
        rows={rows}
        keyOf={(row) => row.name}
        columns={[
          { title: "Resource", kind: "untitled", cell: (row) => row.name },
          { title: "Used", kind: "number", cell: ({ used, text }) => used !== null && text(used) },
          { title: "Asked", kind: "number", cell: ({ asked, text }) => (asked ? text(asked) : "no limit") },
          { title: "Part", kind: "untitled", cell: ({ used, asked }) => used !== null && !!asked && <Meter used={used} all={asked}>{percent(used / asked)}</Meter> },
        ]}
      />
      {!isKnown && <Hint>{job.members ? "Each member has its own." : "Cores and memory are known once its node has reported them."}</Hint>}
    </Card>
  );
}

export function UseOverTime({ job }: { job: Job }): JSX.Element | null {
  const samples = useGet<UseSample[]>(3, `${jobPath(job.id)}/use`).value ?? [];
  if (samples.length < 2) {
    return null;
  }
  const times = samples.map(({ time }) => time);
  return (
    <div class="columns">
      <Chart title="Cores in use" times={times} text={count} top={job.cores ?? 0} series={[{ name: "cores", colour: "accent", values: samples.map(({ cores }) => cores) }]} />
      <Chart title="Memory in use" times={times} text={size} top={job.memory ?? 0} series={[{ name: "memory", colour: "accent", values: samples.map(({ memory }) => memory) }]} />
    </div>
  );
}
