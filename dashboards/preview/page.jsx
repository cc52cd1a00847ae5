// Draws the dashboard and frames in board.json on Grafana's grid.
import React, { useEffect } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter } from 'react-router-dom';
import { ThemeContext, dateTime } from '@grafana/data';
import { GlobalStyles, Icon, InlineField, Input, LinkButton, PanelChrome, Stack, Text } from '@grafana/ui';
import 'uplot/dist/uPlot.min.css';
import { interpolator, prepare, theme } from './grafana.js';
import { PLUGINS } from './panels.jsx';

const [COLUMNS, ROW_HEIGHT, GAP, MARGIN] = [24, 30, 8, 16];

function box({ x, y, w, h }) {
  const column = (window.innerWidth - 2 * MARGIN + GAP) / COLUMNS;
  const row = ROW_HEIGHT + GAP;
  return { left: x * column, top: y * row, width: w * column - GAP, height: h * row - GAP };
}

function Panel({ panel, error, ...props }) {
  const place = box(panel.gridPos);
  const Plugin = PLUGINS[panel.type];
  return (
    <div style={{ position: 'absolute', ...place, paddingTop: panel.type === 'row' ? 4 : 0 }}>
      {panel.type === 'row' ? (
        <Text variant="h5">
          <Icon name={panel.collapsed ? 'angle-right' : 'angle-down'} /> {panel.title}
        </Text>
      ) : (
        <PanelChrome
          title={props.replaceVariables(panel.title)}
          description={panel.title ? panel.description : undefined}
          hoverHeader={!panel.title}
          statusMessage={error}
          displayMode={panel.transparent ? 'transparent' : 'default'}
          padding={panel.type === 'stat' ? 'none' : 'md'}
          width={place.width}
          height={place.height}
        >
          {(width, height) => <Plugin panel={panel} width={width} height={height} {...props} />}
        </PanelChrome>
      )}
    </div>
  );
}

function Controls({ dashboard, values }) {
  const shown = (variable) =>
    variable.type === 'datasource'
      ? (variable.current?.text ?? variable.label)
      : values[variable.name].map((value) => (value === variable.allValue ? 'All' : value)).join(', ');
  return (
    <Stack wrap="wrap" justifyContent="space-between">
      <Stack wrap="wrap" gap={0.5}>
        {dashboard.templating.list
          .filter((variable) => !variable.hide)
          .map((variable) => (
            <InlineField key={variable.name} label={variable.label}>
              <Input readOnly value={shown(variable)} width={Math.max(10, shown(variable).length + 3)} />
            </InlineField>
          ))}
      </Stack>
      <Stack>
        {dashboard.links.map((link) => (
          <LinkButton key={link.title} variant="secondary" fill="outline" icon="apps">
            {link.title}
          </LinkButton>
        ))}
      </Stack>
    </Stack>
  );
}

function Page({ board, prepared, replaceVariables }) {
  useEffect(() => void (document.body.dataset.drawn = 'true'), []);
  const { dashboard, values, errors, range } = board;
  const timeRange = { from: dateTime(range[0]), to: dateTime(range[1]), raw: dashboard.time };
  const bottom = Math.max(...dashboard.panels.map(({ gridPos }) => box(gridPos).top + box(gridPos).height));
  return (
    <div id="page" style={{ padding: MARGIN, display: 'grid', gap: GAP }}>
      <Stack justifyContent="space-between" alignItems="baseline">
        <Text variant="h4">{dashboard.title}</Text>
        <Text color="secondary">A preview drawn with Grafana's components, not a Grafana screenshot</Text>
      </Stack>
      <Controls dashboard={dashboard} values={values} />
      <div style={{ position: 'relative', height: bottom }}>
        {dashboard.panels.map((panel) => (
          <Panel key={panel.id} frames={prepared[panel.id]} error={errors[panel.id]} {...{ panel, timeRange, replaceVariables }} />
        ))}
      </div>
    </div>
  );
}

async function draw() {
  const board = await (await fetch('board.json', { cache: 'no-store' })).json();
  const replaceVariables = interpolator(board.values);
  const prepared = {};
  for (const panel of board.dashboard.panels.filter(({ targets }) => targets)) {
    prepared[panel.id] = await prepare(panel, board.frames[panel.id], replaceVariables);
  }
  createRoot(document.getElementById('root')).render(
    <BrowserRouter>
      <ThemeContext.Provider value={theme}>
        <GlobalStyles />
        <Page {...{ board, prepared, replaceVariables }} />
      </ThemeContext.Provider>
    </BrowserRouter>
  );
}

draw();
