// The token is kept in localStorage. A cookie would also be sent to every other port of this host.
const tokenKey = "drover.token";

export class ApiError extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }

  get isAway(): boolean {
    return this.status === 0 || this.status === 502 || this.status === 503;
  }
}

export type Query = Record<string, string | number | boolean | null | undefined>;

export function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return given.length === 0 ? "" : "?" + new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
}

function freshKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export async function request(
  method: string,
  path: string,
  body?: unknown,
  token = localStorage.getItem(tokenKey),
  key = freshKey(),
): Promise<Response> {
  let response: Response;
  try {
    response = await fetch("api/v1" + path, {
      method,
      headers: { Authorization: `Bearer ${token ?? "none"}`, "Idempotency-Key": key },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
  } catch {
    throw new ApiError(0, "the server is away");
  }
  if (!response.ok) {
    const answer = await response.json().catch(() => ({ error: response.statusText }));
    throw new ApiError(response.status, answer.error);
  }
  return response;
}

export async function get<T>(path: string, query: Query = {}): Promise<T> {
  return (await request("GET", path + queryText(query))).json();
}

export async function post<T>(path: string, query: Query = {}, body?: unknown): Promise<T> {
  return (await request("POST", path + queryText(query), body)).json();
}

/** Keeps one Idempotency-Key until a request is answered, so that a retry does nothing twice. */
export function poster<T>(path: string): (body: unknown) => Promise<T> {
  let key = freshKey();
  return async (body) => {
    const response = await request("POST", path, body, undefined, key);
    key = freshKey();
    return response.json();
  };
}

export function hasToken(): boolean {
  return localStorage.getItem(tokenKey) !== null;
}

export async function logIn(linkToken: string): Promise<void> {
  const session = await (await request("POST", "/session", undefined, linkToken)).json();
  localStorage.setItem(tokenKey, session.token);
}

export async function logOut(): Promise<void> {
  await request("DELETE", "/session");
  localStorage.removeItem(tokenKey);
}
