import { SingleBar } from "cli-progress";
import { escapeHtml } from "./html";
import { displayInPlace, inNotebook, markShown } from "./notebook";
import { throttle } from "./throttle";

export interface ProgressBar {
  /** Cheap enough to call at every step. `fraction` runs from 0 to 1. */
  update(fraction: number, detail?: string): void;
  /** Removes the bar. */
  finish(): void;
}

/** Where a bar is drawn, and how many milliseconds pass between drawings. */
interface Surface {
  interval: number;
  draw(fraction: number, status: string): void;
  close(): void;
}

function cellSurface(label: string): Surface {
  const replace = displayInPlace();
  return {
    interval: 1000,
    draw: (fraction, status) =>
      replace({
        "text/html": `${escapeHtml(label)} <progress value="${fraction}" style="width:240px;margin:0 6px;vertical-align:middle"></progress> ${escapeHtml(status)}`,
        "text/plain": `${label} ${status}`,
      }),
    close: () => replace({ "text/html": "", "text/plain": "" }),
  };
}

function terminalSurface(label: string): Surface {
  const bar = new SingleBar({
    format: "{label} {bar} {status}",
    barsize: 24,
    barCompleteChar: "█",
    barIncompleteChar: "░",
    clearOnComplete: true,
    // Cuts long lines, where the default changes a terminal mode that a killed process leaves on.
    linewrap: true,
  });
  bar.start(1, 0, { label, status: "" });
  return {
    interval: 200,
    draw: (fraction, status) => bar.update(fraction, { status }),
    close: () => bar.stop(),
  };
}

function logSurface(label: string): Surface {
  return {
    interval: 15_000,
    draw: (_, status) => process.stderr.write(`${label}: ${status}\n`),
    close: () => {},
  };
}

export function duration(seconds: number): string {
  const units: [string, number, number][] = [
    ["s", 1, 90],
    ["min", 60, 90],
    ["h", 3600, 48],
    ["days", 86_400, 730],
    ["years", 31_557_600, Infinity],
  ];
  const [unit, length] = units.find(([, each, most]) => seconds < each * most)!;
  const count = seconds / length;
  return `${length > 60 && count < 10 ? count.toFixed(1) : Math.ceil(count).toLocaleString("en")} ${unit}`;
}

/** Progress and time left: in place in a cell or a terminal, and as occasional lines in a log. */
export function progressBar(label: string): ProgressBar {
  const open = inNotebook() ? cellSurface : process.stderr.isTTY ? terminalSurface : logSurface;
  const surface = open(label);
  const isDue = throttle(surface.interval);
  // The pace is taken from the first update on, so that a resumed run is not thought fast.
  let first: { time: number; fraction: number } | undefined;
  return markShown({
    update(given: number, detail = ""): void {
      const fraction = Math.min(Math.max(given, 0), 1) || 0;
      first ??= { time: Date.now(), fraction };
      if (!isDue()) return;
      const pace = (Date.now() - first.time) / 1000 / (fraction - first.fraction);
      const left = fraction > first.fraction ? `${duration(pace * (1 - fraction))} left` : "";
      const parts = [`${Math.floor(100 * fraction)}%`, left, detail];
      surface.draw(fraction, parts.filter(Boolean).join(" · "));
    },
    finish: surface.close,
  });
}
