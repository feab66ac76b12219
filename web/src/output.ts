import { queryText, ApiError, request } from "./api";
import { card, hint, html } from "./dom";
import { size } from "./format";
import { jobPath } from "./job_parts";
import { Job } from "./types";

const keptBytes = 200_000;

/** Shows the end of one of a job's output files, and adds to it as the file grows. */
export class Output {
  readonly element: HTMLElement;
  private readonly text = html("pre", { tabindex: 0 });
  private readonly remark = hint();
  private decoder = new TextDecoder();
  private attempts = 0;
  private offset = 0;

  constructor(title: string, private readonly isError: boolean) {
    this.text.setAttribute("aria-label", title);
    this.element = card(title, this.remark, this.text);
  }

  /** Fetches the next piece, and returns whether that reached the end of the file. */
  async catchUp(job: Job): Promise<boolean> {
    if (job.attempts !== this.attempts) {
      this.attempts = job.attempts;
      this.skipTo(0);
    }
    try {
      await this.read(job, true);
      return true;
    } catch (error) {
      if (!(error instanceof ApiError) || error.isAway || error.status === 401) {
        throw error;
      }
      this.remark.textContent = error.message;
      return false;
    }
  }

  private skipTo(offset: number): void {
    this.offset = offset;
    this.decoder = new TextDecoder();
    this.text.replaceChildren();
  }

  /** One piece is larger than what is shown, so two requests are enough. The first only finds the size. */
  private async read(job: Job, maySkip: boolean): Promise<void> {
    const response = await request("GET", `${jobPath(job.id)}/output${queryText({ offset: this.offset, error: this.isError })}`);
    const bytes = await response.arrayBuffer();
    const fileSize = Number(response.headers.get("Drover-Size"));
    const path = this.isError ? job.error : job.output;
    this.remark.textContent = `${fileSize > keptBytes ? "The end of " : ""}${path} (${size(fileSize)}${fileSize < 1024 ? " bytes" : ""})`;
    if (maySkip && (fileSize < this.offset || fileSize > this.offset + bytes.byteLength)) {
      this.skipTo(Math.max(fileSize - keptBytes, 0));
      return this.read(job, false);
    }
    if (bytes.byteLength > 0) {
      const wasAtEnd = this.text.scrollTop + this.text.clientHeight >= this.text.scrollHeight - 4;
      this.text.textContent = (this.text.textContent + this.decoder.decode(bytes, { stream: true })).slice(-keptBytes);
      this.text.scrollTop = wasAtEnd ? this.text.scrollHeight : this.text.scrollTop;
    }
    this.offset += bytes.byteLength;
  }
}
