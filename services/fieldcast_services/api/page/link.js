// The view, as the part of the address after #, so that a link keeps it.

const numbers = (text, count) => {
  const found = (text ?? "").split(",").map(parseFloat);
  return found.length === count && found.every(Number.isFinite) && Math.abs(found[0]) <= 90 ? found : null;
};

export function readLink() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { region, layer, time, tab, station } = given;
  const swipe = given.swipe > 0 && given.swipe < 100 ? Number(given.swipe) : null;
  return { region, layer, time, tab, station, swipe, view: numbers(given.view, 3), point: numbers(given.point, 2) };
}

let pending;

// Browsers limit how often an address may change, and a drag would pass that.
export function writeLink(state) {
  const pairs = Object.entries(state).filter(([, value]) => value != null);
  const hash = new URLSearchParams(pairs).toString().replaceAll("%2C", ",").replaceAll("%3A", ":");
  clearTimeout(pending);
  pending = setTimeout(() => history.replaceState(null, "", `#${hash}`), 150);
}
