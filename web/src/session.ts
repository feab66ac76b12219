import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ApiError } from "./api";
import type { Caller } from "./types";

/** Who is logged in, and how a page reaches the frame around it. */
export interface Session {
  caller: Caller;
  /** Reports each answer of the server, or the lack of one. */
  onAnswer(refusal?: ApiError): void;
  announce(text: string, isError?: boolean): void;
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) {
    throw new Error("a page is shown without a session");
  }
  return session;
}

export function isOperator(caller: Caller): boolean {
  return !caller.read_only && caller.role !== "user";
}

export function mayChange(caller: Caller, owner: string): boolean {
  return isOperator(caller) || (!caller.read_only && owner === caller.user);
}
