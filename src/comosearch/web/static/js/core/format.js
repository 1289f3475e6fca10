// Numbers and dates as people read them.

export const number = (/** @type {number} */ value) => value.toLocaleString("en");

/** @type {(value: number, noun: string, plural?: string) => string} */
export const counted = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

export const percent = (/** @type {number} */ share) => `${Math.round(share * 100)}%`;

export function fileSize(/** @type {number} */ bytes) {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  if (bytes >= 1e6) return `${(bytes / 1e6).toFixed(1)} MB`;
  return `${Math.max(Math.round(bytes / 1e3), 1)} kB`;
}

export const sizes = (/** @type {Facts} */ { width, height, size }) =>
  `${width} × ${height} · ${fileSize(size)}`;

/** A year, a month or a day in ISO 8601, in words. Any other text stays as it is. */
export function date(/** @type {string} */ text) {
  const [, year, month, day] = text.match(/^(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?(?:T|$)/) ?? [];
  if (!year) return text;
  const name = new Date(2000, Number(month) - 1).toLocaleString("en", { month: "long" });
  return `${day ? `${Number(day)} ` : ""}${name} ${year}`;
}

export const capitalised = (/** @type {string} */ text) =>
  text.charAt(0).toUpperCase() + text.slice(1);

/** One spelling for every letter case and way of composing accents. */
export const folded = (/** @type {string} */ text) => text.normalize("NFKC").toLowerCase();
