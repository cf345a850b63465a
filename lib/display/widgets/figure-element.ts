/** Swaps a figure's static image for plotly's interactive one. */
import type { FigurePayload } from "../figures/spec";

interface Plotly {
  react(holder: HTMLElement, figure: object): Promise<unknown>;
  purge(holder: HTMLElement): void;
}

const page = window as unknown as { cotIclAssets: string; Plotly: Plotly };
/** Any narrower, and headings would run into each other; the figure scrolls instead. */
const MOST_SHRUNK = 0.85;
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

export class FigureElement extends HTMLElement {
  private readonly holder = document.createElement("div");
  private readonly resizes = new ResizeObserver(() => void this.draw());
  private drawnWidth = 0;

  connectedCallback(): void {
    // A live figure has no image to hold its place between two drawings.
    const { isLive, layout } = this.payload();
    if (isLive) this.style.minHeight = `${layout.height}px`;
    this.resizes.observe(this);
  }

  disconnectedCallback(): void {
    this.resizes.disconnect();
    if (this.drawnWidth > 0) page.Plotly.purge(this.holder);
    this.drawnWidth = 0;
  }

  /** Parsed anew each time, since plotly writes into what it is given. */
  private payload(): FigurePayload {
    return JSON.parse(this.querySelector<HTMLElement>("[data-payload]")!.dataset.payload!);
  }

  private async draw(): Promise<void> {
    const plotly = await loadPlotly();
    const { data, layout, zoom = 1, isLive } = this.payload();
    const width = Math.min(
      layout.width,
      Math.max(this.clientWidth / zoom, MOST_SHRUNK * layout.width),
    );
    if (this.clientWidth === 0 || width === this.drawnWidth) return;
    this.drawnWidth = width;
    this.holder.style.zoom = String(zoom);
    this.prepend(this.holder);
    // Under a finger, dragging has to scroll the page.
    const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    const drawing = plotly.react(this.holder, {
      data,
      layout: { ...layout, width, dragmode },
      config: CONFIG,
    });
    const image = !isLive && this.closest(".jp-OutputArea-child")?.previousElementSibling;
    if (image && image.querySelector(".jp-RenderedImage"))
      (image as HTMLElement).style.display = "none";
    await drawing;
  }
}
