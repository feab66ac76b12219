import { svg } from "./dom";
import { moment } from "./format";

export interface Point {
  time: number;
  value: number | null;
}

export interface Scale {
  text: (value: number) => string;
  /** The top of the chart, unless the values go higher. */
  top?: number;
}

const height = 170;
const margin = { left: 52, right: 10, top: 10, bottom: 22 };

function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** Draws an area chart over time, with gaps where there is no value. Pointing at it shows each value. */
export function chart(title: string, points: Point[], scale: Scale, width: number): Element {
  const highest = Math.max(...points.map((point) => point.value ?? 0));
  const top = scale.top && scale.top >= highest ? scale.top : roundedUp(highest || 1);
  const first = points[0]?.time ?? 0;
  const span = Math.max((points[points.length - 1]?.time ?? 0) - first, 1);
  const x = (time: number) => Math.round(margin.left + ((time - first) / span) * (width - margin.left - margin.right));
  const y = (value: number) => Math.round(margin.top + (1 - value / top) * (height - margin.top - margin.bottom));

  let area = "";
  let line = "";
  const readouts: Element[] = [];
  // Each value describes the interval that ends at its time.
  points.slice(1).forEach(({ time, value }, i) => {
    const from = x(points[i].time);
    if (value !== null) {
      area += `M${from},${y(0)}V${y(value)}H${x(time)}V${y(0)}Z`;
      line += `${i > 0 && points[i].value !== null ? "L" : "M"}${from},${y(value)}H${x(time)}`;
      const box = { class: "readout", x: from, y: margin.top, width: x(time) - from, height: y(0) - margin.top };
      readouts.push(svg("rect", box, svg("title", {}, `${moment(time)}: ${scale.text(value)}`)));
    }
  });

  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${title}, at most ${scale.text(highest)}` },
    ...[0, top / 2, top].flatMap((value) => [
      svg("path", { class: "grid", d: `M${margin.left},${y(value)}H${width - margin.right}` }),
      svg("text", { x: margin.left - 6, y: y(value) + 4, "text-anchor": "end" }, scale.text(value)),
    ]),
    ...["start", "middle", "end"].map((anchor, i) => {
      const time = first + (span * i) / 2;
      return svg("text", { x: x(time), y: height - 5, "text-anchor": anchor }, moment(time, false));
    }),
    svg("path", { class: "area", d: area }),
    svg("path", { class: "line", d: line }),
    ...readouts,
  );
}
