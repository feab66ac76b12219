// An array's members, counted by what became of them.

import type { JSX } from "preact";
import { queryText } from "./api";
import { counted } from "./format";
import { retry } from "./job_actions";
import { fillPage, jobPath, JobTable } from "./job_parts";
import { ActionButton, Card, Loaded, Pager } from "./parts";
import { useGet, usePoll } from "./poll";
import { linkWith } from "./route";
import { mayChange, useSession } from "./session";
import type { Job, Summary } from "./types";

export function Members({ array, query }: { array: Job; query: URLSearchParams }): JSX.Element {
  const { caller } = useSession();
  const filter = { state: query.get("state"), reason: query.get("reason"), from: query.get("from") };
  const code = query.get("code");
  const hasCode = (member: Job): boolean => code === null || Number(code) === (filter.reason === "signalled" ? member.signal : member.exit_code);
  const page = usePoll(queryText({ ...filter, code }), 3, (isWanted) => fillPage(`${jobPath(array.id)}/members`, filter, 100, isWanted, hasCode));
  const causes = useGet<Summary>(5, "/selection/summary", { ids: array.id }).value?.causes ?? [];

  const choice = (text: string, state: string | null, reason: string | null, itsCode: string | null): JSX.Element => (
    <a href={linkWith({ state, reason, code: itsCode, from: null })} class={`badge ${state ?? "queued"}`} aria-current={state === filter.state && reason === filter.reason && itsCode === code}>{text}</a>
  );
  const failed = page.value?.jobs.filter((member) => member.state === "failed" || member.state === "cancelled") ?? [];
  return (
    <Card title="Members">
      <div class="toolbar causes">
        {choice("all", null, null, null)}
        {causes.map((cause) => choice(cause.text, cause.state, cause.reason, cause.code === null ? null : String(cause.code)))}
        {filter.state && failed.length > 0 && mayChange(caller, array.user) && (
          <ActionButton action={() => retry({ ids: failed.map((member) => member.id).join(" "), state: filter.state })}>Retry the {counted(failed.length, "member")} below</ActionButton>
        )}
      </div>
      <Loaded from={page}>{({ jobs }) => <JobTable name="The members" jobs={jobs} />}</Loaded>
      <Pager from={filter.from} next={page.value?.next ?? null} first="First" onward="More" />
    </Card>
  );
}
