import type { JSX } from "preact";
import type { Query } from "./api";
import { count, counted, duration, moment, now, percent, size } from "./format";
import { cancel, retry } from "./job_actions";
import { fillPage, JobLink } from "./job_parts";
import { ActionButton, Card, Hint, Loaded, Meter, Table } from "./parts";
import { useGet, usePoll } from "./poll";
import { link, type Route } from "./route";
import { mayChange, useSession } from "./session";
import { describeCounts, endedIn, liveIn } from "./states";
import { type Edge, StepGraph } from "./step_graph";
import type { StateCounts, Summary } from "./types";

const jobsForGraph = 2000;

/** Which step waits for which, as far as the campaign's first jobs tell. */
async function findEdges(selection: Query, isWanted: () => boolean): Promise<{ edges: Edge[]; isPartial: boolean }> {
  const { jobs, next } = await fillPage("/jobs", { ...selection, all: true }, jobsForGraph, isWanted);
  const steps = new Map(jobs.map((job) => [job.id, job.step ?? job.name]));
  const edges = new Map<string, Edge>();
  for (const job of jobs) {
    for (const { id } of job.dependencies) {
      const [from, to] = [steps.get(id.replace(/\[.*/, "")), job.step ?? job.name];
      if (from !== undefined && from !== to) {
        edges.set(JSON.stringify([from, to]), { from, to });
      }
    }
  }
  return { edges: [...edges.values()], isPartial: next !== null };
}

function Progress({ jobs }: { jobs: StateCounts }): JSX.Element {
  const all = endedIn(jobs) + liveIn(jobs);
  return <Meter used={endedIn(jobs)} all={all}>{percent(endedIn(jobs) / all)} of {count(all)}</Meter>;
}

function finishOf({ jobs, expected_finish, unestimated }: Summary): string {
  if (liveIn(jobs) === 0) {
    return "It has finished.";
  }
  const rest = unestimated > 0 ? ` Nothing tells yet how long ${counted(unestimated, "job")} will take.` : "";
  return expected_finish === null ? `No finish can be foreseen yet.${rest}` : `It should finish at about ${moment(expected_finish, false)}, in ${duration(expected_finish - now())}.${rest}`;
}

function Tables({ summary, selection }: { summary: Summary; selection: Query }): JSX.Element {
  return (
    <div class="columns">
      <Card title="Steps">
        <Table
          name="The steps"
          rows={summary.steps}
          keyOf={(step) => step.name}
          columns={[
            { title: "Step", kind: "name", cell: (step) => step.name },
            { title: "Ended", cell: (step) => <Progress jobs={step.jobs} /> },
            { title: "Median time", kind: "number", cell: (step) => step.time && duration(step.time.median) },
            { title: "Most memory", kind: "number minor", cell: (step) => step.memory && size(step.memory.highest) },
          ]}
        />
      </Card>
      <Card title="Results">
        <Table
          name="The results"
          rows={summary.causes}
          keyOf={(_cause, index) => index}
          columns={[
            { title: "Jobs", kind: "wraps", cell: (cause) => <a href={link("jobs", { ...selection, state: cause.state })}>{cause.text}</a> },
            { title: "Such as", cell: (cause) => cause.example && <JobLink id={cause.example} /> },
          ]}
        />
      </Card>
    </div>
  );
}

export function CampaignPage({ subject, query }: Route): JSX.Element {
  const { caller } = useSession();
  const user = query.get("user") ?? caller.user;
  const selection = { campaign: subject, user };
  const summary = useGet<Summary>(3, "/selection/summary", selection);
  const graph = usePoll(`${user} ${summary.value?.steps.length}`, 60, (isWanted) => findEdges(selection, isWanted)).value;
  const jobs = summary.value?.jobs ?? {};
  return (
    <>
      <div class="toolbar apart">
        <h1>Campaign <span class="name">{subject}</span></h1>
        <div class="toolbar">
          <a href={link("jobs", selection)}>Its jobs</a>
          {mayChange(caller, user) && <ActionButton isOff={!jobs.failed} action={() => retry(selection)}>Retry what failed</ActionButton>}
          {mayChange(caller, user) && !!jobs.cancelled && <ActionButton action={() => retry({ ...selection, state: "cancelled" })}>Retry what was cancelled</ActionButton>}
          {mayChange(caller, user) && <ActionButton isOff={liveIn(jobs) === 0} isDangerous action={() => cancel(selection)}>Cancel</ActionButton>}
        </div>
      </div>
      <Loaded from={summary}>
        {(value) => (
          <>
            <Card title="Progress">
              <p class="cause">{finishOf(value)}</p>
              <Progress jobs={value.jobs} />
              <Hint>{describeCounts(value.jobs)}</Hint>
            </Card>
            {graph && graph.edges.length > 0 && (
              <Card title="Order of steps">
                <StepGraph steps={value.steps} edges={graph.edges} />
                {graph.isPartial && <Hint>The lines are those among its first {count(jobsForGraph)} jobs.</Hint>}
              </Card>
            )}
            <Tables summary={value} selection={selection} />
          </>
        )}
      </Loaded>
    </>
  );
}
