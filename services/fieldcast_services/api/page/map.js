// The Leaflet map: colours, hill shade, fields and stations, with the raw model on one side of the swipe.
import { addressOf } from "./api.js";
import { $, element } from "./dom.js";
import { amount } from "./format.js";
import { addGraticule } from "./graticule.js";
import { colourOf } from "./legend.js";

const PANES = ["graticule", "value", "raw", "shade"];
const INK = "#17232d";
const MOST_NAMED_FIELDS = 12;

export class ForecastMap {
  tiles = {};
  markers = [];

  constructor(session, { onPlace, onView, onFailure }) {
    const options = { zoomControl: false, zoomSnap: 0.05, minZoom: 2, maxZoom: 17, fadeAnimation: false };
    const map = (this.map = L.map("map", { ...options, renderer: L.canvas({ tolerance: 4 }) }));
    Object.assign(this, { onPlace, onFailure, opacity: session.basemap ? 0.72 : 1, overlays: L.layerGroup().addTo(map) });
    PANES.forEach((name, order) => (map.createPane(name).style.zIndex = 210 + order));
    map.attributionControl.setPrefix(false);
    L.control.zoom({ position: "bottomright" }).addTo(map);
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
    if (session.basemap) L.tileLayer(session.basemap, { attribution: asHtml(session.basemap_credit) }).addTo(map);
    else addGraticule(map);
    map.on("click", ({ latlng }) => onPlace(pointAt(latlng)));
    map.on("keydown", ({ originalEvent: { key, target } }) => {
      if (key === "Enter" && target === $("map")) onPlace(pointAt(map.getCenter()));
    });
    map.on("move resize", () => this.divide());
    map.on("moveend", () => onView([map.getCenter().lat.toFixed(4), map.getCenter().lng.toFixed(4), map.getZoom()]));
    new ResizeObserver(() => map.invalidateSize()).observe($("map"));
  }

  showRegion({ region, stations, outlines }, view) {
    const [west, south, east, north] = region.bbox ?? [];
    // A map across the date line runs past 180°, and what lies on it must follow.
    const middle = region.bbox ? (west + east) / 2 : (stations[0]?.lon ?? 0);
    this.near = (lat, lon) => L.latLng(lat, lon + 360 * Math.round((middle - lon) / 360));
    Object.assign(this, { region, layer: null });
    this.bounds = L.latLngBounds(region.bbox ? [[south, west], [north, east]] : stations.map(({ lat, lon }) => this.near(lat, lon)));
    this.overlays.clearLayers();
    for (const pane of ["value", "raw"]) this.setTiles(pane, null);
    const [paddingTopLeft, paddingBottomRight] = innerWidth > 820 ? [[16, 60], [16, 24]] : [[0, 0], [0, 0]];
    if (view) this.map.setView(view.slice(0, 2), view[2], { animate: false });
    else this.map.fitBounds(this.bounds.pad(region.bbox ? 0 : 0.1), { paddingTopLeft, paddingBottomRight, maxZoom: region.bbox ? 17 : 12, animate: false });
    if (region.bbox) {
      const address = `${addressOf(region, "runs", region.latest.id, "tiles", "hill_shade")}/{z}/{x}/{y}.png?scale=2`;
      L.tileLayer(address, { pane: "shade", bounds: this.bounds, attribution: asHtml(region.credit) }).addTo(this.overlays);
    }
    if (outlines) this.addFields(outlines);
    const radius = (stations.length > 150 ? 3.5 : 6) * (innerWidth > 820 ? 1 : 0.7);
    this.markers = stations.map((station) => this.addStation(station, radius));
  }

  addFields(outlines) {
    const coordsToLatLng = ([lon, lat]) => this.near(lat, lon);
    const permanent = outlines.features.length <= MOST_NAMED_FIELDS && innerWidth > 820;
    const style = { color: INK, weight: 1.5, fillOpacity: 0 };
    L.geoJSON(outlines, { coordsToLatLng, style: { color: "#fff", weight: 4, fill: false }, interactive: false }).addTo(this.overlays);
    L.geoJSON(outlines, { coordsToLatLng, style }).addTo(this.overlays).eachLayer((field) => {
      const label = element("span", {}, field.feature.id);
      const over = L.latLng(field.getBounds().getNorth(), field.getBounds().getCenter().lng);
      if (permanent) L.tooltip(over, { content: label, permanent, direction: "top", className: "field-name", offset: [0, 3] }).addTo(this.overlays);
      else field.bindTooltip(label, { sticky: true });
    });
  }

