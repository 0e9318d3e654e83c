// Turns the form on a task's page into an editor with a tab for each file, and keeps its contents as a draft.

import { openText, startEditor } from "./code.js";
import { showComplaints } from "./complaints.js";
import { dropDraft, expectJob, keyOf, readDraft, writeDraft } from "./drafts.js";
import { sleep } from "./live.js";
import { loadAgain } from "./session.js";

const OPTIONS = ["target", "engine", "isa", "precision", "threads"];
const VERDICT_EVERY_S = 2;

const part = (id) => document.getElementById(id);
const form = part("submit");
const key = keyOf(form.dataset.task);
const given = {
  files: [...form.querySelectorAll("textarea")].map((area) => [area.dataset.name, area.defaultValue]),
  job: form.dataset.job,
  edited: "refused" in form.dataset,
};

const editor = startEditor(part("code"), () => form.requestSubmit());
let files = []; // Each has a name, an editor's session and a tab.
let current, job, edited, verdict, pending;

const contents = () => files.map(({ name, session }) => [name, session.getValue()]);

function save() {
  const options = Object.fromEntries(OPTIONS.map((name) => [name, form.elements[name].value]));
  const draft = { files: contents(), job, edited, options, query: location.search };
  part("unkept").hidden = writeDraft(key, draft) || !edited;
}

function changed() {
  edited = true;
  save();
  describe();
}

// One keystroke or replacement can be many changes, which are saved together.
function changedSoon() {
  pending ??= Promise.resolve().then(() => {
    pending = null;
    changed();
  });
}

function describe() {
  const differs = JSON.stringify(contents()) !== JSON.stringify(given.files);
  part("origin").hidden = differs;
  part("kept").hidden = !differs;
  part("kept").querySelector("span").textContent = edited ? "Your draft, not submitted yet." : "Your last submission.";
  showComplaints(part("complaints"), files, verdict, goTo);
}

function show(file) {
  current = file;
  editor.setSession(file.session);
  for (const { tab } of files) tab.setAttribute("aria-pressed", tab === file.tab);
  part("name").value = file.name;
  part("remove").disabled = files.length === 1;
}

function goTo(name, row, column) {
  show(files.find((file) => file.name === name));
  editor.gotoLine(row + 1, column);
  editor.focus();
}

function add(name, text) {
  const tab = Object.assign(document.createElement("button"), { type: "button", textContent: name });
  const file = { name, session: openText(text), tab };
  tab.onclick = () => show(file);
  file.session.on("change", changedSoon);
  files.push(file);
  part("tabs").append(tab);
  return file;
}

async function fetchVerdict(wanted) {
  while (wanted === job) {
    const response = await fetch(`/jobs/${wanted}/verdict`).catch(() => null);
    const found = response?.ok ? await response.json() : null;
    if (wanted !== job || response?.status === 404) return;
    if (found) {
      verdict = found;
      describe();
      if (found.ended) return;
    }
    await sleep(VERDICT_EVERY_S);
  }
}

function open(draft) {
  const shown = files.indexOf(current);
  part("tabs").replaceChildren();
  files = [];
  for (const [name, text] of draft.files) add(name, text);
  show(files[shown] ?? files[0]);
  edited = draft.edited;
  if (job !== draft.job) {
    [job, verdict] = [draft.job, null];
    if (job) fetchVerdict(job);
  }
  describe();
}

function restoreOptions(options) {
  for (const name of OPTIONS) {
    const field = form.elements[name];
    const offered = !field.options || [...field.options].some(({ value }) => value === options[name]);
    if (offered) field.value = options[name];
  }
}

// Unsent work always comes back. A draft that the farm has too gives way to a job that the reader asked to edit.
function begin() {
  const draft = readDraft(key);
  if (given.edited) open({ ...given, job: draft?.job });
  else open(draft && (draft.edited || (draft.job && !given.job)) ? draft : given);
  if (draft?.query === location.search && !given.edited) restoreOptions(draft.options);
  if (given.edited || (given.job && !edited)) save();
}

function catchUp() {
  const draft = readDraft(key);
  if (form.isConnected && (draft?.edited || draft?.job)) open(draft);
}

part("add").onclick = () => {
  const names = files.map((_, index) => `part${index + 1}.hpp`).concat("part.hpp");
  show(add(names.find((name) => files.every((file) => file.name !== name)), "#pragma once\n"));
  changed();
  part("name").select();
};
part("name").oninput = ({ target }) => {
  current.name = target.value.trim();
  current.tab.textContent = current.name || "No name";
  changed();
};
part("name").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault(); // Or it would submit the kernel.
  editor.focus();
};
part("remove").onclick = () => {
  if (!confirm(`Remove ${current.name} from the kernel?`)) return;
  current.tab.remove();
  files = files.filter((file) => file !== current);
  show(files[0]);
  changed();
};
part("discard").onclick = () => {
  if (edited && !confirm("Discard the changes that you have not submitted?")) return;
  dropDraft(key);
  if (given.edited) loadAgain();
  else open(given);
  part("unkept").hidden = true;
};
for (const name of OPTIONS) form.elements[name].addEventListener("change", save);
form.addEventListener("submit", () => {
  if (form.elements.files.value) return; // The attached files go in the editor's place.
  save();
  expectJob(key, contents());
});
form.addEventListener("formdata", ({ formData }) => {
  for (const [name, text] of contents()) {
    formData.append("name", name);
    formData.append("source", text);
  }
});
// Two tabs on one task show the same draft, so that neither overwrites the other's work.
addEventListener("storage", (event) => event.key === key && catchUp());
addEventListener("pageshow", (event) => event.persisted && catchUp());

part("plain").remove();
part("editor").hidden = false;
begin();
