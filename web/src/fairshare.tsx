import type { JSX } from "preact";
import { count, percent } from "./format";
import { Card, Hint, Loaded, Meter, Table } from "./parts";
import { useGet } from "./poll";
import { link } from "./route";
import type { Share } from "./types";

function due({ floor, ceiling }: Share): string {
  if (floor === ceiling) {
    return percent(floor);
  }
  if (floor === 0 && ceiling === 1) {
    return "";
  }
  if (floor === 0 || ceiling === 1) {
    return floor === 0 ? `at most ${percent(ceiling)}` : `at least ${percent(floor)}`;
  }
  return `${percent(floor)} to ${percent(ceiling)}`;
}

function Used({ share }: { share: Share }): JSX.Element {
  const marks = [...new Set([share.floor, share.ceiling])].filter((bound) => bound > 0 && bound < 1);
  return <Meter used={share.used} all={1} marks={marks}>{share.unused ? "unused" : percent(share.used)}</Meter>;
}

function Points({ share }: { share: Share }): JSX.Element {
  const points = Math.round(share.points);
  return <span class={points < 0 ? "failed" : "succeeded"}>{share.unused ? "" : `${points > 0 ? "+" : ""}${count(points)}`}</span>;
}

export function FairsharePage(): JSX.Element {
  const name = (share: Share): JSX.Element => (
    <>{"\u2003".repeat(share.under.length)}{share.kind === "user" ? <a href={link("jobs", { user: share.name })}>{share.name}</a> : share.name}</>
  );
  return (
    <Card title="Fairshare">
      <Hint>Each share is a part of the recent use by the branch above it, and a line across the bar marks what is due. Points add to the priority of queued jobs.</Hint>
      <Hint>Use counts the core-hours so far, and a charge in advance: ten minutes for each core that runs or is promised. So whoever runs now can outweigh someone who has used more.</Hint>
      <Loaded from={useGet<Share[]>(10, "/fairshare")}>
        {(shares) => (
          <Table
            name="The shares"
            rows={shares}
            keyOf={(share) => JSON.stringify([share.under, share.kind, share.name])}
            ifEmpty="Nobody has used the cluster yet."
            columns={[
              { title: "Name", kind: "name", cell: name },
              { title: "Kind", kind: "minor", cell: (share) => share.kind },
              { title: "Due", kind: "number wraps", cell: due },
              { title: "Used", cell: (share) => <Used share={share} /> },
              { title: "Core-hours", kind: "number minor", cell: (share) => count(share.core_seconds / 3600) },
              { title: "In advance", kind: "number minor", cell: (share) => count(share.advance_core_seconds / 3600) },
              { title: "Cores now", kind: "number minor", cell: (share) => count(share.running_cores) },
              { title: "Points", kind: "number", cell: (share) => <Points share={share} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
