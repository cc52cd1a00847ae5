// Grafana's panel plugins are not on npm. These stand in for them, around the components that the plugins draw with.
import React from 'react';
import { getDisplayValueAlignmentFactors, getFieldDisplayValues } from '@grafana/data';
import { BarGauge, BigValue, TimeSeries, VizRepeater } from '@grafana/ui';
import { TableNG } from '@grafana/ui/unstable';
import { theme } from './grafana.js';

function Empty({ panel }) {
  const style = { display: 'grid', placeItems: 'center', height: '100%', textAlign: 'center' };
  return <div style={{ ...style, color: theme.colors.text.secondary }}>{panel.fieldConfig.defaults.noValue}</div>;
}

function Table({ panel, frames, width, height }) {
  if (!frames[0]?.length) return <Empty panel={panel} />;
  const { showHeader, cellHeight } = panel.options;
  return <TableNG data={frames[0]} width={width} height={height} noHeader={!showHeader} cellHeight={cellHeight} />;
}

function Stat({ panel, frames, replaceVariables, width, height }) {
  const { fieldConfig } = panel;
  const { reduceOptions, orientation, colorMode, textMode, justifyMode, text, wideLayout } = panel.options;
  const renderValue = ({ value, width, height, count, alignmentFactors }) => (
    <BigValue
      {...{ theme, width, height, count, alignmentFactors, colorMode, textMode, justifyMode, text }}
      value={value.display}
      graphMode="none"
      disableWideLayout={!wideLayout}
    />
  );
  return (
    <VizRepeater
      {...{ width, height, orientation, renderValue }}
      getValues={() => getFieldDisplayValues({ data: frames, fieldConfig, reduceOptions, replaceVariables, theme })}
      getAlignmentFactors={getDisplayValueAlignmentFactors}
      source={frames}
      renderCounter={0}
      itemSpacing={3}
      autoGrid
    />
  );
}

function Bars({ panel, frames, replaceVariables, width, height }) {
  if (!frames.length) return <Empty panel={panel} />;
  const { fieldConfig } = panel;
  const { reduceOptions, valueMode, sizing, minVizHeight, maxVizHeight, ...options } = panel.options;
  const renderValue = ({ value, width, height, alignmentFactors }) => (
    <BarGauge
      {...{ ...options, theme, width, height, alignmentFactors }}
      value={value.display}
      field={value.field}
      display={value.view.getFieldDisplayProcessor(value.colIndex)}
      valueDisplayMode={valueMode}
    />
  );
  return (
    <VizRepeater
      {...{ width, height, renderValue, minVizHeight, maxVizHeight }}
      orientation={options.orientation}
      getValues={() => getFieldDisplayValues({ data: frames, fieldConfig, reduceOptions, replaceVariables, theme })}
      getAlignmentFactors={getDisplayValueAlignmentFactors}
      source={frames}
      renderCounter={0}
      itemSpacing={4}
    />
  );
}

function Graph({ panel, frames, timeRange, width, height }) {
  if (!frames.length) return <Empty panel={panel} />;
  const { options } = panel;
  return <TimeSeries {...{ frames, timeRange, width, height, options }} timeZone="utc" legend={options.legend} />;
}

export const PLUGINS = { table: Table, stat: Stat, timeseries: Graph, bargauge: Bars };
