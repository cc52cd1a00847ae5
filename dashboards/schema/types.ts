// Grafana's types, as they are written in a dashboard's JSON.
import type * as schema from '@grafana/schema';
import type * as bargauge from '@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen';
import type * as stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type * as table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import type * as timeseries from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

// JSON has an enum's values in place of its members.
type Json<T> = unknown extends T ? T : T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

// An override sets one member of hideFrom. The last two are Grafana 11.6's names for hideFrom.viz and wrapText.
type TableCustom = Omit<table.FieldConfig, 'hideFrom' | 'cellOptions'> & {
  hideFrom: Partial<schema.HideSeriesConfig>;
  hidden: boolean;
  cellOptions: schema.TableCellOptions | (schema.TableAutoCellOptions & { wrapText: boolean });
};

interface Plugins {
  bargauge: { options: bargauge.Options; custom: Record<string, never> };
  stat: { options: stat.Options; custom: Record<string, never> };
  table: { options: table.Options; custom: TableCustom };
  timeseries: { options: timeseries.Options; custom: timeseries.FieldConfig };
}

export type Dashboard = Json<schema.Dashboard>;
export type Row = Json<schema.RowPanel>;
export type Panel = Json<schema.Panel>;
// The schema lacks fieldMinMax and leaves links open; these two follow @grafana/data.
export type Field = Json<Omit<schema.FieldConfig, 'links'>> & {
  fieldMinMax?: boolean;
  links?: Array<{ title: string; url: string; targetBlank?: boolean }>;
};
// Grafana fills in the options and custom settings that a panel leaves out.
export type Options<P extends keyof Plugins> = Partial<Json<Plugins[P]['options']>>;
export type Custom<P extends keyof Plugins> = Partial<Json<Plugins[P]['custom']>>;
