// Holds the view's state, loads what it needs, and tells each part of the page.
import { addressOf, get } from "./api.js";
import { $, element, fill } from "./dom.js";
import { Clock, modelName } from "./format.js";
import { showLegend } from "./legend.js";
import { readLink, writeLink } from "./link.js";
import { ForecastMap } from "./map.js";
import { markPlace, showPlace, showPlaceMessage } from "./place.js";
import { Slider } from "./slider.js";
import { NOTABLE, showNotices, showOutlook } from "./summary.js";
import { listenToSwipe, showSwipe } from "./swipe.js";
import { showTabs } from "./tabs.js";

const LOOK_AGAIN_MS = 60e3;

let state = readLink();
let session, map, data, layer, point, shownNight, failed;
// Of several requests of one kind, only the last may change the page.
const turns = { region: 0, layer: 0, place: 0 };
const slider = new Slider((index) => update({ time: layer.steps[index].time }));

function remember(changes) {
  writeLink((state = { ...state, ...changes }));
}

function update(changes) {
  remember(changes);
  const index = stepIndex();
  const step = layer.steps[index];
  const verdict = layer.threshold == null ? "" : ": frost or not";
  slider.show(layer.steps, index, data.clock);
  showSwipe(state.swipe, `Raw ${modelName(data.region)}${verdict}`);
  map.show(layer, index, state.swipe);
  if (point && !("swipe" in changes)) markPlace(data, point, layer, step).catch(fail);
  const night = step.night ?? data.frost?.steps.find(({ time }) => time >= step.time)?.night ?? data.frost?.steps.at(-1)?.night;
  if (shownNight !== (night?.end ?? null) || "tab" in changes) {
    shownNight = night?.end ?? null;
    showOutlook(data, night);
    showTabs(data, state.tab, { night, onPlace: choosePlace }, (tab) => update({ tab })).catch(fail);
  }
}

// The first step at or after the chosen time. Without one: now, or for an expired forecast its issue time.
function stepIndex() {
  const { expired, latest } = data.region;
  const now = expired ? Date.parse(latest.issue_time) : Date.now() - (layer.nightly ? 0 : 1800e3);
  const found = layer.steps.findIndex(({ time }) => Date.parse(time) >= (Date.parse(state.time) || now));
  return found < 0 ? layer.steps.length - 1 : found;
}

async function chooseLayer(name) {
  const turn = ++turns.layer;
  const found = name === data.frost?.name ? data.frost : await get(addressOf(data.region, "layers", name));
  if (turn !== turns.layer) return;
  layer = found;
  for (const button of $("layers").children) button.ariaPressed = String(button.value === name);
  const chosen = $("layers").querySelector('[aria-pressed="true"]');
  $("layers").scrollLeft = chosen.offsetLeft + chosen.offsetWidth - $("layers").offsetLeft - $("layers").clientWidth;
  showLegend(layer);
  update({ layer: name });
}

async function choosePlace({ point: at = null, station = null }, { reveal = true } = {}) {
  const turn = ++turns.place;
  const close = () => choosePlace({}).then(() => $("map").focus({ preventScroll: true }));
  const address = station != null ? addressOf(data.region, "stations", station) : at && `${addressOf(data.region, "point")}?latitude=${at[0]}&longitude=${at[1]}`;
  remember({ point: at, station });
  const found = address && (await get(address).catch((error) => error));
  if (turn !== turns.place) return;
  point = found instanceof Error ? null : found;
  $("place").hidden = !found;
  $("outlook").hidden = Boolean(found);
  map.pin(point?.latitude, point?.longitude);
  if (point) {
    const field = at && data.fields.find(({ lat, lon }) => Math.abs(lat - at[0]) + Math.abs(lon - at[1]) < 2e-5);
    showPlace(data, point, field?.field, close);
    update({});
  } else if (found) {
    showPlaceMessage("No forecast here", found.status === 400 ? "This spot is outside the map." : found.message, close);
  }
  if (found && reveal) $("place").scrollIntoView({ block: "nearest" });
  // The tabs lie below the card, and whoever came from them by keyboard should land on it.
  if (found && $("tab").contains(document.activeElement)) $("place").focus();
}

