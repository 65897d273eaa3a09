// The panel's tabs: fields by risk, station health, recent accuracy, and what the forecast is.
import { addressOf } from "./api.js";
import { errorByLead, release } from "./charts.js";
import { $, element, fill, muted } from "./dom.js";
import { counted, modelName, number, percent } from "./format.js";
import { colourOf, inkOn } from "./legend.js";

const MOST_ROWS = 60;
const URGENCY = ["faulty", "silent", "reporting"];
const REASONS = {
  stuck: "the sensor is stuck",
  spike: "sudden spikes",
  jump: "sudden jumps",
  range: "impossible values",
  neighbours: "far from its neighbours",
  offset: "a lasting offset",
  incomplete: "incomplete hours",
  inconsistent: "its sensors disagree",
};
const TABS = {
  fields: { label: "Fields", content: fields, offered: (data) => data.fields.length > 0 },
  stations: { label: "Stations", content: stations, offered: (data) => data.stations.length > 0 },
  accuracy: { label: "Accuracy", content: accuracy, offered: (data) => data.stations.length > 0 },
  about: { label: "About", content: about, offered: () => true },
};

// Returns when the tab's charts are drawn.
export function showTabs(data, wanted, view, onTab) {
  const names = Object.keys(TABS).filter((name) => TABS[name].offered(data));
  const chosen = names.includes(wanted) ? wanted : names[0];
  const choose = (name) => {
    onTab(name);
    $(`tab-${name}`).focus();
  };
  const button = (name, at) => {
    const onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) choose(names.at((at + step) % names.length));
    };
    const state = { ariaSelected: String(name === chosen), tabIndex: name === chosen ? 0 : -1 };
    return element("button", { id: `tab-${name}`, role: "tab", ...state, onclick: () => choose(name), onkeydown }, TABS[name].label);
  };
  const charts = [];
  release($("tab"));
  fill($("tabs"), names.map(button));
  fill($("tab"), TABS[chosen].content(data, view, charts)).setAttribute("aria-labelledby", `tab-${chosen}`);
  return Promise.all(charts.map((draw) => draw()));
}

function row(onclick, name, detail, before, after) {
  const text = element("span", { className: "name" }, element("strong", {}, name), element("span", { className: "muted" }, detail));
  return element("li", {}, element("button", { onclick }, before, text, after));
}

// A long list shows its head, and a box to find the rest.
function list(items, nameOf, rowOf, noun) {
  const [rows, more] = [element("ul", { className: "rows" }), muted()];
  const find = (text) => {
    const found = items.filter((item) => nameOf(item).toLowerCase().includes(text.trim().toLowerCase()));
    fill(rows, found.slice(0, MOST_ROWS).map(rowOf));
    fill(more, found.length > MOST_ROWS && `And ${counted(found.length - MOST_ROWS, `more ${noun}`)}.`, !found.length && "None matches.");
  };
  const label = `Find a ${noun}`;
  const box = element("input", { type: "search", className: "search", placeholder: label, ariaLabel: label, oninput: () => find(box.value) });
  find("");
  return [items.length > MOST_ROWS && box, rows, more];
}

function fields({ fields, frost, clock }, { night, onPlace }) {
  const rowOf = (field) => {
    const background = colourOf(field[frost.name], frost.legend);
    const chip = element("span", { className: "chip", style: { background, color: inkOn(background) } }, percent(field[frost.name]));
    const detail = `Around ${clock.hour(field.coldest_time)} · likely ${number(field.q10)} to ${number(field.q90)}`;
    const onclick = () => onPlace({ point: [field.lat, field.lon].map((each) => Number(each.toFixed(5))) });
    return row(onclick, field.field, detail, chip, element("strong", {}, `${number(field.value)} °C`));
  };
  const tonight = fields.filter((field) => field.valid_time === night?.end);
  if (!tonight.length) return muted("No forecast of the fields covers this night.");
  return [muted(`${clock.night(night)}, at each field’s coldest spot.`, !night.whole && " Covered only in part: it may be colder still."), list(tonight, (field) => field.field, rowOf, "field")];
}

