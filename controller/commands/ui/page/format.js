const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const count = (number) => (number < 100_000 ? whole : compact).format(number);

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// A rate is undefined until its node has reported twice.
export function rate(number) {
  if (number === undefined) return "–";
  return number > 0 && number < 9.95 ? number.toFixed(1) : count(number);
}

export const perSecond = (number) => (number === undefined ? "" : `${rate(number)}/s`);

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const scaled = bytes / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${units[power]}`;
}

export function age(millis) {
  const seconds = Math.max(0, Math.floor(millis / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export const moment = (millis) => new Date(millis).toJSON()?.replace("T", " ").replace(/\..*/, "Z") ?? "";

export const sum = (items, pick) => items.reduce((total, item) => total + (pick(item) ?? 0), 0);
