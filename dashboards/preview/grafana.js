// What Grafana does between a query's frames and a panel: transformations, field overrides and variables.
import * as data from '@grafana/data';
import * as scenes from '@grafana/scenes';
import { lastValueFrom } from 'rxjs';

export const theme = data.createTheme();

const STANDARD = ['unit', 'min', 'max', 'fieldMinMax', 'decimals', 'links', 'mappings', 'thresholds', 'color', 'displayName', 'noValue'];
const CUSTOM = [
  ...['cellOptions', 'width', 'minWidth', 'align', 'hideFrom.viz', 'hidden', 'wrapText', 'inspect', 'filterable'],
  ...['drawStyle', 'lineInterpolation', 'lineWidth', 'lineStyle', 'fillOpacity', 'showPoints', 'stacking'],
];

// Grafana fills these registries at start-up; without them overrides and transformations do nothing.
const property = (id, path, isCustom) => ({ id, path, name: path, isCustom, process: (v) => v, shouldApply: () => true });
data.standardFieldConfigEditorRegistry.setInit(() => [
  ...STANDARD.map((name) => property(name, name, false)),
  ...CUSTOM.map((name) => property(`custom.${name}`, name, true)),
]);
data.standardTransformersRegistry.setInit(() =>
  [...new Map(Object.values(data.standardTransformers).map((t) => [t.id, t])).values()].map((t) => ({
    id: t.id,
    name: t.name,
    transformation: () => Promise.resolve(t),
  }))
);

export function interpolator(values) {
  const variables = Object.entries(values).map(
    ([name, chosen]) => new scenes.TextBoxVariable({ name, value: chosen.join(',') })
  );
  const scene = new scenes.EmbeddedScene({
    body: new scenes.SceneCanvasText({ text: '' }),
    $variables: new scenes.SceneVariableSet({ variables }),
  });
  return (text, scoped, format) => scenes.sceneGraph.interpolate(scene, text, scoped, format);
}

export async function prepare(panel, frames, replaceVariables) {
  const transformed = await lastValueFrom(
    data.transformDataFrame(panel.transformations ?? [], frames.map(data.createDataFrame))
  );
  const styled = data.applyFieldOverrides({
    data: transformed,
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry: data.standardFieldConfigEditorRegistry,
    replaceVariables,
    theme,
    timeZone: 'utc',
  });
  data.cacheFieldDisplayNames(styled);
  return styled;
}
