// What the page says before anything is clicked: warnings, and the night in one line.
import { $, element, fill, muted } from "./dom.js";
import { counted, modelName, percent } from "./format.js";
import { RISKY } from "./place.js";

export const NOTABLE = 0.1;
const GRAVE = ["no_stations", "stale_observations"];

export function showNotices({ region, clock }, failure) {
  const { latest } = region;
  const notice = (className, title, text) => element("p", { className }, element("strong", {}, title), text);
  $("issued").textContent = `Issued ${clock.dated(latest.issue_time)} · from ${latest.source === "table" ? "a forecast table" : modelName(region)}`;
  const notices = [
    failure && notice("failure", "Not up to date. ", failure),
    latest.simulated && notice("simulated", "Simulated. ", "This weather is made up; do not act on it."),
    region.expired && notice("stale", "Expired. ", `This forecast ended ${clock.dated(latest.expires_at)}.`),
    region.stale && !region.expired && notice("stale", "Stale. ", `No newer run has come since that of ${clock.dated(latest.init_time)}.`),
    ...latest.degraded.filter(({ code }) => GRAVE.includes(code)).slice(0, 1).map(({ detail }) => notice("degraded", "Limited. ", detail)),
  ].filter(Boolean);
  // A screen reader would read them out again.
  if (notices.map((each) => each.textContent).join("") !== $("notices").textContent) fill($("notices"), notices);
}

export function showOutlook({ region, clock, frost, fields, stations }, night) {
  const hint = muted(region.bbox ? "Choose any spot on the map for its forecast." : "Choose a station for its forecast.");
  const highest = frost?.steps.find(({ time }) => time === night?.end)?.highest;
  if (highest == null) {
    const parts = [region.bbox && `${region.resolution.toLocaleString("en")} m map`, stations.length && counted(stations.length, "station")];
    return fill($("outlook"), element("p", { className: "kicker" }, parts.filter(Boolean).join(" · ")), element("h2", {}, region.name), hint);
  }
  const tonight = fields.filter((field) => field.valid_time === night.end);
  const atRisk = tonight.filter((field) => field[frost.name] >= RISKY).length;
  const verdict = highest >= 0.6 ? "Frost is likely in places" : highest >= NOTABLE ? "Frost is possible in places" : night.whole ? "Frost is unlikely" : "Too early to say";
  fill(
    $("outlook"),
    element("p", { className: "kicker" }, clock.night(night), !night.whole && ", covered in part"),
    element("h2", {}, atRisk ? `Frost risk in ${atRisk} of ${counted(tonight.length, "field")}` : verdict),
    element("p", {}, `${frost.label}: ${highest < 0.01 ? "under 1 %" : `up to ${percent(highest)}`}.`),
    hint,
  );
}
