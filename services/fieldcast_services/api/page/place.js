// The card of a point or a station: its value at the chosen time, its meteograms and its nights.
import { isRejected, meteogram, observationsOf, release } from "./charts.js";
import { $, element, fill, muted } from "./dom.js";
import { amount, modelName, number, percent, position } from "./format.js";

export const RISKY = 0.3;
const MOST_NIGHTS = 4;

export function showPlaceMessage(title, text, onClose) {
  release($("place"));
  fill($("place"), heading(title, text, onClose));
}

export function showPlace({ region, clock }, point, title, onClose) {
  const hourly = region.layers.filter((layer) => !layer.nightly);
  const height = point.elevation == null ? null : `${Math.round(point.elevation).toLocaleString("en")} m`;
  const where = position(point.latitude, point.longitude);
  const { station } = point.fieldcast;
  const kind = station == null ? `${region.resolution.toLocaleString("en")} m map cell` : "Station";
  const observed = hourly.flatMap((layer) => observationsOf(point, layer));
  const key = (className, text) => element("span", { className }, text);
  release($("place"));
  fill(
    $("place"),
    heading(title ?? station ?? where, [kind, (title ?? station) && where, height && `${height} high`].filter(Boolean).join(" · "), onClose),
    element("div", { className: "readout", ariaLive: "polite" }, element("strong", { id: "reading" }), element("div", { id: "reading-about" })),
    hourly.map((layer) => [
      element("h3", {}, `${layer.label} `, element("span", { style: { textTransform: "none" } }, `(${layer.unit})`)),
      element("div", { className: "chart", id: `chart-${layer.name}`, role: "img", ariaLabel: `${layer.label} by time. The slider reads out each value.` }),
    ]),
    element(
      "p",
      { className: "key" },
      [key("ours", "Fieldcast"), key("range", "80 % range"), key("raw", `Raw ${modelName(region)}`)],
      observed.length > 0 && key("observed", "Observed"),
      observed.some(isRejected) && key("rejected", "Rejected"),
    ),
    point.nights.length > 0 && element("ul", { className: "nights" }, point.nights.slice(0, MOST_NIGHTS).map((night, at) => nightCard(region, clock, point, night, at))),
  );
}

// Follows the map's layer and time.
export function markPlace({ region, clock }, point, layer, { time, night }) {
  const at = night ? point.nights.findIndex(({ end }) => end === time) : point.times.indexOf(time);
  const { value, q10, q90, raw } = point.layers[layer.name] ?? {};
  const moment = night ? clock.night(night) : clock.moment(time);
  $("reading").textContent = amount(value?.[at], layer);
  fill(
    $("reading-about"),
    element("p", {}, q10 ? `${layer.nightly ? "Minimum, " : ""}${moment}` : moment),
    muted(q10 ? `Likely ${number(q10[at])} to ${number(q90[at])} · raw ${modelName(region)} ${number(raw[at])}` : layer.label),
  );
  const hourly = region.layers.filter((each) => !each.nightly);
  return Promise.all(hourly.map((each) => meteogram($(`chart-${each.name}`), each, point, clock, night ? null : time)));
}

function heading(title, text, onclick) {
  const close = element("button", { className: "close", ariaLabel: "Close", onclick }, "×");
  return element("div", { className: "heading" }, element("div", {}, element("h2", { id: "place-name" }, title), muted(text)), close);
}

function nightCard(region, clock, { layers }, night, at) {
  const chances = region.layers.filter(({ threshold }) => threshold != null).map((layer) => [layer.threshold, layers[layer.name].value[at]]);
  const hour = layers.coldest_hour.value[at];
  return element(
    "li",
    { className: chances[0][1] >= RISKY ? "risky" : "" },
    muted(clock.night(night)),
    element("p", {}, element("strong", {}, `${number(layers.night_minimum.value[at])} °C`), hour != null && ` around ${clock.intoNight(night, hour)}`),
    // A low chance would reassure, when the cold part of the night may be the one that is lacking.
    !night.whole && element("p", {}, "Covered only in part: it may be colder still."),
    chances.filter(([, chance]) => night.whole || chance >= RISKY).map(([threshold, chance], order) => element("p", { className: order ? "" : "chance" }, `${percent(chance)} below ${String(threshold).replace("-", "−")} °C`)),
  );
}
