import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { sentence, size } from "./format";
import { OutputFile } from "./output_file";
import { ActionButton, Card, Hint } from "./parts";
import { usePoll } from "./poll";
import { hasEnded } from "./states";
import type { Job } from "./types";

function save(content: Blob, name: string): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Shows the end of one of a job's output files, and adds to it as the file grows. */
export function Output({ job, isError }: { job: Job; isError: boolean }): JSX.Element {
  const title = isError ? "Errors" : "Output";
  const path = (isError ? job.error : job.output) ?? "";
  const file = useMemo(() => new OutputFile(job.id, isError), []);
  const isComplete = useRef(false);
  const { refusal } = usePoll("", 1.5, async () => {
    if (!isComplete.current || !hasEnded(job.state)) {
      await file.catchUp();
      isComplete.current = hasEnded(job.state) && job.undelivered === null;
    }
    return file.segments;
  });

  const box = useRef<HTMLPreElement>(null);
  const wasAtEnd = !box.current || box.current.scrollTop + box.current.clientHeight >= box.current.scrollHeight - 4;
  useLayoutEffect(() => void (wasAtEnd && box.current?.scrollTo({ top: box.current.scrollHeight })), [file.segments]);

  const showEarlier = (): Promise<string> => file.addEarlier().then(() => (file.start === 0 ? "all of it is shown" : `${size(file.start)} come before this`));
  const download = async (): Promise<string> => {
    save(await file.readAll(), path.split(/[/\\]/).at(-1) ?? "output");
    return `fetched ${path}`;
  };
  return (
    <Card title={title}>
      <div class="toolbar apart">
        <Hint>{refusal ? sentence(refusal) : `${file.start > 0 ? "The end of " : ""}${path} (${size(file.size)}${file.size < 1024 ? " bytes" : ""})`}</Hint>
        <div class="toolbar">
          <ActionButton isOff={file.start === 0} action={showEarlier}>Show earlier</ActionButton>
          <ActionButton isOff={file.size === 0} action={download}>Download</ActionButton>
        </div>
      </div>
      <pre ref={box} role="region" aria-label={title} tabIndex={0}>{file.segments.map(({ offset, text }) => <span key={offset}>{text}</span>)}</pre>
    </Card>
  );
}
