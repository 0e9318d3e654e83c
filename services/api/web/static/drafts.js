// Keeps a draft of each task's kernel in the browser, for only the team that is signed in.
//
// A draft has its `files` as pairs of name and text, the `job` that they last came from or went to, whether they have
// been `edited` since, and the form's `options` as they were chosen at the address `query`.

import { isCurrent } from "./session.js";

const PREFIX = "draft ";
const SUBMITTED = "submitted"; // In the tab's own storage, between a form's page and the page that answers it.

const { owner } = document.body.dataset;
const allKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

export const keyOf = (task) => `${PREFIX}${owner} ${task}`;

export function readDraft(key) {
  try {
    const draft = JSON.parse(localStorage.getItem(key));
    return draft.files.length ? draft : null;
  } catch {
    return null;
  }
}

function stored(key, draft) {
  try {
    localStorage.setItem(key, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

// Returns whether the draft was kept. Drafts that the farm has a copy of give way when the storage is full.
export function writeDraft(key, draft) {
  if (!isCurrent()) return false;
  if (stored(key, draft)) return true;
  for (const other of allKeys()) if (!readDraft(other)?.edited) dropDraft(other);
  return stored(key, draft);
}

export const dropDraft = (key) => localStorage.removeItem(key);

export const expectJob = (key, files) => sessionStorage.setItem(SUBMITTED, JSON.stringify([key, fingerprint(files)]));

// Ties a draft to its job, if this is the job's page. Any other answer to the form leaves the draft unsent.
export function noteSubmission() {
  const [key, sent] = JSON.parse(sessionStorage.getItem(SUBMITTED)) ?? [];
  sessionStorage.removeItem(SUBMITTED);
  const [draft, job] = [readDraft(key), document.getElementById("job")?.dataset.id];
  if (draft && job && fingerprint(draft.files) === sent) writeDraft(key, { ...draft, job, edited: false });
}

function fingerprint(files) {
  let sum = 0;
  for (const character of JSON.stringify(files)) sum = (31 * sum + character.codePointAt(0)) | 0;
  return sum;
}

export function guardSigningOut() {
  document.querySelector("form.who")?.addEventListener("submit", (event) => {
    const unsent = allKeys().filter((key) => readDraft(key)?.edited);
    const tasks = unsent.map((key) => key.split(" ").at(-1)).join(", ");
    if (tasks && !confirm(`Signing out discards what you have not submitted for ${tasks}.`)) event.preventDefault();
  });
}

if (document.querySelector("[data-signed-out]")) allKeys().forEach(dropDraft);
if (owner && isCurrent()) allKeys().filter((key) => !key.startsWith(keyOf(""))).forEach(dropDraft);
