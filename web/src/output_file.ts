import stripAnsi from "strip-ansi";
import { queryText, request } from "./api";
import { jobPath } from "./job_parts";

const firstShown = 200_000;
const earlierAtOnce = 1_000_000;
/** A job that keeps writing must not fill the browser's memory. */
const mostFollowed = 8_000_000;

interface Segment {
  offset: number;
  text: string;
}

/** The part of one of a job's output files that is shown. It grows by whole segments, so that the
 * text which is there already, and a selection in it, stay as they are. */
export class OutputFile {
  segments: Segment[] = [];
  size = 0;
  private end = 0;
  private limit = mostFollowed;
  private decoder = new TextDecoder();
  private unfinishedEscape = "";

  constructor(private readonly id: string, private readonly isError: boolean) {}

  get start(): number {
    return this.segments[0]?.offset ?? this.end;
  }

  /** Fetches what the job has added. If that is a great deal, it goes to the end of the file. */
  async catchUp(): Promise<void> {
    let bytes = await this.read(this.end);
    if (this.size < this.end || this.size - this.end > (this.segments.length > 0 ? mostFollowed : firstShown)) {
      const from = Math.max(this.size - firstShown, 0);
      bytes = await this.read(from);
      const skipped = from > 0 ? bytes.indexOf(10) + 1 : 0;
      bytes = bytes.subarray(skipped);
      this.segments = [];
      this.end = from + skipped;
      this.decoder = new TextDecoder();
      this.unfinishedEscape = "";
    }
    for (const goal = this.size; bytes.length > 0; bytes = this.end < goal ? await this.read(this.end) : new Uint8Array()) {
      this.append(bytes);
    }
  }

  async addEarlier(): Promise<void> {
    const until = this.start;
    const from = Math.max(until - earlierAtOnce, 0);
    const bytes = new Uint8Array(await (await this.readAll(from, until)).arrayBuffer());
    const skipped = from > 0 ? bytes.subarray(0, -1).indexOf(10) + 1 : 0;
    if (this.start === until) {
      this.limit += earlierAtOnce;
      this.segments = [{ offset: from + skipped, text: stripAnsi(new TextDecoder().decode(bytes.subarray(skipped))) }, ...this.segments];
    }
  }

  /** Returns the bytes as the job wrote them. */
  async readAll(from = 0, until = this.size): Promise<Blob> {
    const pieces: Blob[] = [];
    for (let offset = from; offset < until; ) {
      const bytes = (await this.read(offset)).subarray(0, until - offset);
      if (bytes.length === 0) {
        throw new Error("the file has become shorter; try again");
      }
      pieces.push(new Blob([bytes]));
      offset += bytes.length;
    }
    return new Blob(pieces, { type: "application/octet-stream" });
  }

  private append(bytes: Uint8Array): void {
    const text = this.unfinishedEscape + this.decoder.decode(bytes, { stream: true });
    this.unfinishedEscape = /\x1b(\[[\d;]{0,32})?$/.exec(text.slice(-40))?.[0] ?? "";
    const segment = { offset: this.end, text: stripAnsi(text.slice(0, text.length - this.unfinishedEscape.length)) };
    this.end += bytes.length;
    this.segments = [...this.segments.filter(({ offset }) => this.end - offset <= this.limit), segment];
  }

  private async read(offset: number): Promise<Uint8Array<ArrayBuffer>> {
    const response = await request("GET", `${jobPath(this.id)}/output${queryText({ offset, error: this.isError })}`);
    this.size = Number(response.headers.get("Drover-Size"));
    return new Uint8Array(await response.arrayBuffer());
  }
}
