// The divider between the raw model, on its left, and Fieldcast.
import { $ } from "./dom.js";

const KEYS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, Home: -100, End: 100 };

export function listenToSwipe(onMove) {
  const handle = $("swipe-handle");
  const move = (percent) => onMove(Math.min(97, Math.max(3, Math.round(10 * percent) / 10)));
  handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
  handle.onpointermove = (event) => {
    const { left, width } = $("map").getBoundingClientRect();
    if (handle.hasPointerCapture(event.pointerId)) move((100 * (event.clientX - left)) / width);
  };
  handle.onkeydown = (event) => {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    move(Number(handle.ariaValueNow) + KEYS[event.key]);
  };
}

export function showSwipe(percent, rawLabel) {
  $("swipe").hidden = percent == null;
  $("compare").ariaPressed = String(percent != null);
  $("swipe").style.left = `${percent}%`;
  $("swipe-handle").ariaValueNow = percent ?? 50;
  $("swipe-raw").textContent = rawLabel;
}
