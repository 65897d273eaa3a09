// Lines of latitude and longitude, which say where the map lies when there is no base map.
import { element } from "./dom.js";

const SPACINGS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30];
const PIXELS_APART = 130;

export function addGraticule(map) {
  const lines = L.layerGroup().addTo(map);
  const renderer = L.svg({ pane: "graticule" });
  map.on("moveend", () => {
    const view = map.getBounds();
    const [west, south, east, north] = [view.getWest(), view.getSouth(), view.getEast(), view.getNorth()];
    const spacing = SPACINGS.find((each) => (each / (east - west)) * map.getSize().x >= PIXELS_APART) ?? 30;
    const within = (low, high) => Array.from({ length: (high - low) / spacing + 1 }, (_, at) => (Math.ceil(low / spacing) + at) * spacing);
    const draw = (from, to, degrees, letters, iconAnchor) => {
      const html = element("span", {}, `${Math.abs(Number(degrees.toFixed(2)))}° ${letters[Number(degrees < 0)]}`);
      const icon = L.divIcon({ className: "degree", html, iconAnchor });
      L.polyline([from, to], { renderer, color: "#c9d2d9", weight: 1, interactive: false }).addTo(lines);
      L.marker(from, { icon, pane: "graticule", interactive: false, keyboard: false }).addTo(lines);
    };
    lines.clearLayers();
    for (const lat of within(south, north)) draw([lat, west], [lat, east], lat, "NS", [-5, 16]);
    for (const lon of within(west, east)) draw([south, lon], [north, lon], L.latLng(0, lon).wrap().lng, "EW", [-4, 17]);
  });
}
