import type { JSX } from "preact";
import { post } from "./api";
import { count, counted, moment, size, sortedByName } from "./format";
import { JobLink } from "./job_parts";
import { ActionButton, Badge, Card, Facts, Hint, Loaded, Meter, SearchBox, SearchForm } from "./parts";
import { useGet } from "./poll";
import { link, linkWith, type Route } from "./route";
import { isOperator, useSession } from "./session";
import type { ClusterNode, NodeInFull } from "./types";

const shownJobs = 64;

/** The map of nodes is one stop for the Tab key, and the arrow keys move within it. */
function moveFocus(event: KeyboardEvent): void {
  const here = event.target as HTMLElement;
  const tiles = [...(here.parentElement?.children ?? [])] as HTMLElement[];
  const perRow = tiles.filter((one) => one.offsetTop === tiles[0].offsetTop).length;
  const steps: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow };
  const step = steps[event.key];
  if (step) {
    event.preventDefault();
    tiles[tiles.indexOf(here) + step]?.focus();
  }
}

function NodeMap({ nodes, chosen }: { nodes: ClusterNode[]; chosen: string | null }): JSX.Element {
  const tabStop = nodes.find((node) => node.name === chosen) ?? nodes[0];
  const tile = (node: ClusterNode): JSX.Element => {
    const label = `${node.name}: ${node.condition}, ${node.cores_used} of ${node.cores} cores in use`;
    const fill = Math.ceil((4 * Math.min(node.cores_used, node.cores)) / Math.max(node.cores, 1));
    return (
      <a key={node.name} href={linkWith({ node: node.name })} class={`node ${node.condition} fill${fill}`} title={label} aria-label={label} aria-current={node.name === chosen} tabIndex={node === tabStop ? 0 : -1}>
        {node.name}
      </a>
    );
  };
  return (
    <>
      <div class="map" role="group" aria-label="Nodes" onKeyDown={moveFocus}>{nodes.map(tile)}</div>
      <Hint>{counted(nodes.length, "node")}, with {count(nodes.reduce((sum, node) => sum + node.cores, 0))} cores.</Hint>
    </>
  );
}

function Legend({ nodes }: { nodes: ClusterNode[] }): JSX.Element {
  const key = (kind: string, text: string): JSX.Element => <span key={kind}><i class={`node ${kind}`} />{text}</span>;
  const others = [...new Set(nodes.map((node) => node.condition))].filter((condition) => condition !== "up").sort();
  return (
    <div class="legend">
      {[key("up fill0", "idle"), key("up fill2", "half"), key("up fill4", "full")]}
      {others.map((condition) => key(condition, `${count(nodes.filter((node) => node.condition === condition).length)} ${condition}`))}
    </div>
  );
}

function Details({ node }: { node: NodeInFull }): JSX.Element {
  const { caller } = useSession();
  const part = (used: number, all: number, text: (value: number) => string): JSX.Element => <Meter used={used} all={all}>{text(used)} of {text(all)}</Meter>;
  const path = `/nodes/${encodeURIComponent(node.name)}`;
  const drain = async (): Promise<string> => {
    const note = prompt(`Why is ${node.name} to be drained?`);
    return note === null ? "nothing was drained" : post(`${path}/drain`, {}, { note }).then(() => `node ${node.name} takes no new jobs`);
  };
  const resume = (): Promise<string> => post(`${path}/resume`).then(() => `node ${node.name} may take jobs again`);
  const jobs = node.job_ids.slice(0, shownJobs).map((id) => <JobLink key={id} id={id} />);
  const isDrained = node.state === "drained" || (node.note ?? "").startsWith("drained");
  return (
    <>
      <Facts
        of={{
          State: <Badge state={node.condition} />,
          Since: node.since !== null && node.condition !== "up" && moment(node.since),
          Note: node.note,
          Pool: node.pool,
          Cores: part(node.cores_used, node.cores, count),
          Memory: part(node.memory_used, node.memory, size),
          GPUs: node.gpus > 0 && part(node.gpus_used, node.gpus, count),
          Properties: node.properties.join(", "),
          Jobs: jobs.length > 0 && <span class="words">{jobs}{node.job_ids.length > shownJobs && "…"}</span>,
        }}
      />
      {isOperator(caller) && (
        <div class="toolbar">
          <ActionButton isOff={isDrained} action={drain}>Drain</ActionButton>
          <ActionButton isOff={!isDrained} action={resume}>Resume</ActionButton>
        </div>
      )}
    </>
  );
}

function ChosenNode({ name }: { name: string }): JSX.Element {
  const node = useGet<NodeInFull>(3, `/nodes/${encodeURIComponent(name)}`);
  return <Card title={name}><Loaded from={node}>{(value) => <Details node={value} />}</Loaded></Card>;
}

export function NodesPage({ query }: Route): JSX.Element {
  const wanted = query.get("match") ?? "";
  const chosen = query.get("node");
  const all = useGet<ClusterNode[]>(3, "/nodes");
  const matches = (node: ClusterNode): boolean => [node.name, node.condition, ...node.properties].some((word) => word.toLowerCase().includes(wanted.toLowerCase()));
  return (
    <>
      <div class="toolbar apart">
        <SearchForm onSearch={(given) => location.assign(link("nodes", given))}>
          <SearchBox label="Name, property or state" name="match" size={20} given={wanted} />
          <button>Search</button>
        </SearchForm>
        <Legend nodes={all.value ?? []} />
      </div>
      {chosen !== null && <ChosenNode name={chosen} />}
      <Card><Loaded from={all}>{(nodes) => <NodeMap nodes={sortedByName(nodes.filter(matches))} chosen={chosen} />}</Loaded></Card>
    </>
  );
}
