import type { JSX } from "preact";
import { count, duration, moment, now, percent } from "./format";
import { Card, type Column, Hint, Loaded, Meter, Selector, Table } from "./parts";
import { useGet } from "./poll";
import type { Route } from "./route";
import type { Budget, Usage } from "./types";

const credentials = ["user", "group", "account", "queue", "qos"] as const;
const spans: [string, string][] = [["1d", "Day"], ["7d", "Week"], ["30d", "30 days"], ["365d", "Year"]];
const periods: [string, string][] = [["", "In all"], ["day", "For each day"], ["week", "For each week"], ["month", "For each month"]];
const mostRows = 500;

function Budgets({ budgets }: { budgets: Budget[] }): JSX.Element {
  const inForce = (budget: Budget): Budget["deposits"] => budget.deposits.filter(({ from, until }) => from <= now() && now() < (until ?? Infinity));
  const left = (budget: Budget): JSX.Element => {
    const given = inForce(budget).reduce((sum, deposit) => sum + deposit.core_hours, 0);
    return <Meter used={Math.max(budget.available, 0)} all={given}>{count(budget.available)} of {count(given)}</Meter>;
  };
  const expiry = (budget: Budget): string => {
    const next = inForce(budget).find((deposit) => deposit.spent < deposit.core_hours);
    return next?.until ? `${count(next.core_hours - next.spent)} on ${moment(next.until, false)}` : "";
  };
  return (
    <Table
      name="The budgets"
      rows={budgets}
      keyOf={(budget) => budget.account}
      columns={[
        { title: "Account", kind: "name", cell: (budget) => budget.account },
        { title: "Available", cell: left },
        { title: "Set aside", kind: "number", cell: (budget) => count(budget.set_aside) },
        { title: "Next to expire", kind: "minor", cell: expiry },
      ]}
    />
  );
}

function Report({ rows, by, hasPeriods }: { rows: Usage[]; by: (typeof credentials)[number]; hasPeriods: boolean }): JSX.Element {
  const figure = (title: string, kind: string, value: (row: Usage) => number | null, text: (value: number) => string): Column<Usage> => ({
    title,
    kind: `number ${kind}`,
    cell: (row) => {
      const known = value(row);
      return known !== null && text(known);
    },
  });
  const sorted = [...rows].sort((one, other) => (other.period ?? "").localeCompare(one.period ?? "") || other.core_hours - one.core_hours);
  return (
    <>
      <Table
        name="The report"
        rows={sorted.slice(0, mostRows)}
        keyOf={(row) => `${row.period} ${row[by]}`}
        ifEmpty="No job ran in that time."
        columns={[
          hasPeriods && { title: "Period", cell: (row) => row.period },
          { title: "Name", kind: "name", cell: (row) => row[by] ?? "(none)" },
          figure("Jobs", "", (row) => row.jobs, count),
          figure("Failed", "minor", (row) => row.failed, count),
          figure("Core-hours", "", (row) => row.core_hours, count),
          figure("GPU-hours", "minor", (row) => row.gpu_hours, count),
          figure("Mean wait", "minor", (row) => row.mean_wait, duration),
          figure("CPU used", "minor", (row) => row.cpu_efficiency, percent),
          figure("Memory used", "minor", (row) => row.memory_efficiency, percent),
        ]}
      />
      {rows.length > mostRows && <Hint>These are {mostRows} of {count(rows.length)} rows. <code>drover report</code> has them all.</Hint>}
    </>
  );
}

export function UsagePage({ query }: Route): JSX.Element {
  const by = credentials.find((one) => one === query.get("by")) ?? "user";
  const since = query.get("since") ?? "30d";
  const period = query.get("period") ?? "";
  const budgets = useGet<Budget[]>(10, "/budgets").value ?? [];
  const report = useGet<Usage[]>(30, "/report", { by, since, period });
  return (
    <>
      {budgets.length > 0 && <Card title="Budgets, in core-hours"><Budgets budgets={budgets} /></Card>}
      <div class="toolbar">
        <Selector label="By" name="by" options={credentials.map((one) => [one, one])} chosen={by} />
        <Selector label="Last" name="since" options={spans} chosen={since} />
        <Selector label="Sums" name="period" options={periods} chosen={period} />
      </div>
      <Card title="Usage"><Loaded from={report}>{(rows) => <Report rows={rows} by={by} hasPeriods={period !== ""} />}</Loaded></Card>
    </>
  );
}
