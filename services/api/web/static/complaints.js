// Shows the last verdict on a draft, with each of the compiler's diagnostics at the line where it now belongs.

const linesOf = (text) => text.split(/\r\n|\r|\n/);

// Returns the row that a judged row has moved to, or -1 if the row has been changed or removed.
function rowNow(judged, now, row) {
  const shift = now.length - judged.length;
  if (judged.slice(0, row + 1).every((line, index) => line === now[index])) return row < judged.length ? row : -1;
  if (judged.slice(row).every((line, index) => line === now[row + index + shift])) return row + shift;
  // With edits on both sides, only a line that was and is the only one of its kind can be told.
  const only = (lines) => (lines.indexOf(judged[row]) === lines.lastIndexOf(judged[row]) ? lines.indexOf(judged[row]) : -1);
  return only(judged) < 0 ? -1 : only(now);
}

function mark(session, found) {
  for (const marker of session.marked ?? []) session.removeMarker(marker);
  const { Range } = ace.require("ace/range");
  session.marked = found.map(({ row, severity }) => session.addMarker(new Range(row, 0, row, 1), `flagged ${severity}`, "fullLine"));
  session.setAnnotations(found.map(({ row, severity, message }) => ({ row, type: severity, text: message })));
}

function entry(diagnostic, goTo) {
  const { file, line, row, column, severity, message } = diagnostic;
  const item = Object.assign(document.createElement("li"), { className: row < 0 && line ? "stale" : severity });
  const place = document.createElement(row < 0 ? "span" : "button");
  place.textContent = row >= 0 ? `${file}:${row + 1}` : line ? `${file}, in a line that has changed` : file;
  if (row >= 0) Object.assign(place, { type: "button", onclick: () => goTo(file, row, (column ?? 1) - 1) });
  item.append(place, ` ${severity}: ${message}`);
  return item;
}

// `files` have a name and an editor's session. `verdict` is the answer of /jobs/ID/verdict, or null for none.
export function showComplaints(panel, files, verdict, goTo) {
  const judged = new Map(Object.entries(verdict?.files ?? {}).map(([name, text]) => [name, linesOf(text)]));
  const now = new Map(files.map(({ name, session }) => [name, session.getDocument().getAllLines()]));
  const diagnostics = (verdict?.diagnostics ?? []).map((each) => {
    const line = judged.has(each.file) && each.line;
    const row = line && now.has(each.file) ? rowNow(judged.get(each.file), now.get(each.file), line - 1) : -1;
    return { ...each, line, row };
  });
  for (const file of files) {
    const found = diagnostics.filter((each) => each.file === file.name && each.row >= 0);
    mark(file.session, found);
    file.tab.classList.toggle("flagged", found.some(({ severity }) => severity === "error"));
  }
  panel.hidden = !verdict;
  if (!verdict) return;
  Object.assign(panel.querySelector("a"), { href: `/jobs/${verdict.job}`, textContent: verdict.outcome.replaceAll("_", " ") });
  panel.querySelector("samp").textContent = verdict.outcome === "compile_error" && diagnostics.length ? "" : verdict.message;
  panel.querySelector("ul").replaceChildren(...diagnostics.map((each) => entry(each, goTo)));
}
