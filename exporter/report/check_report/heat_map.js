'use strict';
// Draws what heat_map.cpp packs. Text from the data reaches the page only as text, never as markup.

const EMPTY = 0, UNMEASURED = 1, FIRST_LEVEL = 2, TOP_LEVEL = 124, NO_READING = 125, FAILED = 128;
// Blue against orange, which every common kind of colour blindness tells apart. Darker is worse.
const PASS_RAMP = [[208, 228, 245], [74, 144, 200]];
const FAIL_RAMP = [[250, 160, 60], [140, 45, 4]];
const DEAD = [30, 14, 6], GREY = [140, 140, 140], INK = '#1c2430';
const LINE_HEIGHT = 14, LONGEST_LABEL = 26, MOST_TIP_LINES = 8;

const element = id => document.getElementById(id);
const data = JSON.parse(element('data').textContent);
const canvas = document.querySelector('canvas');
const pen = canvas.getContext('2d');
const LOWEST_PASS_SHADE = Math.min(data.mark, 99);  // percent
let geometry;

const isAbsent = (row, column) => row !== column && (data.absent.includes(row) || data.absent.includes(column));

const failed = code => code >= FAILED;
const levelOf = code => code % FAILED - FIRST_LEVEL;
const css = colour => `rgb(${colour.map(Math.round).join()})`;

function badness(code) {
  if (code === UNMEASURED) return FAILED;
  const level = levelOf(code);
  if (level === NO_READING) return failed(code) ? 3 * FAILED : -1;
  return (failed(code) ? FAILED + 1 : 0) + (data.latency ? level : TOP_LEVEL - level);
}

function levelText(level) {
  if (!data.latency) return `${level}%`;
  const [shortest, longest] = data.latency;
  return `${Number((1e6 * shortest * (longest / shortest) ** (level / TOP_LEVEL)).toPrecision(2))}\u00b5s`;
}

function colourOf(code) {
  const level = levelOf(code);
  if (code === UNMEASURED) return GREY;
  if (level === NO_READING) return failed(code) ? DEAD : PASS_RAMP[0];
  const share = data.latency ? level / TOP_LEVEL : (100 - level) / (failed(code) ? 100 : 100 - LOWEST_PASS_SHADE);
  const [from, to] = failed(code) ? FAIL_RAMP : PASS_RAMP;
  return from.map((value, i) => value + (to[i] - value) * Math.min(Math.max(share, 0), 1));
}

function cellText(code) {
  if (code === UNMEASURED) return '?';
  if (levelOf(code) === NO_READING) return failed(code) ? 'X' : 'ok';
  return levelText(levelOf(code)) + (failed(code) ? '!' : '');
}

// A layer without a rail or an operation, such as the links of a host that never answered, is always shown.
function chosenLayers() {
  const matches = (layer, key) => !layer[key] || !element(key).value || layer[key] === element(key).value;
  return data.layers.filter(layer => matches(layer, 'rail') && matches(layer, 'operation'));
}

function drawCell(x, y, worst, partly) {
  const size = geometry.cell - (geometry.cell >= 8 ? 1 : 0);
  const colour = colourOf(worst);
  pen.fillStyle = css(colour);
  pen.fillRect(x, y, size, size);
  if (partly) {
    const corner = Math.max(2, Math.round(size / 4));
    pen.fillStyle = css(GREY);
    pen.fillRect(x + size - corner, y, corner, corner);
  }
  if (geometry.cell < 40) return;
  pen.fillStyle = colour[1] < 115 ? '#fff' : INK;
  pen.fillText(cellText(worst), x + size / 2, y + size / 2);
}

function drawCells() {
  const {margin, cell} = geometry;
  const layers = chosenLayers(), side = data.rows.length;
  pen.textAlign = 'center';
  for (let index = 0; index < side * side; ++index) {
    let worst = EMPTY, unmeasured = isAbsent(Math.floor(index / side), index % side);
    for (const {codes} of layers) {
      const code = codes[index];
      if (code === UNMEASURED) unmeasured = true;
      else if (code !== EMPTY && (worst === EMPTY || badness(code) > badness(worst))) worst = code;
    }
    const x = margin + index % side * cell, y = margin + Math.floor(index / side) * cell;
    if (worst !== EMPTY) drawCell(x, y, worst, unmeasured);
    else if (unmeasured) drawCell(x, y, UNMEASURED, false);
  }
}

function drawLabels(labels) {
  const {margin, cell} = geometry;
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(LINE_HEIGHT / cell)));
  pen.fillStyle = INK;
  for (let row = 0; row < labels.length; row += step) {
    const middle = margin + (row + 0.5) * cell;
    pen.textAlign = 'right';
    pen.fillText(labels[row], margin - 6, middle);
    pen.save();
    pen.translate(middle, margin - 6);
    pen.rotate(-Math.PI / 2);
    pen.textAlign = 'left';
    pen.fillText(labels[row], 0, 0);
    pen.restore();
  }
}

