import { get, Query } from "./api";
import { choice, field, hint, html, update } from "./dom";
import { count } from "./format";
import { actionButton, hasEnded, jobTable, Verb } from "./job_parts";
import { Job, JobPage, states } from "./types";
import { link, View } from "./view";

const pageSize = 100;

function filters(view: View): HTMLElement {
  const given = (name: string) => view.query.get(name) ?? "";
  const input = (name: string, size: number) => html("input", { name, size, type: "search", value: given(name) });
  const search = (event: Event) => {
    event.preventDefault();
    const wanted = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
    const id = /^#(\d+(\[\d+\])?)$/.exec(wanted.name)?.[1];
    location.assign(id ? link(`jobs/${id}`) : link("jobs", wanted));
  };
  const state = choice("state", [["", "Any"], ["live", "Not ended"], ...states.map((one): [string, string] => [one, one])], given("state"));
  state.addEventListener("change", search);
  const form = html(
    "form",
    { class: "toolbar", role: "search", submit: search },
    field("Name, or #id", input("name", 20)),
    field("User", input("user", 10)),
    field("Queue", input("queue", 10)),
    field("State", state),
    html("button", {}, "Search"),
    html("a", { href: link("jobs", { user: view.caller.user }) }, "Mine"),
  );
  return form;
}

function queryOf(view: View): Query {
  const given = (name: string) => view.query.get(name);
  const isLive = given("state") === "live";
  return { name: given("name"), user: given("user"), queue: given("queue"), state: isLive ? null : given("state"), all: !isLive, newest_first: true };
}

/** Only one page is ever fetched or drawn, by a cursor, so the number of jobs makes no difference. */
export function jobs(view: View): void {
  const chosen = new Set<string>();
  const list = html("div");
  const footer = html("div", { class: "toolbar" });
  const verbs: Verb[] = view.caller.read_only ? [] : ["hold", "release", "cancel"];
  const buttons = verbs.map((verb) => actionButton(view, verb, () => [...chosen], (id) => chosen.delete(id)));
  view.root.append(html("div", { class: "toolbar apart" }, filters(view), html("div", { class: "toolbar" }, ...buttons)), html("section", { class: "card" }, list), footer);

  const checkbox = (job: Job) => {
    const toggle = (event: Event) => {
      const box = event.target as HTMLInputElement;
      box.toggleAttribute("checked", box.checked);
      box.checked ? chosen.add(job.id) : chosen.delete(job.id);
    };
    const attributes = { type: "checkbox", "aria-label": `Choose job ${job.id}`, checked: chosen.has(job.id), change: toggle };
    return view.mayChange(job.user) && !hasEnded(job.state) && html("input", attributes);
  };

  let isFirst = true;
  view.every(3, async () => {
    const from = view.query.get("from");
    const found: Job[] = [];
    let next: number | string | null = from;
    do {
      const page: JobPage = await get("/jobs", { ...queryOf(view), from: next, limit: pageSize - found.length });
      found.push(...page.jobs);
      next = page.next;
      if (isFirst && next !== null) {
        update(list, jobTable(found, checkbox));
        update(footer, hint(`Searching, down to job ${count(next)}…`));
      }
    } while (next !== null && found.length < pageSize && view.isOpen);
    isFirst = false;

    // A job that has left the page is deselected, so that it cannot be cancelled unseen.
    chosen.forEach((id) => found.some((job) => job.id === id) || chosen.delete(id));
    update(list, found.length > 0 ? jobTable(found, checkbox) : hint("No such jobs."));
    update(
      footer,
      from !== null && html("a", { href: view.linkWith({ from: null }) }, "← Newest"),
      next !== null && html("a", { href: view.linkWith({ from: next }) }, "Older →"),
    );
  });
}
