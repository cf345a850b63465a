/** Colours come from JupyterLab's variables, so a change of theme needs no redrawing. */
export const STYLES = `
cot-icl-figure { display: block; overflow: auto hidden; contain: inline-size; }
cot-icl-figure .main-svg { background: none !important; }
cot-icl-figure :is(.infolayer, .cartesianlayer) text { fill: var(--jp-content-font-color1) !important; }
cot-icl-figure .modebar-group { background: none !important; }
cot-icl-figure .modebar-btn path { fill: var(--jp-content-font-color2) !important; }
cot-icl-figure .downloads a { margin-left: 8px; font-size: 11px; }
`;
