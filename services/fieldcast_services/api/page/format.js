// Times are shown in the region's zone, whatever the browser's is.

const HOUR_MS = 3600e3;

export class Clock {
  constructor(timeZone) {
    const form = (options, locale = "en-GB") => {
      const format = new Intl.DateTimeFormat(locale, { timeZone, hourCycle: "h23", ...options });
      return (time) => format.format(new Date(time)).replace(",", "");
    };
    this.zone = timeZone.replaceAll("_", " ");
    this.hour = form({ hour: "2-digit", minute: "2-digit" });
    this.weekday = form({ weekday: "short" });
    this.day = form({ weekday: "short", day: "numeric", month: "short" });
    this.year = form({ year: "numeric" });
    this.wall = form({ dateStyle: "short", timeStyle: "short" }, "sv-SE");
  }

  moment(time) {
    return `${this.day(time)}, ${this.hour(time)}`;
  }

  // With the year, unless it is this one.
  dated(time) {
    const year = this.year(time) === this.year(Date.now()) ? "" : ` ${this.year(time)}`;
    return `${this.day(time)}${year}, ${this.hour(time)}`;
  }

  night({ start, end }) {
    const tonight = Date.now() > Date.parse(end) - 24 * HOUR_MS && Date.now() < Date.parse(end);
    return tonight ? "Tonight" : `Night of ${this.day(start)}`;
  }

  intoNight({ start }, hours) {
    return this.hour(Date.parse(start) + Math.round(hours * 60) * 60e3);
  }
}

export function number(value, decimals = 1) {
  return value == null ? "–" : (Number(value.toFixed(decimals)) + 0).toFixed(decimals).replace("-", "−");
}

export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)} %`);

export const amount = (value, { unit }) => (unit === "1" ? percent(value) : `${number(value)} ${unit}`);

export const modelName = ({ latest }) => (latest.source === "table" ? "model" : latest.source.toUpperCase());

export function position(lat, lon) {
  return `${Math.abs(lat).toFixed(3)}° ${lat < 0 ? "S" : "N"}, ${Math.abs(lon).toFixed(3)}° ${lon < 0 ? "W" : "E"}`;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
