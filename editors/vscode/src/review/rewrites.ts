// Finds the words that a small change replaced within its lines.

export interface Rewrite {
  /** It counts from the first of the new lines. */
  line: number;
  /** The new words lie between these columns. */
  start: number;
  end: number;
  removed: string;
}

/** Longer old text would push the new out of sight. */
const MOST_REMOVED = 40;
const MOST_NEW_LINES = 20;

/** Gives `undefined` unless each old line, in order, is much like one of the new. */
export function pairLines(oldLines: string[], newLines: string[]): Rewrite[] | undefined {
  const pairs: Rewrite[] = [];
  for (const old of oldLines) {
    const from = (pairs.at(-1)?.line ?? -1) + 1;
    const candidates = newLines
      .slice(from, MOST_NEW_LINES)
      .map((text, index) => rewrite(old, text, from + index));
    const [best] = candidates.toSorted((a, b) => a.removed.length - b.removed.length);
    if (!best || best.removed.length > MOST_REMOVED) return undefined;
    pairs.push(best);
  }
  return pairs;
}

function rewrite(before: string, after: string, line: number): Rewrite {
  const words = (text: string): string[] => text.match(/[\p{L}\p{N}_]+|[^]/gu) ?? [];
  const [old, now] = [words(before), words(after)];
  const shortest = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === now[head]) head += 1;
  while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail += 1;
  return {
    line,
    start: now.slice(0, head).join("").length,
    end: now.slice(0, now.length - tail).join("").length,
    removed: old.slice(head, old.length - tail).join(""),
  };
}
