import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, get, type Query, queryText } from "./api";
import { useSession } from "./session";

const wakers = new Set<() => void>();

/** Has everything on the page fetched again at once. */
export function refresh(): void {
  [...wakers].forEach((wake) => wake());
}

export interface Polled<T> {
  value?: T;
  /** Why the server refuses to show it. */
  refusal?: string;
}

/** Repeats `load` while the page is visible, and starts afresh when `key` changes. A slow one runs less often. */
export function usePoll<T>(key: string, seconds: number, load: (isWanted: () => boolean) => Promise<T>): Polled<T> {
  const { onAnswer } = useSession();
  const [latest, setLatest] = useState<Polled<T> & { key: string }>();
  const loader = useRef(load);
  loader.current = load;

  useEffect(() => {
    let isWanted = true;
    let isStale = false;
    let endPause = (): void => {};
    const wake = (): void => {
      isStale = true;
      endPause();
    };
    const loadOnce = async (): Promise<number> => {
      const began = performance.now();
      try {
        const value = await loader.current(() => isWanted);
        if (isWanted) {
          setLatest({ key, value });
          onAnswer();
        }
        return Math.max(1000 * seconds, 4 * (performance.now() - began));
      } catch (error) {
        if (!(error instanceof ApiError)) {
          throw error;
        }
        onAnswer(error);
        if (isWanted && !error.isAway) {
          setLatest({ key, refusal: error.message });
        }
        return error.isAway ? 2000 : 1000 * seconds;
      }
    };
    const repeat = async (): Promise<void> => {
      while (isWanted) {
        isStale = false;
        const pauseMs = document.hidden ? 1000 * seconds : await loadOnce();
        await new Promise<void>((resolve) => {
          endPause = resolve;
          setTimeout(resolve, isStale ? 0 : pauseMs);
        });
      }
    };
    wakers.add(wake);
    void repeat();
    return () => {
      isWanted = false;
      wakers.delete(wake);
    };
  }, [key, seconds]);

  return latest?.key === key ? latest : {};
}

export function useGet<T>(seconds: number, path: string, query: Query = {}): Polled<T> {
  return usePoll(path + queryText(query), seconds, () => get<T>(path, query));
}