  addStation(station, radius) {
    const sound = station.status === "reporting";
    const style = { radius, color: sound ? INK : "#fff", weight: radius > 4 ? 1.5 : 0.8, fillOpacity: 1, bubblingMouseEvents: false };
    const marker = L.circleMarker(this.near(station.lat, station.lon), style).addTo(this.overlays);
    marker.on("click", () => this.onPlace({ station: station.station }));
    marker.bindTooltip(() => element("span", {}, `${station.station}: ${amount(marker.value, this.layer)}${sound ? "" : `, ${station.status}`}`));
    return Object.assign(marker, { name: station.station });
  }

  show(layer, index, swipe) {
    Object.assign(this, { layer, index, swipe });
    const { run, band } = layer.steps[index];
    const address = `${addressOf(this.region, "runs", run, "tiles", layer.name, band)}/{z}/{x}/{y}.png?low=${layer.low}&high=${layer.high}&scale=2`;
    this.setTiles("value", this.region.bbox && address);
    this.setTiles("raw", this.region.bbox && swipe != null ? `${address}&statistic=raw` : null);
    this.divide();
  }

  // The old tiles stay until the new ones have loaded, so that moving the slider does not flicker.
  setTiles(pane, address) {
    const stack = (this.tiles[pane] ??= []);
    if (stack.at(-1)?.address === address) return;
    for (const stale of stack.splice(address ? 1 : 0)) stale.remove();
    if (!address) return;
    const tiles = Object.assign(L.tileLayer(address, { pane, bounds: this.bounds, opacity: this.opacity }), { address });
    tiles.on("load", () => stack.splice(0, Math.max(0, stack.indexOf(tiles))).forEach((old) => old.remove()));
    tiles.once("tileerror", () => this.onFailure(new Error("A part of the map could not be loaded.")));
    stack.push(tiles);
    tiles.addTo(this.map);
    if (!tiles.isLoading()) tiles.fire("load");
  }

  // Each side of the swipe shows its own tiles, and colours its own stations.
  divide() {
    const { map, layer, swipe } = this;
    if (!layer) return;
    const [from, to] = [[0, 0], map.getSize()].map((corner) => map.containerPointToLayerPoint(corner));
    const split = from.x + ((to.x - from.x) * swipe) / 100;
    const clip = (left, right) => (swipe == null ? "" : `rect(${from.y}px, ${right}px, ${to.y}px, ${left}px)`);
    map.getPane("raw").style.clip = clip(from.x, split);
    map.getPane("value").style.clip = clip(split, to.x);
    for (const marker of this.markers) {
      const raw = swipe != null && map.latLngToLayerPoint(marker.getLatLng()).x < split;
      marker.value = layer.stations[raw ? "raw" : "value"][marker.name]?.[this.index];
      const fillColor = marker.value == null ? "#b9c3ca" : colourOf(marker.value, layer.legend);
      if (fillColor !== marker.options.fillColor) marker.setStyle({ fillColor });
    }
  }

  pin(lat, lon) {
    this.marker?.remove();
    if (lat == null) return;
    const icon = L.divIcon({ className: "pin", iconSize: [14, 14] });
    this.marker = L.marker(this.near(lat, lon), { icon, interactive: false, keyboard: false }).addTo(this.map);
    this.map.panInside(this.marker.getLatLng(), { padding: [12, 12] });
  }
}

function pointAt(latlng) {
  const { lat, lng } = latlng.wrap();
  return { point: [lat.toFixed(5), lng.toFixed(5)].map(Number) };
}

// Leaflet takes credits as markup.
const asHtml = (text) => element("span", {}, text).innerHTML;
