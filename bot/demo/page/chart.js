// Slack's chart block, as SVG.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, FOOT] = [520, 210, 44, 34];
const colour = (index) => `hsl(${(150 + index * 67) % 360} 48% 44%)`;
const tip = (point) => svg("title", {}, `${point.label}: ${point.value}`);
const label = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, String(words));

function pie({ segments }) {
  const total = segments.reduce((sum, segment) => sum + segment.value, 0);
  let done = 0;
  return segments.map((segment, index) => {
    const ring = { cx: 110, cy: 105, r: 50, fill: "none", stroke: colour(index), "stroke-width": 100, pathLength: total };
    const slice = svg("circle", { ...ring, "stroke-dasharray": `${segment.value} ${total}`, "stroke-dashoffset": -done }, tip(segment));
    done += segment.value;
    const key = svg("rect", { x: 240, y: 6 + index * 17, width: 10, height: 10, fill: colour(index) });
    return [slice, key, label(256, 15 + index * 17, "start", `${segment.label}: ${segment.value}`)];
  });
}

function plot({ type, series, axis_config: { categories } }) {
  const values = series.flatMap((one) => one.data.map((point) => point.value));
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (value) => 14 + (HEIGHT - FOOT - 14) * (1 - (value - low) / (high - low || 1));
  const step = (WIDTH - LEFT) / categories.length;
  const x = (index) => LEFT + step * (index + 0.5);
  const marks = series.map(({ data }, number) => {
    const width = (step * 0.7) / series.length;
    const bar = (point, index) => {
      const [top, bottom] = [y(point.value), y(0)].sort((a, b) => a - b);
      return svg("rect", { x: x(index) - step * 0.35 + number * width, y: top, width, height: bottom - top, fill: colour(number) }, tip(point));
    };
    const points = data.map((point, index) => `${x(index)},${y(point.value)}`);
    if (type === "bar") return data.map(bar);
    if (type === "line") return svg("polyline", { points: points.join(" "), fill: "none", stroke: colour(number), "stroke-width": 2 });
    return svg("polygon", { points: [`${x(0)},${y(0)}`, ...points, `${x(data.length - 1)},${y(0)}`].join(" "), fill: colour(number), opacity: 0.6 });
  });
  return [
    [low, high].map((value) => [svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }), label(LEFT - 6, y(value) + 4, "end", value)]),
    marks,
    categories.map((name, index) => label(x(index), HEIGHT - 18 + (index % 2) * 13, "middle", name)),
  ];
}

export function drawChart({ title, chart }) {
  const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, (chart.type === "pie" ? pie : plot)(chart));
  return h("figure.chart", {}, h("figcaption", {}, title), drawing);
}
