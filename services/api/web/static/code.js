// The Ace editor, set up for C++ and for the site's content security policy.

// These would load parts of Ace, or styles, that the farm does not serve.
const UNSERVED = ["showSettingsMenu", "openCommandPalette", "gotoline", "goToNextError", "goToPreviousError"];

export function startEditor(element, submit) {
  ace.config.set("useStrictCSP", true); // Its styles come from ace.css, since the policy forbids <style> elements.
  const editor = ace.edit(element, {
    theme: { cssClass: "ace-site" },
    showPrintMargin: false,
    showFoldWidgets: false,
    enableKeyboardAccessibility: true,
  });
  editor.commands.removeCommands(UNSERVED);
  editor.commands.addCommand({ name: "submit", bindKey: { win: "Ctrl-Enter", mac: "Command-Enter" }, exec: submit });
  return editor;
}

export function openText(text) {
  const session = ace.createEditSession(text, "ace/mode/c_cpp");
  session.setOptions({ tabSize: 2, newLineMode: "unix", useWorker: false });
  return session;
}