function stations({ stations, clock, region }, { onPlace }) {
  const rowOf = ({ station, status, last_observed, rejected, reason }) => {
    const last = last_observed ? `Last reading ${clock.moment(last_observed)}` : "No reading in three days";
    const detail = rejected ? `${counted(rejected, "value")} rejected in a day: ${REASONS[reason] ?? "flagged by its network"}` : last;
    return row(() => onPlace({ station }), station, detail, null, element("span", { className: `status ${status}` }, status));
  };
  const counts = URGENCY.map((status) => [stations.filter((each) => each.status === status).length, status]).filter(([count]) => count);
  const byUrgency = stations.toSorted((a, b) => URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status));
  return [
    element("p", {}, element("strong", {}, counts.reverse().map((pair) => pair.join(" ")).join(", ")), `, as of ${clock.moment(region.latest.issue_time)}.`),
    counts.some(([, status]) => status !== "reporting") && muted("On the map, those that are not reporting have a white ring."),
    list(byUrgency, (each) => each.station, rowOf, "station"),
  ];
}

function accuracy({ scores, region }, _, charts) {
  const title = element("h2", {}, "How good were we lately?");
  if (!scores.skill.length) return [title, muted("No earlier forecast has met its observations yet. Scores appear once a further run is published.")];
  const about = `${region.latest.simulated ? "Simulated, so no measure of real accuracy. " : ""}Published forecasts of the last seven days, against what the stations then observed. Between stations, errors are usually larger.`;
  const sections = scores.skill.map(({ variable, count, mae, raw_mae, coverage }) => {
    const { label, unit } = region.layers.find(({ name }) => name === variable) ?? { label: variable, unit: "" };
    const bar = (name, error, className) => [
      element("span", {}, name),
      element("i", { className, style: { width: `${(100 * error) / Math.max(mae, raw_mae)}%` } }),
      element("strong", {}, `${number(error, 2)} ${unit}`),
    ];
    const leads = scores.by_lead.filter((score) => score.variable === variable);
    const chart = leads.length > 1 && element("div", { className: "chart", role: "img", ariaLabel: `${label}: mean error by hours ahead` });
    if (chart) charts.push(() => errorByLead(chart, leads));
    const change = raw_mae > 0 && `${percent(Math.abs(1 - mae / raw_mae))} ${mae <= raw_mae ? "less" : "more"} error than the raw model. `;
    return [
      element("h3", {}, `${label}: mean error`),
      element("div", { className: "bars" }, bar("Fieldcast", mae, ""), bar(`Raw ${modelName(region)}`, raw_mae, "raw")),
      element("p", {}, change, `The 80 % range held the observation in ${percent(coverage)} of ${counted(count, "forecast")}.`),
      chart && [muted("By hours after the run's start"), chart],
    ];
  });
  return [title, muted(about), sections];
}

function about({ region, clock }) {
  const { latest } = region;
  const facts = {
    "Weather model": latest.source === "table" ? "A table of forecasts" : modelName(region),
    "Its run": clock.dated(latest.init_time),
    Issued: clock.dated(latest.issue_time),
    "Valid until": clock.dated(latest.expires_at),
    "Readings until": latest.observed_until ? clock.dated(latest.observed_until) : "None were used",
    "Times are in": clock.zone,
  };
  const link = (name) => element("a", { href: addressOf(region, "runs", latest.id, "files", name) }, name);
  const remarks = [...latest.degraded.map(({ detail }) => detail), ...latest.notes];
  return [
    element("dl", { className: "facts" }, Object.entries(facts).map(([name, text]) => [element("dt", {}, name), element("dd", {}, text)])),
    remarks.length > 0 && [element("h3", {}, "Good to know"), remarks.map((text) => element("p", {}, text))],
    element("h3", {}, "Downloads"),
    element("div", { className: "files" }, latest.files.toSorted().map(link)),
  ];
}
