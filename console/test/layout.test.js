import assert from "node:assert/strict";
import { test } from "node:test";
import { layOut } from "../page/layout.js";

/** @param {Record<string, string[]>} parentsByTag */
const places = (parentsByTag) =>
  layOut(Object.entries(parentsByTag).map(([tag, parents]) => /** @type {any} */ ({ tag, parents })));

test("an experience stands right of all its parents, whatever their letter case", () => {
  const placed = places({ Mod: ["BASE", "arena"], Arena: ["Base"], Base: [] });
  assert.deepEqual(
    ["base", "arena", "mod"].map((tag) => placed.get(tag)?.column),
    [0, 1, 2],
  );
});

test("loops and missing parents still get places of their own", () => {
  const all = [
    ...places({ Base: [], A: ["B"], B: ["A"], Self: ["Self"], Lost: ["Nowhere"], C: ["Base"], D: ["Base"] }).values(),
  ];
  assert.equal(all.length, 7);
  for (const a of all) {
    assert.deepEqual(
      all.filter((b) => a.column === b.column && Math.abs(a.row - b.row) < 1),
      [a],
    );
  }
});
