// ask.js PROMETHEUS SECONDS: reads a dashboard whose variables are filled in, and prints it as a script, with
// Prometheus's answer in each query.
import {json} from 'node:stream/consumers';

const [prometheus, seconds] = process.argv.slice(2);
const dashboard = await json(process.stdin);
const end = Math.floor(Date.now() / 1000), start = end - seconds;
for (const target of dashboard.panels.flatMap(panel => panel.targets)) {
  const body = new URLSearchParams({query: target.expr, start, end, step: 2});
  const answer = await (await fetch(`http://${prometheus}/api/v1/query${target.range ? '_range' : ''}`, {method: 'POST', body})).json();
  if (answer.error) throw new Error(`${target.expr}: ${answer.error}`);
  target.series = answer.data.result;
}
console.log(`const dashboard = ${JSON.stringify({...dashboard, start, end})};`);
