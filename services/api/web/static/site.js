// What every page runs.

import "./session.js";
import { noteSubmission, guardSigningOut } from "./drafts.js";
import { keepUp, refresh } from "./live.js";
import { showTimes } from "./times.js";

const PAUSE_MS = 150;

function searchWhileTyping(form) {
  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const query = new URLSearchParams(location.search);
      query.set("q", form.q.value);
      history.replaceState(null, "", `?${query}`);
      refresh().catch(() => form.submit());
    }, PAUSE_MS);
  });
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

document.addEventListener("click", ({ target }) => closeMenus(target));
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));
document.querySelectorAll("form[role=search]").forEach(searchWhileTyping);
noteSubmission();
guardSigningOut();
showTimes();
setInterval(showTimes, 30_000);
keepUp();
