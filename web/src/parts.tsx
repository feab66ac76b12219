// The pieces that the pages are made of.

import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { sentence } from "./format";
import { type Polled, refresh } from "./poll";
import { linkWith } from "./route";
import { useSession } from "./session";

export interface Children {
  children?: ComponentChildren;
}

export function Card({ title, children }: { title?: string } & Children): JSX.Element {
  return (
    <section class="card">
      {title && <h2>{title}</h2>}
      {children}
    </section>
  );
}

export function Hint({ children }: Children): JSX.Element {
  return <p class="hint">{children}</p>;
}

/** Shows an answer once it has come, or else why it has not. */
export function Loaded<T>({ from, children }: { from: Polled<T>; children: (value: T) => ComponentChildren }): JSX.Element {
  if (from.value !== undefined) {
    return <>{children(from.value)}</>;
  }
  return from.refusal ? <p class="failed">{sentence(from.refusal.replace(/; GET .*/, ""))}</p> : <Hint>Loading…</Hint>;
}

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** "number" aligns it right, "minor" leaves it out on a narrow screen, "wraps" lets it take
   * several lines, and "untitled" hides its title. */
  kind?: string;
}

export function Table<Row>(props: {
  name: string;
  rows: Row[];
  columns: (Column<Row> | false)[];
  keyOf: (row: Row, index: number) => string | number;
  ifEmpty?: string;
}): JSX.Element {
  const columns = props.columns.filter((column) => column !== false);
  if (props.rows.length === 0 && props.ifEmpty) {
    return <Hint>{props.ifEmpty}</Hint>;
  }
  return (
    <div class="scrolls" role="region" aria-label={props.name} tabIndex={0}>
      <table>
        <thead>
          <tr>{columns.map(({ title, kind }) => <th key={title} class={kind}><span>{title}</span></th>)}</tr>
        </thead>
        <tbody>
          {props.rows.map((row, index) => (
            <tr key={props.keyOf(row, index)}>{columns.map(({ title, cell, kind }) => <td key={title} class={kind}>{cell(row)}</td>)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  const known = Object.entries(of).filter(([, value]) => value !== null && value !== undefined && value !== false && value !== "");
  return <dl>{known.map(([name, value]) => <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}</dl>;
}

/** `marks` are further amounts, each of which is drawn as a line across the bar. */
export function Meter({ used, all, marks = [], children }: { used: number; all: number; marks?: number[] } & Children): JSX.Element {
  const place = (amount: number): string => `${all > 0 ? Math.min(100, (100 * amount) / all).toFixed(1) : 0}%`;
  return (
    <span class="part">
      <svg class="meter" aria-hidden="true">
        <rect width={place(used)} height="100%" />
        {marks.map((mark) => <rect key={mark} class="mark" x={place(mark)} y="-3" width="2" height="12" />)}
      </svg>
      {children}
    </span>
  );
}

export function Badge({ state }: { state: string }): JSX.Element {
  return <span class={`badge ${state}`}>{state.replace("_", " ")}</span>;
}

export function Field({ label, children }: { label: string } & Children): JSX.Element {
  return <label><span>{label}</span>{children}</label>;
}

/** A drop-down list that sets one parameter of the address. */
export function Selector(props: { label: string; name: string; options: [value: string, text: string][]; chosen: string }): JSX.Element {
  return (
    <Field label={props.label}>
      <select value={props.chosen} onChange={(event) => location.assign(linkWith({ [props.name]: event.currentTarget.value, from: null }))}>
        {props.options.map(([value, text]) => <option key={value} value={value}>{text}</option>)}
      </select>
    </Field>
  );
}

/** A box that starts with a parameter of the address. An update of the page leaves what is typed alone. */
export function SearchBox({ label, name, given, size }: { label: string; name: string; given: string; size: number }): JSX.Element {
  const [typed, setTyped] = useState({ over: given, text: given });
  const onInput = (event: JSX.TargetedEvent<HTMLInputElement>): void => setTyped({ over: given, text: event.currentTarget.value });
  if (typed.over !== given) {
    setTyped({ over: given, text: given });
  }
  return <Field label={label}><input type="search" name={name} size={size} value={typed.text} onInput={onInput} /></Field>;
}

export function SearchForm({ onSearch, children }: { onSearch: (wanted: Record<string, string>) => void } & Children): JSX.Element {
  const onSubmit = (event: JSX.TargetedEvent<HTMLFormElement>): void => {
    event.preventDefault();
    onSearch(Object.fromEntries([...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()])));
  };
  return <form class="toolbar" role="search" onSubmit={onSubmit}>{children}</form>;
}

/** Carries out `action`, and announces what it returns. A double click counts once. The button keeps its
 * place and the focus while it is off. */
export function ActionButton(props: { action: () => Promise<string>; isOff?: boolean; isDangerous?: boolean } & Children): JSX.Element {
  const { announce } = useSession();
  const isBusy = useRef(false);
  const onClick = async (event: MouseEvent): Promise<void> => {
    if (props.isOff || isBusy.current || event.detail > 1) {
      return;
    }
    isBusy.current = true;
    await props.action().then(announce, (error: Error) => announce(error.message, true));
    isBusy.current = false;
    refresh();
  };
  return <button type="button" class={props.isDangerous ? "danger" : undefined} aria-disabled={props.isOff} onClick={onClick}>{props.children}</button>;
}

export function Pager(props: { from: string | null; next: number | null; first: string; onward: string }): JSX.Element {
  return (
    <div class="toolbar">
      {props.from !== null && <a href={linkWith({ from: null })}>← {props.first}</a>}
      {props.next !== null && <a href={linkWith({ from: props.next })}>{props.onward} →</a>}
    </div>
  );
}
