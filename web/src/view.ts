import { Query, queryText, ApiError } from "./api";
import { choice, field } from "./dom";
import { Caller } from "./types";

/** What a view tells the frame around it. */
export interface Frame {
  onAnswer(): void;
  onRefusal(refusal: ApiError): void;
  announce(text: string, isError?: boolean): void;
}

export type Page = (view: View) => void;

export function link(path: string, query: Query = {}): string {
  return `#/${path}${queryText(query)}`;
}

/** One visit to a page. All of its state is in its address, so that links to it can be shared. */
export class View {
  isOpen = true;
  private readonly wakers = new Set<() => void>();

  constructor(
    readonly root: HTMLElement,
    readonly path: string,
    readonly query: URLSearchParams,
    readonly caller: Caller,
    private readonly frame: Frame,
  ) {}

  get isOperator(): boolean {
    return !this.caller.read_only && this.caller.role !== "user";
  }

  mayChange(owner: string): boolean {
    return this.isOperator || (!this.caller.read_only && owner === this.caller.user);
  }

  /** This page's address, with some parameters changed. */
  linkWith(changes: Query): string {
    return link(this.path, { ...Object.fromEntries(this.query), ...changes });
  }

  /** A drop-down list that sets one parameter of the address. */
  selector(label: string, name: string, options: [string, string][], chosen: string): HTMLElement {
    const select = choice(name, options, chosen);
    select.addEventListener("change", () => location.assign(this.linkWith({ [name]: select.value })));
    return field(label, select);
  }

  /** Repeats `load` while the page is open and visible, until it returns false. A slow one runs less often. */
  async every(seconds: number, load: () => Promise<void | boolean>): Promise<void> {
    while (this.isOpen) {
      const began = performance.now();
      let pauseMs = 1000 * seconds;
      try {
        if (!document.hidden) {
          const goesOn = await load();
          this.frame.onAnswer();
          if (goesOn === false) {
            return;
          }
          pauseMs = Math.max(pauseMs, 4 * (performance.now() - began));
        }
      } catch (error) {
        pauseMs = Math.min(pauseMs, 2000);
        this.refused(error);
      }
      await this.pause(pauseMs);
    }
  }

  /** Carries out what the user asked for, and says how it went. */
  async act(action: () => Promise<string>): Promise<void> {
    try {
      this.frame.announce(await action());
    } catch (error) {
      this.frame.announce((error as Error).message, true);
    }
    this.refresh();
  }

  refresh(): void {
    this.wakers.forEach((wake) => wake());
  }

  private refused(error: unknown): void {
    if (!(error instanceof ApiError)) {
      throw error;
    }
    if (this.isOpen) {
      this.frame.onRefusal(error);
    }
  }

  private pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.wakers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      this.wakers.add(wake);
    });
  }
}
