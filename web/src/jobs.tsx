import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Query, queryText } from "./api";
import { count } from "./format";
import { cancel, changeHolds } from "./job_actions";
import { fillPage, JobTable } from "./job_parts";
import { ActionButton, Card, type Column, Hint, Loaded, Pager, SearchBox, SearchForm, Selector } from "./parts";
import { usePoll } from "./poll";
import { link, linkWith, type Route } from "./route";
import { mayChange, useSession } from "./session";
import { hasEnded, states } from "./states";
import type { Job } from "./types";

const pageSize = 100;
/** Their ids have to fit in the address of one request. */
const mostChosen = 1500;
const stateOptions: [string, string][] = [["", "Any"], ["live", "Not ended"], ...states.map((state): [string, string] => [state, state])];

/** The ids of the jobs that are ticked. They outlast a change of page. */
const chosen = new Set<string>();

function Filters({ query }: { query: URLSearchParams }): JSX.Element {
  const { caller } = useSession();
  const box = (label: string, name: string, size: number): JSX.Element => <SearchBox label={label} name={name} size={size} given={query.get(name) ?? ""} />;
  const search = (wanted: Record<string, string>): void => {
    // A range of members leads to their array, which lists them.
    const id = /^#?(\d+\[\d+\])$/.exec(wanted.name)?.[1] ?? /^#?(\d+)(\[[\d,:-]*\])?$/.exec(wanted.name)?.[1];
    location.assign(id ? link("jobs", {}, id) : linkWith({ ...wanted, from: null }));
  };
  return (
    <SearchForm onSearch={search}>
      {box("Name or id", "name", 16)}
      {box("User", "user", 8)}
      {box("Queue", "queue", 8)}
      {box("Campaign", "campaign", 10)}
      <Selector label="State" name="state" options={stateOptions} chosen={query.get("state") ?? ""} />
      <button>Search</button>
      <a href={link("jobs", { user: caller.user })}>Mine</a>
    </SearchForm>
  );
}

function Actions({ matching, shown, onChange }: { matching: Query; shown: Job[]; onChange: () => void }): JSX.Element {
  const { caller } = useSession();
  const user = String(matching.user || caller.user);
  const ids = { ids: [...chosen].join(" ") };
  const isOff = chosen.size === 0;
  const clear = (): void => {
    chosen.clear();
    onChange();
  };
  const unseen = chosen.size - shown.filter((job) => chosen.has(job.id)).length;
  const thenClear = async (action: Promise<string>): Promise<string> => {
    const said = await action;
    said === "nothing was cancelled" || clear();
    return said;
  };
  return (
    <div class="toolbar apart">
      <div class="toolbar">
        <ActionButton isOff={isOff} action={() => thenClear(changeHolds("hold", ids))}>Hold</ActionButton>
        <ActionButton isOff={isOff} action={() => thenClear(changeHolds("release", ids))}>Release</ActionButton>
        <ActionButton isOff={isOff} isDangerous action={() => thenClear(cancel(ids))}>Cancel</ActionButton>
        <Hint>{count(chosen.size)} chosen{unseen > 0 && `, ${count(unseen)} not on this page`}</Hint>
        {!isOff && <button onClick={clear}>Choose none</button>}
      </div>
      {mayChange(caller, user) && (
        <ActionButton isDangerous action={() => cancel({ ...matching, user })}>Cancel all of {user === caller.user ? "mine" : `${user}'s`} that match</ActionButton>
      )}
    </div>
  );
}

/** Only one page is ever fetched or drawn, by a cursor, so the number of jobs makes no difference. */
export function JobsPage({ query }: Route): JSX.Element {
  const { caller } = useSession();
  const [, setChanges] = useState(0);
  const onChange = (): void => setChanges((changes) => changes + 1);
  const name = query.get("name") ?? "";
  const campaign = query.get("campaign");
  const isLive = query.get("state") === "live";
  const matching = { name_pattern: name, user: query.get("user"), queue: query.get("queue"), campaign, state: isLive ? null : query.get("state") };
  const listing = { ...matching, all: !isLive, newest_first: true, from: query.get("from") };
  const page = usePoll(queryText(listing), 3, (isWanted) => fillPage("/jobs", listing, pageSize, isWanted));

  const shown = page.value?.jobs ?? [];
  shown.filter((job) => hasEnded(job.state)).forEach((job) => chosen.delete(job.id));

  const toggle = (job: Job): void => {
    chosen.delete(job.id) || chosen.add(job.id);
    onChange();
  };
  const ticks: Column<Job> = {
    title: "Chosen",
    kind: "untitled",
    cell: (job) =>
      mayChange(caller, job.user) && !hasEnded(job.state) && (
        <input type="checkbox" aria-label={`Choose job ${job.id}`} checked={chosen.has(job.id)} disabled={!chosen.has(job.id) && chosen.size >= mostChosen} onChange={() => toggle(job)} />
      ),
  };
  return (
    <>
      <Filters query={query} />
      {!caller.read_only && <Actions matching={matching} shown={shown} onChange={onChange} />}
      <Card>
        {campaign && <Hint><a href={link("campaigns", { user: query.get("user") }, campaign)}>The progress of campaign {campaign}</a></Hint>}
        {matching.state && <Hint>An array is listed by its state as a whole. Cancelling all that match goes by the state of each member.</Hint>}
        {name && !/[*?]/.test(name) && <Hint>These have exactly that name. <a href={linkWith({ name: `*${name}*`, from: null })}>Search for *{name}*</a></Hint>}
        <Loaded from={page}>{({ jobs }) => <JobTable name="The jobs" jobs={jobs} first={ticks} />}</Loaded>
      </Card>
      <Pager from={query.get("from")} next={page.value?.next ?? null} first="Newest" onward="Older" />
    </>
  );
}
