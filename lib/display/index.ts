export {
  exploreChainToken,
  exploreDag,
  explorePrompt,
  exploreRecipe,
  exploreWords,
} from "./explore";
export { showAttention, type AttentionMap } from "./figures/attention";
export { Figure } from "./figures/figure";
export type { PlotOptions } from "./figures/options";
export { livePlot, plot, type LivePlot } from "./figures/plot";
export { showReplyAttention } from "./figures/reply-attention";
export { inNotebook, say } from "./notebook";
export { progressBar, type ProgressBar } from "./progress";
export { showPrompt } from "./prompt";
export { showTable, type TableOptions } from "./table";
