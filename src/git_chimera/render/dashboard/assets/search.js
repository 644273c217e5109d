// Matches the page's rows against a query, ignoring case and accents as `git chimera search` does.
const search = (() => {
  const { plain, spelledOut } = JSON.parse(document.getElementById("filters").dataset.folding);
  const replaced = (text, table) => text.replace(/[^\0-\x7f]/gu, (one) => table[one] ?? one);
  const fold = (text) => replaced(text.normalize("NFKD").toLowerCase(), plain);

  // "Müller" is found as "muller" and as "mueller".
  function spellings(text) {
    const long = replaced(text.normalize("NFC").toLowerCase(), spelledOut);
    return [...new Set([fold(text), fold(long)])];
  }

  const texts = new Map();
  function textOf(row) {
    if (!texts.has(row)) {
      const ids = [row, ...row.querySelectorAll("[data-ids]")].map((node) => node.dataset.ids ?? "");
      texts.set(row, spellings([row.textContent, ...ids].join(" ")).join(" ").replace(/\s+/g, " "));
    }
    return texts.get(row);
  }

  const wordsOf = (query) => query.trim().split(/\s+/).map(spellings);
  const holds = (text, words) => words.every((forms) => forms.some((form) => text.includes(form)));

  // Returns the rows whose own id begins with the query. If there are none, it returns those that
  // hold the query as it was typed, and if there are none of these, those that hold all its words.
  function hits(rows, query) {
    const phrase = query.trim().replace(/\s+/g, " ");
    const id = /^[0-9a-f]{6,}$/i.test(phrase) ? phrase.toLowerCase() : null;
    const [whole, words] = [[spellings(phrase)], wordsOf(query)];
    const tests = [
      (row) => id && row.dataset.id?.split(" ").some((own) => own.startsWith(id)),
      (row) => holds(textOf(row), whole),
      (row) => holds(textOf(row), words),
    ];
    for (const test of tests) {
      const found = rows.filter(test);
      if (found.length) return found;
    }
    return [];
  }

  // Returns the line of a row's body that holds the query, unless its summary shows it already.
  function matchingLine(row, query) {
    const [summary, body] = [row.querySelector("summary"), row.querySelector(".body")];
    const words = wordsOf(query);
    const score = (line) => words.filter((forms) => holds(spellings(line).join(" "), [forms])).length;
    if (!body || score(summary.textContent) === words.length) return null;
    const scored = body.textContent.split("\n").map((line) => [score(line), line.trim()]);
    const [best, line] = scored.reduce((one, other) => (other[0] > one[0] ? other : one));
    if (!best) return null;
    const start = Math.max(fold(line).indexOf(words[0][0]) - 80, 0);
    return `${start ? "…" : ""}${line.slice(start, start + 240)}${line.length > start + 240 ? "…" : ""}`;
  }

  return { hits, matchingLine };
})();
