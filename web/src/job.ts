import { get } from "./api";
import { badge, card, Child, facts, hint, html, meter, table, update } from "./dom";
import { count, counted, duration, moment, now, percent, size } from "./format";
import { actionButton, hasEnded, jobLink, jobPath, jobTable, noteOn, rowText, runTime, Verb } from "./job_parts";
import { Output } from "./output";
import { Explanation, Job, JobEvent, JobPage } from "./types";
import { link, View } from "./view";

function heading(view: View, job: Job): Child[] {
  const has = (state: "queued" | "waiting" | "held") => (job.members ? job.members[state] > 0 : job.state === state);
  const verbs: (Verb | false)[] = [(has("queued") || has("waiting")) && "hold", has("held") && "release", "cancel"];
  const mayChange = view.mayChange(job.user) && !hasEnded(job.state);
  return [
    html("h1", {}, `Job ${job.id} `, html("span", { class: "name" }, job.name), " ", badge(job.state)),
    html("div", { class: "toolbar" }, ...verbs.map((verb) => mayChange && verb && actionButton(view, verb, () => [job.id]))),
  ];
}

function reasons(why: Explanation): Child[] {
  const about = why.is_estimate ? "about " : "";
  const lines = [
    why.jobs_ahead !== null && (why.jobs_ahead === 0 ? "It is first in line." : `It is behind ${about}${counted(why.jobs_ahead, "queued job")}.`),
    why.expected_start !== null &&
      `${why.is_estimate ? "Estimated" : "Expected"} start: ${moment(why.expected_start, false)}, in ${about}${duration(why.expected_start - now())}, if jobs run to their time limits.`,
    why.no_estimate_because !== null && `No start can be foreseen, because ${why.no_estimate_because}.`,
    why.would_start_with.length > 0 && `It would start now with ${why.would_start_with.join(", or with ")}.`,
  ];
  return [html("p", { class: "cause" }, why.cause), ...lines.map((line) => line && html("p", {}, line))];
}

function details(job: Job): HTMLElement {
  const array = /^(\d+)\[/.exec(job.id)?.[1];
  const hosts = job.hosts.slice(0, 20).flatMap((node) => [html("a", { href: link("nodes", { node }) }, node), " "]);
  return facts([
    ["User", html("a", { href: link("jobs", { user: job.user }) }, job.user)],
    ["Queue", html("a", { href: link("jobs", { queue: job.queue }) }, job.queue)],
    ["Account", job.account],
    ["Array", array ? jobLink(array) : null],
    ["Members", job.members && noteOn(job)],
    ["Row", job.row && rowText(job.row)],
    ["Asks for", [counted(job.nodes, "node"), counted(job.cores ?? 0, "core"), job.gpus && counted(job.gpus, "GPU")].filter(Boolean).join(", ")],
    ["Nodes", hosts.length > 0 && html("span", {}, ...hosts, job.hosts.length > 20 && "…")],
    ["Attempts", job.attempts > 1 && count(job.attempts)],
  ]);
}

function usage(job: Job): Child[] {
  const ran = job.members ? null : runTime(job);
  const isKnown = job.cpu_time !== null && !job.members;
  const row = (name: string, used: number | null, asked: number | null, text: (value: number) => string) => [
    name,
    used === null ? "" : text(used),
    asked ? text(asked) : "no limit",
    used !== null && asked ? html("span", { class: "part" }, meter(used, asked), percent(used / asked)) : "",
  ];
  const rows = [
    row("Time", ran, job.time_limit, duration),
    row("Cores", isKnown && ran && job.cpu_time !== null ? job.cpu_time / ran : null, job.cores, count),
    row("Memory", isKnown ? job.peak_memory : null, job.memory, size),
  ];
  return [
    table(["", "Used#", "Asked#", ""], rows),
    !isKnown && hint(job.members ? "Each member has its own." : "Cores and memory are known once its node has reported them."),
  ];
}

function timeline(events: JobEvent[]): HTMLElement {
  return table(
    ["Time", "State", "For#", "Note"],
    events.slice(-50).map((event, i, shown) => [
      moment(event.time),
      badge(event.state),
      hasEnded(event.state) ? "" : duration((shown[i + 1]?.time ?? now()) - event.time),
      event.note ?? (event.reason === null || event.reason === "exited" ? "" : event.reason.replace("_", " ")),
    ]),
  );
}

async function dependencies(job: Job): Promise<HTMLElement> {
  const shown = job.dependencies.slice(0, 20);
  const parents = await Promise.all(shown.map(({ id }) => get<Job>(jobPath(id)).catch(() => null)));
  const rows = shown.map(({ id, until, each }, i) => {
    const parent = parents[i];
    return [jobLink(id), parent?.name ?? "", `has ${until.replace("not_succeeded", "not succeeded")}${each ? ", member by member" : ""}`, parent && badge(parent.state)];
  });
  const more = job.dependencies.length - shown.length;
  return card("Dependencies", table(["Job", "Name", "Until it", "Now"], rows), more > 0 && hint(`And ${count(more)} more.`));
}

async function members(view: View, job: Job): Promise<HTMLElement> {
  const from = view.query.get("from");
  const page = await get<JobPage>(`${jobPath(job.id)}/members`, { from });
  const links = [
    from !== null && html("a", { href: view.linkWith({ from: null }) }, "← First"),
    page.next !== null && html("a", { href: view.linkWith({ from: page.next }) }, "More →"),
  ];
  return card("Members", jobTable(page.jobs), html("div", { class: "toolbar" }, ...links));
}

export function job(view: View): void {
  const path = jobPath(view.path.split("/")[1]);
  const title = html("div", { class: "toolbar apart" });
  const explanation = html("div", {}, hint("Working that out…"));
  const [about, use, history] = [html("div"), html("div"), html("div")];
  const related = html("div", { class: "stack" });
  const files = html("div", { class: "stack" });
  const outputs = [new Output("Output", false), new Output("Errors", true)];
  view.root.append(title, html("div", { class: "columns" }, card("Why", explanation), card("Job", about), card("Timeline", history), card("Use against request", use)), related, files);

  let lastState = "";
  view.every(1.5, async () => {
    const shown = await get<Job>(path);
    update(title, ...heading(view, shown));
    update(about, details(shown));
    update(use, ...usage(shown));
    if (lastState !== "" && lastState !== shown.state) {
      view.refresh();
    }
    lastState = shown.state;
    update(related, shown.dependencies.length > 0 && (await dependencies(shown)), shown.members && (await members(view, shown)));
    let isComplete = hasEnded(shown.state);
    for (const [i, file] of [shown.output, shown.error].entries()) {
      if (file && file !== "/dev/null" && shown.attempts > 0 && !shown.members) {
        outputs[i].element.isConnected || files.append(outputs[i].element);
        isComplete = (await outputs[i].catchUp(shown)) && isComplete;
      }
    }
    return !isComplete;
  });
  // These two cost the server more, so they are fetched separately and less often. A change of state
  // fetches them at once.
  view.every(10, async () => update(explanation, ...reasons(await get(`${path}/why`))));
  view.every(10, async () => update(history, timeline(await get(`${path}/events`))));
}
