// Light or dark: as the system is, until the user chooses.

import { recall, remember } from "./memory.js";

const system = matchMedia("(prefers-color-scheme: dark)");

// Returns the function that changes it.
export function followTheme(changed) {
  let chosen = recall("dark", null);
  const isDark = () => chosen ?? system.matches;
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    changed(isDark());
  };
  system.onchange = apply;
  apply();
  return () => {
    remember("dark", (chosen = !isDark()));
    apply();
  };
}
