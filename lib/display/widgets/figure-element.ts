/** Swaps a figure's static image for plotly's interactive one. */
import type { FigurePayload } from "../figures/spec";

interface Plotly {
  react(holder: HTMLElement, figure: object): Promise<unknown>;
  purge(holder: HTMLElement): void;
}

const page = window as unknown as { cotIclAssets: string; Plotly: Plotly };
const NARROWEST = 560;
const CONFIG = {
  displaylogo: false,
  typesetMath: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
};

let loading: Promise<Plotly> | undefined;

/** If the script is missing, this never resolves and the static images stay. */
function loadPlotly(): Promise<Plotly> {
  return (loading ??= new Promise((resolve) => {
    const script = document.createElement("script");
    script.src = `${page.cotIclAssets}plotly.js`;
    script.onload = () => resolve(page.Plotly);
    document.head.append(script);
  }));
}

function downloadLink(title: string, extension: string, href: string): HTMLElement {
  const name =
    title
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-") ?? "figure";
  const link = document.createElement("a");
  return Object.assign(link, {
    href,
    download: `${name}.${extension}`,
    textContent: extension.toUpperCase(),
  });
}

export class FigureElement extends HTMLElement {
  private readonly holder = document.createElement("div");
  private readonly resizes = new ResizeObserver(() => void this.draw());
  private links: HTMLElement | undefined;
  private drawnWidth = 0;

  connectedCallback(): void {
    // A live figure has no image to hold its place between two drawings.
    const { csv, layout } = this.payload();
    if (csv === undefined) this.style.minHeight = `${layout.height}px`;
    this.resizes.observe(this);
  }

  disconnectedCallback(): void {
    this.resizes.disconnect();
    if (this.drawnWidth > 0) page.Plotly.purge(this.holder);
    this.drawnWidth = 0;
  }

  /** Parsed anew each time, since plotly writes into what it is given. */
  private payload(): FigurePayload {
    return JSON.parse(this.dataset.payload!);
  }

  private downloads({ title, csv }: FigurePayload): HTMLElement {
    const links = Object.assign(document.createElement("div"), { className: "downloads" });
    const image = this.querySelector("img");
    if (image && csv !== undefined) {
      const table = `data:text/csv;charset=utf-8,${encodeURIComponent(csv)}`;
      links.append(downloadLink(title, "svg", image.src), downloadLink(title, "csv", table));
    }
    return links;
  }

  private async draw(): Promise<void> {
    const plotly = await loadPlotly();
    const payload = this.payload();
    const width = Math.min(payload.layout.width, Math.max(this.clientWidth, NARROWEST));
    if (this.clientWidth === 0 || width === this.drawnWidth) return;
    this.drawnWidth = width;
    this.links ??= this.downloads(payload);
    this.replaceChildren(this.holder, this.links);
    const layout = { ...payload.layout, width };
    await plotly.react(this.holder, { data: payload.data, layout, config: CONFIG });
  }
}
