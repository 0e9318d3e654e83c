// Blanks a page once the browser is no longer in the session that the page was made for.
//
// The newest page writes its session's tag to the browser's storage, where every other tab sees it at once. A session
// can also end at the farm, so a tab that is in sight asks there now and then.

const KEY = "session";
const ASK_EVERY_MS = 30_000;

// The tag is empty on a page that knows the browser to be signed out, and missing on a page that does not know.
export const { session } = document.body.dataset;

export const isCurrent = () => localStorage.getItem(KEY) === session;

// Unlike reload(), this never sends a form again.
export const loadAgain = () => location.replace(location.pathname + location.search);

export function leave() {
  document.title = "MobileKernelBench";
  document.body.replaceChildren();
  loadAgain();
}

async function hasEnded() {
  try {
    const response = await fetch("/session");
    return response.status === 401 || (response.ok && (await response.json()) !== session);
  } catch {
    return false;
  }
}

async function check() {
  if (!isCurrent() || (!document.hidden && (await hasEnded()))) leave();
}

if (session === "") localStorage.removeItem(KEY);
if (session) {
  // A page that was slow to arrive may be of a session that has ended meanwhile.
  if (!isCurrent() && (await hasEnded())) leave();
  else localStorage.setItem(KEY, session);

  addEventListener("storage", () => isCurrent() || leave());
  document.addEventListener("visibilitychange", () => document.hidden || check());
  setInterval(check, ASK_EVERY_MS);

  // The back button's copy of a page is kept hidden, until it is known to be of the present session.
  addEventListener("pagehide", () => (document.body.hidden = true));
  addEventListener("pageshow", async ({ persisted }) => {
    if (persisted && (!isCurrent() || (await hasEnded()))) leave();
    else document.body.hidden = false;
  });
}
