import { setTimeout as pause } from "node:timers/promises";

/** However often it is asked for, `work` runs once at a time, and once more after the last asking. */
export function coalesce(work: () => Promise<void>, restMs = 50): () => void {
  let asked = false;
  let running = false;
  const run = async (): Promise<void> => {
    running = true;
    try {
      while (asked) {
        asked = false;
        await work();
        await pause(restMs);
      }
    } finally {
      running = false;
    }
  };
  return () => {
    asked = true;
    if (!running) void run();
  };
}
