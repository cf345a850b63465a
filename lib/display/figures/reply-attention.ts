import type { Row } from "../../base/rows";
import { rounded } from "../../tables/format";
import { toRows, type Table } from "../../tables/frames";
import { checkColumns } from "../../tables/rows";
import { PALETTE, tint } from "../palette";
import { Figure, present } from "./figure";
import { BARE_AXIS, label, plain, sheet, textWidth } from "./spec";

const [CELL, TICK_SIZE] = [12, 10];
const FULL_SHADE = 0.25;
const KEY = `Shade: share of attention, full at ${FULL_SHADE}. The first token, and any that is barely read, is left out.`;

/** An axis with a place for each position, named by its token. */
function tokenAxis(
  rows: Row[],
  position: string,
  token: string,
): { positions: number[]; room: number; axis: object } {
  const names = new Map(rows.map((row) => [Number(row[position]), String(row[token])]));
  const positions = [...names.keys()].sort((a, b) => a - b);
  const ticks = positions.map((at) => names.get(at)!.replaceAll("\n", "\\n").trim() || "␣");
  return {
    positions,
    room: 10 + Math.max(...ticks.map((tick) => textWidth(tick, TICK_SIZE))),
    axis: {
      ...BARE_AXIS,
      tickvals: positions.map((_, i) => i),
      ticktext: ticks.map(plain),
      tickfont: { size: TICK_SIZE },
      showgrid: false,
      fixedrange: true,
    },
  };
}

/** Draws the rows of `replyAttention`: what a model reads, across, as it writes each token, down. */
export function showReplyAttention(
  table: Table,
  title = "Attention while writing the reply",
): Figure {
  const rows = toRows(table);
  checkColumns(rows, ["query", "writes", "key", "reads", "weight"]);
  const [across, down] = [tokenAxis(rows, "key", "reads"), tokenAxis(rows, "query", "writes")];
  const [columns, lines] = [across.positions.length, down.positions.length];
  const weights = rows.map(({ weight }) => rounded(Number(weight), 2));
  const cells = {
    x: rows.map(({ key }) => across.positions.indexOf(Number(key))),
    y: rows.map(({ query }) => down.positions.indexOf(Number(query))),
    text: weights.map(String),
    mode: "markers",
    hoverinfo: "x+y+text",
    marker: {
      symbol: "square",
      size: CELL - 1,
      color: weights.map((weight) =>
        tint(PALETTE[0], rounded(Math.min(1, weight / FULL_SHADE), 2)),
      ),
    },
  };
  const margin = { l: down.room + 24, r: 16, t: 4, b: across.room + 48 };
  const layout = {
    ...sheet(title, columns * CELL, lines * CELL, margin),
    xaxis: { ...across.axis, range: [-0.5, columns - 0.5], tickangle: -90 },
    yaxis: { ...down.axis, range: [lines - 0.5, -0.5] },
    showlegend: false,
    annotations: [
      label("Token read", { x: 0.5, y: 0, yanchor: "top", yshift: -across.room }),
      label("Token written", {
        x: 0,
        y: 0.5,
        xanchor: "right",
        xshift: -down.room,
        textangle: -90,
      }),
      label(KEY, { x: 0, y: 0, xanchor: "left", yanchor: "top", yshift: -across.room - 22 }),
    ],
  };
  return present(new Figure(title, { data: [cells], layout }, rows));
}
