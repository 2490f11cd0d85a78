// From Prometheus's answers to what a panel draws. The frames imitate those of Grafana's data source; the
// transformations and the field options are Grafana's own.
import * as grafana from '@grafana/data';
import {firstValueFrom} from 'rxjs';

export const theme = grafana.createTheme();

// Grafana's server would fill these two registries.
grafana.standardTransformersRegistry.setInit(() => Object.values(Object.fromEntries(
    Object.values(grafana.standardTransformers).map(each => [each.id, {id: each.id, name: each.name, transformation: async () => each}]))));
const option = (path, isCustom) => ({id: isCustom ? `custom.${path}` : path, name: path, path, isCustom, process: value => value, shouldApply: () => true});
const fieldOptions = new grafana.FieldConfigOptionsRegistry(() => [
  ...'unit min decimals noValue links color mappings thresholds'.split(' ').map(path => option(path, false)),
  ...'cellOptions width minWidth align lineWidth showPoints drawStyle'.split(' ').map(path => option(path, true))]);

function tableFrame({series}) {
  const labels = [...new Set(series.flatMap(each => Object.keys(each.metric)))];
  return {fields: [...labels.map(name => ({name, type: 'string', values: series.map(each => each.metric[name] ?? '')})),
                   {name: 'Value', type: 'number', values: series.map(each => Number(each.value[1]))}]};
}

function seriesFrame(target, {metric, value, values = [value]}) {
  const displayNameFromDS = target.legendFormat?.replaceAll(/{{(\w+)}}/g, (_, label) => metric[label] ?? '');
  return {fields: [{name: 'Time', type: 'time', values: values.map(([time]) => 1000 * time)},
                   {name: 'Value', type: 'number', config: {displayNameFromDS}, values: values.map(([, number]) => Number(number))}]};
}

export async function framesOf(panel) {
  const frames = panel.targets.filter(target => target.series.length).flatMap(
      target => target.format === 'table' ? [tableFrame(target)] : target.series.map(each => seriesFrame(target, each)));
  const data = await firstValueFrom(grafana.transformDataFrame(panel.transformations ?? [], frames.map(grafana.createDataFrame)));
  const {defaults} = panel.fieldConfig;
  if (defaults.thresholds) defaults.thresholds.steps[0].value = -Infinity;
  if (panel.type === 'timeseries') defaults.custom.drawStyle = 'line';
  return grafana.applyFieldOverrides({data, fieldConfig: panel.fieldConfig, fieldConfigRegistry: fieldOptions, theme, replaceVariables: text => text});
}
