/** Lays out the panels of a figure on shared axes. */
import { LabError } from "../../base/errors";
import { caption, columnLabel, valueWords } from "../labels";
import { drawHeatmap } from "./heatmap";
import { drawLegend } from "./legend";
import type { PlotOptions } from "./options";
import { Scales } from "./scales";
import { levels, type Point } from "./series";
import { axisSuffix, domain, FONT_SIZE, label, sheet, textWidth, type Spec } from "./spec";
import { drawPanel } from "./traces";

const MOST_COLUMNS = 4;
const GAP = 28;
const HEADING = 22;
const TICK_LABELS = 22;
const SMALLEST_PANEL = 20;

interface Panel {
  points: Point[];
  column: number;
  row: number;
  heading?: string;
  side?: string;
}

/** With `row` the panels form a table; without it they wrap into rows of even length. */
function arrange(points: Point[], { panel, row }: PlotOptions): Panel[] {
  const [panels, rows] = [levels(points, "panel"), levels(points, "row")];
  const lines = row === undefined ? Math.ceil(panels.length / MOST_COLUMNS) : 1;
  const columns = Math.ceil(panels.length / lines);
  return rows.flatMap((rowValue, r) =>
    panels.map((value, p) => ({
      points: points.filter((point) => point.panel === value && point.row === rowValue),
      column: p % columns,
      row: r + Math.floor(p / columns),
      heading: panel !== undefined && r === 0 ? caption(panel, value) : undefined,
      side: row !== undefined && p === columns - 1 ? caption(row, rowValue) : undefined,
    })),
  );
}

function captions({ heading, side }: Panel, suffix: string): object[] {
  const within = { xref: `x${suffix} domain`, yref: `y${suffix} domain` };
  const atSide = { ...within, x: 1, y: 0.5, xanchor: "left", yanchor: "middle", textangle: 90 };
  return [
    ...(heading ? [label(heading, { ...within, x: 0.5, y: 1, yanchor: "bottom" })] : []),
    ...(side ? [label(side, atSide)] : []),
  ];
}

export function chart(points: Point[], options: PlotOptions): Spec {
  const scales = new Scales(points, options);
  const legend = drawLegend(points, scales);
  const panels = arrange(points, options);
  const columns = Math.max(...panels.map(({ column }) => column)) + 1;
  const rows = Math.max(...panels.map(({ row }) => row)) + 1;

  const isHeatmap = options.kind === "heatmap";
  // Everything is laid out for the usual font, and then zoomed.
  const zoom = (options.fontSize ?? FONT_SIZE) / FONT_SIZE;
  const sideRoom = options.row === undefined ? 8 : 28;
  const widestRow = isHeatmap
    ? Math.max(...scales.colors.map((value) => textWidth(valueWords(options.color, value))))
    : 0;
  const margin = {
    l: Math.max(66, widestRow + 34),
    r: sideRoom + legend.width + 8,
    t: options.panel === undefined ? 4 : HEADING,
  };
  const gap = GAP + (options.freeY ? TICK_LABELS : 0);
  const rowGap = options.row === undefined ? GAP + HEADING + TICK_LABELS / 2 : GAP;
  const width = options.width
    ? options.width / zoom - margin.l - margin.r
    : columns === 1
      ? 520
      : 700;
  const panelWidth = (width + gap) / columns - gap;
  const longestTick = Math.max(...scales.xs.map((x) => textWidth(valueWords(options.x, x))));
  const areTicksSlanted = scales.isCategorical && longestTick > panelWidth / scales.xs.length;
  const tickRoom = TICK_LABELS + (areTicksSlanted ? Math.round(0.6 * longestTick) : 0);
  const sheetOf = (height: number): Spec["layout"] =>
    sheet(options.title, width, height, { ...margin, b: tickRoom + 28 });
  const usual = isHeatmap
    ? Math.min(400, 34 * scales.colors.length)
    : rows > 1
      ? 170
      : columns > 2
        ? 230
        : 280;
  const height = options.height
    ? options.height / zoom - sheetOf(0).height
    : rows * (Math.max(usual, legend.height / rows) + rowGap) - rowGap;
  const panelHeight = (height + rowGap) / rows - rowGap;
  if (Math.min(panelWidth, panelHeight) < SMALLEST_PANEL)
    throw new LabError(
      "That width or height leaves no room for the panels. Make it larger, or fontSize smaller.",
    );

  const drawn = panels.map((panel, i) =>
    (isHeatmap ? drawHeatmap : drawPanel)(panel.points, scales, axisSuffix(i)),
  );
  const axes = panels.flatMap(({ column, row }, i) => {
    const suffix = axisSuffix(i);
    const x = {
      ...scales.xAxis(panelWidth),
      domain: domain(column, columns, panelWidth, gap),
      anchor: `y${suffix}`,
      showticklabels: !panels.some((other) => other.column === column && other.row > row),
      ...(areTicksSlanted && { tickangle: 35 }),
      ...(i > 0 && { matches: "x" }),
      ...(isHeatmap && { range: [-0.5, scales.xs.length - 0.5] }),
    };
    const y = {
      ...scales.yAxis(),
      domain: domain(rows - 1 - row, rows, panelHeight, rowGap),
      anchor: `x${suffix}`,
      showticklabels: column === 0 || Boolean(options.freeY),
      ...(i > 0 && !options.freeY && { matches: "y" }),
      ...(isHeatmap && { range: [-0.5, scales.colors.length - 0.5] }),
    };
    return [
      [`xaxis${suffix}`, x],
      [`yaxis${suffix}`, y],
    ];
  });

  const {
    xLabel = columnLabel(options.x),
    yLabel = columnLabel(isHeatmap ? options.color! : options.y),
  } = options;
  const font = { size: 13 };
  return {
    zoom,
    data: [...drawn.flatMap(({ traces }) => traces), ...legend.traces],
    layout: {
      ...sheetOf(height),
      ...Object.fromEntries(axes),
      shapes: drawn.flatMap(({ shapes }) => shapes),
      annotations: [
        label(xLabel, { x: 0.5, y: 0, yanchor: "top", yshift: -tickRoom, font }),
        label(yLabel, {
          x: 0,
          y: 0.5,
          xanchor: "right",
          xshift: 22 - margin.l,
          textangle: -90,
          font,
        }),
        ...panels.flatMap((panel, i) => captions(panel, axisSuffix(i))),
      ],
      showlegend: legend.traces.length > 0,
      legend: {
        x: Number((1 + sideRoom / width).toFixed(3)),
        y: 1,
        tracegroupgap: 0,
        grouptitlefont: { size: 12, weight: "bold" },
        bgcolor: "rgba(0,0,0,0)",
      },
      hoverlabel: { namelength: -1 },
    },
  };
}
