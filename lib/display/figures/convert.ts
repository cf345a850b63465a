/** An SVG as PNG or PDF. The font ships with the lab, so they look the same on every machine. */

const fontFile = (style: string): string =>
  require.resolve(`@expo-google-fonts/arimo/${style}/Arimo_${style}.ttf`);
const fontFiles = (): string[] => ["400Regular", "700Bold"].map(fontFile);
const POINTS_PER_PIXEL = 72 / 96;

export function sizeOf(svg: string): number[] {
  return / width="([\d.]+)" height="([\d.]+)"/.exec(svg)!.slice(1).map(Number);
}

export function toPng(svg: string, zoom: number): Buffer {
  const { Resvg } = require("@resvg/resvg-js") as typeof import("@resvg/resvg-js");
  const font = {
    fontFiles: fontFiles(),
    loadSystemFonts: false,
    defaultFontFamily: "Arimo",
    sansSerifFamily: "Arimo",
  };
  return new Resvg(svg, { font, background: "white", fitTo: { mode: "zoom", value: zoom } })
    .render()
    .asPng();
}

/** Lines and text stay vectors, and the font is embedded. */
export function toPdf(svg: string): Buffer {
  const Document = require("pdfkit") as typeof import("pdfkit");
  const size = sizeOf(svg).map((pixels) => pixels * POINTS_PER_PIXEL);
  const document = new Document({ size, margin: 0, font: fontFiles()[0] });
  require("svg-to-pdfkit")(document, svg, 0, 0, {
    fontCallback: (_: string, isBold: boolean) => fontFiles()[Number(isBold)],
  });
  document.end();
  return document.read() as Buffer;
}
