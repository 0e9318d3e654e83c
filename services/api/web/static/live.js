// Keeps a page up to date: fetches it again while it asks for that, and swaps the parts that have changed.

const UNITS = [["year", 365 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];
const RETRY_S = 5;
const PATIENCE_S = 60;

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const partsOf = (page) => [...page.querySelectorAll("[data-live]")];
const periodOf = (page) => Number(page.querySelector("main").dataset.refresh);
const releaseOf = (page) => page.querySelector("script").getAttribute("src");
const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

// As the server sent them, before the reader opened anything.
const sent = new Map(partsOf(document).map((part) => [part.id, part.innerHTML]));

function showTimes() {
  for (const element of document.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const seconds = (Date.now() - time) / 1000;
    const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
    const label = unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
    if (element.textContent !== label) element.textContent = label;
    element.title ||= time.toLocaleString();
  }
}

// Returns false if a part has to wait, because the reader is choosing from a menu in it.
function swapIn(page) {
  let whole = true;
  for (const fresh of partsOf(page)) {
    const old = document.getElementById(fresh.id);
    if (!old || sent.get(fresh.id) === fresh.innerHTML) continue;
    if (old.querySelector(".menu[open]")) {
      whole = false;
      continue;
    }
    sent.set(fresh.id, fresh.innerHTML);
    const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
    old.replaceWith(fresh);
    fresh.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  }
  return whole;
}

// Gives the seconds until it should be called again, or 0 for never.
async function refresh() {
  const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(1000 * PATIENCE_S) };
  const response = await fetch(location.href, options);
  if (!response.ok && response.status !== 404) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.redirected || !response.ok || releaseOf(page) !== releaseOf(document)) {
    // Reloading would lose a kernel that is being written.
    if (!document.querySelector("textarea")) location.reload();
    return 0;
  }
  document.querySelector("main").className = page.querySelector("main").className;
  return swapIn(page) ? periodOf(page) : RETRY_S;
}

async function keepUp() {
  const offline = document.getElementById("offline");
  for (let period = periodOf(document); period; ) {
    await sleep(period);
    if (document.hidden) continue;
    const started = performance.now();
    try {
      period = await refresh();
      offline.hidden = true;
      // A page that is slow to make, such as a long run's, takes at most a tenth of the server's time.
      period &&= Math.max(period, (performance.now() - started) / 100);
    } catch {
      offline.hidden = false;
      period = RETRY_S;
    }
    showTimes();
  }
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
showTimes();
setInterval(showTimes, 30_000);
keepUp();
