import { $, element, fill } from "./dom.js";
import { number } from "./format.js";

const MOST_TICKS = 8;

export function colourOf(value, { edges, colours }) {
  return colours[edges.slice(1, -1).filter((edge) => value >= edge).length];
}

// Black or white, whichever reads better on a colour.
export function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => (parseInt(colour.slice(at, at + 2), 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000" : "#fff";
}

export function showLegend({ label, unit, legend: { edges, colours } }) {
  const scale = unit === "1" ? 100 : 1;
  const span = edges.at(-1) - edges[0];
  const steps = [-2, -1, 0, 1, 2, 3].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
  const isMultiple = (value, of) => Math.abs(value / of - Math.round(value / of)) < 1e-6;
  const step = steps.find((each) => span / each <= MOST_TICKS && isMultiple(each, edges[1] - edges[0]));
  const decimals = Math.max(0, -Math.floor(Math.log10(step * scale)));
  const band = (background, at) => element("i", { style: { background, flex: (100 * (edges[at + 1] - edges[at])) / span } });
  const tick = (edge) => element("span", { style: { left: `${(100 * (edge - edges[0])) / span}%` } }, number(edge * scale, decimals));
  fill(
    $("legend"),
    element("p", {}, `${label} (${unit === "1" ? "%" : unit})`),
    element("div", { className: "bands" }, colours.map(band)),
    element("div", { className: "ticks" }, edges.filter((edge) => isMultiple(edge, step)).map(tick)),
  );
}
