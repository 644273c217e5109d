"use strict";
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const byId = (id) => document.getElementById(id);
  const FIRST_ROWS = 8;

  const theme = byId("theme");
  const setTheme = (name) => {
    document.documentElement.dataset.theme = name;
    theme.textContent = name === "dark" ? "Light theme" : "Dark theme";
  };
  setTheme(matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  theme.addEventListener("click", () =>
    setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"));

  const items = all("[data-item]").map((node) => ({ node, text: node.textContent.toLowerCase() }));
  const lists = all("[data-list]").map((node) => {
    const list = { node, more: document.createElement("button"), whole: false };
    list.more.className = "more";
    list.more.addEventListener("click", () => {
      const next = node.querySelector(".beyond summary");
      list.whole = true;
      fold(list);
      next?.focus();
    });
    node.after(list.more);
    return list;
  });

  function fold({ node, more, whole }) {
    const rows = [...node.children].filter((row) => !row.hidden);
    const most = whole ? Infinity : Number(node.dataset.list) || FIRST_ROWS;
    rows.forEach((row, place) => row.classList.toggle("beyond", place >= most));
    more.hidden = rows.length <= most;
    more.textContent = `Show all ${rows.length}`;
  }

  // An item that does not say whose it is, such as a memory, is filtered by its text alone.
  function fits({ dataset }, name) {
    const wanted = byId(name).value;
    if (name === "task" && "chart" in dataset) return dataset.task === wanted;
    return !wanted || !(name in dataset) || dataset[name].split(" ").includes(wanted);
  }

  function filter() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    for (const { node, text } of items) {
      node.hidden = !(words.every((word) => text.includes(word))
        && ["agent", "model", "task"].every((name) => fits(node, name)));
    }
    const isBare = (node) => !node.querySelector("[data-item]:not([hidden])");
    for (const group of all("[data-list], [data-group]")) group.hidden = isBare(group);
    for (const section of all("section")) {
      const filled = section.querySelector("[data-item]");
      section.querySelector("[data-no-match]").hidden = !(filled && isBare(section));
    }
    lists.forEach(fold);
    byId("matches").textContent = `${items.filter(({ node }) => !node.hidden).length} items`;
  }

  const form = byId("filters");
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== byId("search")) {
      event.preventDefault();
      byId("search").focus();
    } else if (event.key === "Escape") {
      form.reset();
      filter();
    }
  });
  form.hidden = theme.hidden = false;
  filter();
})();
