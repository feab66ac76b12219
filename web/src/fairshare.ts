import { get } from "./api";
import { card, hint, html, meter, table, update } from "./dom";
import { count, percent } from "./format";
import { Share } from "./types";
import { link, View } from "./view";

function due({ floor, ceiling }: Share): string {
  if (floor === ceiling) {
    return percent(floor);
  }
  if (floor === 0 || ceiling === 1) {
    return floor === 0 ? `at most ${percent(ceiling)}` : `at least ${percent(floor)}`;
  }
  return `${percent(floor)} to ${percent(ceiling)}`;
}

export function fairshare(view: View): void {
  const list = html("div");
  view.root.append(card("Fairshare", hint("Each share is a part of the recent use by the branch above it. Points add to the priority of queued jobs."), list));
  view.every(10, async () => {
    const rows = (await get<Share[]>("/fairshare")).map((share) => {
      const points = Math.round(share.points);
      return [
        html("span", {}, "\u2003".repeat(2 * share.under.length), share.kind === "user" ? html("a", { href: link("jobs", { user: share.name }) }, share.name) : share.name),
        share.kind,
        due(share),
        html("span", { class: "part" }, meter(share.used, 1), percent(share.used)),
        count(share.core_seconds / 3600),
        count(share.running_cores),
        html("span", { class: points < 0 ? "failed" : "succeeded" }, `${points > 0 ? "+" : ""}${points}`),
      ];
    });
    update(list, rows.length > 0 ? table(["Name", "Kind", "Due#", "Used", "Core-hours#", "Cores now#", "Points#"], rows) : hint("Nobody has used the cluster yet."));
  });
}
