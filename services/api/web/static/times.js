// Shows each time as how long ago it was.

const UNITS = [["year", 365 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export function showTimes() {
  for (const element of document.querySelectorAll("time[datetime]")) {
    const time = new Date(element.dateTime);
    const seconds = (Date.now() - time) / 1000;
    const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
    const label = unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
    if (element.textContent !== label) element.textContent = label;
    element.title = time.toLocaleString();
  }
}
