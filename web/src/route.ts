// All of a page's choices are in its address, so that links to it can be shared.

import { type Query, queryText } from "./api";

export interface Route {
  section: string;
  /** What follows the section, such as a job's id. */
  subject: string;
  query: URLSearchParams;
}

export function link(section: string, query: Query = {}, subject = ""): string {
  return `#/${section}${subject && "/" + encodeURIComponent(subject).replace("%5B", "[").replace("%5D", "]")}${queryText(query)}`;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentRoute(): Route {
  const [, section, subject, query] = /^#?\/*([^/?]*)\/?([^?]*)(.*)$/s.exec(location.hash) ?? ["", "", "", ""];
  return { section, subject: decoded(subject), query: new URLSearchParams(query) };
}

/** The present address, with some parameters changed. */
export function linkWith(changes: Query): string {
  const { section, subject, query } = currentRoute();
  return link(section, { ...Object.fromEntries(query), ...changes }, subject);
}
