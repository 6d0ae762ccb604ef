// The keyboard. A key presses the button that names it in `aria-keyshortcuts`; `others` maps more keys to actions.

const nameOf = ({ key, shiftKey }) => (key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : `${shiftKey ? "Shift+" : ""}${key}`);

export function listenToKeys(others) {
  addEventListener("keydown", (event) => {
    const [name, { target }] = [nameOf(event), event];
    const taken = target.closest("dialog, select") || (name === "Space" && target.matches("button, summary"));
    if (taken || event.ctrlKey || event.metaKey || event.altKey) return;
    const button = document.querySelector(`[aria-keyshortcuts="${CSS.escape(name)}"]:not([hidden])`);
    const action = others[name] ?? (button && (() => button.click()));
    if (!action) return;
    event.preventDefault();
    action();
  });

  // A control that the pointer has used gives up the focus, or it would keep the space bar for itself.
  let pointing = false;
  addEventListener("pointerdown", () => (pointing = true));
  addEventListener("keydown", () => (pointing = false));
  addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary")?.blur());
  addEventListener("change", ({ target }) => pointing && !target.closest("dialog") && target.blur());
}
