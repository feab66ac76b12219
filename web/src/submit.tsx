import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { poster } from "./api";
import { sentence } from "./format";
import { Card, Hint } from "./parts";
import { useGet } from "./poll";
import { link } from "./route";
import { useSession } from "./session";
import type { Queue, Submitted } from "./types";

type Draft = Record<string, string>;

const options: [key: string, label: string, example: string][] = [
  ["name", "Name", ""],
  ["cores", "Cores", "1"],
  ["mem", "Memory", "2G"],
  ["time", "Time limit", "90m"],
  ["gpus", "GPUs", "1"],
  ["array", "Array", "1-100"],
  ["account", "Account", ""],
];

/** An error about one key starts with that key. Any other goes beside the button. */
function keyAtFault(message: string): string {
  const key = /^(?:the |there is no )?(\w+)[: ]/.exec(message)?.[1] ?? "";
  return ["script", "queue", "dir", ...options.map(([name]) => name)].includes(key) ? key : "";
}

function jobOf(draft: Draft, home: string): Draft {
  const given = Object.entries(draft).filter(([, value]) => value.trim() !== "");
  // A "#!" line counts only at the very start.
  const tidy = (key: string, value: string): string => (key === "script" ? value.trimStart() : key === "dir" ? value.trim().replace(/^~(?=\/|$)/, () => home) : value.trim());
  return Object.fromEntries(given.map(([key, value]) => [key, tidy(key, value)]));
}

export function SubmitPage(): JSX.Element {
  const { caller, announce } = useSession();
  // A script can hold secrets, so the draft ends with the browser's tab.
  const draftKey = `drover.draft.${caller.user}`;
  const [draft, setDraft] = useState<Draft>(() => JSON.parse(sessionStorage.getItem(draftKey) ?? "{}"));
  const [error, setError] = useState<{ key: string; text: string }>();
  const [isSending, setSending] = useState(false);
  const send = useMemo(() => poster<Submitted>("/jobs"), []);
  const queues = useGet<Queue[]>(60, "/queues").value ?? [];

  const onSubmit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setSending(true);
    try {
      const { ids, warnings } = await send(jobOf(draft, caller.home));
      sessionStorage.removeItem(draftKey);
      location.assign(link("jobs", {}, ids[0]));
      announce([`submitted job ${ids[0]}`, ...warnings].join("; "));
    } catch (refusal) {
      const { message } = refusal as Error;
      setError({ key: keyAtFault(message), text: sentence(message.replace(/^\w+: /, "").replace(/^script:(\d+)/, "line $1")) });
      setSending(false);
    }
  };
  const bound = (key: string) => ({
    id: key,
    value: draft[key] ?? "",
    "aria-invalid": error?.key === key,
    "aria-describedby": error?.key === key ? "error" : undefined,
    onInput: (event: Event): void => {
      const value = (event.currentTarget as HTMLInputElement).value;
      setDraft((before) => {
        const after = { ...before, [key]: value };
        sessionStorage.setItem(draftKey, JSON.stringify(after));
        return after;
      });
    },
  });
  const errorAt = (key: string): JSX.Element | false => error?.key === key && <p id="error" class="failed" role="alert">{error.text}</p>;
  const field = (key: string, label: string, control: JSX.Element): JSX.Element => (
    <div key={key} class="field"><label for={key}><span>{label}</span></label>{control}{errorAt(key)}</div>
  );
  return (
    <Card title="Submit a job">
      <form class="stack" onSubmit={onSubmit}>
        {field("script", "Script", <textarea rows={14} required spellcheck={false} placeholder="Without a #! line, /bin/sh runs it." {...bound("script")} />)}
        <div class="toolbar fields">
          {options.map(([key, label, example]) => field(key, label, <input size={10} placeholder={example && `such as ${example}`} {...bound(key)} />))}
          {field("queue", "Queue", <select {...bound("queue")}><option value="">The default</option>{queues.map(({ name }) => <option key={name}>{name}</option>)}</select>)}
          {field("dir", "Directory", <input size={28} placeholder={caller.home} {...bound("dir")} />)}
        </div>
        <Hint>#DROVER, #PBS, #SBATCH, #BSUB and #$ lines count, unless a field says otherwise.</Hint>
        <div><button class="primary" disabled={isSending}>Submit</button>{errorAt("")}</div>
      </form>
    </Card>
  );
}
