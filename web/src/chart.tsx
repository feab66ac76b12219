import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { moment } from "./format";
import { Card } from "./parts";
import { colourOf, useAppearance } from "./theme";

export interface Series {
  name: string;
  /** One of the style sheet's colours, such as "accent". */
  colour: string;
  /** Each describes the interval that ends at its time. */
  values: (number | null)[];
  isDashed?: boolean;
}

interface ChartProps {
  title: string;
  times: number[];
  series: Series[];
  text: (value: number) => string;
  /** The top of the chart, unless the values go higher. */
  top?: number;
}

function optionsOf({ series, text, top }: ChartProps, width: number, onPoint: (index: number | null) => void): uPlot.Options {
  const axis = { stroke: colourOf("--faint"), font: "11px system-ui, sans-serif", ticks: { show: false }, grid: { stroke: colourOf("--line"), width: 1 } };
  return {
    width,
    height: 170,
    legend: { show: false },
    // The library follows only a mouse, so the chart moves the cursor itself.
    cursor: { y: false, points: { show: false }, bind: { mousedown: () => null, mousemove: () => null, mouseleave: () => null } },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max(top ?? 0, most ?? 0) || 1] } },
    axes: [
      { ...axis, size: 24, space: 110, grid: { show: false }, values: (_plot, times, _axis, _space, step) => times.map((time) => moment(time, step < 60)) },
      { ...axis, size: 52, space: 40, values: (_plot, values) => values.map(text) },
    ],
    series: [
      {},
      ...series.map(({ colour, isDashed }) => ({
        stroke: colourOf(`--${colour}`),
        fill: isDashed ? undefined : colourOf(`--${colour}`) + "29",
        dash: isDashed ? [4, 3] : undefined,
        width: isDashed ? 1 : 1.6,
        points: { show: false },
        paths: uPlot.paths.stepped?.({ align: -1 }),
      })),
    ],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
  };
}

/** Pointing, touching or the arrow keys choose the time whose values are written below the chart. */
export function Chart(props: ChartProps): JSX.Element {
  const { title, times, series, text, top } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, setPointed] = useState<number | null>(null);
  const appearance = useAppearance();
  const data: uPlot.AlignedData = [times, ...series.map(({ values }) => values)];

  useEffect(() => {
    if (box.current) {
      plot.current = new uPlot(optionsOf(props, box.current.clientWidth, setPointed), data, box.current);
    }
    return () => plot.current?.destroy();
  }, [appearance, top]);
  useEffect(() => plot.current?.setData(data), [JSON.stringify(data)]);

  const last = times.length - 1;
  const index = Math.min(pointed ?? last, last);
  const pointAt = (left: number): void => plot.current?.setCursor({ left, top: 1 });
  const onKeyDown = (event: KeyboardEvent): void => {
    const targets: Record<string, number> = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: last };
    const time = times[targets[event.key]];
    if (time !== undefined && plot.current) {
      event.preventDefault();
      pointAt(Math.max(plot.current.valToPos(time, "x"), 0));
    }
  };
  const onPointer = (event: PointerEvent): void => pointAt(event.clientX - (plot.current?.over.getBoundingClientRect().left ?? 0));
  const readings = series.map(({ name, values }) => {
    const value = values[index];
    return `${name} ${value === null || value === undefined ? "–" : text(value)}`;
  });
  const when = last < 0 ? "" : moment(times[index]);
  return (
    <Card title={title}>
      <div
        class="chart"
        ref={box}
        role="slider"
        tabIndex={0}
        aria-label={title}
        aria-valuemax={last}
        aria-valuenow={index}
        aria-valuetext={`${when}: ${readings.join(", ")}`}
        onKeyDown={onKeyDown}
        onPointerDown={onPointer}
        onPointerMove={onPointer}
        onPointerLeave={(event) => event.pointerType === "mouse" && pointAt(-10)}
      />
      <div class="legend">
        <span>{when}</span>
        {series.map(({ name, colour, isDashed }, i) => <span key={name}><i class={`line ${colour}${isDashed ? " dashed" : ""}`} />{readings[i]}</span>)}
      </div>
    </Card>
  );
}
