// Draws the global `dashboard` across the window, and then notes what can be seen in the attribute data-seen.
import {dateTime, getFieldDisplayValues, ThemeContext} from '@grafana/data';
import {BigValue, GlobalStyles, PanelChrome, TimeSeries} from '@grafana/ui';
import {TableNG} from '@grafana/ui/unstable';
import {createRoot} from 'react-dom/client';
import 'uplot/dist/uPlot.min.css';
import {framesOf, theme} from './frames.js';

// Grafana's grid.
const MARGIN = 16, GAP = 8, ROW = 38, WIDTH = 1440, COLUMN = (WIDTH - 2 * MARGIN + GAP) / 24;

function Content({panel, frames, width, height}) {
  const {options, fieldConfig} = panel;
  if (panel.type === 'stat') {
    const [{display}] = getFieldDisplayValues({data: frames, reduceOptions: options.reduceOptions, fieldConfig, theme, replaceVariables: text => text});
    return <BigValue {...{theme, width, height}} value={{...display, title: ''}} colorMode={options.colorMode} graphMode={options.graphMode}/>;
  }
  if (!frames.length) return <p style={{margin: GAP}}>No data</p>;
  // Unlike the table in Grafana's panel, this one heads a column with the name that it had before any renaming.
  const fields = frames[0].fields.map(field => ({...field, name: field.config.displayName ?? field.name}));
  if (panel.type === 'table') return <TableNG data={{...frames[0], fields}} {...{width, height}} cellHeight={options.cellHeight}/>;
  if (panel.type !== 'timeseries') return <p style={{margin: GAP}}>The packages have no {panel.type}</p>;
  const [from, to] = [dashboard.start, dashboard.end].map(seconds => dateTime(1000 * seconds));
  return <TimeSeries {...{frames, width, height, options}} timeRange={{from, to, raw: {from, to}}} timeZone="utc" legend={options.legend}/>;
}

function Panel({panel, frames}) {
  const {x, y, w, h} = panel.gridPos;
  return <div data-title={panel.title} style={{position: 'absolute', left: MARGIN + x * COLUMN, top: GAP + y * ROW}}>
    <PanelChrome title={panel.title} width={w * COLUMN - GAP} height={h * ROW - GAP} padding={panel.type === 'timeseries' ? 'md' : 'none'}>
      {(width, height) => <Content {...{panel, frames, width, height}}/>}
    </PanelChrome>
  </div>;
}

function isGreen(element) {
  const style = getComputedStyle(element);
  return [...(style.backgroundColor + style.backgroundImage).matchAll(/rgba?\((\d+), (\d+), (\d+)/g)].some(
      ([, red, green, blue]) => green > 1.3 * red && green > 1.3 * blue);
}

function seenIn(box) {
  const frame = box.getBoundingClientRect();
  const isWhole = cell => cell.getBoundingClientRect().bottom <= frame.bottom && cell.getBoundingClientRect().right <= frame.right &&
      [cell, ...cell.querySelectorAll('*')].every(part => part.scrollWidth <= part.clientWidth + 1 || !part.clientWidth);
  const grid = box.querySelector('[role=grid]');
  return {title: box.dataset.title,
          hidesColumns: grid !== null && grid.scrollWidth > grid.clientWidth + 1,
          cells: [...box.querySelectorAll('[role=gridcell], [role=columnheader]')].filter(isWhole).map(cell => cell.textContent),
          green: [...box.querySelectorAll('*')].some(isGreen)};
}

Promise.all(dashboard.panels.map(framesOf)).then(frames => {
  createRoot(document.querySelector('main')).render(<ThemeContext.Provider value={theme}>
    <GlobalStyles/>
    {dashboard.panels.map((panel, i) => <Panel key={panel.id} panel={panel} frames={frames[i]}/>)}
  </ThemeContext.Provider>);
  setTimeout(() => document.body.dataset.seen = btoa(String.fromCodePoint(...new TextEncoder().encode(
      JSON.stringify([...document.querySelectorAll('[data-title]')].map(seenIn))))), 3000);
});
