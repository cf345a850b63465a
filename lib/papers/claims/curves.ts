/** The shape of a training curve: whether it jumps, and when it passes a level. */
import { linearRegression, linearRegressionLine, sum } from "simple-statistics";
import type { Row } from "../../base/rows";

/** A rise counts as a jump if it takes at most this share of training. */
export const LONGEST_JUMP = 0.25;

type Point = [time: number, value: number];

/** Time is the share of training. */
function pointsOf(curve: Row[], column: string): Point[] {
  const measured = curve.filter((row) => typeof row[column] === "number");
  const last = Math.max(...measured.map(({ step }) => Number(step)));
  return measured.map((row) => [Number(row.step) / last, Number(row[column])]);
}

function offStraightLine(points: Point[]): number[] {
  const line = linearRegressionLine(linearRegression(points));
  return points.map(([time, value]) => value - line(time));
}

/**
 * Fits a straight line plus one jump by least squares, and gives the jump's height. The jump may go
 * either way, so a straight line scores 0, and noise around one scores 0 on average. Values below
 * `baseline` count as at it: every model soon learns which answers are common, and that is no transition.
 */
export function jumpHeight(curve: Row[], column: string, baseline: number): number {
  const points = pointsOf(curve, column).map(([time, y]): Point => [time, Math.max(y, baseline)]);
  const times = points.map(([time]) => time);
  const rest = offStraightLine(points);
  let best = { explained: 0, height: 0 };
  for (const start of times.slice(1)) {
    for (const end of times.slice(0, -1)) {
      if (end <= start || end - start > LONGEST_JUMP) continue;
      const jump = offStraightLine(
        times.map((time) => [time, Math.min(1, Math.max(0, (time - start) / (end - start)))]),
      );
      const overlap = sum(jump.map((value, i) => value * rest[i]));
      const height = overlap / sum(jump.map((value) => value ** 2));
      if (height * overlap > best.explained) best = { explained: height * overlap, height };
    }
  }
  return best.height;
}

/**
 * The share of training after which the curve is above `level`, or 1 if it never is. It is the time
 * from which the excess over `level` sums to the most, so one noisy point does not move it.
 */
export function timeAbove(curve: Row[], column: string, level: number): number {
  let [best, excess] = [{ excess: 0, time: 1 }, 0];
  for (const [time, value] of pointsOf(curve, column).reverse()) {
    excess += value - level;
    if (excess > best.excess) best = { excess, time };
  }
  return best.time;
}
