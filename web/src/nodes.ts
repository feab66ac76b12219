import { get, post } from "./api";
import { badge, card, Child, facts, field, hint, html, meter, update } from "./dom";
import { count, counted, size } from "./format";
import { jobLink } from "./job_parts";
import { ClusterNode } from "./types";
import { link, View } from "./view";

const shownJobs = 64;

function tile(view: View, node: ClusterNode, isTabStop: boolean): HTMLElement {
  const label = `${node.name}: ${node.state}, ${node.cores_used} of ${node.cores} cores in use`;
  const fill = Math.ceil((4 * Math.min(node.cores_used, node.cores)) / Math.max(node.cores, 1));
  return html(
    "a",
    {
      href: view.linkWith({ node: node.name }),
      class: `node ${node.state} fill${fill}`,
      title: label,
      "aria-label": label,
      "aria-current": String(node.name === view.query.get("node")),
      tabindex: isTabStop ? 0 : -1,
    },
    node.name,
  );
}

/** The map of nodes is one stop for the Tab key, and the arrow keys move within it. */
function moveFocus(event: Event): void {
  const here = event.target as HTMLElement;
  const tiles = [...(here.parentElement?.children ?? [])] as HTMLElement[];
  const perRow = tiles.filter((one) => one.offsetTop === tiles[0].offsetTop).length;
  const steps: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow };
  const step = steps[(event as KeyboardEvent).key];
  if (step) {
    event.preventDefault();
    tiles[tiles.indexOf(here) + step]?.focus();
  }
}

function legend(nodes: ClusterNode[]): Child[] {
  const key = (kind: string, text: string) => html("span", {}, html("i", { class: `node ${kind}` }), text);
  const inState = (state: string) => key(state, `${count(nodes.filter((node) => node.state === state).length)} ${state}`);
  return [key("up fill0", "idle"), key("up fill2", "half"), key("up fill4", "full"), ...["suspect", "drained", "occupied", "down"].map(inState)];
}

function details(view: View, node: ClusterNode & { job_ids: string[] }): HTMLElement {
  const part = (used: number, all: number, text: (value: number) => string) => html("span", { class: "part" }, meter(used, all), `${text(used)} of ${text(all)}`);
  const path = `/nodes/${encodeURIComponent(node.name)}`;
  const drain = async () => {
    const note = prompt(`Why is ${node.name} to be drained?`);
    return note === null ? "nothing was drained" : post(`${path}/drain`, { note }).then(() => `${node.name} takes no new jobs`);
  };
  const resume = () => post(`${path}/resume`).then(() => `${node.name} may take jobs again`);
  const jobs = node.job_ids.slice(0, shownJobs).flatMap((id) => [jobLink(id), " "]);
  const isDrained = node.state === "drained" || (node.note ?? "").startsWith("drained");
  return card(
    node.name,
    facts([
      ["State", badge(node.state)],
      ["Note", node.note],
      ["Cores", part(node.cores_used, node.cores, count)],
      ["Memory", part(node.memory_used, node.memory, size)],
      ["GPUs", node.gpus > 0 && part(node.gpus_used, node.gpus, count)],
      ["Properties", node.properties.join(", ")],
      ["Jobs", jobs.length > 0 && html("span", {}, ...jobs, node.job_ids.length > shownJobs && "…")],
    ]),
    view.isOperator && html("button", { click: () => view.act(isDrained ? resume : drain) }, isDrained ? "Resume" : "Drain"),
  );
}

export function nodes(view: View): void {
  const wanted = view.query.get("match") ?? "";
  const name = view.query.get("node");
  const input = html("input", { name: "match", type: "search", value: wanted });
  const search = (event: Event) => {
    event.preventDefault();
    location.assign(link("nodes", { match: input.value.trim() }));
  };
  const key = html("div", { class: "legend" });
  const detail = html("div", { class: "stack" });
  const map = html("div", { class: "map", role: "group", "aria-label": "Nodes", keydown: moveFocus });
  const total = hint();
  view.root.append(
    html("div", { class: "toolbar apart" }, html("form", { class: "toolbar", submit: search }, field("Name, property or state", input), html("button", {}, "Search")), key),
    detail,
    html("section", { class: "card" }, map, total),
  );

  const order = new Intl.Collator(undefined, { numeric: true });
  view.every(3, async () => {
    const all = await get<ClusterNode[]>("/nodes");
    const shown = all.filter((node) => [node.name, node.state, ...node.properties].some((word) => word.toLowerCase().includes(wanted.toLowerCase())));
    shown.sort((one, other) => order.compare(one.name, other.name));
    const tabStop = shown.find((node) => node.name === name) ?? shown[0];
    update(key, ...legend(all));
    update(map, ...shown.map((node) => tile(view, node, node === tabStop)));
    total.textContent = `${counted(shown.length, "node")}, with ${count(shown.reduce((sum, node) => sum + node.cores, 0))} cores.`;
    update(detail, name !== null && details(view, await get(`/nodes/${encodeURIComponent(name)}`)));
  });
}
