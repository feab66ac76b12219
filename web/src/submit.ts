import { get, poster } from "./api";
import { card, choice, field, hint, html } from "./dom";
import { Queue } from "./types";
import { link, View } from "./view";

const fields: [key: string, label: string, example: string][] = [
  ["name", "Name", ""],
  ["cores", "Cores", "1"],
  ["mem", "Memory", "2G"],
  ["time", "Time limit", "90m"],
  ["array", "Array", "1-100"],
];

export function submit(view: View): void {
  const send = poster<{ ids: string[]; warnings: string[] }>("/jobs");
  const queue = choice("queue", [["", "The default"]], "");
  const button = html("button", { class: "primary" }, "Submit");
  const queueJob = async (): Promise<string> => {
    const given = [...new FormData(form)].filter(([, value]) => String(value).trim() !== "");
    button.disabled = true;
    const { ids, warnings } = await send(Object.fromEntries(given)).finally(() => (button.disabled = false));
    location.assign(link(`jobs/${ids[0]}`));
    return [`submitted job ${ids[0]}`, ...warnings].join("; ");
  };
  const form = html(
    "form",
    {
      class: "stack",
      submit: (event) => {
        event.preventDefault();
        view.act(queueJob);
      },
    },
    field("Script", html("textarea", { name: "script", rows: 14, required: true, spellcheck: "false" }, "#!/bin/sh\n")),
    html(
      "div",
      { class: "toolbar" },
      ...fields.map(([name, label, example]) => field(label, html("input", { name, size: 10, placeholder: example && `such as ${example}` }))),
      field("Queue", queue),
      field("Directory", html("input", { name: "dir", size: 28, placeholder: view.caller.home })),
    ),
    hint("#DROVER, #PBS, #SBATCH, #BSUB and #$ lines count, unless a field says otherwise."),
    html("div", {}, button),
  );
  view.root.append(card("Submit a job", form));
  view.every(60, async () => {
    queue.append(...(await get<Queue[]>("/queues")).map(({ name }) => html("option", {}, name)));
    return false;
  });
}
