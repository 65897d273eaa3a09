// The time slider and its play button.
import { $, element, fill } from "./dom.js";

const FRAME_MS = 650;
const PIXELS_PER_LABEL = 46;

export class Slider {
  constructor(onStep) {
    $("time").oninput = () => onStep($("time").valueAsNumber);
    $("play").onclick = () => {
      const advance = () => onStep(($("time").valueAsNumber + 1) % this.steps.length);
      if (this.timer) return this.pause();
      this.timer = setInterval(advance, FRAME_MS);
      $("play").ariaPressed = "true";
    };
    new ResizeObserver(() => this.steps && this.label()).observe($("days"));
  }

  pause() {
    this.timer = clearInterval(this.timer);
    $("play").ariaPressed = "false";
  }

  show(steps, index, clock) {
    const { time, night } = steps[index];
    if (steps !== this.steps) {
      Object.assign(this, { steps, clock });
      $("time").max = steps.length - 1;
      $("track").hidden = $("play").hidden = steps.length < 2;
      this.pause();
      this.label();
    }
    $("time").value = index;
    $("when").textContent = $("time").ariaValueText = night ? clock.night(night) : clock.moment(time);
    const span = night && `${clock.hour(night.start)}–${clock.hour(night.end)}${night.whole ? "" : ", covered in part"}`;
    $("zone").textContent = span || `${clock.zone} time`;
  }

  // Each day's name, and round hours between them where there is room.
  label() {
    const { steps, clock } = this;
    const share = (index) => index / Math.max(1, steps.length - 1);
    const marks = steps.map(({ time, night }, index) => {
      const opensDay = index > 0 && clock.day(time) !== clock.day(steps[index - 1].time);
      const hour = parseInt(clock.hour(time));
      if (night || opensDay) return { index, rank: 0, text: clock.weekday(night?.start ?? time) };
      return { index, rank: [12, 6, 3].findIndex((each) => hour % each === 0) + 1 || 4, text: clock.hour(time) };
    });
    const shown = [];
    for (const rank of [0, 1, 2, 3, 4]) {
      const fits = (mark, among) => among.every((other) => other === mark || Math.abs(share(other.index - mark.index)) * $("days").clientWidth >= PIXELS_PER_LABEL);
      const peers = marks.filter((mark) => mark.rank === rank);
      if (rank && !peers.every((mark) => fits(mark, [...shown, ...peers]))) break;
      for (const mark of peers) if (fits(mark, shown)) shown.push(mark);
    }
    const label = ({ index, rank, text }) => element("span", { className: rank ? "" : "day", style: { left: `${100 * share(index)}%` } }, text);
    fill($("days"), shown.map(label));
  }
}
