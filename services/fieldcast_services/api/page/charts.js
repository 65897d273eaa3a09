// Plotly charts. The library is large, so it loads when the first chart is wanted.
import { element } from "./dom.js";

const OURS = "#176480";
const RAW = "#c2570c";
const INK = "#17232d";
const MOST_OBSERVATIONS = 18;
const FEW_STEPS = 8;
const MARGIN = 0.03;

let loading;

async function draw(node, traces, { xaxis, yaxis, ...layout }) {
  await (loading ??= new Promise((onload, reject) => {
    const onerror = () => reject(new Error("The chart library could not be loaded."), (loading = null));
    document.head.append(element("script", { src: "libraries/plotly.js", onload, onerror }));
  }));
  if (!node.isConnected) return;
  const axis = { fixedrange: true, gridcolor: "#e9edf0", zeroline: false };
  const look = {
    margin: { t: 8, r: 8, b: 34, l: 36 },
    font: { family: getComputedStyle(node).fontFamily, size: 11, color: "#55636e" },
    hovermode: "x unified",
    showlegend: false,
    dragmode: false,
    xaxis: { ...axis, spikethickness: 1, ...xaxis },
    yaxis: { ...axis, nticks: 6, hoverformat: ".1f", ...yaxis },
  };
  await Plotly.react(node, traces, { ...look, ...layout }, { displayModeBar: false, responsive: true });
}

// Frees the charts within a node that is about to be replaced.
export function release(node) {
  for (const chart of node.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
}

export const isRejected = ({ flag }) => flag === "warning" || flag === "failure";

export const observationsOf = (point, layer) => point.observations.filter(({ variable }) => variable === layer.name).slice(-MOST_OBSERVATIONS);

export function meteogram(node, layer, point, clock, marked) {
  const { value, q10, q90, raw } = point.layers[layer.name];
  const x = point.times.map(clock.wall);
  const mode = x.length < FEW_STEPS ? "lines+markers" : "lines";
  const observed = observationsOf(point, layer);
  const times = [...point.times, ...observed.map(({ time }) => time)].map(Date.parse);
  const margin = MARGIN * (Math.max(...times) - Math.min(...times)) || 12 * 3600e3;
  const range = [Math.min(...times) - margin, Math.max(...times) + margin].map(clock.wall);
  const dots = (rows, name, marker) => ({ x: rows.map(({ time }) => clock.wall(time)), y: rows.map((row) => row.value), name, mode: "markers", marker });
  const away = (bound, sign) => bound.map((each, at) => sign * (each - value[at]));
  const whiskers = { array: away(q90, 1), arrayminus: away(q10, -1), color: `${OURS}40`, thickness: 14, width: 0, visible: x.length === 1 };
  const traces = [
    { x, y: q10, name: "10 %", mode: "lines", line: { width: 0 } },
    { x, y: q90, name: "90 %", mode: "lines", line: { width: 0 }, fill: "tonexty", fillcolor: `${OURS}30` },
    { x, y: raw, name: "Raw model", mode, line: { color: RAW, width: 1.6, dash: "4px,3px" }, marker: { symbol: "diamond", size: 7 } },
    { x, y: value, name: "Fieldcast", mode, line: { color: OURS, width: 2.6 }, marker: { size: 7 }, error_y: whiskers },
    dots(observed.filter((row) => !isRejected(row)), "Observed", { color: INK, size: 4.5 }),
    dots(observed.filter(isRejected), "Rejected", { color: "#b3261e", size: 6, symbol: "x" }),
  ];
  const upright = (from, to) => ({ x0: clock.wall(from), x1: clock.wall(to), yref: "paper", y0: 0, y1: 1 });
  const shapes = [
    ...point.nights.map(({ start, end }) => ({ type: "rect", ...upright(start, end), fillcolor: "#17232d0d", line: { width: 0 }, layer: "below" })),
    { type: "line", ...upright(marked ?? point.times[0], marked ?? point.times[0]), line: { color: INK, width: 1 }, visible: marked != null },
  ];
  const freezing = layer.unit === "°C" && Math.min(...q10.filter((each) => each != null)) < 2;
  const yaxis = { zeroline: freezing, zerolinecolor: "#6b2c91", zerolinewidth: 1.2, rangemode: layer.unit === "mm" ? "nonnegative" : "normal" };
  return draw(node, traces, { shapes, yaxis, xaxis: { type: "date", range, nticks: 7, tickformat: "%H:%M\n%a %-d", hoverformat: "%a %-d %b, %H:%M" } });
}

export function errorByLead(node, scores) {
  const x = scores.map((score) => score.lead_hours);
  const line = (key, name, style) => ({ x, y: scores.map((score) => score[key]), name, mode: "lines", line: style });
  const traces = [line("raw_mae", "Raw model", { color: RAW, width: 1.6, dash: "4px,3px" }), line("mae", "Fieldcast", { color: OURS, width: 2.6 })];
  return draw(node, traces, { xaxis: { ticksuffix: " h" }, yaxis: { rangemode: "tozero", hoverformat: ".2f" } });
}
