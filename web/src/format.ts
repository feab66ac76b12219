export function now(): number {
  return Date.now() / 1000;
}

export function count(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 10 ? 1 : 0 });
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function compact(value: number): string {
  return value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
}

export function percent(part: number): string {
  return `${(100 * part).toFixed(part > 0 && part < 0.1 ? 1 : 0)}%`;
}

/** Formats a duration in its two largest units, as the commands do. */
export function duration(seconds: number): string {
  if (seconds < 10) {
    return `${Number(Math.max(seconds, 0).toFixed(2))}s`;
  }
  const whole = Math.round(seconds);
  const parts: [number, string][] = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  return parts
    .slice(first, first + 2)
    .map(([amount, unit]) => (amount > 0 ? amount + unit : ""))
    .join("");
}

export function size(bytes: number): string {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return Number((bytes / 1024 ** power).toFixed(1)) + ["", "K", "M", "G", "T", "P"][power];
}

const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** Formats a time, with its date unless that is today. */
export function moment(time: number, hasSeconds = true): string {
  const day = dayFormat.format(time * 1000);
  const clock = clockFormat.format(time * 1000).replace(hasSeconds ? /$/ : /\D\d\d$/, "");
  return day === dayFormat.format(Date.now()) ? clock : `${day} ${clock}`;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

const naturalOrder = new Intl.Collator(undefined, { numeric: true });

/** Puts n2 before n10. */
export function sortedByName<T extends { name: string }>(items: T[]): T[] {
  return [...items].sort((one, other) => naturalOrder.compare(one.name, other.name));
}