function draw() {
  const font = '12px system-ui, sans-serif', half = LONGEST_LABEL / 2;
  const labels = data.rows.map(
      name => name.length > LONGEST_LABEL ? `${name.slice(0, half)}\u2026${name.slice(1 - half)}` : name);
  pen.font = font;
  const margin = Math.ceil(Math.max(...labels.map(label => pen.measureText(label).width))) + 10;
  const room = Math.min(document.querySelector('main').clientWidth - margin, 800);
  geometry = {margin, cell: Math.min(Math.max(Math.floor(room / labels.length), 3), 72)};
  const size = margin + geometry.cell * labels.length;
  canvas.width = canvas.height = size * devicePixelRatio;
  canvas.style.width = canvas.style.height = `${size}px`;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = font;
  pen.textBaseline = 'middle';
  drawLabels(labels);
  drawCells();
}

function tipLine(layer, index) {
  const code = layer.codes[index];
  const rail = layer.rail ? `rail ${layer.rail}, ` : '';
  if (layer.notes[index]) return rail + layer.notes[index];
  const verdict = code === UNMEASURED ? 'unmeasured' : failed(code) ? 'FAIL' : 'pass';
  const reading = code === UNMEASURED || levelOf(code) === NO_READING ? '' : `, ${levelText(levelOf(code))}`;
  return `${rail}${layer.operation || 'latency'} ${verdict}${reading}`;
}

function tipText(row, column) {
  const index = row * data.rows.length + column;
  const layers = chosenLayers().filter(layer => layer.codes[index] !== EMPTY);
  layers.sort((a, b) => badness(b.codes[index]) - badness(a.codes[index]));
  const loopback = row === column && data.block === 1 && layers.length ? ' (loopback)' : '';
  const lines = layers.slice(0, MOST_TIP_LINES).map(layer => tipLine(layer, index));
  if (layers.length > lines.length) lines.push(`and ${layers.length - lines.length} more, none worse`);
  if (!layers.length) lines.push(isAbsent(row, column) ? 'unmeasured: the host did not answer' : 'not part of this check');
  return [`${data.rows[row]} \u2192 ${data.rows[column]}${loopback}`, ...lines].join('\n');
}

function showTip({clientX, clientY}) {
  const tip = element('tip'), box = canvas.getBoundingClientRect();
  const [row, column] = [clientY - box.top, clientX - box.left].map(
      offset => Math.floor((offset - geometry.margin) / geometry.cell));
  tip.hidden = Math.min(row, column) < 0 || Math.max(row, column) >= data.rows.length;
  if (tip.hidden) return;
  tip.textContent = tipText(row, column);
  const fitsBelow = clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(clientX + 16, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${fitsBelow ? clientY + 16 : clientY - 16 - tip.offsetHeight}px`;
}

function addKey(text, ...colours) {
  const key = document.createElement('span'), swatch = document.createElement('i');
  swatch.className = colours.length > 1 ? 'ramp' : '';
  swatch.style.background = colours.length > 1 ? `linear-gradient(90deg,${colours.map(css)})` : css(colours[0]);
  key.append(swatch, text);
  element('legend').append(key);
}

function describeMap() {
  const range = (from, to) => `${levelText(from)} to ${levelText(to)}`;
  element('map-title').textContent = data.latency ? 'Longest round trip' : 'Worst measured/expected bandwidth';
  addKey(`passed, ${data.latency ? range(0, TOP_LEVEL) : range(100, LOWEST_PASS_SHADE)}`, ...PASS_RAMP);
  addKey(`failed, ${data.latency ? range(0, TOP_LEVEL) : range(100, 0)}`, ...FAIL_RAMP);
  addKey('failed with no reading', DEAD);
  addKey('unmeasured (a corner: in part)', GREY);
  if (data.block > 1) element('hint').append(` A cell is the worst of ${data.block} \u00d7 ${data.block} hosts.`);
}

function offerChoices(key) {
  const values = [...new Set(data.layers.map(layer => layer[key]).filter(Boolean))];
  if (key === 'rail') values.sort(new Intl.Collator('en', {numeric: true}).compare);
  element(key).append(...values.map(value => new Option(value, value)));
  element(key).parentElement.hidden = !values.length;
  element(key).addEventListener('change', draw);
}

if (data.layers.length) {
  for (const layer of data.layers) layer.codes = Uint8Array.from(atob(layer.cells), byte => byte.charCodeAt(0));
  element('map').hidden = false;
  offerChoices('rail');
  offerChoices('operation');
  describeMap();
  draw();
  addEventListener('resize', draw);
  canvas.addEventListener('mousemove', showTip);
  canvas.addEventListener('mouseleave', () => element('tip').hidden = true);
}
