"use strict";
// Switches between the light and the dark theme, and remembers the choice in the browser.
(() => {
  const KEY = "git-chimera-theme";
  const button = document.getElementById("theme");
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");

  // A browser may refuse storage to a page. The choice then lasts until the page is loaded again.
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };

  function show(chosen = withStorage((storage) => storage.getItem(KEY))) {
    root.dataset.theme = chosen ?? (prefersDark.matches ? "dark" : "light");
    button.textContent = root.dataset.theme === "dark" ? "Light theme" : "Dark theme";
  }

  button.addEventListener("click", () => {
    const chosen = root.dataset.theme === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, chosen));
    show(chosen);
  });
  prefersDark.addEventListener("change", () => show());
  show();
  button.hidden = false;
})();
