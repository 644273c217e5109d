// Turns on the coverage of jest and vitest. They transform the code that they run, so the ranges
// that V8 reports do not fit the source. A review copies this file into a folder, beside
// `wanted.txt`, and has Node load it with --require.
"use strict";
const fs = require("fs");
const path = require("path");

function canResolve(name) {
  try {
    return Boolean(require.resolve(name, { paths: [process.cwd(), process.argv[1]] }));
  } catch (error) {
    return error.code !== "MODULE_NOT_FOUND";
  }
}

const program = path.basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");
if (program === "jest" || program === "vitest") {
  const folder = path.join(__dirname, `lcov-${process.pid}`);
  const wanted = fs.readFileSync(path.join(__dirname, "wanted.txt"), "utf8").split("\0");
  const names = new Set(wanted.map((file) => path.basename(file).replace(/[^\w.-]/g, "?")));
  const globs = [...names].filter((name) => /\.[cm]?[jt]sx?$/.test(name)).map((n) => `**/${n}`);
  const provider = ["v8", "istanbul"].find((name) => canResolve(`@vitest/coverage-${name}`));
  if (program === "jest") {
    const options = ["--coverage", "--coverageReporters=lcovonly", "--coverageThreshold={}"];
    const included = globs.map((glob) => `--collectCoverageFrom=${glob}`);
    process.argv.push(...included, ...options, `--coverageDirectory=${folder}`);
  } else if (provider) {
    const options = ["enabled", "reportOnFailure", "reporter=lcovonly", `provider=${provider}`];
    options.push(`reportsDirectory=${folder}`, ...globs.map((glob) => `include=${glob}`));
    process.argv.push(...options.map((option) => `--coverage.${option}`));
  } else {
    fs.writeFileSync(path.join(__dirname, "vitest-without-coverage"), "");
  }
}
