// Keeps a page up to date: fetches it again while it asks for that, and swaps the parts that have changed.

import { leave, loadAgain, session } from "./session.js";
import { showTimes } from "./times.js";

const RETRY_S = 5;
const PATIENCE_S = 60;

const partsOf = (page) => [...page.querySelectorAll("[data-live]")];
const periodOf = (page) => Number(page.querySelector("main")?.dataset.refresh);
const releaseOf = (page) => page.querySelector("script").getAttribute("src");
export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

// As the server sent them, before the reader opened anything.
const sent = new Map(partsOf(document).map((part) => [part.id, part.innerHTML]));

// Names a control so that its fresh copy has the same name, even if the part has gained rows or steps.
function nameOf(control) {
  if (!control) return "";
  if (control.matches("input")) return control.value;
  const place = [...control.parentElement.querySelectorAll(":scope > details")].indexOf(control);
  return `${nameOf(control.parentElement.closest("details"))} ${place}`;
}

// Replaces a part, and keeps what the reader has opened, ticked, focused and scrolled in it.
function swap(old, fresh) {
  const controlsOf = (part) => [...part.querySelectorAll("details:not(.menu), input[type=checkbox]")];
  const before = new Map(controlsOf(old).map((control) => [nameOf(control), control]));
  const scrolled = [...old.querySelectorAll(".scroll, pre")].map((box) => box.scrollLeft);
  const focused = document.activeElement;
  old.replaceWith(fresh);
  for (const control of controlsOf(fresh)) {
    const was = before.get(nameOf(control));
    if (!was) continue;
    const state = control.matches("input") ? "checked" : "open";
    if (was[state] !== was.wasSent) control[state] = was[state];
    if (was === focused || (focused.matches("summary") && was === focused.parentElement)) {
      (control.querySelector("summary") ?? control).focus({ preventScroll: true });
    }
  }
  fresh.querySelectorAll(".scroll, pre").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
}

// Notes each control's state as the server sent it, since only the reader's own changes are to be carried over.
function noteStates(page) {
  for (const control of page.querySelectorAll("details, input[type=checkbox]")) control.wasSent = control.open ?? control.checked;
}

// Returns false if a part has to wait, because the reader is choosing from a menu in it.
function swapIn(page) {
  let whole = true;
  noteStates(page);
  for (const fresh of partsOf(page)) {
    const old = document.getElementById(fresh.id);
    if (!old || sent.get(fresh.id) === fresh.innerHTML) continue;
    if (old.querySelector(".menu[open]")) {
      whole = false;
      continue;
    }
    sent.set(fresh.id, fresh.innerHTML);
    swap(old, fresh);
  }
  showTimes();
  return whole;
}

// Gives the seconds until it should be called again, or 0 for never.
export async function refresh() {
  const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(1000 * PATIENCE_S) };
  const query = location.search;
  const response = await fetch(location.href, options);
  if (!response.ok && response.status !== 404) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (page.body.dataset.session !== session) {
    leave();
    return 0;
  }
  if (!response.ok || releaseOf(page) !== releaseOf(document)) {
    // Loading the page again would lose a kernel that the browser could not keep.
    if (!document.querySelector("#unkept:not([hidden])")) loadAgain();
    return 0;
  }
  if (query !== location.search) return RETRY_S; // The reader has searched for something else meanwhile.
  document.querySelector("main").className = page.querySelector("main").className;
  return swapIn(page) ? periodOf(page) : RETRY_S;
}

export async function keepUp() {
  const offline = document.getElementById("offline");
  noteStates(document);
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
  }
}
