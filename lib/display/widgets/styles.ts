/** Colours come from JupyterLab's variables, so a change of theme needs no redrawing. */
export const STYLES = `
cot-icl-figure { display: block; overflow: auto hidden; contain: inline-size; }
cot-icl-figure .main-svg { background: none !important; }
cot-icl-figure :is(.infolayer, .cartesianlayer) text { fill: var(--jp-content-font-color1) !important; }
cot-icl-figure .modebar-group { background: none !important; }
cot-icl-figure .modebar-btn path { fill: var(--jp-content-font-color2) !important; }
cot-icl-figure small { margin-left: 8px; }
cot-icl-figure .draglayer { touch-action: auto; }

cot-icl-widget { display: block; max-width: 940px; margin: 4px 0; border: 1px solid var(--jp-border-color2); border-radius: 6px; }
cot-icl-widget form { display: flex; flex-wrap: wrap; gap: 8px 14px; padding: 10px 14px; border-bottom: 1px solid var(--jp-border-color2); }
cot-icl-widget form :is(label, div) { display: flex; align-items: center; gap: 6px; }
cot-icl-widget form div label { gap: 2px; }
cot-icl-widget form b { min-width: 2em; }
cot-icl-widget input { accent-color: var(--jp-brand-color1); }
cot-icl-widget input[type="range"] { width: 84px; }
cot-icl-widget input:focus-visible { outline: 2px solid var(--jp-brand-color1); outline-offset: 2px; }
cot-icl-widget .view { padding: 12px 14px; }
cot-icl-widget .view svg { max-width: 100%; height: auto; }
cot-icl-widget .columns { display: flex; flex-wrap: wrap; gap: 16px 24px; }
cot-icl-widget .columns > :last-child { flex: 1 1 380px; }
`;