async function load(region) {
  const first = region.layers.find(({ threshold }) => threshold != null);
  const outlined = region.latest.files.includes("fields.geojson");
  const [stations, fields, scores, frost, outlines] = await Promise.all([
    ...["stations", "fields", "scores"].map((part) => get(addressOf(region, part))),
    first && get(addressOf(region, "layers", first.name)),
    outlined && get(addressOf(region, "runs", region.latest.id, "files", "fields.geojson")),
  ]);
  return { region, clock: new Clock(region.timezone), stations, fields, scores, frost: frost?.steps.length ? frost : null, outlines };
}

async function chooseRegion(region) {
  const turn = ++turns.region;
  const loaded = await load(region);
  if (turn !== turns.region) return;
  [data, point, shownNight] = [loaded, null, undefined];
  const offered = region.layers.filter(({ name, nightly }) => name !== "coldest_hour" && (data.frost || !nightly));
  const short = ({ label, threshold }) => (threshold == null ? label : threshold === 0 ? "Frost risk" : `Below ${String(threshold).replace("-", "−")} °C`);
  const button = (each) => element("button", { value: each.name, title: each.label, onclick: () => chooseLayer(each.name).catch(fail) }, short(each));
  document.title = `${region.name} · Fieldcast`;
  $("message").hidden = true;
  $("stage").hidden = $("panel").hidden = $("region").hidden = false;
  $("region").value = region.name;
  fill($("layers"), offered.map(button));
  fill($("compare"), "Compare", element("span", {}, ` with raw ${modelName(region)}`));
  showNotices(data);
  map ??= new ForecastMap(session, { onPlace: choosePlace, onView: (view) => remember({ view }), onFailure: fail });
  map.showRegion(data, state.view);
  remember({ region: region.name });
  const ahead = data.frost?.steps.find(({ time }) => region.expired || Date.parse(time) > Date.now());
  const opening = ahead?.highest >= NOTABLE ? data.frost.name : (offered.find(({ name }) => name === "temperature") ?? offered[0]).name;
  await chooseLayer(offered.some(({ name }) => name === state.layer) ? state.layer : opening);
  await choosePlace(state, { reveal: false });
}

// Opens the page, and afterwards picks up new forecasts. `anew` also applies a state that has changed.
async function look(anew = false, headers = {}) {
  session ??= await get("v1/session", headers);
  const regions = await get("v1/regions");
  if (!regions.length) return say("Nothing is published yet", "The map appears here when this store has its first forecast.");
  const region = regions.find(({ name }) => name === state.region) ?? regions.find(({ stale }) => !stale) ?? regions[0];
  if (state.region && state.region !== region.name) state = {};
  if (regions.length !== $("region").length) fill($("region"), regions.map(({ name }) => new Option(name, name)));
  const same = region.name === data?.region.name && region.latest.id === data.region.latest.id;
  if (same && !anew && !failed) return showNotices(Object.assign(data, { region }));
  failed = false;
  await chooseRegion(region);
}

function say(title, text, { login = false } = {}) {
  $("stage").hidden = $("panel").hidden = true;
  $("message").hidden = false;
  $("message").querySelector("h2").textContent = title;
  $("message").querySelector("p").textContent = text;
  $("login").hidden = !login;
}

function fail(error) {
  failed = true;
  if (error.status === 401) {
    session = null;
    say("This map is private", $("login").token.value ? "That token is not the right one." : "Enter the token that its operator gave you.", { login: true });
  } else if (layer) showNotices(data, error.message);
  else say("The forecast cannot be shown", `${error.message} This page keeps trying.`);
}

function open(newState) {
  state = newState;
  look(true).catch(fail);
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  // A header takes no other characters, and no token has them.
  const token = $("login").token.value.trim().replace(/[^!-~]/g, "?");
  look(true, { Authorization: `Bearer ${token}` }).then(() => $("login").reset(), fail);
};
$("region").onchange = () => open({ region: $("region").value });
$("compare").onclick = () => update({ swipe: state.swipe == null ? 50 : null });
listenToSwipe((swipe) => update({ swipe }));
addEventListener("hashchange", () => open(readLink()));
setInterval(() => look().catch(fail), LOOK_AGAIN_MS);
open(state);
